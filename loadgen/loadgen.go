// Package loadgen is the loadgen command. A program that calls Main with a
// system of its own gets all of its subcommands.
package loadgen

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"faultline/check"
	"faultline/cluster"
	"faultline/cluster/etcd"
	"faultline/cluster/raftkv"
	"faultline/cluster/spec"
	"faultline/internal/cli"
	"faultline/reports"
	"faultline/runfolder"
)

// Main runs the command line and exits. The systems join the built-in ones as
// choices for --system, and the first of them by name is the default.
func Main(systems map[string]cluster.System) { cli.Main(Command(systems)) }

// Command returns the root command that Main runs.
func Command(systems map[string]cluster.System) *cobra.Command {
	root := &cobra.Command{
		Use:   filepath.Base(os.Args[0]),
		Short: "Test a replicated store for linearizability under faults",
		Long: `Starts a cluster as local processes, loads it while a nemesis partitions, pauses,
kills and reconfigures it, and checks the recorded history.

Exit status: 0 valid, 1 invalid, 2 unknown, 3 error.`,
		Example: `  loadgen run
  loadgen run --bug lease-read
  loadgen run --system etcd --duration 2m
  loadgen soak --budget 6h --out nightly`,
		Version: cli.Version(),
	}
	own := catalogue(systems)
	root.AddCommand(runCommand(own), replayCommand(own), soakCommand(own), calibrateCommand(), raftkv.Command())
	return root
}

// catalogue holds a program's own systems, by name.
type catalogue map[string]cluster.System

// names lists the choices for --system, the default first.
func (c catalogue) names() []string {
	return append(slices.Sorted(maps.Keys(c)), "raftkv", "etcd")
}

// open returns the system that settings name. It makes their paths absolute,
// so that the run can be repeated from any folder.
func (c catalogue) open(s *runfolder.Settings) (cluster.System, error) {
	var err error
	if strings.ContainsRune(s.Bin, filepath.Separator) {
		if s.Bin, err = filepath.Abs(s.Bin); err != nil {
			return nil, err
		}
	}
	own, isOwn := c[s.System]
	switch {
	case s.Bug != "" && (isOwn || s.System != "raftkv"):
		return nil, fmt.Errorf("--bug is for raftkv only, not %s", s.System)
	case s.Serializable && (isOwn || s.System != "etcd"):
		return nil, fmt.Errorf("--serializable is for etcd only, not %s", s.System)
	case isOwn && s.Bin != "":
		return nil, fmt.Errorf("--bin: %s chooses its own binary", s.System)
	case isOwn:
		return own, nil
	case s.System == "raftkv":
		return raftkv.System{Bin: s.Bin, Bug: s.Bug}, nil
	case s.System == "etcd":
		return etcd.New(etcd.Options{Bin: s.Bin, Serializable: s.Serializable}), nil
	case filepath.Ext(s.System) == "":
		return nil, fmt.Errorf("--system %q: want %s, or the path of a spec such as store.yaml", s.System, strings.Join(c.names(), ", "))
	}
	if s.System, err = filepath.Abs(s.System); err != nil {
		return nil, err
	}
	return spec.Load(s.System, s.Bin)
}

// interruptible returns a context that ends at the first Ctrl-C, SIGTERM or
// hangup, so that the run can wind down. A later one ends the program.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	// A reader of our output that goes away must not cost the run its verdict.
	// Ignoring the signal would do too, but the nodes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
	// timeout(1) and a closing terminal send their one request twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return ctx, stop
}

// exitWith reports an error without letting it hide a violation.
func exitWith(cmd *cobra.Command, verdict check.Verdict, err error) error {
	if err != nil {
		cmd.PrintErrln("error:", reports.Printable(err.Error()))
		verdict = check.Worst(verdict, check.Error)
	}
	return cli.Exit(verdict.ExitCode())
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
}
