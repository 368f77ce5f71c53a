package loadgen

import (
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"faultline/campaign"
	"faultline/nemesis"
	"faultline/reports"
	"faultline/runfolder"
	"faultline/testbed"
)

func soakCommand(c catalogue) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Do many short, varied runs within a budget of time",
		Long: `Does runs with fresh seeds, as many at once as fit on the machine. It tries each workload
first, and then varies the nodes, clients, keys and faults too, unless a flag sets them.
Failed runs are kept whole, and passes as a summary.
index.html, junit.xml and summary.md are brought up to date after every run. Until the
soak has finished, they are unknown at best.`,
		Example: `  loadgen soak --budget 5h --out nightly
  loadgen soak --budget 1h --shard 2/8 --system store.yaml --out shard-2`,
		Args: cobra.NoArgs,
	}
	budget := cmd.Flags().Duration("budget", time.Hour, "when to be finished; runs are shortened to fit")
	shard := cmd.Flags().String("shard", "1/1", "I/N: the I-th of N jobs, whose seeds are disjoint")
	out := cmd.Flags().String("out", "", "the folder for runs and summaries (default: a new one under runs/)")
	maxDisk := cmd.Flags().String("max-disk", "2GiB", "how much the failed runs may keep; past that they lose their histories, violations last")
	parallel := cmd.Flags().Int("parallel", 0, "the most runs at once (default: as many as fit without starving them)")
	maxFailures := cmd.Flags().Int("max-failures", 0, "end early, after this many invalid or error runs (default: no limit)")
	flags := addSettingFlags(cmd, c)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		soak := campaign.Soak{Pinned: cmd.Flags().Changed, Budget: *budget, Parallel: *parallel, MaxFailures: *maxFailures}
		if _, err := fmt.Sscanf(*shard+"\n", "%d/%d\n", &soak.Shard, &soak.Shards); err != nil {
			return fmt.Errorf("--shard %q: want I/N, such as 2/8", *shard)
		}
		bytes, err := humanize.ParseBytes(*maxDisk)
		if err != nil {
			return fmt.Errorf("--max-disk %q: want a size, such as 500MiB", *maxDisk)
		}
		soak.MaxDisk = int64(min(bytes, math.MaxInt64))
		if soak.Options, err = c.prepare(flags.settings(cmd), outDir(*out, "soak-")); err != nil {
			return err
		}
		fitNodes(cmd, &soak.Options)
		soak.Rotation = new(nemesis.Rotation)
		c.allowParallel(&soak)
		return runSoak(cmd, soak)
	}
	return cmd
}

// allowParallel lets a soak fill the machine, unless it has a program's own Go
// code, which may count on one run at a time.
func (c catalogue) allowParallel(soak *campaign.Soak) {
	if c.extended && soak.Parallel == 0 {
		return
	}
	soak.Rehearse = c.systems[soak.Settings.System] == nil // a spec may name any file or port
	soak.Renew = func(run *testbed.Options) error {
		fresh, err := c.prepare(run.Settings, run.Dir)
		run.System, run.Upgrade = fresh.System, fresh.Upgrade
		return err
	}
}

func runSoak(cmd *cobra.Command, soak campaign.Soak) error {
	meter, series := newMeter(cmd.ErrOrStderr()), &reports.Series{Dir: soak.Dir}
	if meter.live {
		soak.Progress = meter.show
	}
	soak.Publish, soak.Notice = series.Publish, func(notice string) {
		meter.clear()
		fmt.Fprintln(cmd.ErrOrStderr(), "note:  ", reports.Printable(notice))
	}
	soak.Summarise, soak.Finished = series.Summarise, func(folder *runfolder.Folder) {
		meter.clear()
		fmt.Fprintln(cmd.ErrOrStderr(), oneLine(series.Add(folder)))
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	err := soak.Run(ctx)
	entries := series.Entries()
	if err != nil && len(entries) == 0 {
		return err
	}
	reports.PrintSummary(cmd.OutOrStdout(), entries)
	fmt.Fprintln(cmd.OutOrStdout(), "Index:", reports.Printable(filepath.Join(soak.Dir, reports.IndexFile)))
	return exitWith(cmd, reports.Worst(entries), err)
}
