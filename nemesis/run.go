package nemesis

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"faultline/cluster"
	"faultline/internal/wait"
)

// Run plays scenarios until ctx ends, and leaves every fault healed. A fault
// that cannot be injected or healed is passed to the cluster's Fail. The error
// is a panic in a fault or a plan.
func (n *Nemesis) Run(ctx context.Context) (err error) {
	defer cluster.Rescue(&err)
	if _, written := n.Plan.(*Written); len(n.Faults) == 0 && !written {
		<-ctx.Done()
	}
	// Each scenario draws from a stream of its own, so that the seed still fixes
	// the later ones when an earlier one had to give up halfway.
	var streams uint64
	scene := func() *Scene {
		streams++
		return &Scene{Nemesis: n, ctx: ctx, rand: rand.New(rand.NewPCG(n.Seed, streams))}
	}
	for began := time.Now(); ctx.Err() == nil; wait.For(ctx, poll) { // a round may have nothing to play
		n.upgradeWhatIsDue(ctx, began)
		round := n.Plan.Round(scene().rand, repeatable(n.Faults), n.Cluster.Traits)
		opening := n.opening()
		for i := range round {
			if n.Rotation != nil && i >= opening {
				n.Rotation.takeNext(round, i)
			}
			n.play(scene(), round[i])
			n.upgradeWhatIsDue(ctx, began)
		}
	}
	return nil
}

// opening returns how many scenarios of a round the rotation leaves alone. They have each kind of fault,
// which most runs need in order to pass, and which each workload should meet. A soak's short runs have no time for them.
func (n *Nemesis) opening() int {
	if n.SomeFaults && n.Duration < 60*n.Cluster.Traits.Election {
		return 0
	}
	return len(repeatable(n.Faults))
}

// deal draws a scenario's steps. There are none if the run cannot play it.
func (n *Nemesis) deal(scenario Scenario, d *dealer) []Step {
	steps := scenario.Steps
	if scenario.Play != nil {
		// A plan in Go may make its scenarios as it goes, so the step's name is given its meaning now.
		scenario.Name = cmp.Or(scenario.Name, "unnamed")
		others := slices.DeleteFunc(n.vetter.scenarios, func(s Scenario) bool { return s.Name == scenario.Name })
		n.vetter.scenarios, steps = slices.Insert(others, 0, scenario), []Step{{Do: "scenario", Arg: scenario.Name}}
	} else {
		steps, _ = n.vetter.fit(steps) // a plan from a file fits whole
	}
	return d.deal(steps)
}

func (n *Nemesis) play(s *Scene, scenario Scenario) {
	steps := n.deal(scenario, &dealer{vetter: n.vetter, rand: s.rand})
	if len(steps) == 0 || s.ctx.Err() != nil {
		return
	}
	changesMembers := has(scenario.Needs, Membership{}) || slices.ContainsFunc(steps, func(step Step) bool {
		return has([]Fault{Membership{}}, n.vetter.verbs[step.Do].fault)
	})
	cutShort := true
	// A cluster that serves is worth attacking even if its status is amiss, but
	// its members are not changed on old news.
	if s.AwaitWhole() && (!slices.ContainsFunc(steps, usesLeases) || s.measureLease()) || !changesMembers && s.AwaitTraffic(1) {
		if n.Watcher.Blind() {
			n.leader = s.Shuffled(n.voters)[0] // and not the node that happened to answer first
		}
		s.recast()
		n.noteVersions()
		n.Played(Step{Do: "settle", Comment: scenario.Name})
		if n.Rotation != nil {
			n.Rotation.begin(scenario)
		}
		cutShort = s.perform(steps)
	}
	if s.ctx.Err() == nil || !cutShort {
		n.Log.Scenario(s.timedOut)
	}
}
