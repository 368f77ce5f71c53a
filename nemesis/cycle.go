package nemesis

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"faultline/cluster"
	"faultline/internal/wait"
)

// poll is how often a wait looks at its condition.
const poll = 2 * time.Millisecond

// cycle is one playing of one scenario. Its methods are the steps that
// scenarios are made of. Every wait is bounded, and ends at once with ctx.
type cycle struct {
	*Nemesis
	ctx  context.Context
	rand *rand.Rand

	heals  []func()
	asides errgroup.Group
}

// finish heals what the scenario left, latest first.
func (c *cycle) finish() {
	for _, heal := range slices.Backward(c.heals) {
		heal()
	}
	_ = c.asides.Wait()
}

// aside runs f while the scenario goes on, for at most limit.
func (c *cycle) aside(limit time.Duration, f func(context.Context)) {
	c.asides.Go(func() error {
		ctx, cancel := context.WithTimeout(c.ctx, limit)
		defer cancel()
		f(ctx)
		return nil
	})
}

func (c *cycle) can(kind string) bool { return slices.Contains(c.Kinds, kind) }

func (c *cycle) chance(p float64) bool { return c.rand.Float64() < p }

// between draws a span of time.
func (c *cycle) between(low, high time.Duration) time.Duration {
	return low + time.Duration(c.rand.Float64()*float64(high-low))
}

func (c *cycle) shuffled(names []string) []string {
	names = slices.Clone(names)
	c.rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

// lineUp returns the voters: the leader, then the followers in a drawn order.
func (c *cycle) lineUp() []string {
	return append([]string{c.leader}, c.shuffled(without(c.voters, c.leader))...)
}

// blocking draws a gate that lets nothing through.
func (c *cycle) blocking() cluster.Gate {
	if c.chance(0.5) {
		return cluster.Gate{Mode: cluster.Held}
	}
	return cluster.Gate{Mode: cluster.Cut}
}

func (c *cycle) sleep(d time.Duration) { wait.For(c.ctx, d) }

// await reports whether done became true within limit.
func (c *cycle) await(limit time.Duration, done func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	for ctx.Err() == nil {
		if done(ctx) {
			return true
		}
		wait.For(ctx, poll)
	}
	return false
}

// awaitWrite waits for one of these nodes to lead and acknowledge a write, and
// returns it, or "". Without a status call any node that acknowledges will do.
func (c *cycle) awaitWrite(nodes []string, limit time.Duration) (leader string) {
	c.await(limit, func(ctx context.Context) bool {
		candidate, _ := c.Watcher.Leader(nodes)
		if c.Watcher.Blind() && len(nodes) > 0 {
			candidate = c.shuffled(nodes)[0]
		}
		// A node may sit on a request that it forwarded to a leader that is gone.
		ctx, cancel := context.WithTimeout(ctx, max(c.elections(2), limit/4))
		defer cancel()
		if candidate != "" && c.Load.Write(ctx, candidate) {
			leader = candidate
		}
		return leader != ""
	})
	return leader
}

// awaitTakeover waits until the cluster has moved on without some nodes, and
// returns its leader. If it cannot, it waits for an election's time and returns "".
func (c *cycle) awaitTakeover(gone ...string) string {
	rest := without(c.voters, gone...)
	if len(rest) < majority(len(c.voters)) {
		c.sleep(c.elections(1))
		return ""
	}
	return c.awaitWrite(rest, c.elections(10))
}

// awaitTraffic lets the clients work for some operations, or some elections.
func (c *cycle) awaitTraffic(ops int) {
	goal := c.Load.Succeeded() + ops
	c.await(c.elections(1), func(context.Context) bool { return c.Load.Succeeded() >= goal })
}

// awaitServing waits until each of these nodes has answered a read.
func (c *cycle) awaitServing(nodes []string, limit time.Duration) {
	var reads errgroup.Group
	for _, node := range nodes {
		reads.Go(func() error {
			c.await(limit, func(ctx context.Context) bool { return c.Load.Read(ctx, node) })
			return nil
		})
	}
	_ = reads.Wait()
}

// awaitWhole waits until the healed cluster has a leader, agrees on its
// members and serves at each. It fails only when ctx ends.
func (c *cycle) awaitWhole() bool {
	for c.ctx.Err() == nil {
		if c.refresh() {
			c.spread()
			c.awaitServing(c.voters, c.elections(10))
			return c.ctx.Err() == nil
		}
	}
	return false
}

// spread sends traffic to every voter.
func (c *cycle) spread() { c.Load.Steer(Traffic{Readers: c.voters, Writers: c.voters}) }

// probe sends a read to each of these nodes, and goes on once it is on its way.
func (c *cycle) probe(nodes ...string) {
	for _, node := range nodes {
		c.aside(c.elections(5), func(ctx context.Context) { c.Load.Read(ctx, node) })
	}
	c.sleep(poll)
}

// watchForRival gives a side that must not have a leader the time to elect
// one, and reads from it if it does.
func (c *cycle) watchForRival(side []string) {
	c.await(c.elections(2), func(ctx context.Context) bool {
		rival, _ := c.Watcher.Leader(side)
		return rival != "" && c.Load.Read(ctx, rival)
	})
}
