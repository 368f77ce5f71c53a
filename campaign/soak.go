// Package campaign does many runs: a soak, or a calibration.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"faultline/audit"
	"faultline/cluster"
	"faultline/internal/cli"
	"faultline/runfolder"
	"faultline/testbed"
)

// Soak describes many short runs.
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

	// MaxFailures, if set, ends the soak after so many invalid and error runs.
	MaxFailures int

	// Parallel is the most runs at once. Zero means as many as fit on the machine, given Renew.
	Parallel int
	// Renew, if set, gives a copy of the options a System that shares nothing with theirs.
	Renew func(*testbed.Options) error
	// Rehearse says that two clusters may still share a port or a file, so two brief runs try that first.
	Rehearse bool

	// Notice is told, in a sentence, when there are to be fewer runs at once.
	Notice func(string)
	// Finished is given each run, before it is pruned.
	Finished func(*runfolder.Folder)
	// Summarise is called whenever the soak's record is saved, with what is
	// missing. Until the soak ends, that includes its end.
	Summarise func([]audit.Gap) error
}

// MinBudget is the least budget of any soak. A slow system needs more.
const MinBudget = 5 * time.Second

// maxParallel keeps within the subnets and the blocks of ports that one process can claim.
const maxParallel = 64

// Run runs until the budget is spent, ctx ends or MaxFailures is reached.
func (s Soak) Run(ctx context.Context) error {
	setup, err := s.Resolve()
	traits := setup.Cluster.Traits
	if err := errors.Join(err, s.validate(traits)); err != nil {
		return err
	}
	workloads := s.workloads(setup.Settings.Workload)
	pace := newPace(s.Budget, setup.Settings.Duration.Duration, traits)
	if err := s.requireUsefulRun(pace, traits); err != nil {
		return err
	}
	// A run that the soak has shortened may not get to every kind of fault.
	if s.SomeFaults = s.Settings.Duration.Duration == 0; s.SomeFaults {
		pace.spread(s.Budget, len(workloads))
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
	if err = s.save(record); err == nil {
		limit := s.limit(ctx, pace, traits)
		if limit > 1 && !s.Pinned("rate") {
			s.Settings.Rate = cmp.Or(s.Settings.Rate, sharedRate(traits.Election))
		}
		runs := schedule{
			Soak: s, record: record, workloads: workloads, pace: pace, room: newRoom(traits.Election), disk: quota{bytes: s.MaxDisk},
			landed: make(chan *flight), idle: []testbed.Options{s.Options}, happened: map[string]bool{}, most: limit, limit: limit,
		}
		err = runs.spend(ctx)
	}
	if err == nil {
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

// limit returns how many runs there may be at once.
func (s Soak) limit(ctx context.Context, pace pace, traits cluster.Traits) int {
	switch {
	case s.Parallel > 0:
		return s.Parallel
	case s.Renew == nil, traits.Running != nil:
		return 1
	case !s.Rehearse:
		return maxParallel
	case s.Budget < max(30*time.Second, 2*pace.leastBudget()):
		return 1 // a rehearsal would cost more than it gains
	}
	rehearsing, cancel := context.WithTimeout(ctx, s.Budget/4)
	defer cancel()
	if err := cmp.Or(s.rehearse(rehearsing, traits.Election), rehearsing.Err()); err != nil {
		s.Notice(fmt.Sprintf("runs go one at a time, since two clusters side by side did not work: %v", err))
		return 1
	}
	return maxParallel
}

// sharedRate is the rate of a run that shares the machine, or 0 for no limit. Where elections are
// slow, faults are few, and the processors are better spent on more clusters than on more requests.
func sharedRate(election time.Duration) int {
	const slow, requestsPerElection = 2 * time.Second, 2400
	if election < slow {
		return 0
	}
	return max(100, int(requestsPerElection/election.Seconds()))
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

func (s Soak) validate(traits cluster.Traits) error {
	err := runfolder.RequireEmpty(s.Dir)
	if s.Budget < MinBudget {
		err = errors.Join(err, fmt.Errorf("--budget %v: want at least %v", s.Budget, MinBudget))
	}
	if s.Shard < 1 || s.Shard > s.Shards {
		err = errors.Join(err, fmt.Errorf("--shard %d/%d: want I/N with I from 1 to N", s.Shard, s.Shards))
	}
	if s.Parallel < 0 || s.Parallel > maxParallel {
		err = errors.Join(err, fmt.Errorf("--parallel %d: want 1 to %d, or 0 for as many as fit", s.Parallel, maxParallel))
	}
	if s.Parallel > 1 && traits.Running != nil {
		err = errors.Join(err, fmt.Errorf("--parallel %d: %s is already running, and one run's faults would hit the others", s.Parallel, traits.Name))
	}
	if s.MaxFailures < 0 {
		err = errors.Join(err, fmt.Errorf("--max-failures %d: want at least 1, or 0 for no limit", s.MaxFailures))
	}
	return err
}
