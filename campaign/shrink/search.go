package shrink

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"faultline/cluster"
	"faultline/internal/spell"
	"faultline/nemesis"
)

// A candidate is a smaller run that may fail too.
type candidate struct {
	steps                []nemesis.Step
	nodes, clients, keys int
	// allFaults sets the cluster up for the first run's kinds of fault, and not only for those of the steps.
	allFaults bool
	// bySeed plays the first run's own plan in place of steps.
	bySeed bool
}

func (c candidate) with(steps []nemesis.Step) candidate {
	c.steps, c.bySeed = steps, false
	return c
}

func (c candidate) String() string {
	steps := spell.Plural(len(c.steps), "step")
	if c.bySeed {
		steps = "the steps of its seed"
	}
	return strings.Join([]string{steps, spell.Plural(c.nodes, "node"), spell.Plural(c.clients, "client"), spell.Plural(c.keys, "key")}, ", ")
}

// id is the same for candidates that give the same run.
func (c candidate) id() string {
	lines := []string{fmt.Sprint(c, c.allFaults)}
	for _, step := range c.steps {
		lines = append(lines, fmt.Sprint(step.Do, " ", step.Arg, step.With, step.OneOf))
	}
	return strings.Join(lines, "\n")
}

// An effort is how much of a plan is played: how many scenarios, and for how long.
type effort struct {
	scenarios int
	load      time.Duration
}

func total(efforts []effort) (sum effort) {
	for _, e := range efforts {
		sum.scenarios, sum.load = sum.scenarios+e.scenarios, sum.load+e.load
	}
	return sum
}

// enough says when a candidate that is allowed e, and has been played through once,
// has had its chance. One whose scenarios are quick does not get all of the time.
func (e effort) enough(spent effort) bool {
	return spent.load >= e.load || spent.scenarios >= e.scenarios && spent.load >= e.load/3
}

// An outcome is what came of one run of a candidate.
type outcome struct {
	// same says that it failed as the first run did, and other how else it went wrong, if it did.
	same  bool
	other string
	// effort is what it took until the failure showed.
	effort
	// played are the scenarios up to the one in which it showed.
	played [][]nemesis.Step
}

// A lab runs candidates.
type lab interface {
	// try returns no failure for a candidate that cannot be run.
	try(ctx context.Context, c candidate, allowed effort) outcome
	// keep makes the candidate that has just failed the result.
	keep(c candidate)
}

// A search looks for the smallest candidate that fails about as readily as the first.
type search struct {
	lab    lab
	traits cluster.Traits
	say    func(string)

	// brief, if set, is the most load in which a candidate must fail for the first time.
	brief time.Duration
	// trail has the candidates that were accepted, the best last.
	trail []candidate
	// recent are the efforts of their latest failures.
	recent []effort
	// played are the scenarios of the latest, up to the one that showed it.
	played  [][]nemesis.Step
	ceiling effort
	// rejected has the load that was allowed to each candidate that did not fail.
	rejected map[string]time.Duration
}

func (s *search) best() candidate { return s.trail[len(s.trail)-1] }

func (s *search) accept(c candidate, failures ...outcome) {
	for _, o := range failures {
		s.recent, s.played = append(s.recent, o.effort), o.played
	}
	s.trail, s.recent = append(s.trail, c), s.recent[max(0, len(s.recent)-6):]
	s.lab.keep(c)
}

// glimpse is the load that a few passes of one scenario take.
func (s *search) glimpse() time.Duration { return max(4*time.Second, 12*s.traits.Election) }

// reproduce brings the failure back, and reports whether it did. The cause is
// mostly in the scenario that showed it or just before, so it looks there first.
func (s *search) reproduce(ctx context.Context, first candidate, played [][]nemesis.Step) bool {
	for round := 1; ctx.Err() == nil; round *= 2 {
		allowed := effort{8 * round, time.Duration(round) * s.glimpse()}
		tries := []candidate{first}
		if !first.bySeed {
			tries = endings(first, played, 1, 3, 12*round)
		}
		for _, c := range tries {
			o := s.lab.try(ctx, c, allowed)
			if !o.same {
				continue
			}
			if c.bySeed {
				first, played = first.with(nemesis.Join(o.played)), o.played
			}
			if c.bySeed || len(o.played) < len(nemesis.Split(c.steps)) { // what was never played is not needed
				c = c.with(nemesis.Join(o.played))
			}
			s.trail, s.recent = nil, nil
			s.accept(c, o)
			s.say("it came back with " + c.String())
			if s.gauge(ctx, allowed) || round > 2 {
				return true
			}
		}
		if ctx.Err() == nil && s.trail == nil {
			s.say("it has not come back yet; trying for longer")
		}
	}
	return s.trail != nil
}

// gauge reports whether the best candidate fails a second time, and notes what that took.
// One failure may have come early by luck, and every cut would be held to that.
func (s *search) gauge(ctx context.Context, allowed effort) bool {
	if len(nemesis.Split(s.best().steps)) > 3 { // too slow to repeat, and about to be cut
		return true
	}
	allowed = effort{2 * allowed.scenarios, 2 * allowed.load}
	o := s.try(ctx, s.best(), allowed)
	if s.recent = append(s.recent, allowed); o.same {
		s.recent[1] = o.effort
	}
	return o.same
}

// endings returns candidates that play only the last few scenarios.
func endings(c candidate, played [][]nemesis.Step, counts ...int) (all []candidate) {
	for _, count := range counts {
		all = append(all, c.with(nemesis.Join(played[max(0, len(played)-count):])))
	}
	return slices.CompactFunc(all, func(a, b candidate) bool { return a.id() == b.id() })
}

// focus tries a plan of several scenarios with only those that last showed the failure.
func (s *search) focus(ctx context.Context) {
	if len(nemesis.Split(s.best().steps)) < 2 {
		return
	}
	shorter := func(c candidate) bool { return len(c.steps) < len(s.best().steps) && s.attempt(ctx, c) }
	// The last one is the likeliest cause, and gets its full allowance.
	if slices.ContainsFunc(endings(s.best(), s.played, 1), shorter) {
		return
	}
	defer func(before time.Duration) { s.brief = before }(s.brief)
	s.brief = s.glimpse()
	_ = slices.ContainsFunc(slices.Concat(endings(s.best(), s.played[:max(0, len(s.played)-1)], 1), endings(s.best(), s.played, 2)), shorter)
}

// allowance is three times what recent failures took, in which a candidate that
// is as good fails 19 times in 20. The ceiling keeps a row of slightly worse
// candidates from adding up to one that hardly ever fails.
func (s *search) allowance() effort {
	sum, n := total(s.recent), len(s.recent)
	allowed := effort{3*sum.scenarios/n + 2, max(3*sum.load/time.Duration(n), 2*time.Second)}
	if n < 5 {
		return allowed
	}
	s.ceiling = cmp.Or(s.ceiling, effort{allowed.scenarios * 3 / 2, allowed.load * 3 / 2})
	return effort{min(allowed.scenarios, s.ceiling.scenarios), min(allowed.load, s.ceiling.load)}
}

// try repeats a run that went wrong in another way, since that ended it before it had had its chance.
func (s *search) try(ctx context.Context, c candidate, allowed effort) outcome {
	if o := s.lab.try(ctx, c, allowed); o.other == "" {
		return o
	}
	return s.lab.try(ctx, c, allowed)
}

// attempt accepts a candidate that fails in the same way twice, since once may be luck.
func (s *search) attempt(ctx context.Context, c candidate) bool {
	allowed := s.allowance()
	if s.brief > 0 {
		allowed.load = min(allowed.load, s.brief)
	}
	if ctx.Err() != nil || 2*s.rejected[c.id()] > allowed.load || c.id() == s.best().id() {
		return false
	}
	var failures []outcome
	for len(failures) < 2 {
		o := s.try(ctx, c, allowed)
		if !o.same {
			s.rejected[c.id()] = allowed.load
			return false
		}
		failures, allowed = append(failures, o), s.allowance()
	}
	if c.String() != s.best().String() {
		s.say("still fails with " + c.String())
	}
	s.accept(c, failures...)
	return true
}

// reduce makes the cuts, and has about so much time for them. If that is too
// little to give each its due, a quick sweep comes first, so that none is left untried.
func (s *search) reduce(ctx context.Context, available time.Duration) {
	s.dropScenarios(ctx)
	const otherCuts = 10
	if share := available / time.Duration(2*(len(s.best().steps)+otherCuts)); 3*share < 2*s.allowance().load {
		s.brief = max(share, s.allowance().load/3)
		s.sweep(ctx)
		s.brief = 0
	}
	s.sweep(ctx)
}

// sweep tries each cut once, those first that are likely to stand and help a reader most.
func (s *search) sweep(ctx context.Context) {
	lean := s.best()
	lean.allFaults = false
	s.attempt(ctx, lean)
	s.lower(ctx, func(c *candidate) *int { return &c.nodes }, 3)
	s.dropRuns(ctx)
	s.dropSteps(ctx, true)
	s.dropSteps(ctx, false)
	s.lower(ctx, func(c *candidate) *int { return &c.clients }, 1, 2, 3, 6, 12)
	s.lower(ctx, func(c *candidate) *int { return &c.keys }, 1, 4)
	s.lower(ctx, func(c *candidate) *int { return &c.nodes }, 1, 2, 3, 4, 5)
	s.attempt(ctx, s.best().with(nemesis.Rounded(s.best().steps, s.traits.Election)))
	s.dropOptions(ctx)
}

// dropScenarios leaves out halves of the scenarios, then quarters, and so on.
// Each new failure may show in another scenario, which may do alone.
func (s *search) dropScenarios(ctx context.Context) {
	scenarios := func() [][]nemesis.Step { return nemesis.Split(s.best().steps) }
	s.focus(ctx)
	for size := len(scenarios()) / 2; size > 0; size /= 2 {
		for i := 0; i < len(scenarios()) && len(scenarios()) > size && ctx.Err() == nil; {
			rest := slices.Delete(scenarios(), i, min(i+size, len(scenarios())))
			if s.attempt(ctx, s.best().with(nemesis.Join(rest))) {
				s.focus(ctx)
			} else {
				i += size
			}
		}
	}
}

// dropRuns leaves out several steps at a time, while the plan is long.
func (s *search) dropRuns(ctx context.Context) {
	for size := len(s.best().steps) / 4; size > 3; size /= 2 {
		for end := len(s.best().steps); end > 0 && ctx.Err() == nil; end = min(end-size, len(s.best().steps)) {
			s.attempt(ctx, s.best().with(nemesis.Without(s.best().steps, max(0, end-size), end)))
		}
	}
}

// dropSteps leaves out each incidental step in turn, or each of the others.
func (s *search) dropSteps(ctx context.Context, incidental bool) {
	for i := len(s.best().steps) - 1; i >= 0 && ctx.Err() == nil; i = min(i, len(s.best().steps)) - 1 {
		steps := s.best().steps
		if nemesis.Incidental(steps[i]) == incidental && s.attempt(ctx, s.best().with(nemesis.Without(steps, i, i+1))) {
			s.focus(ctx) // a scenario that was too weak alone may have been unlucky
		}
	}
}

func (s *search) dropOptions(ctx context.Context) {
	for i := range s.best().steps {
		for dropped := true; dropped; {
			dropped = slices.ContainsFunc(nemesis.Plainer(s.best().steps, i, s.traits), func(steps []nemesis.Step) bool {
				return s.attempt(ctx, s.best().with(steps))
			})
		}
	}
}

// lower bisects some values, in rising order, for the least at which a setting still fails.
func (s *search) lower(ctx context.Context, setting func(*candidate) *int, values ...int) {
	c := s.best()
	values = slices.DeleteFunc(values, func(value int) bool { return value >= *setting(&c) })
	for len(values) > 0 {
		middle := (len(values) - 1) / 2
		if *setting(&c) = values[middle]; s.attempt(ctx, c) {
			values = values[:middle]
		} else {
			values = values[middle+1:]
		}
	}
}

// confirm goes back along the trail to a candidate that still fails when it is
// no longer the luckiest of many. It returns the load that its failures took.
func (s *search) confirm(ctx context.Context) (mean time.Duration) {
	const runs = 2
	allowed := s.allowance()
	for {
		var load time.Duration
		failures := 0
		for failures < runs {
			o := s.try(ctx, s.best(), effort{3 * allowed.scenarios, 2 * allowed.load})
			if ctx.Err() != nil {
				return allowed.load / 3
			}
			if !o.same {
				break
			}
			s.lab.keep(s.best())
			failures, load = failures+1, load+o.load
		}
		if failures == runs {
			return load / runs
		}
		if failures > 0 || len(s.trail) == 1 {
			return (load + 2*allowed.load) / time.Duration(max(1, failures))
		}
		s.trail = s.trail[:len(s.trail)-1]
		s.say("that was luck; back to " + s.best().String())
	}
}
