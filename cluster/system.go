// Package cluster defines what a system must provide to be tested, and runs its
// nodes on a Runtime.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// System is a replicated store under test. It may also implement Configurable,
// Arranger, ReadyChecker, SetUpper, UpgradeChecker, StatusReporter, and then Reconfigurer.
// If it is an io.Closer, it is closed at the end of each run, and may be used again for the next.
type System interface {
	// Traits is called before anything starts. An error means that the system
	// cannot be run here, and should say what to do about it.
	Traits() (Traits, error)
	// Command returns the command line that starts or restarts a node.
	Command(Launch) []string
	// Client returns a client that talks to this node only. The node may be
	// down at the time.
	Client(Node) (Client, error)
}

// Configurable is a System that takes --bin, and flags of its own.
type Configurable interface {
	Options() []Option
	// Configure returns the system with a server binary, which may be "", and
	// the options that were given. A switch that is on has the value "true".
	Configure(bin string, options map[string]string) (System, error)
}

// Option is a flag that belongs to one system or workload.
type Option struct {
	Name, Usage string
	Switch      bool     // it takes no value
	Choices     []string // for a shell to complete
}

// HasOption reports whether an option is among some.
func HasOption(options []Option, name string) bool {
	return slices.ContainsFunc(options, func(o Option) bool { return o.Name == name })
}

// Traits describes a system.
type Traits struct {
	Name    string
	Version string
	// Election is about how long the others take to replace a silent leader.
	Election time.Duration
	// Hosts says whether its nodes can have hosts of their own.
	Hosts Hosting
	// Running, if set, says that the cluster is already running. Command is then not called.
	Running *Running
	// Ports needs OwnHost.
	Ports Ports
	// FollowPrimary says that only the primary serves, and needs a StatusReporter.
	// Each client then asks one node who that is, and sends its requests there. A
	// Client must refuse a request while its own node is not the primary.
	FollowPrimary bool

	Append bool // it can append to a value
	Delete bool // it can delete a key
	NoCAS  bool // it has no compare-and-set
	// Workloads names those that it offers besides register and kv, such as "set".
	Workloads []string
	// Reads is what its reads promise, as for --reads. Empty means linearizable.
	Reads string
	// Actions are what the action fault can do.
	Actions []Action

	// Learners says that a new member joins without a vote, and is promoted.
	// Otherwise Change.Add makes it a voter at once.
	Learners bool
	// Joint says that one Change may promote and remove several voters.
	Joint bool
	// Standby says that a node can run while it is not a member, and can join
	// again on its old data. Otherwise a node is started, on an empty folder,
	// just after it is added, and is stopped when it is removed.
	Standby bool
}

// Ports fixes the ports of every node's ClientAddr and PeerAddr. The runtime chooses one that is 0.
type Ports struct{ Client, Peer uint16 }

// Hosting says where a system's nodes can run, and so which runtimes suit it.
type Hosting int

// The kinds of hosting.
const (
	// SharedHost stays on this machine's network, unless --runtime says otherwise.
	SharedHost Hosting = iota
	// AnyHost promises that its nodes and clients need no address but those of
	// the Nodes. The program that runs it may be started a second time, inside
	// namespaces from which nothing else can be reached.
	AnyHost
	// OwnHost promises the same, and needs a host for each node, as fixed ports do.
	OwnHost
)

// Node is one server's name, folder and addresses, as host:port.
type Node struct {
	Name       string
	Dir        string // its data folder, which exists and survives a kill
	Host       string // its IP address: its own in the namespaces runtime, and else 127.0.0.1
	ClientAddr string // where it listens for clients
	PeerAddr   string // where it listens for peers
	// ProxyAddr is where its peers must dial it. Faults act on this address,
	// which forwards to PeerAddr. On a host of its own, it is PeerAddr.
	ProxyAddr string
}

// Launch is what a node is started with. A restart gets the same Launch.
type Launch struct {
	Node Node
	// Members are the founding voters, which a standby node is not among. With
	// Join, they are the members of the moment, this node included.
	Members []Node
	// All is every node that the run may ever use.
	All []Node
	// Join says that the node was just added to a running cluster.
	Join bool
}

// Client sends one request at a time to one node. It retries only where the
// system deduplicates.
type Client interface {
	// Do returns soon after ctx ends. An error means that the outcome is
	// unknown, unless it wraps ErrNotApplied.
	Do(ctx context.Context, req Request) (Reply, error)
	Close() error
}

// ErrNotApplied marks a request that certainly had no effect, and never will.
var ErrNotApplied = errors.New("not applied")

// ErrDestroyed marks an answer in which the system says that the run's data is
// gone, such as a stream or a table that no longer exists. A node that is still
// recovering may say so too, so it is a violation only if it lasts once every
// fault is healed. It says nothing of the request: wrap ErrNotApplied as well if that holds.
var ErrDestroyed = errors.New("the data is gone")

// ErrAdapter marks a fault of the client itself, such as a client program that
// prints garbage. It ends the run as an error, since nothing recorded through
// such a client can be trusted.
var ErrAdapter = errors.New("broken adapter")

// Rescue is deferred to turn a panic in a user's code into an ErrAdapter,
// so that the run still cleans up and ends as an error.
func Rescue(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("%w: panic: %v\n%s", ErrAdapter, r, debug.Stack())
	}
}

// StatusReporter is a System that can say who leads. Plans then aim by role.
type StatusReporter interface {
	// Status returns the node's own view, without asking its peers. It is
	// called often, from several goroutines.
	Status(ctx context.Context, node Node) (Status, error)
}

// Status is one node's view of the cluster.
type Status struct {
	Leading bool
	Term    uint64 // grows with each election; 0 if the system does not tell
	// Primary is where this node sends clients, under Traits.FollowPrimary: a
	// node's Name, Host or ClientAddr. Empty means the node that is Leading.
	Primary string

	// A Reconfigurer also fills in the members, by name.
	Voters   []string
	Learners []string
	// Changing says that the members above are not final yet.
	Changing bool
}

// Reconfigurer is a System whose members can change.
type Reconfigurer interface {
	StatusReporter
	// Reconfigure asks a node, which is thought to lead, for one change, once,
	// and returns when the change is complete. An error means that the outcome
	// is unknown, unless it wraps ErrNotApplied.
	Reconfigure(ctx context.Context, via Node, change Change) error
}

// Change is a change of members. Unless the system is Joint, it names one
// node in all. Add is never combined with the other two.
type Change struct {
	Add     []Node // nodes that join
	Promote []Node // learners that become voters
	Remove  []Node // voters or learners that leave
}
