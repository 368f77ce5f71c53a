// Package testbed does one run: it starts a cluster, loads it under a nemesis,
// records and checks the history, and leaves a run folder.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
	"faultline/internal/cli"
	"faultline/nemesis"
	"faultline/runfolder"
)

// Options describe one run.
type Options struct {
	System cluster.System
	// Upgrade is the System again, with the binary that Settings.UpgradeTo names.
	Upgrade  cluster.System
	Parts    Parts
	Settings runfolder.Settings
	// Dir is the run folder. It must not exist, or be empty.
	Dir string
	// Patience is how long the cluster gets to start, and to recover at the
	// end. Zero means 20 s or 30 elections, whichever is longer.
	Patience time.Duration
	// Rotation, if set, shares out the default plan's scenarios among the runs that have it.
	Rotation *nemesis.Rotation
	// SomeFaults lets the run pass without every kind of fault, if it had one. The
	// caller then makes sure that other runs had the rest.
	SomeFaults bool
	// Progress, if set, is called a few times a second while the load runs, and
	// during a long check after it.
	Progress func(Progress)
	// Enough, if set, is asked before each scenario, with how many have been played
	// and for how long. True ends the load there, as the end of its duration would.
	Enough func(scenarios int, load time.Duration) bool
	// Publish, if set, adds a report to the finished folder. Its error is the run's.
	Publish func(*runfolder.Folder) error
}

// Run does one run. When ctx ends it heals, checks what was recorded and
// cleans up. An error means that the run was refused and nothing was started;
// whatever goes wrong later is in the folder's result.
func Run(ctx context.Context, options Options) (*runfolder.Folder, error) {
	setup, err := options.Resolve()
	if err != nil {
		return nil, err
	}
	recorder, err := createFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	traits := setup.Cluster.Traits
	run := &runfolder.Run{
		Format: runfolder.Format, Settings: setup.Settings, Started: recorder.Started(), Command: options.Command(setup),
		Versions: map[string]string{"loadgen": cli.Version(), "go": runtime.Version()},
		Kinds:    names(options.Parts.fit(traits).Faults, faultName), LeftOut: setup.leftOut,
		KeyPrefix: keyPrefix(traits),
	}
	maps.Copy(run.Versions, setup.Versions())
	t := newTrial(ctx, options, setup, run, recorder)
	checking, stopChecking := withGrace(ctx)
	defer stopChecking()
	t.judge = &judge{ctx: checking, journal: t.journal, dir: options.Dir, options: checkOptions(setup.workload.Kind(), setup.Settings.Reads)}
	run.Model = t.judge.options.Model
	t.fail(run.Write(options.Dir))
	t.exercise()
	if err := recorder.Close(); err != nil {
		t.fail(fmt.Errorf("recording the history: %w", err))
	}
	var result check.Result
	t.awaitJudge(func() { result = t.judge.conclude() })
	folder := &runfolder.Folder{Dir: options.Dir, Run: run, Faults: t.events.History().Faults, Activity: t.journal.activity, Server: t.server}
	save := func(failure error) error {
		run.Finish(failure, errors.Is(failure, cluster.ErrAdapter))
		folder.Result, run.Seconds = run.Qualify(result), time.Since(run.Started).Round(time.Millisecond).Seconds()
		undecided := result.Verdict != check.Valid && t.journal.succeeded() > 0
		folder.Thin = t.unready || folder.Result.Verdict == check.Unknown && !undecided && !run.Unrecovered
		err := errors.Join(run.Write(folder.Dir), runfolder.NewResult(folder.Result, run).Write(folder.Dir))
		if options.Publish != nil {
			err = errors.Join(err, options.Publish(folder))
		}
		return err
	}
	if err := save(t.failure()); err != nil {
		// Whatever can still be written must claim no pass.
		_ = save(errors.Join(t.failure(), fmt.Errorf("saving the results: %w", err)))
	}
	return folder, nil
}

// createFolder claims a run folder by creating its history, which fails for
// the second of two runs that race for it.
func createFolder(dir string) (*history.Recorder, error) {
	if err := runfolder.RequireEmpty(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, runfolder.NodesDir), 0o755); err != nil {
		return nil, err
	}
	return history.Create(filepath.Join(dir, runfolder.HistoryFile))
}

// Command returns the command line that repeats a run. It leaves out what is usual for the system.
func (o Options) Command(u Setup) string {
	s := u.Settings
	if o.rotation(u) != nil { // the seed alone would give other steps
		s.Plan = filepath.Join(o.Dir, runfolder.PlanFile)
	}
	o.Settings = Defaults()
	usual, _ := o.Resolve()
	usual.Settings.Workload, usual.Settings.Duration.Duration = "", 0
	// The repeated run will try the first runtime, even if this process could not use it.
	if usual.Cluster.Traits.Hosts != cluster.SharedHost {
		usual.Settings.Runtime = o.Parts.Runtimes[0].Name()
	}
	args := []string{filepath.Base(os.Args[0]), "run"}
	for _, flag := range s.Flags() {
		switch {
		case flag.Name != "seed" && slices.Contains(usual.Settings.Flags(), flag):
		case flag.Value == runfolder.On:
			args = append(args, "--"+flag.Name)
		default:
			args = append(args, "--"+flag.Name, flag.Value)
		}
	}
	return shellescape.QuoteCommand(args)
}
