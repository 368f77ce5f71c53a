package check

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"

	"faultline/check/internal/propose"
	"faultline/check/internal/trusted"
	"faultline/models"
)

// porcupineSteps is how many steps of Porcupine's search go with a unit of effort.
const porcupineSteps = 8

// porcupineSetup is about how many bytes Porcupine takes for each operation
// before its first step, which is the first chance to stop it.
const porcupineSetup = 512

// leastShrinking is the effort that a core is worth in any round.
const leastShrinking = 1 << 14

func (g *group) attempt(ctx context.Context, w *worker, effort int) (finding, error) {
	c := g.compile(ctx, w)
	if c == nil {
		return finding{}, nil
	}
	p, steps := c.problem, effort*porcupineSteps
	if !g.unassisted {
		if found, err := c.assisted(ctx, effort); found.done || found.anomaly != nil || err != nil {
			return found, err
		}
		// Each of Porcupine's steps copies a bit for every operation.
		p = p.Prune()
		steps /= 4 + len(p.Ops())/256
	}
	if steps < len(p.Ops()) {
		return finding{}, nil
	}
	if err := afford(ctx, porcupineSetup*uint64(len(p.Ops()))); err != nil {
		return finding{}, err
	}
	result, err := p.Search(ctx, steps)
	if result != porcupine.Illegal {
		return finding{done: result == porcupine.Ok}, err
	}
	if g.unassisted {
		if found, _ := c.assisted(ctx, effort); found.anomaly != nil {
			return found, nil
		}
	}
	// The violation is proved, though nothing smaller is known to show it.
	ends := observers(p)
	return finding{anomaly: c.anomaly(evidence{kind: NonLinearizable, culprit: ends[len(ends)-1]}, p)}, nil
}

// assisted has Porcupine judge a proposed order, or else a proposed core.
func (c *compiled) assisted(ctx context.Context, effort int) (finding, error) {
	whole := propose.Order(ctx, c.problem, effort)
	if whole.Outcome == propose.Ordered {
		ok, err := c.problem.Accepts(ctx, whole.Order)
		return finding{done: ok}, err
	}
	ends := observers(c.problem)
	// The first round leaves hard parts at once, however many there are.
	if len(ends) == 0 || whole.Outcome == propose.GaveUp && effort == firstEffort {
		return finding{}, nil
	}
	stuck, refuted := locate(ctx, c.problem, ends, whole, effort)
	exact := ctx.Err() == nil
	if anomaly := c.refute(ctx, ends[stuck], refuted, effort); anomaly != nil {
		return finding{anomaly: anomaly, done: exact}, nil
	}
	return finding{anomaly: c.lookPast(ctx, ends[stuck+1:], whole.Outcome == propose.Refuted && !refuted, effort)}, nil
}

// lookPast seeks a plain violation among later observers, so that a stretch
// which is too hard for now does not hide it. evident says that one of them is
// refuted without any search.
func (c *compiled) lookPast(ctx context.Context, later []*models.Op, evident bool, effort int) *Anomaly {
	refuted := func(p trusted.Problem, last *models.Op, effort int) bool {
		return ctx.Err() == nil && propose.Order(ctx, p.Cut(last.Return).Prune(), effort).Outcome == propose.Refuted
	}
	first := func(p trusted.Problem, ends []*models.Op, effort int) *models.Op {
		return ends[sort.Search(len(ends)-1, func(i int) bool { return refuted(p, ends[i], effort) })]
	}
	if evident && len(later) > 0 {
		return c.refute(ctx, first(c.problem, later, 0), true, effort)
	}
	const width, windowEffort = 32, 1024
	start := int32(0)
	for ends := range slices.Chunk(later[:min(len(later), effort/4)], width) {
		window := c.problem.Cut(ends[len(ends)-1].Return).Since(start)
		if start > 0 && refuted(window, ends[len(ends)-1], windowEffort) {
			if anomaly := c.refute(ctx, first(window, ends, windowEffort), false, effort); anomaly != nil {
				return anomaly
			}
		}
		if start = ends[0].Call; ctx.Err() != nil {
			break
		}
	}
	return nil
}

// observers returns, in order of completion, the operations that can be a
// culprit. A write cannot: it can always take effect as it completes.
func observers(p trusted.Problem) []*models.Op {
	ops := p.Ops()
	var keys []int64
	for i := range ops {
		if op := &ops[i]; !op.Maybe && (op.Sees() || op.Kind == models.Txn) {
			keys = append(keys, int64(op.Return)<<32|int64(i))
		}
	}
	slices.Sort(keys)
	ends := make([]*models.Op, len(keys))
	for i, key := range keys {
		ends[i] = &ops[uint32(key)]
	}
	return ends
}

// locate finds the first of ends after which a cut of p gets no order, unless
// ctx ends first. refuted says that this cut has none, and is not just hard.
//
// A probe costs as much as a proposal, so it gallops out from the proposals'
// guesses, which are seldom far off.
func locate(ctx context.Context, p trusted.Problem, ends []*models.Op, whole propose.Proposal, effort int) (stuck int, refuted bool) {
	guess := func(proposal propose.Proposal) int {
		i, _ := slices.BinarySearchFunc(ends, proposal.Suspect, func(op *models.Op, at int32) int { return cmp.Compare(op.Return, at) })
		return i
	}
	ordered, stuck, refuted := -1, len(ends)-1, whole.Outcome == propose.Refuted
	next := min(guess(whole), stuck) - 1
	for back, forth := 1, 1; ordered+1 < stuck && ctx.Err() == nil; {
		next = max(next, 0)
		if next <= ordered || next >= stuck {
			next = (ordered + stuck) / 2
		}
		proposal := propose.Order(ctx, p.Cut(ends[next].Return), effort)
		if proposal.Outcome == propose.Ordered {
			ordered, next, forth = next, next+forth, min(2*forth, len(ends))
			continue
		}
		refuted = proposal.Outcome == propose.Refuted
		stuck, next, back = next, min(next, guess(proposal))-back, min(2*back, len(ends))
	}
	return stuck, refuted
}

// classifyInTime is classify for a culprit that may be a transaction. Each of its
// reads takes a pass over the history, so they share a part of the time left.
func (c *compiled) classifyInTime(ctx context.Context, op *models.Op) evidence {
	deadline, timed := ctx.Deadline()
	if op.Kind != models.Txn || !timed {
		return c.classify(op)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/4)
	defer cancel()
	for _, step := range c.flatten([]models.Op{*op}, anyKey) {
		if e := c.classify(&step); e.view != nil {
			e.culprit = op
			return e
		}
		if ctx.Err() != nil {
			break
		}
	}
	return evidence{kind: NonLinearizable, culprit: op}
}

// refute returns the anomaly whose culprit is op, if Porcupine rejects a core
// that ends there. known says that a proposal has refuted that cut already.
func (c *compiled) refute(ctx context.Context, op *models.Op, known bool, effort int) *Anomaly {
	e := c.classifyInTime(ctx, op)
	cut, effort := c.problem.Cut(op.Return), max(effort, leastShrinking)
	approaches := []shrinker{{pinned: e.pinned(), startLate: true}, {pinned: e.pinned()}}
	if op.Kind == models.Txn && len(e.pinned()) > 1 {
		// Reaching back to what shows the kind takes in a write for each other key
		// that the culprit read, which can be too many for Porcupine.
		approaches = append(approaches, shrinker{pinned: []models.Op{*op}, startLate: true})
	}
	for _, s := range approaches {
		s.ctx, s.effort, s.work = ctx, effort/8, 16*effort+32*len(cut.Ops())
		core, ok := s.shrink(cut, known)
		if !ok {
			return nil
		}
		// A small core that is already in hand is worth a moment past the budget.
		judge, steps := ctx, effort*porcupineSteps
		if ctx.Err() != nil && len(core.Ops()) < 1000 {
			judge, steps = context.WithoutCancel(ctx), leastShrinking
		}
		if result, _ := core.Search(judge, steps); result == porcupine.Illegal {
			return c.anomaly(e, core)
		}
	}
	return nil
}
