package examples_test

import (
	"os"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/runtest"
	"faultline/systems/etcd"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

func TestPlansRunAsWritten(t *testing.T) {
	t.Parallel()
	if os.Getenv("CI") == "" {
		t.Skip("they take over a minute; set CI to run them")
	}
	for plan, c := range map[string]struct {
		system   cluster.System
		fault    string
		duration time.Duration // 0 for the default
	}{
		"isolate-leader":       {raftkv.System{}, "partition", 0},
		"compact-in-partition": {etcd.New(etcd.Options{Bin: runtest.Etcd(t)}), "action", 20 * time.Second},
	} {
		t.Run(plan, func(t *testing.T) {
			t.Parallel()
			settings := testbed.Defaults()
			settings.Plan, settings.Clients, settings.Rate = "plans/"+plan+".yaml", 9, 300
			settings.Duration.Duration = c.duration
			run, err := testbed.Run(t.Context(), testbed.Options{System: c.system, Parts: testbed.BuiltIn(), Settings: settings, Dir: t.TempDir()})
			if err != nil {
				t.Fatal(err)
			}
			if run.Result.Verdict != check.Valid || run.Run.Evidence.Faults[c.fault] < 2 {
				t.Errorf("%v, with %+v", run.Result, run.Run.Evidence)
			}
		})
	}
}
