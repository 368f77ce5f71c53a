package nemesis

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"faultline/cluster"
)

// Plans are the built-in plans, the default first.
var Plans = []Plan{Deck{}, Classic{}}

// Plan chooses what the nemesis does.
type Plan interface {
	// Name is its word for --plan.
	Name() string
	// Round returns the next scenarios for a run with these faults, at least
	// one. It takes all its choices from rand.
	Round(rand *rand.Rand, faults []Fault, traits cluster.Traits) []Scenario
}

// Scenario is a short story of faults that starts on a whole cluster.
type Scenario struct {
	Name string
	// Steps are what it does. Those with a chance, and the branches of a choice,
	// are left out of a run that cannot play them.
	Steps []Step
	// Play takes the place of Steps, for a scenario that has to decide as it goes.
	// A run's plan.yaml has it as one step, with its name and the seed of its choices.
	Play func(*Scene)
	// Needs are the other faults that it uses, if it is a fault's own, and else all of them.
	Needs []Fault
	// Unless, if set, is a fault whose own scenario takes the place of this one.
	Unless Fault
	// Fits, if set, says which systems it can be played on.
	Fits func(cluster.Traits) bool
}

// has reports whether a fault is among some. A user's fault that has taken
// the name of a built-in one does not stand in for it in other scenarios.
func has(faults []Fault, fault Fault) bool {
	return slices.ContainsFunc(faults, func(f Fault) bool {
		return reflect.TypeOf(f) == reflect.TypeOf(fault) && f.Kind().Name == fault.Kind().Name
	})
}
