package testbed

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-multierror"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/wait"
	"faultline/reports"
	"faultline/runfolder"
)

// Soak describes many short runs in a row.
type Soak struct {
	System cluster.System
	// Settings has the first seed, and the longest duration of a run.
	Settings runfolder.Settings
	// Pinned reports whether the user chose a setting, by its flag's name. The
	// others vary from run to run.
	Pinned func(name string) bool

	Budget        time.Duration
	Shard, Shards int // from 1
	Dir           string
	// MaxDisk caps what finished runs keep, in bytes.
	MaxDisk int64

	Progress func(Progress)
	Finished func(reports.Entry) // called after each run
}

// MinBudget is the least time that holds one useful run.
const MinBudget = 5 * time.Second

// Run runs until the budget is spent or ctx ends, whatever the verdicts. The
// index and summaries in Dir are current after every run.
func (s Soak) Run(ctx context.Context) ([]reports.Entry, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(s.Budget)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var entries []reports.Entry
	var kept int64
	overhead := time.Second // what a run takes beyond its duration
	for i := 0; ; i++ {
		if err := s.summarise(entries); err != nil {
			return entries, err
		}
		settings := s.draw(i)
		settings.Duration.Duration = fit(time.Until(deadline), s.Settings.Duration.Duration, overhead)
		if settings.Duration.Duration == 0 || ctx.Err() != nil {
			return entries, nil
		}
		began := time.Now()
		dir := filepath.Join(s.Dir, fmt.Sprintf("seed-%d", settings.Seed))
		report, err := Run(ctx, Options{System: s.System, Settings: settings, Dir: dir, Progress: s.Progress})
		if err != nil {
			return entries, err
		}
		if report.Result.Verdict == check.Valid {
			overhead = max(overhead*9/10, time.Since(began)-settings.Duration.Duration, time.Second)
		}
		size, err := prune(report, s.MaxDisk-kept)
		kept += size
		entries = append(entries, reports.NewEntry(dir, report))
		s.Finished(entries[len(entries)-1])
		if err != nil {
			return entries, multierror.Append(err, s.summarise(entries))
		}
		if report.Result.Verdict == check.Error {
			// A system that cannot start must not leave thousands of folders an hour.
			wait.For(ctx, time.Until(began.Add(min(settings.Duration.Duration, 10*time.Second))))
		}
	}
}

func (s Soak) validate() error {
	_, _, err := Resolve(s.Settings, s.System)
	errs := multierror.Append(&multierror.Error{ErrorFormat: joinErrors}, err, RequireEmpty(s.Dir))
	if s.Budget < MinBudget {
		errs = multierror.Append(errs, fmt.Errorf("--budget %v: want at least %v", s.Budget, MinBudget))
	}
	if s.Shard < 1 || s.Shard > s.Shards {
		errs = multierror.Append(errs, fmt.Errorf("--shard %d/%d: want I/N with I from 1 to N", s.Shard, s.Shards))
	}
	if errs.ErrorOrNil() != nil {
		return errs
	}
	return os.MkdirAll(s.Dir, 0o755)
}

// fit returns the next run's duration, such that equal runs fill the time
// left, or 0 if no useful run fits.
func fit(left, longest, overhead time.Duration) time.Duration {
	const shortest = 2 * time.Second
	left -= overhead // in reserve, should the last run be slow to end
	runs := max(1, (left+longest+overhead-1)/(longest+overhead))
	duration := (left/runs - overhead).Truncate(100 * time.Millisecond)
	// A sliver of the usual length would end as a run that tested too little.
	if duration <= 0 || duration < min(longest/2, shortest+overhead/2) {
		return 0
	}
	return duration
}

// draw returns the settings of the shard's i-th run. Shards differ in their
// seeds' remainders, so they are disjoint whichever seed each starts from.
func (s Soak) draw(i int) runfolder.Settings {
	settings, shards := s.Settings, uint64(s.Shards)
	settings.Seed = (s.Settings.Seed/shards+uint64(i))*shards + uint64(s.Shard-1)
	rand := rand.New(rand.NewPCG(settings.Seed, 0))
	vary := func(name string, change func(*runfolder.Settings)) {
		next := settings
		change(&next)
		if _, _, err := Resolve(next, s.System); err == nil && !s.Pinned(name) {
			settings = next
		}
	}
	vary("nodes", func(next *runfolder.Settings) { next.Nodes = pick(rand, 3, 3, 5) })
	vary("clients", func(next *runfolder.Settings) { next.Clients = pick(rand, 9, 24, 24, 48) })
	vary("keys", func(next *runfolder.Settings) { next.Keys = pick(rand, 1, 4, 16, 16, 128) })
	vary("workload", func(next *runfolder.Settings) { next.Workload = pick(rand, KV, KV, Register) })
	vary("faults", func(next *runfolder.Settings) {
		// Most runs keep every kind, since many bugs need two or three together.
		resolved, _, _ := Resolve(*next, s.System)
		if kinds := resolved.Faults; len(kinds) > 1 && rand.IntN(3) == 0 {
			rand.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
			next.Faults = kinds[:1+rand.IntN(len(kinds)-1)]
		}
	})
	return settings
}

func pick[T any](rand *rand.Rand, choices ...T) T { return choices[rand.IntN(len(choices))] }

func (s Soak) summarise(entries []reports.Entry) error {
	errs := &multierror.Error{ErrorFormat: joinErrors}
	return multierror.Append(errs,
		reports.WriteIndex(s.Dir, entries), reports.WriteJUnit(s.Dir, entries), reports.WriteSummary(s.Dir, entries),
	).ErrorOrNil()
}

// prune cuts a pass down to its summary, and a failure down to the room left:
// first its history and logs go, then its report. It returns the bytes kept.
func prune(report *reports.Report, room int64) (int64, error) {
	dir, passed := report.Dir, report.Result.Verdict == check.Valid
	if !passed && diskUse(dir) <= room {
		return diskUse(dir), nil
	}
	err := removeWhere(dir, func(name string) bool { return name == runfolder.HistoryFile || name == runfolder.NodesDir })
	if err != nil || !passed && diskUse(dir) <= room {
		return diskUse(dir), err
	}
	summary := []string{runfolder.RunFile, runfolder.ResultFile}
	if err := removeWhere(dir, func(name string) bool { return !slices.Contains(summary, name) }); err != nil {
		return diskUse(dir), err
	}
	report.Run.Roles, report.Run.LogMarks = nil, nil
	err = report.Run.Write(dir)
	return diskUse(dir), err
}

func removeWhere(dir string, unwanted func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && unwanted(entry.Name()) {
			err = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}

func diskUse(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
