package nemesis

import (
	"cmp"
	"context"
	"errors"
	"time"

	"faultline/cluster"
	"faultline/internal/spell"
	"faultline/internal/wait"
)

// Disk makes nodes' syncs slow, or stalls them.
type Disk struct{}

// Kind implements Fault.
func (Disk) Kind() Kind {
	return Kind{Name: "disk", State: "slow to sync", Disks: true, Scenarios: []Scenario{builtIn("slow-then-stall")}}
}

// Obstacle implements Demanding.
func (Disk) Obstacle(c cluster.Config) error { return diskObstacle(c) }

func diskObstacle(c cluster.Config) error {
	mounter, ok := c.Runtime.(cluster.DiskMounter)
	if !ok {
		return errors.New("it needs --runtime namespaces")
	}
	return mounter.DiskObstacle()
}

// Strike stalls every sync until the heal.
func (f Disk) Strike(s *Scene, nodes []string) (heal func()) { return f.Delay(s, nodes, cluster.Stall) }

// Delay makes every sync take a while.
func (f Disk) Delay(s *Scene, nodes []string, delay time.Duration) (heal func()) {
	detail := "syncs stall on "
	if delay != cluster.Stall {
		detail = "syncs take " + spell.Duration(delay) + " on "
	}
	return s.Inject(Effect{
		Kind: f.Kind(), Nodes: nodes, Detail: detail + s.Describe(nodes),
		Apply: func() (func() error, error) { return delaySyncs(s.Cluster, nodes, delay) },
	})
}

func delaySyncs(c *cluster.Cluster, nodes []string, delay time.Duration) (undo func() error, err error) {
	return onEach(nodes, func(node string) (func() error, error) { return c.Disk(node).DelaySyncs(delay) })
}

func (f Disk) verb() verb {
	return verb{
		params: map[string]param{"": {valueType: nodesType(), required: true}, "delay": {valueType: positiveSpanType}},
		strike: onNodes(func(s *Scene, a args) func() { return f.Delay(s, a.nodes, cmp.Or(a.span("delay"), cluster.Stall)) }),
		say: func(w wording) string {
			if w.has("delay") {
				return "Make each fsync on " + w.nodes("") + " take " + w.time("delay")
			}
			return "Make each fsync on " + w.nodes("") + " hang"
		},
	}
}

// Preflight makes sure that the server makes syncs that can be delayed.
func (f Disk) Preflight(ctx context.Context, p *Preflight) error {
	undo, err := delaySyncs(p.Cluster, p.Cluster.Founders(), time.Millisecond)
	if err != nil {
		return err
	}
	syncs, err := p.writeUntilDisksCount(ctx, func(u cluster.DiskUsage) int64 { return u.DelayedSyncs })
	if err == nil && !syncs {
		p.Blunt(f, "the nodes did not sync their folders when they took writes, so there was little to delay (switch syncing on)")
	}
	return errors.Join(err, undo())
}

// writeUntilDisksCount sends writes, and reports whether one of the disks' counts grew.
func (p *Preflight) writeUntilDisksCount(ctx context.Context, count func(cluster.DiskUsage) int64) (grew bool, err error) {
	nodes, key := p.Cluster.Founders(), p.FreshKey()
	total := func() (sum int64) {
		for _, node := range nodes {
			usage, failed := p.Cluster.Disk(node).Usage()
			sum, err = sum+count(usage), errors.Join(err, failed)
		}
		return sum
	}
	// Many servers write or sync once a second. On a slow machine, a write may take longer still.
	const enough = 1500 * time.Millisecond
	before, began := total(), time.Now()
	for acknowledged := false; err == nil && ctx.Err() == nil; wait.For(ctx, enough/50) {
		_, failed := p.Send(ctx, nodes[0], cluster.Request{F: cluster.Put, Key: key, Value: time.Since(began).String()})
		acknowledged = acknowledged || failed == nil
		if grew = total() > before; grew || acknowledged && time.Since(began) > enough {
			break
		}
		if !acknowledged && time.Since(began) > p.Patience {
			return false, failed
		}
	}
	return grew, errors.Join(err, ctx.Err())
}
