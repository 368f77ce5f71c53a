package testbed_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/runtest"
	"faultline/runfolder"
	"faultline/systems/raftkv"
)

func TestEachDiskFaultShowsItsBugAndSaysWhatItDid(t *testing.T) {
	for bug, words := range map[string]string{
		"no-fsync":      `n\d lost [\d,]+ bytes of raft\.\d`,
		"sync-timeout":  `syncs stall on n\d`,
		"tail-checksum": `bits? flipped in raft\.\d, at byte \d+`,
	} {
		t.Run(bug, func(t *testing.T) {
			o := options(t, raftkv.System{Bug: bug}, 5*time.Minute)
			o.Settings.Faults = []string{raftkv.FaultFor(bug)}
			runtest.NeedFaults(t, o.System, o.Settings.Faults...)
			report := run(t, o)
			expect(t, report, check.Invalid)
			expectAgreement(t, report)
			for _, file := range []string{"history.jsonl", "report.html"} {
				if text, _ := os.ReadFile(filepath.Join(report.Dir, file)); !regexp.MustCompile(words).Match(text) {
					t.Errorf("%s lacks %s", file, words)
				}
			}
		})
	}
}

func TestTheCorrectClusterSurvivesItsDisks(t *testing.T) {
	runtest.NeedFaults(t, raftkv.System{}, "power")
	runtest.Run(t, raftkv.System{}, check.Valid, 3*time.Second, "power", "disk", "corrupt")
}

func TestANodeThatCannotStartAfterAPowerCutIsToldOfIt(t *testing.T) {
	runtest.NeedFaults(t, raftkv.System{}, "power")
	// The header outlives the first, gentle cuts. The body is never synced.
	const wrapper = `f=$0/state; [ -e $f ] || { echo header >$f; echo body >>$f; }; grep -q body $f && exec "$@"`
	const remark = "Its last start came after a power cut in which it lost"
	cut := func(nodes string) *runfolder.Folder {
		o := options(t, altered{command: func(l cluster.Launch) []string {
			return append([]string{"sh", "-c", wrapper, l.Node.Dir}, raftkv.System{}.Command(l)...)
		}}, time.Minute)
		o.Settings.Plan, o.Settings.Rate = planFile(t, "steps: [{power: "+nodes+", lose: all}]"), 500
		return run(t, o)
	}
	expect(t, cut("n1"), check.Error, remark, "5 bytes of state")
	// With no node left to serve the data, the same fault has destroyed it.
	all := cut("all")
	if expectDestroyed(t, all, "no node will start again"); !strings.Contains(strings.Join(all.Result.Notices, " "), remark) {
		t.Errorf("got the notices %q", all.Result.Notices)
	}
}

func TestLoopbackSaysWhichDiskFaultsItLacks(t *testing.T) {
	o := options(t, raftkv.System{}, time.Millisecond)
	o.Settings.Runtime = "loopback"
	if leftOut := run(t, o).Run.LeftOut; !slices.Contains(leftOut, "There were no power faults: it needs --runtime namespaces.") {
		t.Errorf("left out: %q", leftOut)
	}
	o.Settings.Faults = []string{"disk", "corrupt"}
	if _, err := o.Resolve(); err == nil || err.Error() != "--faults disk: it needs --runtime namespaces" {
		t.Errorf("got %v", err)
	}
}

func TestDataOutsideTheFolderIsNoPass(t *testing.T) {
	runtest.NeedFaults(t, raftkv.System{}, "power")
	elsewhere := func() cluster.System {
		dir := t.TempDir()
		return altered{command: func(l cluster.Launch) []string {
			l.Node.Dir = filepath.Join(dir, l.Node.Name)
			return raftkv.System{}.Command(l)
		}}
	}
	o := options(t, elsewhere(), 500*time.Millisecond)
	o.Settings.Faults = []string{"power", "disk"}
	report := run(t, o)
	expect(t, report, check.Unknown, "none of its faults could do much")
	if leftOut := strings.Join(report.Run.LeftOut, " "); !strings.Contains(leftOut, "wrote nothing to their folders") || !strings.Contains(leftOut, "did not sync") {
		t.Errorf("left out: %s", leftOut)
	}
	o = options(t, elsewhere(), time.Second)
	o.Settings.Faults = []string{"corrupt"}
	expect(t, run(t, o), check.Error, "nothing to corrupt")
}
