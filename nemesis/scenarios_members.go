package nemesis

import (
	"context"
	"slices"

	"faultline/cluster"
)

// Spares is how many nodes a cluster needs besides its founders for changes of membership.
const Spares = 2

// churn changes the members of a healthy cluster, and ends at its first size.
func churn(c *cycle) {
	if !c.resize(c.Cluster.Nodes) {
		return
	}
	c.vary()
	voters, spares := c.lineUp(), c.spares()
	switch c.rand.IntN(5) {
	case 0:
		c.admit(spares[0])
	case 1:
		c.apply(change{remove: voters[len(voters)-1:]})
	case 2:
		c.apply(change{remove: voters[:1]})
	case 3:
		c.replace(c.shuffled(voters)[:1], spares[:1])
	case 4:
		c.replace(c.shuffled(voters)[:Spares], spares[:Spares])
	}
	c.awaitTraffic(100)
	c.resize(c.Cluster.Nodes)
}

// changeInMinority cuts off the leader with a minority, and asks it for the
// members that would make its side a majority. Both sides are then used.
func changeInMinority(c *cycle, atOnce bool) {
	traits := c.Cluster.Traits
	if !c.resize(c.Cluster.Nodes) {
		return
	}
	var joining []string
	if traits.Standby && traits.Learners {
		if joining = c.spares(); !c.enrol(joining...) {
			return
		}
	}
	c.awaitTraffic(200)
	voters := c.lineUp()
	side := slices.Concat(voters[:max(1, minority(len(voters)))], joining)
	rest := without(voters, side...)
	leaving := rest[:min(2, len(rest))]

	c.separate(side, c.blocking())
	switch {
	case len(joining) == 0:
		// A removed node may lose its data, so only one change is left in doubt.
		c.requestAside(c.leader, change{remove: leaving[:1]})
	case traits.Joint && atOnce:
		c.requestAside(c.leader, change{promote: joining, remove: leaving})
	default:
		for _, name := range joining {
			c.requestAside(c.leader, change{promote: []string{name}})
		}
	}
	c.awaitTakeover(side...)
	c.probe(side...)
}

// rollBackThenSplit has a leader lose a change that it alone saw. It then
// misses another change, cut off with just enough nodes to win an election if
// it still went by the lost one.
func rollBackThenSplit(c *cycle) {
	// Two single changes from the same members have disjoint majorities only
	// when the number of members is even.
	if !c.resize(c.Cluster.Nodes+c.Cluster.Nodes%2) || !c.refresh() {
		return
	}
	voters := c.lineUp()
	old, spared := voters[0], voters[1]
	heal := c.separate([]string{old}, cluster.Gate{Mode: cluster.Cut})
	c.requestAside(old, change{remove: []string{spared}})
	// A burst makes a log grow past its limit, so that it is compacted under the change.
	c.aside(c.elections(0.5), func(ctx context.Context) { c.Load.Burst(ctx, old) })
	c.awaitTakeover(old)
	heal()
	if !c.awaitWhole() || c.leader == old || list(c.voters) != list(voters) {
		return
	}

	// The old leader's companions are cut off first, so that its log is no shorter than theirs.
	companions := without(voters, old, spared, c.leader)[:len(voters)/2-1]
	side := append(slices.Clone(companions), old)
	rest := without(c.Cluster.Names(), side...)
	cut := cluster.Gate{Mode: cluster.Cut}
	c.partition(list(companions)+" apart from "+list(rest), companions, cut, across(companions, rest))
	c.sleep(poll)
	c.partition(old+" apart from "+list(rest), []string{old}, cut, across([]string{old}, rest))
	c.requestAside(c.leader, change{remove: companions[:1]})
	c.awaitWrite([]string{c.leader}, c.elections(1))
	c.watchForRival(side)
	c.finish()
	if c.awaitWhole() {
		c.resize(c.Cluster.Nodes)
	}
}

// reuniteFormerVoters replaces founders, and then restarts a majority of the
// founders apart from the rest, to see whether they remember that.
func reuniteFormerVoters(c *cycle) {
	founders := c.Cluster.Founders()
	if !c.resize(len(founders)) {
		return
	}
	joining := without(c.Cluster.Names(), slices.Concat(founders, c.voters)...)
	leaving := c.shuffled(among(c.voters, founders))[:len(joining)]
	if len(joining) > 0 && !c.replace(leaving, joining) {
		return
	}
	c.aside(c.elections(1), func(ctx context.Context) { c.Load.Burst(ctx, c.leader) })
	c.awaitTraffic(500)

	side := without(founders, c.voters...)
	side = append(side, c.shuffled(among(founders, c.voters))...)[:max(len(side), majority(len(founders)))]
	c.separate(side, cluster.Gate{Mode: cluster.Cut})
	c.kill(side...)()
	c.awaitTakeover(side...)
	c.watchForRival(side)
}
