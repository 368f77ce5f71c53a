package loadgen

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"faultline/campaign/shrink"
	"faultline/check"
	"faultline/reports"
)

func shrinkCommand(c catalogue) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shrink RUN_DIR",
		Short: "Cut a failing run down to a recipe for a bug report",
		Long: `Looks for the fewest steps, nodes and clients that still fail in the same way, and then
counts how often they do in fresh runs. It leaves a failing run whose plan.yaml has those
steps, and whose report tells them as a recipe. Ctrl-C keeps the best so far.

Exit status: that of the shrunk run, or 2 if the failure did not come back.`,
		Example: `  loadgen shrink nightly/seed-4217 --out shrunk
  loadgen shrink nightly/seed-4217 --bin ./server --budget 30m`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	budget := flags.Duration("budget", 0, "the most time to take (default: 300 of the system's elections, at least 5m)")
	times := flags.Int("times", 5, "how many fresh runs measure the result")
	out := flags.String("out", "", "the folder for the shrunk run (default: a new one under runs/)")
	override := addOverrideFlags(cmd, c)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("budget") && *budget <= 0 || *times < 1 {
			return fmt.Errorf("--budget %v, --times %d: want more than 0 of each", *budget, *times)
		}
		failed, err := shrink.Read(args[0])
		if err != nil {
			return err
		}
		run, err := c.prepare(override(failed.Run.Settings), outDir(*out, "shrink-"))
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		began := time.Now()
		shrunk, err := shrink.Job{
			Options: withPlayedSteps(cmd, run, args[0]), Failed: failed, Budget: *budget, Times: *times,
			Say: func(news string) { cmd.PrintErrf("%3.0fs %s\n", time.Since(began).Seconds(), reports.Printable(news)) },
		}.Run(ctx)
		switch {
		case shrunk.Folder != nil:
			cmd.PrintErrln()
			reports.Print(cmd.OutOrStdout(), reports.FromRun(shrunk.Folder))
			fmt.Fprintf(cmd.OutOrStdout(), "  Recipe: %s\n\n", reports.Printable(filepath.Join(run.Dir, reports.RecipeFile)))
			fmt.Fprintln(cmd.OutOrStdout(), reports.Printable(shrunk.Summary))
			return exitWith(cmd, shrunk.Folder.Result.Verdict, err)
		case err != nil:
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), reports.Printable(shrunk.Summary))
		return exitWith(cmd, check.Unknown, nil)
	}
	return cmd
}
