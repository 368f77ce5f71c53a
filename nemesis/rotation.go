package nemesis

import (
	"cmp"
	"slices"
	"sync"
)

// Rotation shares out the scenarios among the runs of a soak. A short run never
// gets through its round, but runs that share a Rotation do so together. They
// can use it at the same time. The zero Rotation is ready for use.
type Rotation struct {
	mu sync.Mutex
	// plays counts each scenario's, by its name.
	plays map[string]int
	// tried are the kinds of fault that have had a scenario to themselves.
	tried map[string]bool
}

// takeNext moves to round[next] the scenario, of those from there on, whose turn it is:
// one with a kind of fault that no run has tried, or else the one that was played least.
func (r *Rotation) takeNext(round []Scenario, next int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	copies := map[string]float64{}
	for _, s := range round {
		copies[s.Name]++
	}
	played := func(s Scenario) float64 {
		if len(s.Needs) == 1 && !r.tried[s.Needs[0].Kind().Name] {
			return -1
		}
		return float64(r.plays[s.Name]) / copies[s.Name]
	}
	slices.SortStableFunc(round[next:], func(a, b Scenario) int { return cmp.Compare(played(a), played(b)) })
}

// begin counts a play as it starts, so that other runs turn to other scenarios.
func (r *Rotation) begin(s Scenario) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.plays == nil {
		r.plays, r.tried = map[string]int{}, map[string]bool{}
	}
	if r.plays[s.Name]++; len(s.Needs) == 1 {
		r.tried[s.Needs[0].Kind().Name] = true
	}
}

// Reopen has each kind of fault tried again. It is for a run whose cluster stopped for
// good: one of the faults did harm there, and another time the harm may be provable.
func (r *Rotation) Reopen() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.tried)
}
