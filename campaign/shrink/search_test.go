package shrink

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"faultline/cluster"
	"faultline/nemesis"
	"faultline/planfile"
)

// A fakeLab plays candidates against a bug that each pass meets with some chance.
type fakeLab struct {
	rand   *rand.Rand
	chance func(candidate) float64
	// other, if set, says that a candidate fails in another way.
	other func(candidate) bool
	// stop is called once the runs have used up the budget.
	budget time.Duration
	stop   func()

	failed, kept candidate
}

func (l *fakeLab) try(ctx context.Context, c candidate, allowed effort) (o outcome) {
	if l.other != nil && l.other(c) {
		return outcome{other: "lost-write"}
	}
	for ctx.Err() == nil && !o.same && !allowed.enough(o.effort) {
		took := time.Duration(1+len(c.steps)) * 30 * time.Millisecond
		o.scenarios, o.load, o.same = o.scenarios+len(nemesis.Split(c.steps)), o.load+took, l.rand.Float64() < l.chance(c)
		if l.budget -= took; l.budget < 0 {
			l.stop()
		}
	}
	if o.same {
		l.failed, o.played = c, nemesis.Split(c.steps)
	}
	return o
}

func (l *fakeLab) keep(c candidate) {
	if c.id() != l.failed.id() {
		panic("a candidate is kept with another's run")
	}
	l.kept = c
}

// shrink searches from a long run, whose last scenario but one has the cause.
func (l *fakeLab) shrink(t *testing.T, seed uint64, budget time.Duration) (cameBack bool) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	l.rand, l.budget, l.stop = rand.New(rand.NewPCG(seed, 0)), budget, stop
	noise := nemesis.MustParse("steps: [{kill: B}, {await: traffic}, heal, {sleep: 1s}]")
	cause := nemesis.MustParse(`steps:
- {load: all, reads: followers}
- {partition: A, gate: hold, as: held}
- {disk: B, as: slow}
- pause: A
- {await: failover}
- heal: slow
- probe: A
- {heal: held, gap: 0.1234 elections}
- sleep: 1s`)
	played := append(slices.Repeat([][]nemesis.Step{noise}, 200), cause, noise)
	s := &search{lab: l, traits: cluster.Traits{Election: 100 * time.Millisecond}, say: func(string) {}, rejected: map[string]time.Duration{}}
	if !s.reproduce(ctx, candidate{nodes: 5, clients: 24, keys: 16, allFaults: true}.with(nemesis.Join(played)), played) {
		return false
	}
	s.reduce(ctx, l.budget)
	s.confirm(ctx)
	return true
}

// plays reports whether a candidate has steps of these kinds, in this order.
func plays(c candidate, kinds ...string) bool {
	for _, step := range c.steps {
		if len(kinds) > 0 && step.Do == kinds[0] {
			kinds = kinds[1:]
		}
	}
	return len(kinds) == 0
}

func staleRead(chance float64) func(candidate) float64 {
	return func(c candidate) float64 {
		if plays(c, "partition", "await", "probe") && c.nodes >= 3 && c.clients >= 2 {
			return chance
		}
		return 0
	}
}

func TestASureFailureShrinksToWhatItNeeds(t *testing.T) {
	l := &fakeLab{chance: staleRead(1)}
	l.shrink(t, 1, time.Minute)
	want := candidate{nodes: 3, clients: 2, keys: 1}.with(nemesis.MustParse("steps: [{partition: A}, {await: failover}, {probe: A}]"))
	if l.kept.id() != want.id() {
		t.Errorf("got %s\nwant %s", l.kept.id(), want.id())
	}
}

// Without its pause the bug still shows, but too seldom for a recipe.
func TestChanceNeitherStopsTheCutsNorLosesTheFailure(t *testing.T) {
	const searches = 200
	steps, weak := 0, 0
	for seed := range uint64(searches) {
		l := &fakeLab{chance: func(c candidate) float64 {
			if plays(c, "pause") {
				return staleRead(0.3)(c)
			}
			return staleRead(0.005)(c)
		}}
		if !l.shrink(t, seed, 3*time.Minute) || l.chance(l.kept) == 0 {
			t.Fatalf("seed %d ended with %s", seed, l.kept.id())
		}
		if steps += len(l.kept.steps); !plays(l.kept, "pause") {
			weak++
		}
	}
	if mean := float64(steps) / searches; mean > 5 || weak > searches/50 {
		t.Errorf("the results have %.1f steps where 4 are needed, and %d of %d seldom fail", mean, weak, searches)
	}
}

func TestAnotherFailureIsNoSuccess(t *testing.T) {
	l := &fakeLab{chance: staleRead(1), other: func(c candidate) bool { return !plays(c, "disk") }}
	if l.shrink(t, 1, time.Minute); !plays(l.kept, "partition", "disk", "await", "probe") || len(l.kept.steps) != 4 {
		t.Errorf("got %s", l.kept.id())
	}
}

func TestTheBestSoFarFailsWheneverTimeIsUp(t *testing.T) {
	for budget := 8 * time.Second; budget < 30*time.Second; budget += time.Second {
		l := &fakeLab{chance: staleRead(1)}
		if !l.shrink(t, 1, budget) || l.chance(l.kept) == 0 || len(l.kept.steps) > 20 {
			t.Errorf("after %v: %s", budget, l.kept.id())
		}
		if plan := string(planfile.Marshal(l.kept.steps)); strings.Contains(plan, "heal: slow") != strings.Contains(plan, "as: slow") {
			t.Errorf("a name and its heal were parted:\n%s", plan)
		}
	}
}

func TestAFailureThatNeedsNoFaultKeepsNoStep(t *testing.T) {
	l := &fakeLab{chance: func(candidate) float64 { return 1 }}
	if l.shrink(t, 1, time.Minute); l.kept.String() != "0 steps, 1 node, 1 client, 1 key" {
		t.Errorf("got %v", l.kept)
	}
}

func TestAFailureThatIsGoneKeepsNothing(t *testing.T) {
	l := &fakeLab{chance: staleRead(0)}
	if l.shrink(t, 1, time.Minute) || l.kept.nodes != 0 {
		t.Errorf("it came back as %v", l.kept)
	}
}
