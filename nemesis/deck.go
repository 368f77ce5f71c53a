package nemesis

import (
	"math/rand/v2"
	"slices"

	"faultline/cluster"
)

// Deck is the default plan: each fault's own scenarios and those that combine
// faults, in a drawn order.
type Deck struct {
	// Own are a program's own scenarios, which are shuffled in.
	Own []Scenario
}

// Name implements Plan.
func (Deck) Name() string { return "default" }

// combinations are played as often as they stand here.
var combinations = []Scenario{
	builtIn("depose-quietly", Partition{}, Pause{}),
	builtIn("depose-quietly", Partition{}, Pause{}),
	// These two take the place of the scenarios below that need standby nodes.
	builtIn("depose-quietly", Partition{}, Pause{}).only(lacksStandby),
	builtIn("depose-quietly", Partition{}, Pause{}).only(lacksStandby),
	builtIn("feed-old-answers", Partition{}),
	builtIn("act-again-and-again", Action{}),
	builtIn("act-under-fire", Action{}),
	builtIn("change-in-a-minority", Partition{}, Membership{}).only(lacksStandby),
	builtIn("promote-in-a-minority", Partition{}, Membership{}).only(standsBy),
	builtIn("replace-in-a-minority", Partition{}, Membership{}).only(func(t cluster.Traits) bool { return standsBy(t) && t.Joint }),
	builtIn("roll-back-then-split", Partition{}, Membership{}).only(standsBy),
	builtIn("reunite-former-voters", Partition{}, Membership{}, Kill{}).only(standsBy),
}

// encores end each round. They are slow, or show few bugs that the others do not.
var encores = []Scenario{
	builtIn("strand-with-learners", Partition{}, Membership{}).only(func(t cluster.Traits) bool { return t.Learners }),
	builtIn("strike-a-snapshot", Partition{}),
	builtIn("strike-during-catch-up", Kill{}),
	builtIn("return-before-the-successor", Partition{}),
	builtIn("power-after-an-event", Power{}),
}

// standsBy reports whether nodes can run while they have no vote.
func standsBy(traits cluster.Traits) bool { return traits.Standby && traits.Learners }

func lacksStandby(traits cluster.Traits) bool { return !standsBy(traits) }

func (s Scenario) only(fits func(cluster.Traits) bool) Scenario {
	s.Fits = fits
	return s
}

// ofFaults returns the faults' own scenarios.
func ofFaults(faults []Fault) (all []Scenario) {
	for _, fault := range faults {
		own := fault.Kind().Scenarios
		if len(own) == 0 {
			own = []Scenario{strikeSome(StepName(fault))}
		}
		for _, scenario := range own {
			scenario.Needs = append([]Fault{fault}, scenario.Needs...)
			all = append(all, scenario)
		}
	}
	return all
}

// Round opens with one scenario of each fault, so that a short run has them all.
func (d Deck) Round(rand *rand.Rand, faults []Fault, traits cluster.Traits) []Scenario {
	shuffled := func(deck []Scenario) []Scenario {
		rand.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		return slices.DeleteFunc(deck, func(s Scenario) bool {
			return slices.ContainsFunc(s.Needs, func(f Fault) bool { return !has(faults, f) }) ||
				s.Fits != nil && !s.Fits(traits) || s.Unless != nil && has(faults, s.Unless)
		})
	}
	var opening, later []Scenario
	var opened []Fault
	for _, s := range shuffled(ofFaults(faults)) {
		if len(s.Needs) == 1 && !has(opened, s.Needs[0]) {
			opening, opened = append(opening, s), append(opened, s.Needs[0])
		} else {
			later = append(later, s)
		}
	}
	return slices.Concat(opening, shuffled(slices.Concat(later, combinations, d.Own)), shuffled(slices.Clone(encores)))
}

// strikeSome strikes the leader, a follower or a majority, for less or more than an election.
func strikeSome(kind string) Scenario {
	progress := []Step{{Do: "await", Arg: "failover"}, {Do: "await", Arg: "traffic"}}
	return Scenario{Name: kind, Steps: []Step{
		{Do: "scenario", Arg: "vary-load"},
		{Do: kind, Arg: "A | A | A | A | B | B | leader-majority | follower-majority"},
		{OneOf: [][]Step{progress, progress, progress, {{Do: "sleep", Arg: "0..0.5 elections"}}}},
		{Do: "probe"},
	}}
}
