package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"faultline/cluster"
	"faultline/internal/wait"
)

// Membership adds, promotes and removes members. Each request is a record in
// the history, and counts as a fault if it took effect.
type Membership struct{}

// spareNodes is how many voters a scenario replaces at most.
const spareNodes = 2

// Kind implements Fault.
func (Membership) Kind() Kind {
	return Kind{Name: "membership", Spares: spareNodes, Scenarios: []Scenario{builtIn("churn")}}
}

// Obstacle implements Demanding.
func (Membership) Obstacle(c cluster.Config) error {
	if _, ok := c.System.(cluster.Reconfigurer); !ok {
		return errors.New("the system has no membership calls")
	}
	if c.Nodes < 3 {
		return errors.New("it needs at least 3 nodes")
	}
	return nil
}

// Preflight makes sure that the leader's status names the members.
func (Membership) Preflight(ctx context.Context, p *Preflight) error {
	return wait.Retry(ctx, p.Patience, func(ctx context.Context) error {
		nodes := p.Cluster.Founders()
		leader, status, err := p.Watcher.FindLeader(ctx, nodes)
		if err == nil && !slices.Equal(status.Voters, nodes) {
			return fmt.Errorf("the status of %s gives the voters as %v, not %v", leader, status.Voters, nodes)
		}
		return err
	})
}

// Strike removes nodes, but leaves two voters. The heal admits as many again.
func (Membership) Strike(s *Scene, nodes []string) (heal func()) {
	s.dismiss(nodes)
	return s.restoreSizeAtHeal()
}

// restoreSizeAtHeal returns the heal of a change of members: the cluster gets as many voters as it began with.
func (s *Scene) restoreSizeAtHeal() (heal func()) {
	heal = sync.OnceFunc(func() {
		if len(s.voters) != s.Cluster.Nodes && s.AwaitWhole() {
			s.resize(s.Cluster.Nodes)
		}
	})
	// It needs a whole cluster, so it comes after all other heals.
	s.heals = slices.Insert(s.heals, 0, heal)
	return heal
}
