package nemesis

import (
	"context"
	"errors"
	"fmt"

	"faultline/cluster"
	"faultline/internal/wait"
)

// Disconnect cuts nodes off from their clients, while their peers still reach them.
type Disconnect struct{}

var clients = []string{cluster.Clients}

// Kind implements Fault.
func (Disconnect) Kind() Kind {
	return Kind{Name: "disconnect", State: "cut off from its clients", Scenarios: []Scenario{builtIn("lose-replies")}}
}

// Obstacle implements Demanding.
func (Disconnect) Obstacle(c cluster.Config) error {
	if _, ok := c.Runtime.(cluster.PacketSwitcher); !ok {
		return errors.New("it needs the namespaces runtime")
	}
	return nil
}

// Strike implements Fault.
func (f Disconnect) Strike(s *Scene, nodes []string) (heal func()) {
	return s.gate(f, "clients apart from "+s.Describe(nodes), nodes, cut, across(clients, nodes))
}

func (f Disconnect) verb() verb {
	return verb{
		params: map[string]param{"": {valueType: nodesType(), required: true}, "hold-replies": {valueType: boolType}},
		strike: onNodes(func(s *Scene, a args) func() {
			if a.is("hold-replies") {
				return s.gate(f, "from "+s.Describe(a.nodes)+" to its clients", a.nodes, held, cluster.Between(a.nodes, clients))
			}
			return f.Strike(s, a.nodes)
		}),
		say: func(w wording) string {
			if w.is("hold-replies") {
				return "Hold back the replies of " + w.nodes("") + " to the clients"
			}
			return "Cut the clients off from " + w.nodes("") + ", resetting their connections"
		},
	}
}

// Preflight makes sure that clients have no other way to the nodes.
func (Disconnect) Preflight(ctx context.Context, p *Preflight) error {
	node, get := p.Cluster.Founders()[0], cluster.Request{F: cluster.Get, Key: p.WrittenKey}
	heal := p.Cluster.Links.Apply(cut, across(clients, p.Cluster.Names())...)
	brief, cancel := context.WithTimeout(ctx, p.Cluster.Traits.Election/20)
	defer cancel()
	_, unanswered := p.Send(brief, node, get)
	heal()
	if unanswered == nil {
		return fmt.Errorf("a get at %s succeeded while the clients were cut off from every node. "+
			"A client must reach the nodes at their addresses (or leave disconnect out of --faults)", node)
	}
	return wait.Retry(ctx, p.Patience, func(ctx context.Context) error {
		_, err := p.Send(ctx, node, get)
		return err
	})
}
