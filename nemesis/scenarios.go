package nemesis

import (
	"slices"
	"time"

	"faultline/cluster"
)

// vary draws the load for this cycle, and lets it run for a moment. Some bugs
// hide behind traffic, and others need it.
func (c *cycle) vary() {
	traffic := Traffic{Readers: c.voters, Writers: c.voters, FewKeys: c.chance(0.3)}
	if voters := c.lineUp(); len(voters) > 1 {
		switch c.rand.IntN(4) {
		case 0:
			traffic.Readers = voters[1:]
		case 1:
			traffic.Readers, traffic.Writers = voters[:len(voters)-1], voters[:len(voters)-1]
		}
	}
	c.Load.Steer(traffic)
	c.awaitTraffic(300)
}

// outlast waits until the cluster has shown how it does without some nodes.
func (c *cycle) outlast(nodes []string) {
	if slices.Contains(nodes, c.leader) {
		c.awaitTakeover(nodes...)
	} else {
		c.awaitWrite([]string{c.leader}, c.elections(1))
	}
	c.awaitTraffic(100)
}

// partitionShape breaks the links of one of the shapes.
func partitionShape(c *cycle) {
	c.vary()
	shape := shapes[c.rand.IntN(len(shapes))]
	links, apart := shape.split(c.lineUp(), c.spares())
	gate := c.blocking()
	if c.chance(0.2) {
		gate = cluster.Gate{Mode: cluster.Delayed, Delay: c.between(c.elections(0.1), c.elections(1))}
	}
	c.partition(shape.name, apart, gate, links)
	if slices.Contains(apart, c.leader) {
		c.awaitWrite(without(c.voters, c.leader), c.elections(3))
	}
	c.awaitTraffic(300)
	c.probe(apart...)
	c.releaseInStages(c.shuffled(c.voters), links, c.between(0, c.elections(0.05)))
}

// releaseInStages opens links sender by sender.
func (c *cycle) releaseInStages(senders []string, links []cluster.Link, gap time.Duration) {
	for _, sender := range senders {
		stage := slices.DeleteFunc(slices.Clone(links), func(link cluster.Link) bool { return link.From != sender })
		if len(stage) > 0 {
			c.Cluster.Links.Set(cluster.Gate{}, stage...)
			c.sleep(gap)
		}
	}
}

// pauseSome pauses the leader, a follower or a majority, for less or more than an election.
func pauseSome(c *cycle) {
	c.vary()
	voters := c.lineUp()
	nodes := [][]string{voters[:1], voters[:1], voters[len(voters)-1:], c.shuffled(voters)[:majority(len(voters))]}[c.rand.IntN(4)]
	resume := c.pause(nodes...)
	if c.chance(0.25) {
		c.sleep(c.between(0, c.elections(0.5)))
	} else {
		c.outlast(nodes)
	}
	c.probe(nodes...)
	resume()
}

// killSome kills the leader or a minority, and lets the rest move on.
func killSome(c *cycle) {
	c.vary()
	nodes := c.lineUp()[:1]
	if c.chance(0.5) {
		nodes = c.shuffled(c.voters)[:max(1, minority(len(c.voters)))]
	}
	c.kill(nodes...)
	c.outlast(nodes)
}

// killMost kills a majority or all, so that only what is on disk survives.
func killMost(c *cycle) {
	c.vary()
	nodes := c.voters
	if c.chance(0.3) {
		nodes = c.shuffled(nodes)[:majority(len(nodes))]
	}
	c.kill(nodes...)
}

// deposeQuietly has the leader replaced without its knowing, and then lets it
// hear old news before new: what was on its way to it, sender by sender.
func deposeQuietly(c *cycle) {
	old, followers := c.leader, c.lineUp()[1:]
	traffic := Traffic{Readers: followers, Writers: c.voters}
	if c.chance(0.2) {
		traffic.Readers = c.voters
	}
	c.Load.Steer(traffic)
	c.awaitTraffic(200)

	held, others := cluster.Gate{Mode: cluster.Held}, without(c.Cluster.Names(), old)
	inward, outward := cluster.Between(others, []string{old}), cluster.Between([]string{old}, others)
	const moment = 5 * time.Millisecond
	// Its questions pile up and then leave together, so that each has an answer on the held way back.
	letOut := c.partition("out of "+old, []string{old}, held, outward)
	c.sleep(2 * moment)
	c.partition("into "+old, []string{old}, held, inward)
	letOut()
	c.sleep(moment)
	c.partition("out of "+old, []string{old}, held, outward)
	resume := func() {}
	if c.can(Pause) && c.chance(0.85) {
		resume = c.pause(old)
	}
	if successor := c.awaitTakeover(old); successor != "" {
		followers = append(without(followers, successor), successor)
	}
	c.probe(old)
	resume()
	gap := c.between(c.elections(0.05), c.elections(0.15))
	c.sleep(gap)
	c.releaseInStages(followers, inward, gap)
}

// failOverSlowly removes the leader while the others' messages trickle, which
// stretches the moment when its successor leads but knows too little.
func failOverSlowly(c *cycle) {
	old, followers := c.leader, c.lineUp()[1:]
	c.Load.Steer(Traffic{Readers: followers, Writers: []string{old}, FewKeys: true})
	c.awaitTraffic(200)
	slow := cluster.Gate{Mode: cluster.Delayed, Delay: c.between(c.elections(0.005), c.elections(0.02)), Drip: 8 << c.rand.IntN(5)}
	c.partition("among "+list(followers), followers, slow, cluster.Between(followers, followers))
	// The followers keep the leader's last writes, but miss the news that they are committed.
	c.partition("out of "+old, []string{old}, c.blocking(), cluster.Between([]string{old}, c.Cluster.Names()))
	if c.can(Kill) && c.chance(0.3) {
		c.sleep(poll)
		c.kill(old)
	}
	c.awaitWrite(followers, c.elections(4))
}
