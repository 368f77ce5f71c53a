package campaign

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"faultline/audit"
	"faultline/check"
	"faultline/evidence"
	"faultline/internal/machine"
	"faultline/runfolder"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

func TestAsManyRunsAsFitAreStarted(t *testing.T) {
	const gib = 1 << 30
	for name, tc := range map[string]struct {
		processors, quota, others float64 // in cores
		need, memory              float64 // a run's cores, and all that there is
		want                      int
	}{
		"a busy system":    {2, 2, 0, 1.5, 64 * gib, 1},
		"a slow one":       {2, 2, 0, 0.5, 64 * gib, 3},
		"an idle one":      {2, 2, 0, 0.01, 64 * gib, 8},
		"a large machine":  {32, 32, 0, 1.5, 64 * gib, 18},
		"a cgroup's quota": {32, 1, 0, 0.4, 64 * gib, 2},
		"other programs":   {8, 8, 6, 0.5, 64 * gib, 1},
		"little memory":    {32, 32, 0, 0.5, 4.5 * gib, 3},
	} {
		r, runs, now := newRoom(time.Second), 1, machine.Reading{At: time.Now(), Cores: tc.quota}
		for latest, end := now.At, now.At.Add(2*time.Minute); now.At.Before(end); now.At = now.At.Add(time.Second) {
			used := min(float64(runs)*tc.need, tc.quota, tc.processors-tc.others)
			now.Used, now.Idle = now.Used+used, now.Idle+tc.processors-tc.others-used
			now.Memory, now.FreeMemory = float64(runs)*gib, tc.memory-float64(runs)*gib
			if r.note(now, runs); r.fits(runs, latest, 100*gib) {
				runs, latest = runs+1, now.At
			}
		}
		if runs != tc.want {
			t.Errorf("%s: %d runs at once, want %d", name, runs, tc.want)
		}
	}
}

func TestOnlyAThinRunOnASharedFullMachineIsSetAside(t *testing.T) {
	for name, tc := range map[string]struct {
		thin     bool
		company  int
		idle     float64
		setAside bool
	}{
		"starved":             {true, 3, 0, true},
		"alone":               {true, 1, 0, false},
		"with cores to spare": {true, 3, 10, false},
		"it did not recover":  {false, 3, 0, false},
	} {
		counted := false
		s := schedule{record: &runfolder.Soak{Runs: []string{"seed-1"}}, room: newRoom(time.Second), most: 3, disk: quota{bytes: 1 << 20}, Soak: Soak{
			Options: testbed.Options{Dir: t.TempDir()}, Notice: func(string) {},
			Finished: func(*runfolder.Folder) { counted = true }, Summarise: func([]audit.Gap) error { return nil },
		}}
		s.room.note(machine.Reading{At: time.Now(), Cores: 2}, 0)
		f := &flight{mark: s.room.mark(), company: tc.company, folder: &runfolder.Folder{Run: &runfolder.Run{}, Thin: tc.thin, Result: check.Result{Verdict: check.Unknown}}}
		s.room.note(machine.Reading{At: time.Now().Add(10 * time.Second), Cores: 2, Idle: tc.idle}, tc.company)
		f.Dir = filepath.Join(s.Dir, "seed-1")
		if err := os.Mkdir(f.Dir, 0o755); err != nil {
			t.Fatal(err)
		}
		err := s.finish(t.Context(), f)
		_, missing := os.Stat(f.Dir)
		if got := []bool{!counted, missing != nil, len(s.record.Runs) == 0, len(s.again) == 1, s.most == 2}; err != nil || slices.Contains(got, !tc.setAside) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestASoakNeedsEachKindOfFaultInSomeRun(t *testing.T) {
	s := schedule{record: &runfolder.Soak{Runs: []string{"seed-1"}, State: runfolder.SoakFinished}, happened: map[string]bool{}}
	gaps := func(faults map[string]int) []audit.Gap {
		run := &runfolder.Run{Outcome: evidence.Outcome{Evidence: &evidence.Evidence{Faults: faults}}}
		s.noteFaults(&runfolder.Folder{Run: run, Result: check.Result{Verdict: check.Valid}})
		return audit.Soak{Soak: s.record}.Ending()
	}
	if got := gaps(map[string]int{"kill": 0, "pause": 2}); len(got) != 1 || !strings.Contains(got[0].Reason, "no kill fault in any run") {
		t.Errorf("got %v", got)
	}
	if got := gaps(map[string]int{"kill": 1, "pause": 0}); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestEveryWorkloadComesFirstWithEveryFault(t *testing.T) {
	s := Soak{
		Options: testbed.Options{System: raftkv.System{}, Parts: testbed.BuiltIn(), Settings: testbed.Defaults()},
		Pinned:  func(string) bool { return false }, Shard: 1, Shards: 1,
	}
	workloads := s.workloads("kv")
	runs, sizes := map[string]int{}, map[int]bool{}
	for i := range 4 * len(workloads) {
		settings := s.draw(i, workloads)
		if i < len(workloads) && (settings.Workload != workloads[i] || settings.Faults != nil) {
			t.Errorf("run %d has %+v", i, settings)
		}
		runs[settings.Workload]++
		sizes[settings.Keys] = true
	}
	for _, name := range workloads[1:] {
		if runs[name] < 3 || runs[name] >= runs["kv"] {
			t.Errorf("the runs of each workload are %v", runs)
		}
	}
	if len(workloads) < 3 || len(sizes) < 3 {
		t.Errorf("got the workloads %v, and the numbers of keys %v", workloads, sizes)
	}
}

func TestOnlySlowElectionsLimitTheRate(t *testing.T) {
	for election, want := range map[time.Duration]int{900 * time.Millisecond: 0, 6 * time.Second: 400, time.Minute: 100} {
		if got := sharedRate(election); got != want {
			t.Errorf("elections of %v: got a rate of %d, want %d", election, got, want)
		}
	}
}
