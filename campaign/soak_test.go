package campaign_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"faultline/campaign"
	"faultline/check"
	"faultline/cluster"
	"faultline/internal/runtest"
	"faultline/reports"
	"faultline/runfolder"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

func TestMain(m *testing.M) { runtest.Main(m) }

// trial is a soak with its summaries, as the command has them.
type trial struct {
	campaign.Soak
	after func(reports.Entry) // each run
}

// quietSoak has short runs without faults, and varies nothing.
func quietSoak(t *testing.T, system cluster.System, budget time.Duration) *trial {
	settings := testbed.Defaults()
	settings.Duration.Duration, settings.Faults, settings.Rate = 2*time.Second, []string{}, 2000
	return &trial{after: func(reports.Entry) {}, Soak: campaign.Soak{
		Options: testbed.Options{System: system, Parts: testbed.BuiltIn(), Settings: settings, Dir: t.TempDir()},
		Pinned:  func(string) bool { return true }, Budget: budget, Shard: 1, Shards: 1, MaxDisk: 1 << 30, Notice: func(notice string) { t.Log(notice) },
	}}
}

func (s *trial) Run(ctx context.Context) ([]reports.Entry, error) {
	series := reports.Series{Dir: s.Dir}
	s.Summarise, s.Finished = series.Summarise, func(f *runfolder.Folder) { s.after(series.Add(f)) }
	err := s.Soak.Run(ctx)
	return series.Entries(), err
}

func expectFile(t *testing.T, dir, name string, parts ...string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	for _, part := range parts {
		if !strings.Contains(string(data), part) {
			t.Errorf("%s lacks %q (%v):\n%.2000s", name, part, err, data)
		}
	}
}

func TestSoakInterruptedBetweenRunsIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	soak := quietSoak(t, raftkv.System{}, time.Hour)
	soak.after = func(reports.Entry) { interrupt() }
	entries, err := soak.Run(ctx)
	if err != nil || reports.Worst(entries) != check.Unknown {
		t.Errorf("got %+v, %v", entries, err)
	}
	expectFile(t, soak.Dir, reports.SummaryFile, "Linearizability: unknown", "1 valid", "it was interrupted after", "of its 1h0m0s budget")
}

func TestShardPassesAloneButNotInTriage(t *testing.T) {
	soak := quietSoak(t, raftkv.System{}, 6*time.Second)
	soak.Shards = 8
	entries, err := soak.Run(t.Context())
	if err != nil || reports.Worst(entries) != check.Valid {
		t.Errorf("got %+v, %v", entries, err)
	}
	expectFile(t, soak.Dir, reports.SummaryFile, "Linearizability: valid")
	expectFile(t, soak.Dir, reports.IndexFile, "<title>valid")
	expectFile(t, soak.Dir, reports.JUnitFile, `failures="0" errors="0"`)

	found, err := reports.Find(soak.Dir)
	if err != nil || reports.Worst(found) != check.Unknown || len(found) != len(entries)+1 || !strings.Contains(found[0].Summary, "shards 2-8 of 8") {
		t.Errorf("triage finds %+v, %v", found, err)
	}
}

// slow is a system with elections of 5 s, whose nodes cannot start.
type slow struct{ cluster.System }

func (s slow) Traits() (cluster.Traits, error) {
	return cluster.Traits{Name: "slow", Election: 5 * time.Second}, nil
}

func TestSoakRunsFollowTheElectionTime(t *testing.T) {
	for name, test := range map[string]struct{ budget, chosen, least, most time.Duration }{
		"by default":                {6 * time.Hour, 0, 8 * time.Minute, 500 * time.Second},
		"shortened":                 {160 * time.Second, 0, 100 * time.Second, 100 * time.Second},
		"as chosen":                 {time.Hour, 10 * time.Second, 10 * time.Second, 10 * time.Second},
		"chosen, in a small budget": {90 * time.Second, time.Minute, 20 * time.Second, 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			soak := quietSoak(t, slow{raftkv.System{Bin: "false"}}, test.budget)
			soak.Settings.Duration.Duration = test.chosen
			var got time.Duration
			soak.after = func(e reports.Entry) {
				got = e.Run.Settings.Duration.Duration
				interrupt()
			}
			if _, err := soak.Run(ctx); err != nil || got < test.least || got > test.most {
				t.Errorf("the first run was to take %v (%v)", got, err)
			}
		})
	}
}

func TestSoakRefusesABudgetWithoutAUsefulRun(t *testing.T) {
	soak := quietSoak(t, slow{raftkv.System{}}, 2*time.Minute)
	soak.Settings.Duration.Duration = 0
	_, err := soak.Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "at least 2m40s, or choose shorter runs with --duration") {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(soak.Dir); len(files) > 0 {
		t.Errorf("it left %v", files)
	}
}

func TestMaxFailuresEndsAParallelSoakWithNoGap(t *testing.T) {
	soak := quietSoak(t, raftkv.System{}, time.Hour)
	soak.Settings.Duration.Duration, soak.Settings.Rate = time.Minute, 300
	soak.Parallel, soak.MaxFailures = 2, 1
	// The second run is the one that fails, while the first is under way.
	soak.Renew = func(run *testbed.Options) error {
		run.System = raftkv.System{Bin: "false"}
		return nil
	}
	entries, err := soak.Run(t.Context())
	found, _ := reports.Find(soak.Dir)
	if err != nil || len(entries) != 1 || len(found) != 1 || found[0].Verdict != check.Error || found[0].Gap {
		t.Errorf("got %+v, %v; triage finds %+v", entries, err, found)
	}
	expectFile(t, soak.Dir, runfolder.SoakFile, `"runs":["seed-1"]`, `"parallel":2`, `"state":"stopped"`)
	expectFile(t, soak.Dir, reports.JUnitFile, `classname="faultline" time="`)
}

func TestClustersThatCollideRunOneAtATime(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	soak, renewals, notice := quietSoak(t, raftkv.System{}, time.Hour), 0, ""
	soak.Rehearse, soak.Renew = true, func(run *testbed.Options) error {
		if renewals++; renewals == 2 {
			run.System = raftkv.System{Bin: "false"}
		}
		return nil
	}
	soak.Notice = func(text string) { notice = text; interrupt() }
	if _, err := soak.Run(ctx); err != nil || !strings.Contains(notice, "one at a time") || !strings.Contains(notice, "exited unasked") {
		t.Errorf("got %q, %v", notice, err)
	}
}
