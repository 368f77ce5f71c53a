// Package nemesis attacks a cluster. A Plan deals Scenarios, which strike with
// Faults and wait for events, so that they hold for any leader-based system.
package nemesis

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/history"
)

// Clients are the clients, as a plan can steer them. All their operations are recorded.
type Clients interface {
	// Steer says where and how they work from now on.
	Steer(Traffic)
	// Write reports whether a node acknowledged a write to the probe key.
	Write(ctx context.Context, node string) bool
	// Read reports whether a node answered a read of the probe key.
	Read(ctx context.Context, node string) bool
	// Burst sends many large writes to a node at once, and returns when they end.
	Burst(ctx context.Context, node string)
	// Fill reports whether a node acknowledged a write to a key that the load leaves alone.
	Fill(ctx context.Context, node string, large bool) bool
	// ReadBack has a node read keys that were written long ago, with reads that must be current.
	ReadBack(ctx context.Context, node string)
	// Succeeded counts the successful operations so far.
	Succeeded() int
}

// Traffic is the shape of the load.
type Traffic struct {
	Readers, Writers []string // the nodes that get reads, and writes
	FewKeys          bool     // whether all clients crowd onto a key or two
}

// Config is what a nemesis works with.
type Config struct {
	Cluster *cluster.Cluster
	Watcher *Watcher
	Clients Clients
	Record  func(history.Record) // adds a fault event to the history
	// Played is given each step as it begins, with nothing left to draw.
	Played func(Step)
	Log    *evidence.Log

	Plan   Plan
	Faults []Fault
	// Scenarios are a program's own, for a step to name.
	Scenarios []Scenario
	// Rotation, if set, reorders the plan's scenarios, so that the seed no longer fixes the steps.
	Rotation *Rotation
	// SomeFaults says that the run need not have every kind of fault, so the rotation may put off the round's opening.
	SomeFaults bool
	Seed       uint64
	// Duration is how long the plan will run, which no one wait may use up.
	Duration time.Duration
}

// Nemesis runs one plan against one cluster.
type Nemesis struct {
	Config
	vetter *vetter
	// leader and the members are what the cluster last said when it was whole.
	// Without a status call, leader is a guess.
	leader           string
	guesses          int
	voters, learners []string
	left             map[string]bool // nodes that must join afresh if they become members
	out              []string        // voters that did not serve when they were last waited for
	lease            time.Duration   // 0 until a step needs it

	mu       sync.Mutex
	recorded int
	active   map[int]string // kinds, by fault number
}

// New returns a nemesis for a healthy cluster.
func New(config Config) *Nemesis {
	founders := config.Cluster.Founders()
	return &Nemesis{
		Config: config, vetter: newVetter(config.Cluster.Config, config.Faults, config.Scenarios),
		leader: founders[0], voters: founders, left: map[string]bool{}, active: map[int]string{},
	}
}

// Recover waits for the healed cluster to take a write, and returns its voters.
func (n *Nemesis) Recover(ctx context.Context) (voters []string, ok bool) {
	for s := (&Scene{Nemesis: n, ctx: ctx}); ctx.Err() == nil; {
		if s.refresh() {
			n.noteVersions()
			return n.voters, true
		}
	}
	return nil, false
}

// Doubts says in what ways a run with these faults tested too little for a pass.
func (n *Nemesis) Doubts(e *evidence.Evidence) []string {
	deposes := slices.ContainsFunc(n.Faults, func(f Fault) bool { return f.Kind().Deposes })
	if written, ok := n.Plan.(*Written); ok {
		deposes = written.deposes()
	}
	// With fewer than three nodes, no majority is left to take over.
	doubts := e.Doubts(n.Cluster.Nodes >= 3 && deposes)
	// The evidence knows only the kinds that had to happen, and a written plan may have none.
	if len(n.Faults) > 0 && len(e.Faults) == 0 {
		doubts = append(doubts, "no fault happened (see the steps that were played in plan.yaml, or pass --faults none)")
	}
	for _, fault := range n.Faults {
		if doubter, ok := fault.(Doubter); ok {
			if err := rescued(func() error { doubts = append(doubts, doubter.Doubts(e)...); return nil }); err != nil {
				n.Cluster.Fail(err)
			}
		}
	}
	return doubts
}

// Active returns the kinds of fault that are in effect.
func (n *Nemesis) Active() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Compact(slices.Sorted(maps.Values(n.active)))
}

// begin records that a fault starts, and returns the function that records its end.
func (n *Nemesis) begin(kind Kind, nodes []string, detail string) (end func(outcome string)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.recorded++
	n.active[n.recorded] = kind.Name
	names := make([]history.Value, len(nodes))
	for i, name := range slices.Sorted(slices.Values(nodes)) {
		names[i] = history.String(name)
	}
	record := history.Record{
		Process: history.Nemesis, Type: history.Info, F: kind.Name,
		Value: history.List(names...), Fault: n.recorded, Detail: detail, State: kind.State,
	}
	n.Record(record)
	return func(outcome string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.active, record.Fault)
		record.F, record.Detail, record.State = kind.Name+"-end", outcome, ""
		n.Record(record)
	}
}
