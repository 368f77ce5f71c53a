package testbed_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/evidence"
	"faultline/nemesis"
	"faultline/reports"
	"faultline/runfolder"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

// failing answers the load's requests with an error, from the 50th on and while lasts says so.
func failing(err error, lasts func(since time.Duration) bool) altered {
	var sent atomic.Int64
	var began atomic.Pointer[time.Time]
	return altered{do: func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
		if !strings.HasPrefix(req.Key, "preflight") && sent.Add(1) > 50 {
			if began.CompareAndSwap(nil, new(time.Now())); lasts(time.Since(*began.Load())) {
				return cluster.Reply{}, err
			}
		}
		return c.Do(ctx, req)
	}}
}

// emptySpares has n4 and n5 say that the data is gone.
type emptySpares struct{ altered }

func (s emptySpares) Client(node cluster.Node) (cluster.Client, error) {
	if node.Name >= "n4" {
		s.do = func(context.Context, cluster.Client, cluster.Request) (cluster.Reply, error) {
			return cluster.Reply{}, fmt.Errorf("%w: %w: no such table", cluster.ErrDestroyed, cluster.ErrNotApplied)
		}
	}
	return s.altered.Client(node)
}

func expectDestroyed(t *testing.T, report *runfolder.Folder, words string) {
	t.Helper()
	expect(t, report, check.Invalid)
	expectAgreement(t, report)
	if a := report.Result.Anomalies[0]; a.Kind != evidence.DestroyedData || !strings.Contains(a.Summary, words) {
		t.Errorf("got %+v, want destroyed data and %q", a, words)
	}
}

func TestAClusterThatStopsForGoodEndsTheRunEarly(t *testing.T) {
	gone, forever := fmt.Errorf("%w: %w: stream not found", cluster.ErrDestroyed, cluster.ErrNotApplied), func(time.Duration) bool { return true }
	start := func(t *testing.T, system cluster.System, duration time.Duration) *runfolder.Folder {
		t.Parallel()
		o := options(t, system, duration)
		o.Settings.Faults, o.Settings.Rate, o.Patience = []string{}, 300, 5*time.Second
		return run(t, o)
	}
	t.Run("silent", func(t *testing.T) {
		expect(t, start(t, failing(errors.New("no leader"), forever), time.Hour), check.Unknown, "did not recover after the last heal")
	})
	t.Run("its data is gone", func(t *testing.T) {
		expectDestroyed(t, start(t, failing(gone, forever), time.Hour), `n1, n2 and n3 answered "stream not found"`)
	})
	t.Run("only its spares have no data", func(t *testing.T) {
		t.Parallel()
		o := options(t, emptySpares{failing(errors.New("no leader"), forever)}, time.Hour)
		o.Settings.Plan, o.Settings.Rate, o.Patience = planFile(t, "steps: [sleep: 1h, resize: 5]"), 300, 5*time.Second
		expect(t, run(t, o), check.Unknown, "did not recover after the last heal")
	})
	t.Run("its data seems gone for a while", func(t *testing.T) {
		report := start(t, failing(gone, func(since time.Duration) bool { return since < time.Second }), 2*time.Second)
		if verdict := report.Result.Verdict; verdict != check.Valid && verdict != check.Unknown || report.Run.Evidence.Load < 2 {
			t.Errorf("got %v after %v", report.Result, report.Run.Evidence.Load)
		}
	})
}

// spoil kills some nodes, and leaves a file in their folders.
type spoil struct {
	nodes int
	optIn bool
}

func (f spoil) Kind() nemesis.Kind {
	return nemesis.Kind{Name: "spoil", State: "spoilt", OptIn: f.optIn}
}

func (f spoil) Strike(s *nemesis.Scene, _ []string) func() {
	nodes := s.Cluster.Founders()[:f.nodes]
	return s.Inject(nemesis.Effect{Kind: f.Kind(), Nodes: nodes, Apply: func() (func() error, error) {
		restart, err := s.Cluster.Kill(nodes...)
		for _, node := range s.Cluster.Lookup(nodes) {
			err = errors.Join(err, os.WriteFile(filepath.Join(node.Dir, "spoilt"), nil, 0o644))
		}
		return restart, err
	}})
}

func TestNodesThatWillNotStartAgain(t *testing.T) {
	const panics = `if [ -e spoilt ]; then echo "panic: bad record at $$"; exit 2; fi`
	start := func(t *testing.T, fault spoil, script string) *runfolder.Folder {
		t.Parallel()
		o := options(t, altered{command: func(launch cluster.Launch) []string {
			return append([]string{"sh", "-c", `cd "$0"; ` + script + `; exec "$@"`, launch.Node.Dir}, raftkv.System{}.Command(launch)...)
		}}, time.Minute)
		o.Parts = o.Parts.With(testbed.Parts{Faults: []nemesis.Fault{fault}})
		o.Settings.Faults, o.Settings.Rate, o.Settings.Runtime = []string{"spoil"}, 300, "loopback"
		return run(t, o)
	}
	t.Run("all: the data is destroyed", func(t *testing.T) {
		report := start(t, spoil{nodes: 3}, panics)
		expectDestroyed(t, report, "no node will start again")
		if log, _ := os.ReadFile(runfolder.LogPath(report.Dir, "n1")); !strings.Contains(string(log[max(0, len(log)-30):]), "bad record") {
			t.Errorf("the log does not end with the panic:\n%s", log)
		}
	})
	t.Run("one: a crash", func(t *testing.T) {
		report := start(t, spoil{nodes: 1}, panics)
		expect(t, report, check.Error, "node n1 crashed: panic: bad record at ")
		expectAgreement(t, report)
		entries, _ := reports.Find(report.Dir)
		page, _ := os.ReadFile(filepath.Join(report.Dir, runfolder.ReportFile))
		if entries[0].Signature != "panic: bad record at _" || !strings.Contains(string(page), "<title>error: n1 crashed: panic: bad record") {
			t.Errorf("got the entry %+v, and the page %.2000s", entries[0], page)
		}
	})
	t.Run("all, after a fault that they need not survive", func(t *testing.T) {
		expect(t, start(t, spoil{nodes: 3, optIn: true}, panics), check.Error, "crashed")
	})
	t.Run("all, since the command works only once", func(t *testing.T) {
		expect(t, start(t, spoil{nodes: 3}, "mkdir once || exit 1"), check.Error, "exited unasked (exit status 1)")
	})
	t.Run("all, on a full disk", func(t *testing.T) {
		report := start(t, spoil{nodes: 3}, strings.Replace(panics, "bad record", "no space left on device", 1))
		if expect(t, report, check.Error, "no space left"); report.Run.Crash != nil {
			t.Errorf("got the crash %+v", report.Run.Crash)
		}
	})
}
