package campaign

import (
	"time"

	"faultline/cluster"
	"faultline/testbed"
)

// A pace divides a soak's budget into runs that end on time, none of them too
// short to test anything.
type pace struct {
	shortest, longest time.Duration // of a run's load
	// overhead is what a run takes beyond its load, to start and to recover. It
	// follows the runs so far, but is never taken to be below leastOverhead.
	overhead, leastOverhead time.Duration
	// slack is what a long soak can spare, so that one slow recovery at its very
	// end is not cut off, which would make the whole soak unknown.
	slack time.Duration
}

func newPace(budget, longest time.Duration, traits cluster.Traits) pace {
	overhead := max(time.Second, 6*traits.Election)
	return pace{
		shortest: min(testbed.ShortestUseful(traits), longest), longest: longest,
		overhead: overhead, leastOverhead: overhead, slack: min(budget/100, 30*traits.Election),
	}
}

// spread shortens the runs so that a small budget holds one of each workload,
// and a few more, even one at a time.
func (p *pace) spread(budget time.Duration, workloads int) {
	share := budget/time.Duration(max(workloads+2, 6)) - p.overhead
	p.longest = min(p.longest, max(share, p.shortest*5/4, 15*time.Second))
	// Else a slow system would leave minutes of the budget unused.
	p.shortest = min(p.shortest, max(p.shortest*3/4, 30*time.Second))
}

// reserve is left at the end of the budget, should the last run be slow to end.
func (p pace) reserve() time.Duration { return max(p.overhead, p.slack) }

// leastBudget holds one useful run and the reserve.
func (p pace) leastBudget() time.Duration { return p.shortest + p.overhead + p.reserve() }

// first returns the duration of the first run. There always is one, even in a
// budget that is too small for a useful run.
func (p pace) first(budget time.Duration) time.Duration {
	if duration := p.next(budget); duration > 0 {
		return duration
	}
	return min(p.shortest, max(budget-p.overhead-p.reserve(), budget/4))
}

// next returns the next run's duration, such that equal runs fill the time
// left, or 0 if no useful run fits.
func (p pace) next(left time.Duration) time.Duration {
	if left < p.leastBudget() {
		return 0
	}
	left -= p.reserve()
	whole := p.longest + p.overhead
	runs := min((left+whole-1)/whole, left/(p.shortest+p.overhead))
	share := (left/runs - p.overhead).Truncate(100 * time.Millisecond)
	return min(max(share, p.shortest), p.longest)
}

// observe takes note of the overhead of a run that passed.
func (p *pace) observe(overhead time.Duration) {
	p.overhead = max(p.overhead*9/10, overhead, p.leastOverhead)
}
