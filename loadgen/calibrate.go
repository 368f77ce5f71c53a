package loadgen

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"faultline/campaign"
	"faultline/check"
	"faultline/reports"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

func calibrateCommand(catalogue catalogue) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure how fast each planted bug is caught",
		Long: `Runs the built-in cluster with each planted bug, and with none, under default settings.
A bug that needs a fault which is off by default gets that fault alone.
A catch is an invalid history. A miss counts as the time limit.

The exit status is the correct cluster's verdict, or 3 if a run of it broke.`,
		Example: `  loadgen calibrate --plans default
  loadgen calibrate --bugs no-dedup,union-quorum --runs 10`,
		Args: cobra.NoArgs,
	}
	c := campaign.Calibration{
		Options:  testbed.Options{System: raftkv.System{}, Parts: catalogue.Parts, Settings: testbed.Defaults(), Publish: reports.Publish},
		FaultFor: raftkv.FaultFor,
		Finished: func(score campaign.Score, attempt campaign.Attempt) {
			cmd.PrintErrf("%s plan, %s, seed %d: %s in %.1f s\n", score.Plan, cmp.Or(score.Bug, "no bug"), attempt.Seed, attempt.Verdict, attempt.Seconds)
		},
	}
	flags, plans, bugs := cmd.Flags(), catalogue.Names()["plan"], append(raftkv.Bugs(), "none")
	flags.StringSliceVar(&c.Bugs, "bugs", nil, "the bugs to try; none is the correct cluster (default: all, and none)")
	flags.StringSliceVar(&c.Plans, "plans", plans, "the plans to measure")
	flags.IntVar(&c.Runs, "runs", 5, "runs per bug and plan")
	flags.DurationVar(&c.Settings.Duration.Duration, "duration", time.Minute, "the time limit of a run")
	flags.IntVar(&c.Settings.Nodes, "nodes", c.Settings.Nodes, "voters at the start")
	flags.StringVar(&c.Settings.Runtime, "runtime", "auto", "where nodes run")
	flags.Uint64Var(&c.Settings.Seed, "seed", 0, "the first seed (default: a fresh one)")
	flags.IntVar(&c.Parallel, "parallel", 1, "runs at once; allow two cores for each")
	out := flags.String("out", "", "the folder for the runs' reports (default: a new one under runs/)")
	asJSON := flags.Bool("json", false, "print every run's outcome as JSON")
	complete(cmd, "bugs", bugs)
	complete(cmd, "plans", plans)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("seed") {
			c.Settings.Seed = freshSeed()
		}
		catalogue.enter(c.Options)
		if len(c.Bugs) == 0 {
			c.Bugs = possibleBugs(cmd, c, bugs)
		}
		for i, bug := range c.Bugs {
			if bug == "none" {
				c.Bugs[i] = ""
			}
		}
		c.Dir = outDir(*out, "calibrate-")
		ctx, stop := interruptible(cmd)
		defer stop()
		scores, err := c.Run(ctx)
		if scores == nil {
			return err
		}
		if *asJSON {
			err = cmp.Or(err, printJSON(cmd, scores))
		} else {
			err = cmp.Or(err, printScores(cmd.OutOrStdout(), c.Plans, scores))
		}
		return exitWith(cmd, calibrationVerdict(scores, c.Runs), err)
	}
	return cmd
}

// possibleBugs leaves out those that need a fault which cannot be had here, and says so.
func possibleBugs(cmd *cobra.Command, c campaign.Calibration, bugs []string) []string {
	return slices.DeleteFunc(slices.Clone(bugs), func(bug string) bool {
		err := c.Obstacle(bug)
		if err != nil {
			cmd.PrintErrln("Left out, since", err)
		}
		return err != nil
	})
}

// calibrationVerdict is the correct cluster's verdict. Planted bugs may do as
// they like, but a calibration that was cut short proves nothing.
func calibrationVerdict(scores []campaign.Score, runs int) check.Verdict {
	verdict := check.Valid
	for _, score := range scores {
		if len(score.Attempts) < runs {
			verdict = check.Worst(verdict, check.Unknown)
		}
		for _, attempt := range score.Attempts {
			if score.Bug == "" {
				verdict = check.Worst(verdict, attempt.Verdict)
			}
		}
	}
	return verdict
}
