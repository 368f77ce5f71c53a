package check

import (
	"context"
	"math"
	"slices"
	"sort"

	"faultline/check/internal/propose"
	"faultline/check/internal/trusted"
	"faultline/models"
)

// shrinker looks for a small weakening that still has no order. It can reach
// nothing but weakenings, and Porcupine judges the one that it ends with.
type shrinker struct {
	ctx    context.Context
	effort int
	work   int         // how many more operations it may hand to proposals
	pinned []models.Op // these show the kind of anomaly, so they stay certain
	// startLate allows a wildcard start. That gives the smallest cores, but now
	// and then one with too many starts for Porcupine.
	startLate bool

	best trusted.Problem
	size int
}

// smallEnough is the size of a core that no second approach is worth trying on.
const smallEnough = 5

// shrink returns a core of p, which is known to have no order or only suspected.
// It starts from the pinned operations alone, and then from a window of p.
func (s *shrinker) shrink(p trusted.Problem, known bool) (trusted.Problem, bool) {
	const nothing = math.MaxInt
	s.size = nothing
	alone := p.Relax(func(op *models.Op) bool { return !s.isPinned(op) }).Prune()
	if found := s.try(alone); s.tryStart(alone, s.firstPin()) || found {
		s.reduce()
	}
	if s.size <= smallEnough {
		return s.best, true
	}
	first, size := s.best, s.size
	if s.size = nothing; s.window(p, 2) {
		s.firstWitness()
		s.reduce()
	} else if known && size == nothing {
		s.best = p.Prune()
		s.size = len(s.best.Ops())
		s.reduce()
	}
	if size < s.size {
		return first, true
	}
	return s.best, s.size != nothing
}

func (s *shrinker) reduce() {
	for before := s.size + 1; s.size < before; {
		before = s.size
		s.relax()
		s.window(s.best, 16)
	}
}

func (s *shrinker) isPinned(op *models.Op) bool {
	return slices.ContainsFunc(s.pinned, func(pin models.Op) bool { return pin.ID == op.ID })
}

func (s *shrinker) firstPin() int32 {
	first := int32(trusted.Forever)
	for _, pin := range s.pinned {
		first = min(first, pin.Call)
	}
	return first
}

func (s *shrinker) spent() bool { return s.work < 0 || s.ctx.Err() != nil }

// try makes p the best core if it is smaller and has no order.
func (s *shrinker) try(p trusted.Problem) bool {
	size := len(p.Spelled())
	s.work -= size + p.Count/64
	if size > s.size || size == s.size && s.startLate {
		return false
	}
	outcome := propose.Order(s.ctx, p, s.effort).Outcome
	if outcome == propose.GaveUp {
		s.work -= 2 * s.effort
	}
	if outcome != propose.Refuted {
		return false
	}
	s.best, s.size = p, size
	return true
}

func (s *shrinker) tryStart(p trusted.Problem, position int32) bool {
	return s.startLate && s.try(p.Since(position).Prune())
}

// window tries ever earlier starts: each of the last few, then in strides of
// one part in fineness.
func (s *shrinker) window(p trusted.Problem, fineness int) bool {
	ops, pin := p.Ops(), s.firstPin()
	last := slices.IndexFunc(ops, func(op models.Op) bool { return op.Call >= pin })
	for back := 0; s.startLate && last-back > 0 && !s.spent(); back += 1 + back/8*8/fineness {
		s.work -= len(ops) / 16
		if s.tryStart(p, ops[last-back].Call) {
			return true
		}
	}
	return false
}

// firstWitness makes optional all that completes after the first observer that
// contradicts the pinned operations. When appends go two ways, a later observer
// contradicts them too, but needs every append in its longer string.
func (s *shrinker) firstWitness() {
	if s.best.Text == nil {
		return
	}
	p, ends := s.best, observers(s.best)
	sort.Search(len(ends), func(i int) bool {
		return !s.spent() && s.try(p.Relax(func(op *models.Op) bool { return op.Return > ends[i].Return && !s.isPinned(op) }).Prune())
	})
}

// relax makes ever shorter stretches of operations optional.
func (s *shrinker) relax() {
	// With a mutex, an operation stays even if all are made optional.
	if s.startLate && len(s.relaxed(math.MinInt32, trusted.Forever).Ops()) == len(s.best.Ops()) {
		return
	}
	var calls []int32
	for stretch := len(s.best.Ops()); stretch > 0 && !s.spent(); stretch /= 2 {
		calls = calls[:0]
		for _, op := range s.best.Ops() {
			if !op.Maybe && !s.isPinned(&op) {
				calls = append(calls, op.Call)
			}
		}
		stretch = max(1, min(stretch, (len(calls)+1)/2))
		for chunk := range slices.Chunk(calls, stretch) {
			if s.spent() {
				return
			}
			s.try(s.relaxed(chunk[0], chunk[len(chunk)-1]))
		}
	}
}

// relaxed returns the best core with the operations called in a range made optional.
func (s *shrinker) relaxed(from, to int32) trusted.Problem {
	return s.best.Relax(func(op *models.Op) bool { return from <= op.Call && op.Call <= to && !s.isPinned(op) }).Prune()
}
