package testbed_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
	"faultline/systems/raftkv"
)

// forgetful is a correct store, but for an action that deletes one key behind the history's back.
type forgetful struct {
	raftkv.System
	key string
}

func (f forgetful) Traits() (cluster.Traits, error) {
	traits, err := f.System.Traits()
	traits.Actions = []cluster.Action{{Name: "forget", Do: func(ctx context.Context, at cluster.Node, _ []cluster.Node) (string, error) {
		client, err := f.Client(at)
		if err != nil {
			return "", err
		}
		defer client.Close()
		_, err = client.Do(ctx, cluster.Request{F: cluster.Delete, Key: f.key})
		return "", err
	}}}
	return traits, err
}

func TestReadBackFindsTheLossOfAnOldKeyBeforeTheRunEnds(t *testing.T) {
	// The load's key and the probes' come first, and then those of the bursts, which soon retire.
	const key = "k3"
	o := options(t, forgetful{key: key}, 2*time.Minute)
	o.Settings.Keys, o.Settings.Rate, o.Settings.Workload = 1, 200, "register"
	o.Settings.Plan = filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(o.Settings.Plan, []byte("steps: [fill: 160, {await: traffic, within: 1m}, action: forget, read-back]"), 0o600); err != nil {
		t.Fatal(err)
	}
	report := run(t, o)
	expect(t, report, check.Invalid)
	if got := report.Result.Anomalies[0].Key; got != history.String(key) || report.Run.Seconds > o.Settings.Duration.Seconds() {
		t.Errorf("found %s after %v s", got, report.Run.Seconds)
	}
}
