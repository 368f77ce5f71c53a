package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"faultline/cluster/damage"
	"faultline/internal/wait"
)

// Config says which cluster to run.
type Config struct {
	System  System
	Traits  Traits
	Runtime Runtime
	Nodes   int // founding voters
	Spares  int // further nodes, for changes of membership
	// Disks says that each node's folder is on a Disk. The Runtime must be a DiskMounter.
	Disks bool
	// NewVersion is set if nodes can be upgraded.
	NewVersion *Upgrade

	DataDir string                   // gets a folder per node; Close removes it
	LogPath func(node string) string // where a node's output goes
	// Fail is told when a node exits unasked or the runtime breaks.
	Fail func(error)
}

// Cluster is a fixed set of nodes, named n1, n2 and so on, and their links.
type Cluster struct {
	Config
	Hosts Hosts
	Links *Links

	all          []Node
	disks        map[string]Disk
	stopShedding func()

	mu            sync.Mutex
	launches      map[string]Launch
	processes     map[string]*process // each node's latest
	pauses, kills map[string]int      // how many faults hold each node in that state
	exits         map[string]int      // how many faults expect each node to exit
	given         map[string]given
	upgraded      map[string]bool
	remarks       map[string]string      // on each node's next start
	first         atomic.Pointer[Layout] // that of the first start
}

// Start starts the founding nodes, and the spares if they can stand by. It
// does not wait for them to serve.
func Start(config Config) (*Cluster, error) {
	site := Site{DataDir: config.DataDir, Ports: config.Traits.Ports, Links: NewLinks(), Fail: config.Fail}
	for i := range config.Nodes + config.Spares {
		site.Names = append(site.Names, fmt.Sprint("n", i+1))
	}
	hosts, err := config.Runtime.Open(site)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Config: config, Hosts: hosts, Links: site.Links, all: hosts.Nodes(),
		launches: map[string]Launch{}, processes: map[string]*process{}, pauses: map[string]int{}, kills: map[string]int{},
		disks: map[string]Disk{}, exits: map[string]int{}, given: map[string]given{}, remarks: map[string]string{},
		upgraded: map[string]bool{},
	}
	c.stopShedding = wait.Background(context.Background(), c.shedLogs)
	if err := c.mountDisks(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := c.found(); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// found starts the first nodes on their empty folders.
func (c *Cluster) found() error {
	starting := c.all[:c.Nodes]
	if c.Traits.Standby {
		starting = c.all
	}
	for _, node := range starting {
		if err := c.launch(Launch{Node: node, Members: c.all[:c.Nodes], All: c.all}); err != nil {
			return err
		}
	}
	return nil
}

// StartAfresh ends every node, and starts the cluster again on empty folders.
func (c *Cluster) StartAfresh() error {
	err := c.Stop(c.Names()...)
	for _, node := range c.all {
		if c.process(node.Name) != nil {
			err = errors.Join(err, damage.Empty(node.Dir))
		}
	}
	if err != nil {
		return err
	}
	return c.found()
}

// Names returns the names of all nodes, the founders first.
func (c *Cluster) Names() []string {
	names := make([]string, len(c.all))
	for i, node := range c.all {
		names[i] = node.Name
	}
	return names
}

// Founders returns the names of the first voters.
func (c *Cluster) Founders() []string { return c.Names()[:c.Nodes:c.Nodes] }

// Node returns the node with one of the cluster's Names.
func (c *Cluster) Node(name string) Node {
	return c.all[slices.IndexFunc(c.all, func(node Node) bool { return node.Name == name })]
}

// Lookup returns the nodes with these names.
func (c *Cluster) Lookup(names []string) []Node {
	var nodes []Node
	for _, name := range names {
		nodes = append(nodes, c.Node(name))
	}
	return nodes
}

func (c *Cluster) process(name string) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[name]
}

// Running reports whether a node has a process, paused or not.
func (c *Cluster) Running(name string) bool { return c.process(name).alive() }

// RunningAmong returns those of some nodes that are Running.
func (c *Cluster) RunningAmong(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !c.Running(name) })
}

// Awake reports whether a node is running and not paused.
func (c *Cluster) Awake(name string) bool {
	p := c.process(name)
	return p.alive() && !p.paused.Load()
}

// PIDs returns a node's processes, if it is running and they are on this machine.
func (c *Cluster) PIDs(name string) []int {
	if p := c.process(name); p.alive() {
		if local, ok := p.Process.(interface{ PIDs() []int }); ok {
			return local.PIDs()
		}
	}
	return nil
}

// Join starts a node on an empty folder, as a new one of these members.
func (c *Cluster) Join(name string, members []string) error {
	node := c.Node(name)
	if err := damage.Empty(node.Dir); err != nil {
		return err
	}
	return c.launch(Launch{Node: node, Members: c.Lookup(members), All: c.all, Join: true})
}

// AllowExit lets a node exit by itself, as some do once they are removed.
func (c *Cluster) AllowExit(name string) {
	if p := c.process(name); p != nil {
		p.mayExit.Store(true)
	}
}

// Close ends every node, caps the logs and removes the nodes' data.
func (c *Cluster) Close() error {
	stopped := c.Stop(c.Names()...)
	c.stopShedding()
	return errors.Join(stopped, c.closeDisks(), c.Hosts.Close(), os.RemoveAll(c.DataDir), c.compactLogs())
}
