package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/dustin/go-humanize"
)

// The default budget.
const (
	DefaultTimeout = 60 * time.Second
	DefaultMemory  = 4 << 30
)

// ErrBudget is wrapped by the cause of a context whose Budget ran out.
var ErrBudget = errors.New("budget ran out")

var errMemory = fmt.Errorf("memory %w", ErrBudget)

// Budget limits the work on one history. A zero field means its default.
type Budget struct {
	Timeout time.Duration
	Memory  uint64 // bytes of heap, in the whole process
}

type budgetKey struct{}

// Start returns a context that ends when the time or the memory runs out.
// Its context.Cause then says which.
func (b Budget) Start(ctx context.Context) (context.Context, context.CancelFunc) {
	b = Budget{cmp.Or(b.Timeout, DefaultTimeout), cmp.Or(b.Memory, DefaultMemory)}
	ctx = context.WithValue(ctx, budgetKey{}, b)
	ctx, stopClock := context.WithTimeoutCause(ctx, b.Timeout, fmt.Errorf("the %s time %w", b.Timeout, ErrBudget))
	ctx, stopWatch := b.watch(ctx, b.Memory)
	return ctx, func() { stopWatch(); stopClock() }
}

// ensureBudget starts the default budget unless ctx has one.
func ensureBudget(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Value(budgetKey{}) != nil {
		return ctx, func() {}
	}
	return Budget{}.Start(ctx)
}

// withHeadroom returns a context that ends before the memory budget of ctx
// does, so that a search can be given up while the check goes on.
func withHeadroom(ctx context.Context) (context.Context, context.CancelFunc) {
	b := ctx.Value(budgetKey{}).(Budget)
	used := min(heapSize(), b.Memory)
	return b.watch(ctx, b.Memory-(b.Memory-used)/4)
}

// afford returns an error if the memory budget of ctx has no room for so many
// more bytes. It is for work that cannot be stopped halfway.
func afford(ctx context.Context, bytes uint64) error {
	b := ctx.Value(budgetKey{}).(Budget)
	if heapSize()+bytes <= b.Memory {
		return nil
	}
	if runtime.GC(); heapSize()+bytes <= b.Memory {
		return nil
	}
	return b.outOfMemory()
}

func (b Budget) outOfMemory() error {
	return fmt.Errorf("the %s %w", humanize.IBytes(b.Memory), errMemory)
}

func (b Budget) watch(parent context.Context, limit uint64) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if heapSize() <= limit {
				continue
			}
			// Garbage does not count. Little room after a collection does, or the
			// rest of the time would go to collecting.
			if runtime.GC(); heapSize() > limit-limit/16 {
				cancel(b.outOfMemory())
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
