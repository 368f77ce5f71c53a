package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"faultline/cluster"
	"faultline/evidence"
)

// statusTimeout bounds one status call. A node that takes longer counts as silent.
const statusTimeout = time.Second

// Watcher keeps asking every node for its status.
type Watcher struct {
	cluster  *cluster.Cluster
	reporter cluster.StatusReporter // nil if the system has no status call

	mu       sync.Mutex
	statuses map[string]cluster.Status // of the nodes that answered their last call
	// claims are the terms of the nodes that led by their latest answer, however long ago.
	claims map[string]uint64
	// claimants are all that have ever led, the latest to begin last.
	claimants []string
	// primaries is where each node sent clients by its latest answer, however long ago.
	primaries map[string]string
	log       *evidence.Log
	listener  func(Sample)
	hurry     chan struct{} // closed to cut short the pollers' pauses
}

// Sample is what one status call found out. It held at some moment of the call.
type Sample struct {
	Node   string
	Call   evidence.Span
	Down   bool // the node was not running, so it has no status
	Status cluster.Status
}

// NewWatcher returns a watcher that knows nothing until it is Run.
func NewWatcher(c *cluster.Cluster, log *evidence.Log) *Watcher {
	reporter, _ := c.System.(cluster.StatusReporter)
	return &Watcher{
		cluster: c, reporter: reporter, log: log, listener: func(Sample) {}, hurry: make(chan struct{}),
		statuses: map[string]cluster.Status{}, claims: map[string]uint64{}, primaries: map[string]string{},
	}
}

// Blind reports whether the system gives no status.
func (w *Watcher) Blind() bool { return w.reporter == nil }

// Run polls until ctx ends.
func (w *Watcher) Run(ctx context.Context, every time.Duration) {
	var pollers sync.WaitGroup
	for _, name := range w.cluster.Names() {
		pollers.Go(func() {
			for !w.Blind() && ctx.Err() == nil {
				w.mu.Lock()
				hurry := w.hurry
				w.mu.Unlock()
				_, _ = w.Ask(ctx, name)
				select {
				case <-time.After(every):
				case <-hurry:
				case <-ctx.Done():
				}
			}
		})
	}
	pollers.Wait()
}

// Listen has each later sample passed to listener, one at a time. A call that
// fails gives none. The listener must not call the watcher.
func (w *Watcher) Listen(listener func(Sample)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listener = listener
}

// Hurry has Run ask every node again now, and does not wait for the answers.
func (w *Watcher) Hurry() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.hurry)
	w.hurry = make(chan struct{})
}

// AskAll asks every node at once, and waits until each has answered or timed out.
func (w *Watcher) AskAll(ctx context.Context) {
	if w.Blind() {
		return
	}
	var calls sync.WaitGroup
	for _, name := range w.cluster.Names() {
		calls.Go(func() { _, _ = w.Ask(ctx, name) })
	}
	calls.Wait()
}

// FindLeader asks each of these nodes now. It fails unless all answer and one leads.
func (w *Watcher) FindLeader(ctx context.Context, nodes []string) (leader string, status cluster.Status, err error) {
	for _, node := range nodes {
		if _, err := w.Ask(ctx, node); err != nil {
			return "", status, fmt.Errorf("status of %s: %w", node, err)
		}
	}
	if leader, status = w.Leader(nodes); leader == "" {
		err = errors.New("the cluster takes writes, but no node's status says that it leads")
	}
	return leader, status, err
}

// Ask gets a node's status now.
func (w *Watcher) Ask(ctx context.Context, name string) (cluster.Status, error) {
	began := w.log.Now()
	status, err := w.status(ctx, name)
	down := err != nil && !w.cluster.Running(name)
	if errors.Is(err, cluster.ErrAdapter) {
		w.cluster.Fail(err)
	}
	// A server may name members that are not ours, which nothing can be aimed at.
	status.Voters, status.Learners = among(w.cluster.Names(), status.Voters), among(w.cluster.Names(), status.Learners)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil || down {
		w.listener(Sample{Node: name, Call: evidence.Span{From: began, To: w.log.Now()}, Down: down, Status: status})
	}
	if err != nil {
		delete(w.statuses, name)
		return status, err
	}
	w.statuses[name], w.primaries[name] = status, status.Primary
	switch term, claimed := w.claims[name]; {
	case !status.Leading:
		delete(w.claims, name)
	case !claimed || term != status.Term:
		w.claims[name], w.claimants = status.Term, append(without(w.claimants, name), name)
		w.log.Claim(name, status.Term)
	}
	return status, nil
}

func (w *Watcher) status(ctx context.Context, name string) (_ cluster.Status, err error) {
	defer cluster.Rescue(&err)
	if !w.cluster.Awake(name) {
		return cluster.Status{}, errors.New("it is not running")
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if w.cluster.Traits.FollowPrimary {
		return w.statusWithPrimary(ctx, name)
	}
	return w.reporter.Status(ctx, w.cluster.Node(name))
}

// Leader returns the node among these that claims to lead in the highest
// term, with its status, or "" if none does. Without terms the latest claim wins.
func (w *Watcher) Leader(nodes []string) (string, cluster.Status) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(name string) bool { return !w.cluster.Awake(name) })
	w.mu.Lock()
	defer w.mu.Unlock()
	leader := ""
	for _, name := range among(w.claimants, nodes) {
		if status := w.statuses[name]; status.Leading && (leader == "" || status.Term >= w.statuses[leader].Term) {
			leader = name
		}
	}
	return leader, w.statuses[leader]
}

// Leading reports whether a node claimed to lead when it last answered.
func (w *Watcher) Leading(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.statuses[name].Leading
}
