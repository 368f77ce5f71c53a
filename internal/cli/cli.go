// Package cli holds what the commands share: their version and their exit codes.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"
)

// errorCode is the status for bad usage and for the program's own failures. It
// is not Go's usual 2, which here means the verdict unknown.
const errorCode = 3

// version is set by a release build: -ldflags "-X faultline/internal/cli.version=1.0.0".
var version string

// Version returns the release, or else what Go knows of the source it built.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

type exitError int

func (e exitError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Exit returns the error that makes Main exit with code and print nothing. For
// 0 that is nil.
func Exit(code int) error {
	if code == 0 {
		return nil
	}
	return exitError(code)
}

// Main runs root and exits: with the code of an Exit error, or with 3 after any
// other error or a panic.
func Main(root *cobra.Command) {
	// The runtime exits with 2 after a fatal error or a panic in another
	// goroutine. This makes it abort instead, which no script takes for a verdict.
	debug.SetTraceback("crash")
	os.Exit(Run(root))
}

// Run is Main, but returns the exit code.
func Run(root *cobra.Command) (code int) {
	defer func() {
		if p := recover(); p != nil {
			fmt.Fprintf(root.ErrOrStderr(), "%s: internal error: %v\n%s", root.Name(), p, debug.Stack())
			code = errorCode
		}
	}()
	root.Version, root.SilenceErrors, root.SilenceUsage = Version(), true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	if !root.Runnable() {
		// Cobra would print the help and succeed, which a script takes for a pass.
		root.RunE = func(cmd *cobra.Command, _ []string) error {
			fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
			return Exit(errorCode)
		}
	}
	err := root.Execute()
	if exit, ok := errors.AsType[exitError](err); ok {
		return int(exit)
	}
	if err != nil {
		fmt.Fprintf(root.ErrOrStderr(), "%s: %v\n", root.Name(), err)
		return errorCode
	}
	return 0
}
