package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"faultline/check"
	"faultline/internal/machine"
	"faultline/runfolder"
	"faultline/testbed"
)

// A schedule starts a soak's runs and takes their results. All of it happens on
// one goroutine, so the record, the quota and the callbacks need no lock.
type schedule struct {
	Soak
	record    *runfolder.Soak
	workloads []string
	pace      pace
	room      *room
	disk      quota

	flights []*flight // the oldest first
	landed  chan *flight
	idle    []testbed.Options // each with a System that no run is using

	happened map[string]bool // the kinds of fault that some run had

	drawn int
	again []runfolder.Settings // of the runs that were set aside
	// most is how many runs there may be at once. It falls when one is starved, and creeps back with passes.
	most, limit, passes int
	failures            int
	latest, notBefore   time.Time
}

// A flight is a run that has begun.
type flight struct {
	testbed.Options
	began    time.Time
	mark     mark
	company  int // the most runs that there were at once during it
	progress atomic.Pointer[testbed.Progress]

	folder *runfolder.Folder
	err    error
}

// spend does the runs, and notes in the record how they came to an end.
func (s *schedule) spend(ctx context.Context) (err error) {
	deadline := s.record.Started.Add(s.Budget)
	inBudget, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	ticks := time.NewTicker(200 * time.Millisecond)
	defer ticks.Stop()
	for {
		s.measure()
		duration := s.pace.next(time.Until(deadline))
		if s.drawn == 0 || len(s.flights)+len(s.record.Runs) == 0 && time.Until(deadline) >= MinBudget {
			duration = s.pace.first(time.Until(deadline).Round(time.Second))
		}
		if err != nil || s.enough() {
			cancel()
		}
		over := duration == 0 || inBudget.Err() != nil
		if over && len(s.flights) == 0 {
			break
		}
		if !over && s.hasRoom() {
			err = s.start(inBudget, duration)
			continue
		}
		select {
		case f := <-s.landed:
			err = errors.Join(err, s.finish(ctx, f))
		case <-ticks.C:
			s.report()
		}
	}
	switch {
	case s.enough():
		s.record.State = runfolder.SoakStopped
	case ctx.Err() != nil:
		s.record.State = runfolder.SoakInterrupted
	default:
		s.record.State = runfolder.SoakFinished
	}
	return err
}

func (s *schedule) enough() bool { return s.MaxFailures > 0 && s.failures >= s.MaxFailures }

// measure reads the machine's load twice a second, unless runs go one at a time anyway.
// Where it cannot be read, no second run is started.
func (s *schedule) measure() {
	if s.limit == 1 || time.Since(s.room.last.At) < time.Second/2 {
		return
	}
	if reading, err := machine.Read(); err == nil {
		s.room.note(reading, len(s.flights))
	}
}

func (s *schedule) hasRoom() bool {
	switch runs := len(s.flights); {
	case runs >= s.most, time.Now().Before(s.notBefore):
		return false
	case runs == 0, s.Parallel > 0:
		return true
	default:
		return s.room.fits(runs, s.latest, machine.FreeDisk(s.Dir))
	}
}

// start puts a run on the record before it begins, so that a kill cannot hide it.
func (s *schedule) start(ctx context.Context, duration time.Duration) (err error) {
	f := &flight{began: time.Now(), mark: s.room.mark()}
	if len(s.idle) > 0 {
		f.Options, s.idle = s.idle[0], s.idle[1:]
	} else if f.Options, err = s.another(); err != nil {
		return err
	}
	if len(s.again) > 0 {
		f.Settings, s.again = s.again[0], s.again[1:]
	} else {
		f.Settings = s.draw(s.drawn, s.workloads)
		s.drawn++
	}
	name := fmt.Sprint("seed-", f.Settings.Seed)
	f.Dir, f.Settings.Duration.Duration, s.record.Runs = filepath.Join(s.Dir, name), duration, append(s.record.Runs, name)
	f.Progress = func(p testbed.Progress) { f.progress.Store(&p) }
	s.record.Parallel = max(s.record.Parallel, len(s.flights)+1)
	if err := s.save(s.record); err != nil {
		return err
	}
	s.flights, s.latest = append(s.flights, f), f.began
	for _, other := range s.flights {
		other.company = max(other.company, len(s.flights))
	}
	go func() {
		f.folder, f.err = testbed.Run(ctx, f.Options)
		s.landed <- f
	}()
	return nil
}

func (s *schedule) finish(ctx context.Context, f *flight) error {
	s.flights, s.idle = slices.DeleteFunc(s.flights, func(other *flight) bool { return other == f }), append(s.idle, f.Options)
	if f.err != nil {
		return f.err
	}
	verdict := f.folder.Result.Verdict
	switch {
	case verdict == check.Unknown && f.folder.Thin && s.enough():
		return s.forget(f) // the soak itself cut it short
	case ctx.Err() == nil && !s.enough() && s.starved(f):
		s.most, s.passes, s.again = min(s.most, f.company-1), 0, append(s.again, f.Settings)
		s.record.SetAside++
		s.Notice(fmt.Sprintf("%s tested too little on a full machine, and is set aside. It will be repeated if there is time, with at most %d at once",
			filepath.Base(f.Dir), s.most))
		return s.forget(f)
	case verdict == check.Valid:
		s.pace.observe(time.Since(f.began) - f.Settings.Duration.Duration)
		if s.passes++; s.passes >= 10*s.most {
			s.most, s.passes = min(s.most+1, s.limit), 0
		}
	case verdict == check.Error:
		// A system that cannot start must not leave thousands of folders an hour.
		s.notBefore = f.began.Add(min(f.Settings.Duration.Duration, 10*time.Second))
		s.failures++
	case verdict == check.Invalid:
		s.failures++
	}
	s.noteFaults(f.folder)
	s.Finished(f.folder)
	if err := s.disk.admit(f.Dir, verdict); err != nil {
		return err
	}
	return s.save(s.record)
}

// noteFaults updates the record's Untried: the kinds of fault that a passing run lacked, and that no run has had yet.
func (s *schedule) noteFaults(folder *runfolder.Folder) {
	if folder.Run.Evidence == nil {
		return
	}
	untried := s.record.Untried
	for kind, count := range folder.Run.Evidence.Faults {
		if count > 0 {
			s.happened[kind] = true
		} else if folder.Result.Verdict == check.Valid {
			untried = append(untried, kind)
		}
	}
	slices.Sort(untried)
	s.record.Untried = slices.DeleteFunc(slices.Compact(untried), func(kind string) bool { return s.happened[kind] })
}

// starved reports whether a run tested too little while it shared a full machine with others.
func (s *schedule) starved(f *flight) bool {
	return f.company > 1 && f.folder.Thin && s.room.fullSince(f.mark)
}

// forget takes a run off the record, and only then removes its folder.
func (s *schedule) forget(f *flight) error {
	s.record.Runs = slices.DeleteFunc(s.record.Runs, func(name string) bool { return name == filepath.Base(f.Dir) })
	if err := s.save(s.record); err != nil {
		return err
	}
	return os.RemoveAll(f.Dir)
}

// report passes on the oldest run's progress, with the rate of all.
func (s *schedule) report() {
	var sum *testbed.Progress
	for _, f := range s.flights {
		if p := f.progress.Load(); p != nil && sum == nil {
			sum = new(*p)
		} else if p != nil {
			sum.Rate += p.Rate
		}
	}
	if sum != nil && s.Progress != nil {
		sum.Runs = len(s.flights)
		s.Progress(*sum)
	}
}
