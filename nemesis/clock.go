package nemesis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"faultline/cluster"
	"faultline/cluster/clock"
	"faultline/internal/spell"
	"faultline/internal/wait"
)

// Clock makes nodes' wall clocks jump, and freezes nodes together with all their clocks.
type Clock struct{}

// anyJump outlasts the usual leases and sessions. A far longer one could put a
// server to sleep for the rest of the run, on a deadline that it had set meanwhile.
const anyJump = "0.1 elections..5m"

// Kind implements Fault.
func (Clock) Kind() Kind {
	return Kind{Name: "clock", State: "on a wrong clock", OptIn: true, Scenarios: []Scenario{builtIn("jump-clocks"), builtIn("freeze")}}
}

// Obstacle implements Demanding.
func (Clock) Obstacle(cluster.Config) error { return clock.Obstacle() }

// Strike makes the wall clocks of nodes jump, by a drawn amount in a drawn direction.
func (f Clock) Strike(s *Scene, nodes []string) (heal func()) {
	jump, _ := parseSpan(spanType.draw(anyJump, s.rand.Float64(), s.Cluster.Traits.Election))
	return f.jump(s, nodes, jump.fixed, []string{"ahead", "back"}[s.rand.IntN(2)])
}

func (f Clock) verb() verb {
	return verb{
		params: map[string]param{
			"":    {valueType: nodesType(), required: true},
			"set": {valueType: wordType("ahead", "back", "frozen"), otherwise: "ahead | back"}, "by": {valueType: positiveSpanType, otherwise: anyJump},
		},
		strike: onNodes(func(s *Scene, a args) func() {
			if a.text("set") != "frozen" {
				return f.jump(s, a.nodes, a.span("by"), a.text("set"))
			}
			var thaws []func()
			for _, node := range a.nodes {
				thaws = append(thaws, f.Freeze(s, node))
			}
			return func() {
				for _, thaw := range thaws {
					thaw()
				}
			}
		}),
		say: func(w wording) string {
			if w.text("set") == "frozen" {
				return "Freeze " + w.nodes("") + " as a host freezes a virtual machine, with all its clocks"
			}
			return "Set the wall clock of " + w.nodes("") + " " + w.text("set") + " by " + w.time("by")
		},
	}
}

func (f Clock) jump(s *Scene, nodes []string, jump time.Duration, way string) (heal func()) {
	by := jump
	if way == "back" {
		by = -jump
	}
	return s.Inject(Effect{
		Kind: f.Kind(), Nodes: nodes, Detail: fmt.Sprintf("wall clock of %s set %s by %s", s.Describe(nodes), way, spell.Duration(jump)),
		Apply: func() (func() error, error) {
			return onEach(nodes, func(node string) (func() error, error) { return clock.Jump(s.Cluster, node, by) })
		},
	})
}

// Freeze does to a node what a host can do to a virtual machine: it is paused,
// its clocks stand still, and nothing from its peers arrives. Their messages
// come a moment after the thaw, as retransmissions would. Its clocks stay behind
// until the scenario ends.
func (f Clock) Freeze(s *Scene, node string) (thaw func()) {
	nodes, frozenKind, moment := []string{node}, f.Kind(), s.Between(0.03, 0.1)
	frozenKind.State = "frozen"
	var pendingThaw func() (heal func() error, err error)
	end := s.Inject(Effect{
		Kind: frozenKind, Nodes: nodes, Detail: s.Describe(nodes) + " frozen: paused, with its clocks stopped and its links held",
		Apply: func() (func() error, error) {
			frozen, err := clock.Freeze(s.Cluster, node)
			if err != nil {
				return nil, err
			}
			letIn := s.Cluster.Links.Apply(held, cluster.Between(s.Cluster.Names(), nodes)...)
			pendingThaw = frozen.Thaw
			return func() error {
				if letIn(); pendingThaw == nil {
					return nil
				}
				heal, err := frozen.Thaw() // the scenario has ended early
				return errors.Join(err, heal())
			}, nil
		},
	})
	return func() {
		if pendingThaw != nil {
			s.Inject(Effect{Kind: f.Kind(), Nodes: nodes, Detail: node + " runs again, with its clocks behind", Apply: func() (func() error, error) {
				defer func() { pendingThaw = nil }()
				return pendingThaw()
			}})
		}
		s.Sleep(moment)
		end()
	}
}

// Preflight freezes a node for a moment, and sees that the time which it reads
// next lacks that moment.
func (Clock) Preflight(ctx context.Context, p *Preflight) error {
	if err := (Pause{}).Preflight(ctx, p); err != nil {
		return err
	}
	nodes, moment := p.Cluster.Founders(), max(p.Cluster.Traits.Election/5, 40*time.Millisecond)
	node := nodes[len(nodes)-1]
	frozen, err := clock.Freeze(p.Cluster, node)
	if err != nil {
		return err
	}
	wait.For(ctx, moment)
	heal, err := frozen.Thaw()
	if err != nil {
		return err
	}
	watching, cancel := context.WithTimeout(ctx, 5*p.Timeout)
	defer cancel()
	// An idle server may have no reason to look at the time.
	stopAsking := wait.Background(watching, func(asking context.Context) {
		for ; asking.Err() == nil; wait.For(asking, poll) {
			_, _ = p.Send(ctx, node, cluster.Request{F: cluster.Get, Key: p.WrittenKey})
		}
	})
	skew, err := clock.Observe(watching, p.Cluster, node)
	stopAsking()
	// The coarse clocks, which move in steps of up to 10 ms, set how much is held back.
	if errors.Is(err, clock.ErrNoReading) || err == nil && skew > -moment/2 {
		err = fmt.Errorf("%s was not seen to read the time that it was given, so clock faults would not reach it. "+
			"The server must be a 64-bit program that reads the time through the vDSO, as Go, libc and the JVM do (or leave clock out of --faults)", node)
	}
	return errors.Join(err, heal())
}
