package nemesis

import (
	"math/rand/v2"

	"faultline/cluster"
)

// Classic is a random fault, a fixed sleep, a heal and a fixed sleep. It exists
// to be measured against.
type Classic struct{}

// Name implements Plan.
func (Classic) Name() string { return "classic" }

// Round implements Plan.
func (Classic) Round(rand *rand.Rand, faults []Fault, _ cluster.Traits) (round []Scenario) {
	sleep := Step{Do: "sleep", Arg: "5s"} // the interval of the nemesis in Jepsen's tutorial
	for _, i := range rand.Perm(len(faults)) {
		name := StepName(faults[i])
		strike := Step{Do: name, Arg: "minority | majority | all"}
		switch faults[i].(type) {
		case Partition:
			strike.Arg = "minority | halves | bridge | ring"
		case Membership:
			strike = Step{Do: "scenario", Arg: "churn"}
		case Action:
			strike.Arg = "any"
		}
		round = append(round, Scenario{Name: "classic " + name, Needs: faults[i : i+1], Steps: []Step{strike, sleep, {Do: "heal"}, sleep}})
	}
	return round
}
