package cluster

import "context"

// Action is something that operators do to a live cluster, such as a compaction
// or a transfer of leadership. It must leave the system's promises intact.
type Action struct {
	// Name is its word in a plan.
	Name string
	// AtLeader says that it is asked of the leader, unless a plan names a node.
	AtLeader bool
	// Do asks one node for it, once, and returns when it is over or soon after ctx
	// ends. The outcome goes into the history. Faults may strike meanwhile, so an
	// error does not end the run, unless it wraps ErrAdapter.
	Do func(ctx context.Context, at Node, voters []Node) (outcome string, err error)
}
