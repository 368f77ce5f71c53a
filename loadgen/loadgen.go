// Package loadgen is the loadgen command. A program that calls Main with systems,
// faults or workloads of its own gets all of its subcommands.
package loadgen

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/cli"
	"faultline/internal/visible"
	"faultline/reports"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

// Extras are a program's own faults, workloads, plans and runtimes. The faults
// join the built-in ones. Of the others, the first that fits is the default.
type Extras = testbed.Parts

// Main runs the command line and exits. The systems join the built-in ones as
// choices for --system, and the first of them by name is the default.
//
// For a run in the namespaces runtime, the program starts again from the top.
func Main(systems map[string]cluster.System, extras ...Extras) {
	c := newCatalogue(systems, extras)
	c.ownsProcess = true
	cli.Main(rootCommand(c))
}

// Command returns the root command that Main runs. It never starts the program
// again, so it does without the namespaces runtime.
func Command(systems map[string]cluster.System, extras ...Extras) *cobra.Command {
	return rootCommand(newCatalogue(systems, extras))
}

func rootCommand(c catalogue) *cobra.Command {
	root := &cobra.Command{
		Use:   filepath.Base(os.Args[0]),
		Short: "Test a replicated store for linearizability under faults",
		Long: `Starts a cluster as local processes, loads it while a nemesis partitions, pauses,
kills and reconfigures it, and checks the recorded history.

Exit status: 0 valid, 1 invalid, 2 unknown, 3 error.`,
		Example: `  loadgen run
  loadgen run --bug lease-read
  loadgen run --system etcd --duration 2m
  loadgen soak --budget 5h --out nightly`,
		Version: cli.Version(),
	}
	if err := c.vet(); err != nil {
		root.DisableFlagParsing, root.RunE = true, func(*cobra.Command, []string) error { return err }
		return root
	}
	root.AddCommand(runCommand(c), replayCommand(c), shrinkCommand(c), soakCommand(c), calibrateCommand(c), raftkv.Command())
	return root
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
	return visible.WriteJSON(cmd.OutOrStdout(), value)
}
