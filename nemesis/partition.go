package nemesis

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/internal/spell"
)

// Partition cuts, holds, delays or paces links between nodes, or makes them lose packets.
type Partition struct{}

// Leaky is cluster.Hosts whose nodes could find a way around the gates.
type Leaky interface {
	// VerifyLinks returns an error unless traffic of each of these nodes has passed a gate.
	VerifyLinks(nodes []string) error
	// PeerTraffic returns what has been seen since the hosts were opened.
	PeerTraffic() evidence.PeerTraffic
}

var cut, held = cluster.Gate{Mode: cluster.Cut}, cluster.Gate{Mode: cluster.Held}

// Kind implements Fault.
func (Partition) Kind() Kind {
	return Kind{Name: "partition", State: "partitioned", Deposes: true, Scenarios: []Scenario{
		builtIn("partition"), builtIn("depose-quietly"), builtIn("fail-over-slowly"), builtIn("feed-old-answers"),
	}}
}

// Obstacle implements Demanding.
func (Partition) Obstacle(c cluster.Config) error {
	if c.Nodes < 2 {
		return errors.New("it needs at least 2 nodes")
	}
	if _, switched := c.Runtime.(cluster.PacketSwitcher); c.Traits.FollowPrimary && !switched {
		return errors.New("it needs the namespaces runtime, since no read can show that a replica is cut off")
	}
	return nil
}

// Strike cuts nodes off from all others.
func (Partition) Strike(s *Scene, nodes []string) (heal func()) { return s.Separate(nodes, cut) }

// Partition puts links behind a gate, to set some nodes apart. what names the links.
func (s *Scene) Partition(what string, apart []string, gate cluster.Gate, links []cluster.Link) (heal func()) {
	return s.gate(Partition{}, what, apart, gate, links)
}

// gate injects a fault that is a gate on some links.
func (s *Scene) gate(fault Fault, what string, nodes []string, gate cluster.Gate, links []cluster.Link) (heal func()) {
	return s.Inject(Effect{
		Kind: fault.Kind(), Nodes: nodes, Detail: fmt.Sprintf("links %v: %s", gate, what),
		Apply: func() (func() error, error) {
			undo := s.Cluster.Links.Apply(gate, links...)
			return func() error { undo(); return nil }, nil
		},
	})
}

// Separate parts a side from all other nodes.
func (s *Scene) Separate(side []string, gate cluster.Gate) (heal func()) {
	return s.Partition(list(side)+" apart from the rest", side, gate, across(side, without(s.Cluster.Names(), side...)))
}

// Preflight makes sure that peers have no way around the gates. It holds the
// links where a run would also cut them, as that costs the cluster no redial.
func (Partition) Preflight(ctx context.Context, p *Preflight) error {
	if p.Cluster.Traits.FollowPrimary {
		return nil // every request goes to one node, and the switch has no way around it
	}
	nodes, key := p.Cluster.Founders(), p.FreshKey()
	advice := "Nodes must share no file or Unix socket, and a client must talk to its own node only"
	if hosts, ok := p.Cluster.Hosts.(Leaky); ok {
		advice = "Peers must dial each other's proxy address, not the one that they listen on"
		if err := hosts.VerifyLinks(nodes); err != nil {
			return err
		}
	}
	defer p.Cluster.Links.Apply(held, cluster.Between(p.Cluster.Names(), p.Cluster.Names())...)()

	// A store may acknowledge a write alone, which the run will judge. Only a
	// value that turns up at another node proves a way around.
	ctx, cancel := context.WithTimeout(ctx, p.Cluster.Traits.Election/3)
	defer cancel()
	var tries errgroup.Group
	for _, from := range nodes {
		tries.Go(func() error {
			_, err := p.Send(ctx, from, cluster.Request{F: cluster.Put, Key: key + from, Value: from})
			for _, to := range without(nodes, from) {
				if err == nil && p.Expect(ctx, to, key+from, from, "") == nil {
					return fmt.Errorf("a write went from %s to %s while all links were blocked, so a partition would not stop it. %s", from, to, advice)
				}
			}
			return nil
		})
	}
	return tries.Wait()
}

// Doubts names the traffic that partitions did not treat as they were meant to.
func (Partition) Doubts(e *evidence.Evidence) (doubts []string) {
	p := e.Peers
	if len(p.Bypasses) > 0 {
		doubts = append(doubts, "traffic went around the partitions: "+e.Bypasses()+
			" (peers must reach each other at their proxy addresses only, or leave partition out of --faults)")
	}
	// A node that is killed just after it has dialled leaves a few connections with no sender.
	const few = 20
	if p.Unattributed >= few && p.Unattributed > p.Connections/10 {
		doubts = append(doubts, fmt.Sprintf("the sender of %s of %s between nodes could not be found, so partitions cut their healthy sides too "+
			"(have peers keep their connections open, or leave partition out of --faults)", spell.Count(p.Unattributed), spell.Plural(p.Connections, "connection")))
	}
	return doubts
}
