package cluster

import (
	"errors"
	"fmt"
	"slices"
)

// Pause stops nodes with SIGSTOP, and returns once they stand still. Pauses
// stack: a node runs again when the last of its pauses is resumed.
func (c *Cluster) Pause(names ...string) (resume func() error, err error) {
	return c.hold(c.pauses, names, c.pause, c.resume)
}

// Kill ends nodes with SIGKILL, and returns once they are gone. Kills stack too:
// the last restart starts a node again, on its data. A node that is not meant
// to be running is left alone.
func (c *Cluster) Kill(names ...string) (restart func() error, err error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !c.Running(name) && !c.Killed(name) })
	return c.hold(c.kills, names, c.Stop, c.Restart)
}

// Killed reports whether a Kill holds a node down.
func (c *Cluster) Killed(name string) bool { return c.held(c.kills, name) }

// Retire keeps a node that is down from being restarted, until it Joins again.
func (c *Cluster) Retire(name string) {
	if p := c.process(name); p != nil {
		p.retired.Store(true)
	}
}

func (c *Cluster) retired(name string) bool {
	p := c.process(name)
	return p != nil && p.retired.Load()
}

// Stop ends nodes with SIGKILL, until they Restart or Join.
func (c *Cluster) Stop(names ...string) error {
	return c.signal(names, func(p *process) { p.mayExit.Store(true); p.Kill() }, (*process).awaitGone)
}

// ExpectExits lets nodes exit by themselves, also after a restart, until undo is called.
func (c *Cluster) ExpectExits(names ...string) (undo func()) {
	nothing := func(...string) error { return nil }
	release, _ := c.hold(c.exits, names, nothing, nothing)
	return func() { _ = release() }
}

// hold counts one more fault on each node. It applies the fault to the nodes
// for which it is the first, and undoes it on those for which it is the last.
func (c *Cluster) hold(holds map[string]int, names []string, apply, undo func(...string) error) (release func() error, err error) {
	count := func(step, edge int) (atEdge []string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, name := range names {
			if holds[name] += step; holds[name] == edge {
				atEdge = append(atEdge, name)
			}
		}
		return atEdge
	}
	return func() error { return undo(count(-1, 0)...) }, apply(count(1, 1)...)
}

func (c *Cluster) held(holds map[string]int, name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return holds[name] > 0
}

func (c *Cluster) pause(names ...string) error {
	return c.signal(names, func(p *process) { p.paused.Store(true); p.Pause() }, func(p *process) error { return p.AwaitPaused(signalPatience) })
}

func (c *Cluster) resume(names ...string) error {
	return c.signal(names, func(p *process) { p.paused.Store(false); p.Resume() }, func(*process) error { return nil })
}

// Restart starts nodes again on their data, unless they run, a Kill holds them down or they are retired.
func (c *Cluster) Restart(names ...string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return c.Running(name) || c.Killed(name) || c.retired(name) })
	for _, name := range names {
		if err := c.run(c.latestLaunch(name), false); err != nil {
			return err
		}
	}
	return c.pause(slices.DeleteFunc(names, func(name string) bool { return !c.held(c.pauses, name) })...)
}

// signal signals all the running nodes before it waits for any, so that they
// are hit together.
func (c *Cluster) signal(names []string, send func(*process), await func(*process) error) (err error) {
	hit := map[string]*process{}
	for _, name := range names {
		if p := c.process(name); p.alive() {
			send(p)
			hit[name] = p
		}
	}
	for name, p := range hit {
		if failed := await(p); failed != nil {
			err = errors.Join(err, fmt.Errorf("node %s: %w", name, failed))
		}
	}
	return err
}
