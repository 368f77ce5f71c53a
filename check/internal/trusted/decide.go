package trusted

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"faultline/models"
)

// Accepts reports whether order, as indexes into p.Spelled, fits the
// operations' intervals and Porcupine accepts it.
func (p Problem) Accepts(ctx context.Context, order []int32) (bool, error) {
	ops, ok := narrow(p.Spelled(), order)
	if !ok {
		return false, nil
	}
	// Porcupine's cost grows with the square of its operations, even when they
	// do not overlap, so each one is a run of ours.
	var runs []porcupine.Operation
	for run := range slices.Chunk(ops, max(256, len(ops)/256)) {
		at := int64(len(runs))
		runs = append(runs, porcupine.Operation{Input: run, Call: at, Return: at})
	}
	result, err := Search(ctx, p.Model(ops, nil), runs, math.MaxInt)
	return result == porcupine.Ok, err
}

// narrow is the containment check. It returns ops in the given order if each
// can be given a point inside its interval, later than the one before, and
// only optional operations are left out.
func narrow(ops []models.Op, order []int32) ([]models.Op, bool) {
	ordered := make([]models.Op, 0, len(order))
	placed := make([]bool, len(ops))
	point := int32(math.MinInt32) // just after this position, where there is room for any number
	for _, i := range order {
		if i < 0 || int(i) >= len(ops) || placed[i] {
			return nil, false
		}
		placed[i] = true
		point = max(point, ops[i].Call)
		if point >= Deadline(&ops[i]) {
			return nil, false
		}
		ordered = append(ordered, ops[i])
	}
	for i := range ops {
		if !placed[i] && !ops[i].Maybe {
			return nil, false
		}
	}
	return ordered, true
}

// Search lets Porcupine search p unassisted, for at most the given steps.
func (p Problem) Search(ctx context.Context, steps int) (porcupine.CheckResult, error) {
	ops := p.Spelled()
	return Search(ctx, p.Model(ops, nil), Operations(ops), steps)
}

// Operations returns ops as Porcupine takes them.
func Operations(ops []models.Op) []porcupine.Operation {
	out := make([]porcupine.Operation, len(ops), len(ops)+1)
	last := int64(0)
	for i := range ops {
		op := &ops[i]
		out[i] = porcupine.Operation{Input: ops[i : i+1], Call: int64(op.Call), Return: int64(Deadline(op))}
		last = max(last, out[i].Call)
		if !op.Maybe {
			last = max(last, out[i].Return)
		}
	}
	if slices.ContainsFunc(ops, func(op models.Op) bool { return op.Maybe }) {
		end := []models.Op{{Kind: models.End, ID: Synthetic}}
		out = append(out, porcupine.Operation{Input: end, Call: last + 1, Return: last + 1})
	}
	return out
}

// Search runs Porcupine on one partition. The result is Unknown once ctx ends
// or the steps are used up, and the error is that of a model that panicked.
//
// Porcupine cannot be cancelled from outside. Instead every further step is
// refused, which unwinds its search, and its answer is thrown away. With
// thousands of open operations that is slow, so it is also told the deadline.
func Search(ctx context.Context, m porcupine.Model, ops []porcupine.Operation, steps int) (porcupine.CheckResult, error) {
	var (
		stopped bool
		err     error
	)
	// The model runs on a goroutine of Porcupine's, where a panic would end the process.
	rescue := func() {
		if r := recover(); r != nil {
			stopped, err = true, fmt.Errorf("the model panicked: %v", r)
		}
	}
	guarded := porcupine.Model{
		Init: func() any { defer rescue(); return m.Init() },
		Step: func(state, input, output any) (bool, any) {
			defer rescue()
			steps--
			if stopped = stopped || steps < 0 || ctx.Err() != nil; stopped {
				return false, nil
			}
			if m.StepContext != nil {
				return m.StepContext(ctx, state, input, output)
			}
			return m.Step(state, input, output)
		},
		Equal: func(a, b any) bool {
			defer rescue()
			if m.Equal == nil {
				return a == b
			}
			return m.Equal(a, b)
		},
	}
	if m.Hash != nil {
		guarded.Hash = func(state any) uint64 { defer rescue(); return m.Hash(state) }
	}
	var timeout time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Until(deadline), 1)
	}
	switch result := porcupine.CheckOperationsTimeout(guarded, ops, timeout); {
	case result == porcupine.Unknown:
		<-ctx.Done() // so that the caller sees the cause
		return result, nil
	case stopped || m.StepContext != nil && ctx.Err() != nil:
		return porcupine.Unknown, err
	default:
		return result, nil
	}
}
