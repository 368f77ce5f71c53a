package nemesis

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

// Guide learns which scenarios, and which of their drawn values, come close to a
// bug. Runs of one system can share it, also at the same time. Each then plays
// variations of the closest between its plan's own scenarios. The zero Guide is ready for use.
type Guide struct {
	mu sync.Mutex
	// counts says how many plays have shown each sign. A sign is worth less each
	// time, so what keeps leading nowhere gives way to the rest.
	counts map[sign]int
	// closest are the best plays of each scenario, by its name.
	closest map[string][]*play
	// plays counts them all.
	plays map[string]int
	// tried are the kinds of fault that have had a scenario to themselves.
	tried map[string]bool
}

// A play is one playing of a scenario.
type play struct {
	scenario string
	draws    Draws
	signs    []sign
}

// Limits of what a guide remembers.
const (
	playsPerScenario = 4
	mostSigns        = 50_000
)

func (g *Guide) score(p *play) float64 {
	var strong, weak float64
	for _, s := range p.signs {
		if worth := s.weight / math.Sqrt(float64(g.counts[s])); s.weight > logLineWeight {
			strong += worth
		} else {
			weak += worth / math.Sqrt(float64(g.counts[s]))
		}
	}
	// A node's first restart logs hundreds of new lines, which say no more than a few.
	return strong + min(weak, 0.25)
}

func (g *Guide) learn(p *play) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.counts == nil {
		g.counts, g.closest = map[sign]int{}, map[string][]*play{}
	}
	p.signs = slices.DeleteFunc(p.signs, func(s sign) bool { return g.counts[s] == 0 && s.weight == logLineWeight && len(g.counts) >= mostSigns })
	for _, s := range p.signs {
		g.counts[s]++
	}
	plays := append(slices.Clone(g.closest[p.scenario]), p)
	slices.SortStableFunc(plays, func(a, b *play) int { return cmp.Compare(g.score(b), g.score(a)) })
	g.closest[p.scenario] = plays[:min(len(plays), playsPerScenario)]
}

// takeRarest moves to round[next] the scenario, of those from there on, that has been
// played least. Short runs never get through a round, but so they do together.
func (g *Guide) takeRarest(round []Scenario, next int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	copies := map[string]float64{}
	for _, s := range round {
		copies[s.Name]++
	}
	played := func(s Scenario) float64 {
		if g.bringsNewKind(s) {
			return -1
		}
		return float64(g.plays[s.Name]) / copies[s.Name]
	}
	slices.SortStableFunc(round[next:], func(a, b Scenario) int { return cmp.Compare(played(a), played(b)) })
}

// bringsNewKind reports whether a scenario is that of a kind of fault which no run has tried. The caller holds mu.
func (g *Guide) bringsNewKind(s Scenario) bool {
	return len(s.Needs) == 1 && !g.tried[s.Needs[0].Kind().Name]
}

// hasTriedAll reports whether none of these scenarios brings a new kind of fault.
func (g *Guide) hasTriedAll(scenarios []Scenario) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !slices.ContainsFunc(scenarios, g.bringsNewKind)
}

// Reopen has each kind of fault tried again. It is for a run whose cluster stopped for
// good: one of the faults did harm there, and another time the harm may be provable.
func (g *Guide) Reopen() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.tried)
}

// begin counts a play as it starts, so that other runs turn to other scenarios.
func (g *Guide) begin(s Scenario) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.plays == nil {
		g.plays, g.tried = map[string]int{}, map[string]bool{}
	}
	if g.plays[s.Name]++; len(s.Needs) == 1 {
		g.tried[s.Needs[0].Kind().Name] = true
	}
}

// suggest returns one of some scenarios, with a variation of the draws that took
// it close. It may decline, and does so more often the less it has seen.
func (g *Guide) suggest(scenarios []Scenario, rand *rand.Rand) (Scenario, Draws, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// The candidate with the least key wins, which picks each in proportion to its weight.
	const declining = 0.1
	var scenario Scenario
	var chosen *play
	least, tried := rand.ExpFloat64()/declining, map[string]bool{}
	for _, s := range scenarios {
		for _, p := range g.closest[s.Name] {
			if key := rand.ExpFloat64() / math.Pow(g.score(p), 3); key < least && !tried[s.Name] {
				scenario, chosen, least = s, p, key
			}
		}
		tried[s.Name] = true
	}
	if chosen == nil {
		return scenario, nil, false
	}
	return scenario, vary(chosen.draws, rand), true
}

// vary keeps most draws, moves some a little, and leaves a few to be drawn afresh.
func vary(draws Draws, rand *rand.Rand) Draws {
	varied := Draws{}
	for _, place := range slices.Sorted(maps.Keys(draws)) {
		switch u, dice := draws[place], rand.Float64(); {
		case dice < 0.5:
			varied[place] = u
		case dice < 0.85:
			varied[place] = min(max(u+0.1*rand.NormFloat64(), 0), math.Nextafter(1, 0))
		}
	}
	return varied
}
