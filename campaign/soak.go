// Package campaign does many runs: a soak, or a calibration.
package campaign

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"faultline/audit"
	"faultline/check"
	"faultline/cluster"
	"faultline/internal/cli"
	"faultline/internal/wait"
	"faultline/runfolder"
	"faultline/testbed"
)

// Soak describes many short runs in a row.
type Soak struct {
	// Options are those that the runs vary from. Settings has the first seed and
	// the longest duration of a run, and Dir gets a folder for each.
	testbed.Options
	// Pinned reports whether the user chose a setting, by its flag's name. The
	// others vary from run to run.
	Pinned func(name string) bool

	Budget        time.Duration
	Shard, Shards int // from 1
	// MaxDisk caps what failed runs keep, in bytes.
	MaxDisk int64

	// Finished is given each run, before it is pruned.
	Finished func(*runfolder.Folder)
	// Summarise is called whenever the soak's record is saved, with what is
	// missing. Until the soak ends, that includes its end.
	Summarise func([]audit.Gap) error
}

// MinBudget is the least budget of any soak. A slow system needs more.
const MinBudget = 5 * time.Second

// Run runs until the budget is spent or ctx ends, whatever the verdicts.
func (s Soak) Run(ctx context.Context) error {
	setup, err := s.Resolve()
	traits := setup.Cluster.Traits
	pace := newPace(s.Budget, setup.Settings.Duration.Duration, traits)
	if err == nil {
		err = s.requireUsefulRun(pace, traits)
	}
	if err := errors.Join(err, s.validate()); err != nil {
		return err
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return err
	}
	record := &runfolder.Soak{
		Format: runfolder.SoakFormat, Settings: setup.Settings, Shard: s.Shard, Shards: s.Shards,
		Versions: setup.Versions(),
		Started:  time.Now(), Budget: runfolder.Duration{Duration: s.Budget}, State: runfolder.SoakRunning,
	}
	record.Versions["loadgen"] = cli.Version()
	if err = s.spend(ctx, record, pace); err == nil {
		err = s.save(record)
	}
	if err != nil {
		record.State, record.Failure = runfolder.SoakFailed, err.Error()
		_ = s.save(record) // so that whatever can still be written claims no pass
	}
	return err
}

// save brings the record and the summaries up to date. They say that the soak
// did not finish until it has, so they are true after a kill.
func (s Soak) save(record *runfolder.Soak) error {
	record.Used.Duration = time.Since(record.Started).Round(time.Millisecond)
	return errors.Join(record.Write(s.Dir), s.Summarise(audit.Soak{Dir: s.Dir, Soak: record}.Ending()))
}

// spend does the runs, and notes in the record how they came to an end.
func (s Soak) spend(ctx context.Context, record *runfolder.Soak, pace pace) error {
	deadline := record.Started.Add(s.Budget)
	inBudget, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	disk := quota{bytes: s.MaxDisk}
	for duration := pace.first(s.Budget); ctx.Err() == nil; duration = pace.next(time.Until(deadline)) {
		if duration == 0 {
			record.State = runfolder.SoakFinished
			return nil
		}
		began, run := time.Now(), s.draw(len(record.Runs))
		name := fmt.Sprint("seed-", run.Settings.Seed)
		run.Dir, run.Settings.Duration.Duration, record.Runs = filepath.Join(s.Dir, name), duration, append(record.Runs, name)
		if err := s.save(record); err != nil {
			return err
		}
		folder, err := testbed.Run(inBudget, run)
		if err != nil {
			return err
		}
		verdict := folder.Result.Verdict
		if verdict == check.Valid {
			pace.observe(time.Since(began) - duration)
		}
		s.Finished(folder)
		if err := disk.admit(run.Dir, verdict); err != nil {
			return err
		}
		if verdict == check.Error {
			if err := s.save(record); err != nil {
				return err
			}
			// A system that cannot start must not leave thousands of folders an hour.
			wait.For(inBudget, time.Until(began.Add(min(duration, 10*time.Second))))
		}
	}
	record.State = runfolder.SoakInterrupted
	return nil
}

// requireUsefulRun refuses a budget whose only run would test too little,
// unless the user has chosen how long runs are.
func (s Soak) requireUsefulRun(pace pace, traits cluster.Traits) error {
	if s.Settings.Duration.Duration != 0 || s.Budget >= pace.leastBudget() {
		return nil
	}
	return fmt.Errorf("--budget %v is too small for one useful run of %s, whose elections take %v: give it at least %v, or choose shorter runs with --duration",
		s.Budget, traits.Name, traits.Election, (pace.leastBudget() + time.Second - 1).Truncate(time.Second))
}

func (s Soak) validate() error {
	err := runfolder.RequireEmpty(s.Dir)
	if s.Budget < MinBudget {
		err = errors.Join(err, fmt.Errorf("--budget %v: want at least %v", s.Budget, MinBudget))
	}
	if s.Shard < 1 || s.Shard > s.Shards {
		err = errors.Join(err, fmt.Errorf("--shard %d/%d: want I/N with I from 1 to N", s.Shard, s.Shards))
	}
	return err
}

// draw returns the shard's i-th run. Shards differ in their seeds' remainders,
// so they are disjoint whichever seed each starts from.
func (s Soak) draw(i int) testbed.Options {
	run, shards := s.Options, uint64(s.Shards)
	run.Settings.Seed = (s.Settings.Seed/shards+uint64(i))*shards + uint64(s.Shard-1)
	rand := rand.New(rand.NewPCG(run.Settings.Seed, 0))
	vary := func(name string, change func(*runfolder.Settings)) {
		next := run
		change(&next.Settings)
		if _, err := next.Resolve(); err == nil && !s.Pinned(name) {
			run = next
		}
	}
	vary("nodes", func(next *runfolder.Settings) { next.Nodes = pick(rand, 3, 3, 5) })
	vary("clients", func(next *runfolder.Settings) { next.Clients = pick(rand, 9, 24, 24, 48) })
	vary("keys", func(next *runfolder.Settings) { next.Keys = pick(rand, 1, 4, 16, 16, 128) })
	// A third of the runs keep the system's default workload, and the others take any that it can.
	if others := s.Parts.Names()["workload"]; rand.IntN(3) > 0 {
		for _, i := range rand.Perm(len(others)) {
			if vary("workload", func(next *runfolder.Settings) { next.Workload = others[i] }); run.Settings.Workload != "" {
				break
			}
		}
	}
	vary("faults", func(next *runfolder.Settings) {
		// Most runs keep every kind, since many bugs need two or three together.
		setup, _ := run.Resolve()
		if kinds := setup.Settings.Faults; len(kinds) > 1 && rand.IntN(3) == 0 {
			rand.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
			next.Faults = kinds[:1+rand.IntN(len(kinds)-1)]
		}
	})
	return run
}

func pick[T any](rand *rand.Rand, choices ...T) T { return choices[rand.IntN(len(choices))] }
