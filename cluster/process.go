package cluster

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"faultline/internal/nodelog"
)

// signalPatience is how long a pause or a kill may take to land.
const signalPatience = 30 * time.Second

// process is a Process, and what the cluster knows of it.
type process struct {
	Process
	exited  chan struct{}
	exit    *ExitError  // set before exited is closed, if that was unasked
	mayExit atomic.Bool // its exit is no surprise
	retired atomic.Bool // it is not to be restarted
	paused  atomic.Bool
}

// launch starts a node on its empty folder.
func (c *Cluster) launch(launch Launch) error { return c.run(launch, true) }

// run starts a node, and watches for its exit.
func (c *Cluster) run(launch Launch, fresh bool) error {
	name := launch.Node.Name
	logged := nodelog.Size(c.LogPath(name))
	started, err := c.start(launch, fresh)
	if err != nil {
		return fmt.Errorf("node %s did not start: %w", name, err)
	}
	p := &process{Process: started, exited: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	remark := c.remarks[name]
	delete(c.remarks, name)
	go func() {
		defer close(p.exited)
		outcome := p.Wait()
		if !p.mayExit.Load() && !c.held(c.exits, name) {
			p.exit = c.explainExit(name, outcome, remark, logged)
			c.Fail(p.exit)
		}
	}()
	c.launches[name], c.processes[name] = launch, p
	return nil
}

// Remark says what was done to a node that is down, as in "a power cut". If the
// node's next start ends in an exit, the error tells it.
func (c *Cluster) Remark(name, event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remarks[name] = ". Its last start came after " + event
}

func (c *Cluster) start(launch Launch, fresh bool) (group, error) {
	if c.Traits.Running != nil {
		return c.attach(launch, fresh)
	}
	layout, err := c.layout(launch, fresh)
	if err == nil && fresh {
		err = c.install(launch.Node, layout)
	}
	if err != nil {
		return nil, err
	}
	c.first.CompareAndSwap(nil, &layout)
	return c.startGroup(launch.Node, layout.Processes)
}

// FirstCommands returns the command lines of the first node that was started, with "data" for the DataDir.
func (c *Cluster) FirstCommands() (commands [][]string) {
	for _, program := range cmp.Or(c.first.Load(), &Layout{}).Processes {
		args := []string{filepath.Base(program.Args[0])}
		for _, arg := range program.Args[1:] {
			args = append(args, strings.ReplaceAll(arg, c.DataDir, "data"))
		}
		commands = append(commands, args)
	}
	return commands
}

func (p *process) alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// awaitGone waits until the node's ports and files are free for a restart.
func (p *process) awaitGone() error {
	select {
	case <-p.exited:
		return nil
	case <-time.After(signalPatience):
		return fmt.Errorf("SIGKILL had no effect within %v", signalPatience)
	}
}
