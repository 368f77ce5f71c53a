// Package raftkv is the built-in system under test: a key-value store on Raft,
// with one process per node. It is correct unless one of its planted bugs is
// switched on, which is how the toolkit measures what it can catch.
package raftkv

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"faultline/cluster"
	"faultline/cluster/httpkv"
	"faultline/systems/raftkv/internal/bug"
	"faultline/systems/raftkv/internal/node"
	"faultline/systems/raftkv/internal/raft"
)

// System is the built-in cluster. The zero value is the correct one.
type System struct {
	// Bin is a program that has Command as a subcommand. Empty means this program.
	Bin string
	// Bug names the planted bug to switch on, if any.
	Bug string
}

var (
	_ cluster.System       = System{}
	_ cluster.Reconfigurer = System{}
)

// Bugs names the planted bugs.
func Bugs() []string {
	var names []string
	for _, b := range bug.All {
		names = append(names, string(b.Bug))
	}
	return names
}

// FaultFor names the only kind of fault that can show a bug, or is empty.
func FaultFor(name string) string { return bug.Faults[bug.Bug(name)] }

// Options implements cluster.Configurable.
func (System) Options() []cluster.Option {
	return []cluster.Option{{Name: "bug", Usage: "switch on one planted bug: " + strings.Join(Bugs(), ", "), Choices: Bugs()}}
}

// Configure implements cluster.Configurable.
func (s System) Configure(bin string, options map[string]string) (cluster.System, error) {
	return System{Bin: cmp.Or(bin, s.Bin), Bug: cmp.Or(options["bug"], s.Bug)}, nil
}

// Traits describes the cluster, and refuses an unknown bug.
func (s System) Traits() (cluster.Traits, error) {
	if _, err := bug.Parse(s.Bug); err != nil {
		return cluster.Traits{}, err
	}
	if _, err := s.program(); err != nil {
		return cluster.Traits{}, fmt.Errorf("finding the program to start nodes from: %w", err)
	}
	return cluster.Traits{
		Name: "raftkv", Election: raft.ElectionTicks * node.Tick * 3 / 2, Hosts: cluster.AnyHost,
		Append: true, Delete: true, Learners: true, Joint: true, Standby: true, Workloads: workloads,
	}, nil
}

func (s System) program() (string, error) {
	if s.Bin != "" {
		return exec.LookPath(s.Bin)
	}
	return os.Executable()
}

// Command returns the command line of one node.
func (s System) Command(l cluster.Launch) []string {
	program, _ := s.program() // Traits has reported any error
	args := []string{
		program, "raftkv", "--name=" + l.Node.Name, "--dir=" + l.Node.Dir,
		"--client-addr=" + l.Node.ClientAddr, "--peer-addr=" + l.Node.PeerAddr,
	}
	for _, n := range l.All {
		if n.Name != l.Node.Name {
			args = append(args, "--peer="+n.Name+"="+n.ProxyAddr)
		}
	}
	for _, n := range l.Members {
		args = append(args, "--voters="+n.Name)
	}
	if s.Bug != "" {
		args = append(args, "--bug="+s.Bug)
	}
	return args
}

// Client returns a client with a session of its own, which retries writes.
func (System) Client(n cluster.Node) (cluster.Client, error) {
	return structures{httpkv.NewClient(n.ClientAddr, httpkv.Options{Dedup: true})}, nil
}

// Status returns a node's own view. While a change is joint, Voters has both sides.
func (System) Status(ctx context.Context, n cluster.Node) (cluster.Status, error) {
	return httpkv.Status(ctx, n.ClientAddr)
}

// Reconfigure asks the leader for a change of members, and waits for it to commit.
func (System) Reconfigure(ctx context.Context, via cluster.Node, change cluster.Change) error {
	return httpkv.Reconfigure(ctx, via.ClientAddr, change)
}
