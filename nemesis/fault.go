package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"faultline/cluster"
	"faultline/evidence"
)

// Faults are the built-in kinds of fault, each in a file of its name.
var Faults = []Fault{Partition{}, Pause{}, Kill{}, Membership{}, Disconnect{}, Power{}, Disk{}, Action{}, Corrupt{}, Clock{}, Upgrade{}}

// Fault is a kind of fault. It may also implement Demanding, Preflighter and Doubter.
type Fault interface {
	Kind() Kind
	// Strike applies the fault to some nodes, by way of s.Inject.
	Strike(s *Scene, nodes []string) (heal func())
}

// Kind describes a fault.
type Kind struct {
	// Name is its word in --faults and in the history.
	Name string
	// State says what a node is under it, as in "n2 was paused".
	State string
	// OptIn says that it is off unless --faults names it.
	OptIn bool
	// Deposes says that it makes another node take over, so a pass must show that.
	Deposes bool
	// Spares is how many nodes it needs besides the founders.
	Spares int
	// Disks says that it needs a cluster.Disk under each node's folder.
	Disks bool
	// Scenarios are its part of the default plan. With none, it strikes the
	// leader, a follower or a majority until the others have moved on.
	Scenarios []Scenario
}

// Demanding is a Fault that not every cluster can have.
type Demanding interface {
	// Obstacle says why this cluster cannot have it, or is nil. Nothing has started yet.
	Obstacle(cluster.Config) error
}

// Preflighter is a Fault that proves, before the load begins, that it bites.
type Preflighter interface {
	Preflight(context.Context, *Preflight) error
}

// Doubter is a Fault that can tell from a run's evidence that it fell short.
type Doubter interface {
	// Doubts says what did not happen, and what to do.
	Doubts(*evidence.Evidence) []string
}

// Effect is one use of a fault.
type Effect struct {
	Kind  Kind
	Nodes []string // those that it is aimed at
	// Detail says what it does. The default is the nodes and their State.
	Detail string
	Apply  func() (undo func() error, err error)
	// Outcome, if set, says after the heal what came of it.
	Outcome func() string
}

// Inject records an effect and applies it. The end of the scenario heals it, if
// the scenario has not. Effects stack: a heal leaves the others in force.
func (s *Scene) Inject(e Effect) (heal func()) {
	if s.ctx.Err() != nil {
		return func() {}
	}
	end := s.begin(e.Kind, e.Nodes, cmp.Or(e.Detail, s.Describe(e.Nodes)+" "+e.Kind.State))
	var undo func() error
	s.must(rescued(func() (err error) { undo, err = e.Apply(); return err }))
	healed := s.Log.Fault(e.Kind.Name)
	heal = sync.OnceFunc(func() {
		healed()
		if undo != nil {
			s.must(rescued(undo))
		}
		outcome := ""
		if e.Outcome != nil {
			s.must(rescued(func() error { outcome = e.Outcome(); return nil }))
		}
		end(outcome)
	})
	s.heals = append(s.heals, heal)
	return heal
}

// onEach applies an effect to each node, and returns the undo of all that took it.
func onEach(nodes []string, apply func(node string) (undo func() error, err error)) (undo func() error, err error) {
	var undos []func() error
	for _, node := range nodes {
		undo, failed := apply(node)
		if err = errors.Join(err, failed); undo != nil {
			undos = append(undos, undo)
		}
	}
	return func() (err error) {
		for _, undo := range undos {
			err = errors.Join(err, undo())
		}
		return err
	}, err
}

// rescued turns a panic into an error, so that the other faults are still healed.
func rescued(f func() error) (err error) {
	defer cluster.Rescue(&err)
	return f()
}

func (s *Scene) must(err error) {
	if err != nil {
		s.Cluster.Fail(fmt.Errorf("a fault could not be injected or healed: %w", err))
	}
}

// Describe lists nodes and points out the leader.
func (s *Scene) Describe(nodes []string) string {
	names := slices.Clone(nodes)
	if i := slices.IndexFunc(names, s.Watcher.Leading); i >= 0 {
		names[i] += " (leader)"
	}
	return list(names)
}
