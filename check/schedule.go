package check

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// part is some of a history that can be decided by itself.
type part interface {
	name() string
	// attempt tries to decide the part, with work in proportion to effort.
	attempt(ctx context.Context, w *worker, effort int) (finding, error)
}

// finding is what an attempt proved.
type finding struct {
	anomaly *Anomaly
	done    bool // the part is valid, or the anomaly's culprit is the first
}

type task struct {
	part
	finding
	verdict Verdict
	cause   error // why it is undecided
}

func newTask(p part) task { return task{part: p, verdict: Unknown} }

const (
	firstEffort = 1 << 12
	growth      = 8
	// Once the verdict is invalid, further violations are worth only this much.
	effortAfterViolation = firstEffort * growth * growth
)

var errOutranked = errors.New("the search was cut short once a violation was proved")

// schedule works in rounds of growing effort, so that a hard part cannot keep
// an easy one from its time or its memory.
func schedule(ctx context.Context, tasks []task) {
	open := make([]*task, len(tasks))
	for i := range tasks {
		open[i] = &tasks[i]
	}
	workers, violated := runtime.GOMAXPROCS(0), false
	for effort := firstEffort; len(open) > 0; {
		var stop error
		switch {
		case ctx.Err() != nil:
			stop = context.Cause(ctx)
		case violated && effort > effortAfterViolation:
			stop = errOutranked
		}
		if stop != nil {
			for _, t := range open {
				t.cause = stop
			}
			return
		}
		workers = min(workers, len(open))
		round(ctx, open, workers, effort)
		violated = violated || slices.ContainsFunc(open, func(t *task) bool { return t.anomaly != nil })
		if workers > 1 && slices.ContainsFunc(open, func(t *task) bool { return errors.Is(t.cause, errMemory) }) {
			// The parts shared the memory, so each gets another try by itself.
			workers = 1
			open = slices.DeleteFunc(open, func(t *task) bool { return t.done || t.verdict == Error })
			continue
		}
		open = slices.DeleteFunc(open, func(t *task) bool { return t.done || t.cause != nil })
		effort = min(effort, math.MaxInt>>16) * growth
	}
}

func round(ctx context.Context, open []*task, workers, effort int) {
	var (
		next  atomic.Int64
		group errgroup.Group
	)
	for range workers {
		group.Go(func() error {
			var w worker
			search, cancel := withHeadroom(ctx)
			for i := next.Add(1) - 1; i < int64(len(open)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				open[i].run(search, &w, effort)
				if search.Err() != nil && ctx.Err() == nil {
					cancel()
					runtime.GC()
					search, cancel = withHeadroom(ctx)
				}
			}
			cancel()
			return nil
		})
	}
	_ = group.Wait() // each task keeps its own error
}

func (t *task) run(ctx context.Context, w *worker, effort int) {
	defer func() {
		if r := recover(); r != nil {
			t.verdict, t.cause = Worst(t.verdict, Error), fmt.Errorf("the checker panicked: %v", r)
			*w = worker{}
		}
	}()
	found, err := t.attempt(ctx, w, effort)
	t.cause = nil
	switch {
	case found.anomaly != nil:
		t.finding, t.verdict = found, Invalid
	case found.done && t.anomaly == nil:
		t.finding, t.verdict = found, Valid
	case errors.Is(err, ErrBudget):
		t.cause = err
	case err != nil:
		t.verdict, t.cause = Worst(t.verdict, Error), err
	}
	if !t.done && t.cause == nil {
		t.cause = context.Cause(ctx)
	}
}
