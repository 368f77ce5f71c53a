package loadgen

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"faultline/audit"
	"faultline/check"
	"faultline/reports"
	"faultline/runfolder"
	"faultline/testbed"
)

func replayCommand(c catalogue) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RUN_DIR",
		Short: "Repeat a run several times, and count how often it fails",
		Long: `Repeats a run's settings, and the steps in its plan.yaml. Those fix the faults, not the
interleaving, so a violation may come back in only some of the replays. To confirm a
fix, see it come back with the old binary first, and then replay with the new one.`,
		Example: `  loadgen replay nightly/seed-4217
  loadgen replay nightly/seed-4217 --bin ./fixed-server --times 10
  loadgen replay runs/lease --bug none`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	times := flags.Int("times", 5, "how many replays")
	duration := flags.Duration("duration", 0, "another duration")
	out := flags.String("out", "", "the folder for the replays (default: a new one under runs/)")
	override := addOverrideFlags(cmd, c)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *times < 1 {
			return fmt.Errorf("--times %d: want at least 1", *times)
		}
		run, err := runfolder.Read(args[0])
		if err != nil {
			return fmt.Errorf("%s is not a run folder: %w", args[0], err)
		}
		settings := override(run.Settings)
		settings.Duration.Duration = cmp.Or(*duration, settings.Duration.Duration)
		again, err := c.prepare(settings, outDir(*out, "replay-"))
		if err != nil {
			return err
		}
		if stepwise := withPlayedSteps(cmd, again, args[0]); reachesAFault(stepwise) {
			again = stepwise
		}
		return replay(cmd, again, *times)
	}
	return cmd
}

// addOverrideFlags adds the flags that repeat a run on something else. The
// function that it returns lays those that were given over the run's settings.
func addOverrideFlags(cmd *cobra.Command, c catalogue) func(runfolder.Settings) runfolder.Settings {
	bin := cmd.Flags().String("bin", "", "another server binary")
	upgradeTo := cmd.Flags().String("upgrade-to", "", "another binary to upgrade to")
	system := cmd.Flags().String("system", "", "another system, or where the spec is now")
	runtime := cmd.Flags().String("runtime", "", "another runtime, or auto")
	options := addOptionFlags(cmd, c)
	return func(s runfolder.Settings) runfolder.Settings {
		s.Bin, s.System = cmp.Or(*bin, s.Bin), cmp.Or(*system, s.System)
		s.Runtime, s.Options = cmp.Or(*runtime, s.Runtime), options(s.Options)
		s.UpgradeTo = cmp.Or(*upgradeTo, s.UpgradeTo)
		return s
	}
}

// withPlayedSteps has a run repeat the steps in a run folder. A folder from before
// those were kept has only its seed, which is also all that another system can use.
func withPlayedSteps(cmd *cobra.Command, run testbed.Options, dir string) testbed.Options {
	stepwise := run
	stepwise.Settings.Plan = filepath.Join(dir, runfolder.PlanFile)
	if _, err := os.Stat(stepwise.Settings.Plan); err != nil {
		return run
	}
	if _, err := stepwise.Resolve(); err != nil {
		lines := strings.Split(err.Error(), "\n")
		cmd.PrintErrf("The runs follow the seed, since the steps that were played do not fit them: %s\n", reports.Printable(lines[len(lines)-1]))
		return run
	}
	return stepwise
}

// reachesAFault is false for the steps of a run with faults that ended before its first. They could never pass.
func reachesAFault(run testbed.Options) bool {
	setup, err := run.Resolve()
	if err != nil || setup.Written() == nil || len(setup.Settings.Faults) == 0 {
		return true
	}
	may, _ := setup.Written().Uses(run.Parts.Faults, run.Parts.Scenarios)
	return len(may) > 0
}

func replay(cmd *cobra.Command, run testbed.Options, times int) error {
	dir := run.Dir
	if err := runfolder.RequireEmpty(dir); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	meter := newMeter(cmd.ErrOrStderr())
	run.Publish = (&reports.Series{Dir: dir}).Publish // each report links to the index
	var entries []reports.Entry
	verdicts := map[check.Verdict]int{}
	for i := 1; i <= times && ctx.Err() == nil; i++ {
		run.Dir, run.Progress = filepath.Join(dir, strconv.Itoa(i)), meter.show
		folder, err := testbed.Run(ctx, run)
		meter.clear()
		if err != nil {
			return exitWith(cmd, reports.Worst(entries), err)
		}
		entries = append(entries, reports.NewEntry(folder.Dir, reports.FromRun(folder)))
		verdicts[folder.Result.Verdict]++
		fmt.Fprintln(cmd.OutOrStdout(), oneLine(entries[i-1]))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "A violation came back in %d of %d replays", verdicts[check.Invalid], len(entries))
	if unproved := verdicts[check.Unknown] + verdicts[check.Error]; unproved > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), ", but %d proved nothing", unproved)
	}
	fmt.Fprintf(cmd.OutOrStdout(), ". Reports: %s\n", reports.Printable(filepath.Join(dir, reports.IndexFile)))
	if len(entries) < times {
		gap := audit.Gap{Dir: dir, Verdict: check.Unknown, Reason: fmt.Sprintf("interrupted after %d of %d replays", len(entries), times)}
		entries = append(entries, reports.GapEntries(gap)...)
		cmd.PrintErrln(gap.Reason)
	}
	return exitWith(cmd, reports.Worst(entries), reports.WriteIndex(dir, entries))
}

// oneLine sums up a run among many.
func oneLine(entry reports.Entry) string {
	line := fmt.Sprintf("%-7s %s (%s)", entry.Verdict, entry.Dir, cmp.Or(entry.Tested(), fmt.Sprint(entry.Ops, " operations")))
	if summary := entry.Headline(); summary != "" {
		line += ": " + summary
	}
	return reports.Printable(line)
}
