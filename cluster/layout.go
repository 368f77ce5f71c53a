package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"faultline/internal/wait"
)

// Arranger is a System whose nodes need more than a command line.
type Arranger interface {
	// Layout is called for each start of a node.
	Layout(Launch) (Layout, error)
}

// Layout is what a node is made of.
type Layout struct {
	// Files maps paths inside Node.Dir to their contents. They are written once,
	// into the empty folder, since a server may keep its state in them.
	Files map[string]string
	// Init runs next, in order and also once, as a tool that formats the folder must.
	Init []Program
	// Processes start together, and every fault hits them together. If one
	// exits, the node has. With none, the node runs the System's Command.
	Processes []Program
}

// Program is one command of a node.
type Program struct {
	Name    string   // tells a node's processes apart in errors
	Args    []string // the command line
	Env     []string // NAME=value, on top of this process's environment
	WorkDir string   // "" is that of this process
}

// Cmd returns the program, ready to be started.
func (p Program) Cmd() *exec.Cmd {
	cmd := exec.Command(p.Args[0], p.Args[1:]...)
	cmd.Dir = p.WorkDir
	cmd.Env = append(cmd.Environ(), p.Env...)
	return cmd
}

// ReadyChecker is a System that can tell when a node has fully started. That is
// awaited before the first request, and after each heal.
type ReadyChecker interface {
	// Ready looks once, and says what the node still lacks.
	Ready(context.Context, Launch) error
}

// SetUpper is a System whose new cluster needs something done before it takes
// requests, such as creating a table.
type SetUpper interface {
	// SetUp is called once in a run, with the first node, when all founders are ready.
	SetUp(context.Context, Launch) error
}

// initPatience is how long one Init program may take.
const initPatience = 2 * time.Minute

func (c *Cluster) layout(launch Launch, fresh bool) (layout Layout, err error) {
	defer Rescue(&err)
	system := c.systemAt(launch.Node.Name, fresh)
	if arranger, ok := system.(Arranger); ok {
		layout, err = arranger.Layout(launch)
	}
	if err == nil && len(layout.Processes) == 0 {
		layout.Processes = []Program{{Args: system.Command(launch)}}
	}
	return layout, err
}

// install fills a node's empty folder.
func (c *Cluster) install(node Node, layout Layout) error {
	if err := os.MkdirAll(node.Dir, 0o755); err != nil {
		return err
	}
	for name, text := range layout.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file %q is not inside its folder", name)
		}
		path := filepath.Join(node.Dir, name)
		// Servers refuse a key file that others can read.
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	for _, program := range layout.Init {
		if err := c.runInit(node, program); err != nil {
			return fmt.Errorf("init %q: %w", program.Args, err)
		}
	}
	return c.handOver(node, layout)
}

func (c *Cluster) runInit(node Node, program Program) error {
	p, err := c.startProgram(node, program)
	if err != nil {
		return err
	}
	overdue := time.AfterFunc(initPatience, p.Kill)
	switch outcome := p.Wait(); {
	case !overdue.Stop():
		return fmt.Errorf("it did not end within %v. %s", initPatience, c.LogTail(node.Name))
	case outcome != ExitedWell:
		return fmt.Errorf("%s. %s", outcome, c.LogTail(node.Name))
	}
	return nil
}

// AwaitReady waits until a node has fully started. It returns at once if the system cannot tell.
func (c *Cluster) AwaitReady(ctx context.Context, name string, patience time.Duration) (err error) {
	defer Rescue(&err)
	checker, ok := c.System.(ReadyChecker)
	if !ok {
		return nil
	}
	return wait.Retry(ctx, patience, func(ctx context.Context) error {
		err := checker.Ready(ctx, c.latestLaunch(name))
		if err != nil {
			wait.For(ctx, c.Traits.Election/20) // each look may cost a process
		}
		return err
	})
}

// SetUp does the system's set-up step, if it has one.
func (c *Cluster) SetUp(ctx context.Context) (err error) {
	defer Rescue(&err)
	if system, ok := c.System.(SetUpper); ok {
		return system.SetUp(ctx, c.latestLaunch(c.all[0].Name))
	}
	return nil
}

func (c *Cluster) latestLaunch(name string) Launch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.launches[name]
}
