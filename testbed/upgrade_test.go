package testbed_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/systems/raftkv"
)

// starts lists the versions that each node was started on, in order.
type starts struct {
	mu sync.Mutex
	of map[string]string
}

// versioned is raftkv under a version's name.
type versioned struct {
	raftkv.System
	version string
	*starts
}

func (v versioned) Traits() (cluster.Traits, error) {
	traits, err := v.System.Traits()
	traits.Version = v.version
	return traits, err
}

func (v versioned) Command(launch cluster.Launch) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.of[launch.Node.Name] += v.version
	return v.System.Command(launch)
}

func TestARollingUpgradeGoesThroughAndNeverBack(t *testing.T) {
	for duration := 4 * time.Second; ; duration *= 2 {
		seen := &starts{of: map[string]string{}}
		o := options(t, versioned{version: "1", starts: seen}, duration)
		o.Upgrade, o.Settings.UpgradeTo = versioned{version: "2", starts: seen}, "second"
		o.Settings.Faults, o.Settings.Rate = []string{"kill"}, 1500
		folder := run(t, o)
		upgrade := folder.Run.Evidence.Upgrade
		if (folder.Result.Verdict == check.Unknown || len(upgrade.Old) > 0) && duration < time.Minute {
			continue // a starved machine needs longer
		}
		expect(t, folder, check.Valid)
		if len(upgrade.New) != 3 || upgrade.Mixed < folder.Run.Evidence.Load/10 || folder.Run.Evidence.Faults["upgrade"] != 3 {
			t.Errorf("the evidence has %+v and %v", upgrade, folder.Run.Evidence.Faults)
		}
		for node, versions := range seen.of {
			if versions[0] != '1' || !strings.HasSuffix(versions, "2") || strings.Contains(versions, "21") {
				t.Errorf("%s started on the versions %s", node, versions)
			}
		}
		if run := folder.Run; run.Versions["upgraded raftkv"] != "2" || !slices.Contains(run.Settings.Faults, "upgrade") || !strings.Contains(run.Command, "--upgrade-to second") {
			t.Errorf("the run has %v, %v and %s", run.Versions, run.Settings.Faults, run.Command)
		}
		return
	}
}

func TestABugThatAnUpgradeBringsIsCaught(t *testing.T) {
	o := options(t, raftkv.System{}, 5*time.Minute)
	o.Upgrade, o.Settings.UpgradeTo = raftkv.System{Bug: "local-read"}, "second"
	o.Settings.Plan = upgradePlan(t, "steps:\n- upgrade: next-to-upgrade\n- await: whole\n- partition: leader\n- await: failover\n- await: traffic\n")
	expect(t, run(t, o), check.Invalid)
}

func TestAPlanThatUpgradesNothingIsNoPass(t *testing.T) {
	o := options(t, raftkv.System{}, 500*time.Millisecond)
	o.Upgrade, o.Settings.UpgradeTo = raftkv.System{}, "second"
	o.Settings.Plan = upgradePlan(t, "steps:\n- sleep: 10ms\n")
	expect(t, run(t, o), check.Unknown, "upgrade")
}

func upgradePlan(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
