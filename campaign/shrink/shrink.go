// Package shrink cuts a failing run down to the fewest steps, nodes and clients
// that still fail in the same way, and tells them as a recipe.
package shrink

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"faultline/internal/spell"
	"faultline/nemesis"
	"faultline/runfolder"
	"faultline/testbed"
)

// Job is the shrinking of one run.
type Job struct {
	// Options repeat the run, and their Dir gets the result. Unless their plan
	// is the run's plan.yaml, the steps are first found by playing it.
	testbed.Options
	// Failed is the run, as Read returns it.
	Failed *runfolder.Folder
	// Budget is the most time to take. Zero means 5 minutes or 300 elections, whichever is longer.
	Budget time.Duration
	// Times is how many fresh runs measure the result.
	Times int
	// Say is given each piece of news.
	Say func(string)
}

// Result is what came of a Job.
type Result struct {
	// Folder is the shrunk run, or nil if the failure did not come back.
	Folder *runfolder.Folder
	// Summary says how far it got.
	Summary string
}

// Run keeps the best so far when ctx or the budget ends, and also after an error.
func (j Job) Run(ctx context.Context) (Result, error) {
	setup, err := j.Resolve()
	if err != nil {
		return Result{}, err
	}
	first, played, err := j.origin()
	if err != nil {
		return Result{}, err
	}
	if err := runfolder.RequireEmpty(j.Dir); err != nil {
		return Result{}, err
	}
	began, interrupted := time.Now(), ctx.Err
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(j.Budget, max(5*time.Minute, 300*setup.Cluster.Traits.Election)))
	defer cancel()
	b := &bench{Options: j.Options, sought: sought(j.Failed), election: setup.Cluster.Traits.Election, say: j.Say, others: map[string]int{}}
	b.lateCounts = showedLate(j.Failed, b.sought)
	b.fail = func(cause error) {
		if cause != nil && err == nil {
			err = cause
			cancel()
		}
	}
	b.fail(os.MkdirAll(b.scratch(""), 0o755))
	s := &search{lab: b, traits: setup.Cluster.Traits, say: j.Say, rejected: map[string]time.Duration{}}

	j.Say(fmt.Sprintf("looking for %s, from %v", strings.Join(b.sought, " or "), first))
	var result Result
	if s.reproduce(ctx, first, played) {
		complete := j.finish(ctx, s, b)
		result = Result{b.kept, fmt.Sprintf("Shrunk from %v to %v, in %s and %.0f s.", first, b.result, spell.Plural(b.runs, "run"), time.Since(began).Seconds())}
		if !complete {
			result.Summary += " There was no time to try every cut: shrink the result to go on."
		}
	} else {
		result.Summary = b.notBack(time.Since(began), interrupted() != nil)
	}
	b.fail(os.RemoveAll(b.scratch("")))
	if b.kept == nil {
		_ = os.Remove(j.Dir) // it is empty
	}
	return result, err
}

// origin returns the run as a candidate, and its scenarios up to the failure if they are known.
func (j Job) origin() (first candidate, played [][]nemesis.Step, err error) {
	s := j.Settings
	first = candidate{nodes: s.Nodes, clients: s.Clients, keys: s.Keys, allFaults: true, bySeed: true}
	if s.Plan != filepath.Join(j.Failed.Dir, runfolder.PlanFile) {
		return first, nil, nil
	}
	played, err = playedUntil(j.Failed, sought(j.Failed), j.Parts)
	// A plan repeats, so a scenario that was played several times in a row is needed once.
	played = slices.CompactFunc(played, func(a, b []nemesis.Step) bool { return first.with(a).id() == first.with(b).id() })
	return first.with(nemesis.Join(played)), played, err
}

// finish shrinks a failure that has come back, and measures the result. It
// reports whether every cut was tried.
func (j Job) finish(ctx context.Context, s *search, b *bench) (complete bool) {
	// The cuts leave time for the runs that confirm and measure.
	end, _ := ctx.Deadline()
	reserve := min(time.Duration(j.Times+2)*(b.overhead+s.allowance().load/2), time.Until(end)/3)
	cutting, cancel := context.WithDeadline(ctx, end.Add(-reserve))
	defer cancel()
	s.reduce(cutting, time.Until(end)-reserve)
	complete = cutting.Err() == nil

	confirming, cancel := context.WithTimeout(ctx, time.Until(end)/3)
	defer cancel()
	// A run ends at its first violation, so a long duration costs only a run that passes.
	duration := max(10*time.Second, 10*s.confirm(confirming)).Round(time.Second)
	duration = max(duration, (usualWaits * b.election).Round(time.Second))
	if showedLate(b.kept, b.sought) { // it cannot end early
		duration = max(s.allowance().load, testbed.ShortestUseful(s.traits)).Round(time.Second)
	}
	fresh := j.measure(ctx, b, duration)
	b.describe(duration, fresh)
	return complete
}

// A tally is how fresh runs of the result went.
type tally struct {
	runs     int
	failures []effort
	others   int  // runs that went wrong in another way
	cutShort bool // one more run had not failed when time was up
}

// measure repeats the very run that users are told to. Nothing is chosen by its outcome.
func (j Job) measure(ctx context.Context, b *bench, duration time.Duration) (t tally) {
	for t.runs < j.Times && ctx.Err() == nil {
		if t.runs == 0 {
			j.Say(fmt.Sprintf("measuring %v in %s", b.result, spell.Plural(j.Times, "fresh run")))
		}
		switch o := b.run(ctx, b.result, b.final(duration)); {
		case o.same:
			t.failures = append(t.failures, o.effort)
			b.keep(b.result)
		case ctx.Err() != nil:
			t.cutShort = true
			return t
		case o.other != "":
			t.others++
		}
		t.runs++
	}
	return t
}

func (b *bench) notBack(took time.Duration, interrupted bool) string {
	text := fmt.Sprintf("The failure (%s) did not come back in %s and %.0f s, so nothing was shrunk.", strings.Join(b.sought, " or "), spell.Plural(b.runs, "run"), took.Seconds())
	for _, other := range slices.Sorted(maps.Keys(b.others)) {
		text += fmt.Sprintf(" %s ended with something else: %s.", spell.Plural(b.others[other], "run"), strings.TrimSuffix(other, "."))
	}
	if interrupted {
		return "Interrupted. " + text
	}
	return text + " It may be rare, and need a larger --budget, or this binary may not have the bug."
}
