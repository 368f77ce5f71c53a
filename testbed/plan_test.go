package testbed_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"faultline/check"
	"faultline/systems/raftkv"
)

func planFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPlanThatStrikesNothing(t *testing.T) {
	t.Run("is no pass in a run with faults", func(t *testing.T) {
		o := options(t, raftkv.System{}, 300*time.Millisecond)
		o.Settings.Plan = planFile(t, "steps: [resize: initial, sleep: 10ms]")
		expect(t, run(t, o), check.Unknown, "no fault happened")
	})
	t.Run("says so in a run without", func(t *testing.T) {
		o := options(t, raftkv.System{}, time.Millisecond)
		o.Settings.Plan = planFile(t, "steps:")
		if leftOut := strings.Join(run(t, o).Run.LeftOut, " "); !strings.Contains(leftOut, "The plan has no fault") {
			t.Errorf("left out: %s", leftOut)
		}
	})
}
