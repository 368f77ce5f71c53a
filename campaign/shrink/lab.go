package shrink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"faultline/check"
	"faultline/nemesis"
	"faultline/planfile"
	"faultline/runfolder"
	"faultline/testbed"
)

// scratchDir is the folder, within the result's, of the run that is under way.
const scratchDir = ".trying"

// A bench is the lab that runs real clusters. Its Dir always holds the best
// candidate so far, and a run that failed under it.
type bench struct {
	testbed.Options
	sought []string
	// lateCounts says that the first run needed its final reads. Otherwise a cut
	// that leaves only those to show the failure has cut too much of the load.
	lateCounts bool
	election   time.Duration
	// fail ends the job.
	fail func(error)
	say  func(string)

	runs   int
	others map[string]int // how many runs went wrong in each other way
	// errors counts the latest runs if they all ended as errors.
	errors int
	// overhead is what the latest failing run took besides its load.
	overhead time.Duration

	last, kept *runfolder.Folder
	result     candidate
}

func (b *bench) scratch(name string) string { return filepath.Join(b.Dir, scratchDir, name) }

// options returns the run of a candidate, whose steps it writes to a file.
func (b *bench) options(c candidate, planPath string) testbed.Options {
	run := b.Options
	run.Dir, run.Publish = b.scratch("run"), nil
	s := &run.Settings
	s.Nodes, s.Clients, s.Keys, s.KeepGoing = c.nodes, c.clients, c.keys, false
	if !c.allFaults {
		s.Faults = nil
		if !slices.ContainsFunc(c.steps, func(step nemesis.Step) bool { return step.Do == nemesis.StepName(nemesis.Upgrade{}) }) {
			s.UpgradeTo = ""
		}
	}
	if !c.bySeed {
		s.Plan = planPath
		b.fail(runfolder.Replace(planPath, planfile.Marshal(c.steps)))
	}
	return run
}

// usualWaits is a duration, in elections, that cuts none of a plan's waits short.
const usualWaits = 50

func (b *bench) try(ctx context.Context, c candidate, allowed effort) outcome {
	run := b.options(c, b.scratch(runfolder.PlanFile))
	switch perPass := len(nemesis.Split(c.steps)); {
	case c.bySeed:
	case perPass == 0:
		run.Settings.Duration.Duration = allowed.load
	default:
		run.Settings.Duration.Duration = max(2*allowed.load, time.Duration(perPass)*usualWaits*b.election)
		if setup, err := run.Resolve(); err == nil {
			run.Settings.Duration.Duration += 2 * setup.Written().Sleeps(b.election)
		}
		run.Enough = func(scenarios int, load time.Duration) bool {
			return scenarios >= perPass && allowed.enough(effort{scenarios, load})
		}
	}
	o := b.run(ctx, c, run)
	if o.same && showedLate(b.last, b.sought) {
		// Such a run takes whatever it is allowed, which must not raise the next allowance.
		o.same, o.effort = b.lateCounts, effort{max(1, allowed.scenarios/3), allowed.load / 3}
	}
	return o
}

func (b *bench) run(ctx context.Context, c candidate, run testbed.Options) (o outcome) {
	if b.fail(os.RemoveAll(run.Dir)); ctx.Err() != nil {
		return o
	}
	if _, err := run.Resolve(); err != nil { // such as a step that needs more nodes
		return o
	}
	began := time.Now()
	f, err := testbed.Run(ctx, run)
	if b.fail(err); err != nil {
		return o
	}
	b.runs++
	if b.kept == nil { // nothing but scenarios has been cut yet
		b.sought = clarified(b.sought, f)
	}
	if o.same = shows(f, b.sought); !o.same {
		o.other = mishap(f)
		b.noteMishap(f, o.other)
		return o
	}
	b.last, b.errors = f, 0
	if f.Run.Evidence != nil {
		o.load = f.Run.Evidence.Load.Duration()
	}
	b.overhead = time.Since(began) - o.load
	if o.played, err = playedUntil(f, b.sought, b.Parts); err != nil && o.load > 0 {
		b.fail(err)
	}
	if n := len(o.played); n < len(f.Run.Settles) { // the check lags behind the load
		o.load = time.Duration(f.Run.Settles[n].Time - f.Run.Settles[0].Time)
	}
	o.scenarios = len(o.played)
	// A scenario that gave up halfway needs the rest of its steps in other passes.
	if whole := nemesis.Split(c.steps); len(whole) > 0 {
		for i := range o.played {
			o.played[i] = whole[i%len(whole)]
		}
	}
	return o
}

// noteMishap gives up on a system that cannot be run at all.
func (b *bench) noteMishap(f *runfolder.Folder, other string) {
	if other != "" {
		if b.others[other]++; b.others[other] == 1 {
			b.say("a run went wrong in another way, which does not count: " + other)
		}
	}
	if b.errors++; f.Result.Verdict != check.Error || f.Run.Evidence != nil {
		b.errors = 0
	}
	if b.kept == nil && b.errors == 3 {
		b.fail(fmt.Errorf("three runs in a row ended before their load began: %s", f.Result.Reason))
	}
}

// playedUntil returns a run's scenarios, up to the one in which it failed.
func playedUntil(f *runfolder.Folder, sought []string, parts testbed.Parts) ([][]nemesis.Step, error) {
	plan, err := nemesis.ReadPlan(filepath.Join(f.Dir, runfolder.PlanFile), parts.Faults)
	if err != nil {
		return nil, err
	}
	scenarios, until := nemesis.Split(plan.Steps()), scenariosUntil(f, sought)
	if f.Run.Recipe == nil { // a shrunk run has one pass of its plan, all of which is needed
		scenarios = scenarios[:min(until, len(scenarios))]
	}
	for i, steps := range scenarios {
		scenarios[i] = nemesis.Plain(steps, parts.Faults)
	}
	return scenarios, nil
}

func (b *bench) keep(c candidate) {
	f := b.last
	b.fail(errors.Join(os.RemoveAll(filepath.Join(f.Dir, runfolder.PlanFile)), replaceContents(b.Dir, f.Dir)))
	f.Dir, f.Result.Path = b.Dir, b.Dir
	b.kept, b.result = f, c
	b.describe(f.Run.Settings.Duration.Duration, tally{})
}

// replaceContents moves what is in one folder to another, in place of all but its scratch folder.
func replaceContents(dir, from string) error {
	old, err := os.ReadDir(dir)
	for _, entry := range old {
		if entry.Name() != scratchDir {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	fresh, unread := os.ReadDir(from)
	for _, entry := range fresh {
		err = errors.Join(err, os.Rename(filepath.Join(from, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	return errors.Join(err, unread)
}

// final returns the run that users are told to repeat.
func (b *bench) final(duration time.Duration) testbed.Options {
	run := b.options(b.result, filepath.Join(b.Dir, runfolder.PlanFile))
	run.Settings.Plan, _ = filepath.Abs(run.Settings.Plan) // so that a bare name is not taken for a built-in plan
	run.Settings.Duration.Duration = duration
	return run
}

// describe gives the kept run its plan, its recipe and its report.
func (b *bench) describe(duration time.Duration, fresh tally) {
	setup, err := b.final(duration).Resolve()
	if err != nil {
		b.fail(err)
		return
	}
	f := b.kept
	f.Run.Settings, f.Run.Command = setup.Settings, b.Command(setup)
	f.Run.Recipe = newRecipe(setup, f, b.sought, fresh)
	b.fail(errors.Join(f.Run.Write(f.Dir), runfolder.NewResult(f.Result, f.Run).Write(f.Dir)))
	if b.Publish != nil {
		b.fail(b.Publish(f))
	}
}
