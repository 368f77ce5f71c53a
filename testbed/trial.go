package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/wait"
	"faultline/nemesis"
	"faultline/runfolder"
)

// trial is the life of a run's cluster, from its start to its final reads.
type trial struct {
	Setup
	options  Options
	run      *runfolder.Run
	recorder *history.Recorder
	journal  *journal
	judge    *judge
	events   *history.Builder // the nemesis's records alone
	members  []string         // voters and learners, as a leader last saw them; set after the attack
	unready  bool             // the start or the preflight failed, with every node running
	server   [][]string       // the command lines of one node

	// ctx ends when there is no use in going on: the user interrupted, the
	// harness failed, or a violation was found.
	ctx  context.Context
	stop context.CancelFunc
	// caller ends only when the user interrupts.
	caller context.Context

	reporting sync.Mutex

	mu    sync.Mutex
	cause error // the harness's first failure
}

func newTrial(ctx context.Context, options Options, setup Setup, run *runfolder.Run, recorder *history.Recorder) *trial {
	options.Patience = cmp.Or(options.Patience, max(20*time.Second, 30*setup.Cluster.Traits.Election))
	t := &trial{Setup: setup, options: options, run: run, recorder: recorder, events: history.NewBuilder()}
	t.ctx, t.stop = context.WithCancel(ctx)
	t.caller = ctx
	t.journal = newJournal(recorder, newRetirement(setup), t.fail)
	return t
}

// fail ends the run as an error, unless err is nil. The first cause is the
// one reported, since the later ones tend to follow from it. A broken adapter
// is reported in any case, since it voids the history, and so is a fault that stays.
func (t *trial) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch broken := errors.Is(err, cluster.ErrAdapter); {
	case err == nil:
	case t.cause == nil:
		t.cause = err
		t.stop()
	case broken && !errors.Is(t.cause, cluster.ErrAdapter), errors.Is(err, cluster.ErrUnhealed):
		t.cause = errors.Join(t.cause, err)
	}
}

func (t *trial) interrupted() bool { return t.caller.Err() != nil }

func (t *trial) failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cause
}

func (t *trial) doubt(format string, args ...any) {
	t.run.Doubts = append(t.run.Doubts, fmt.Sprintf(format, args...))
}

// exercise starts the cluster, tests it and ends it.
func (t *trial) exercise() {
	defer t.stop()
	c, err := t.startCluster()
	if err != nil {
		t.fail(err)
		return
	}
	t.server = c.FirstCommands()
	_, sighted := c.System.(cluster.StatusReporter)
	log := evidence.NewLog(evidence.Config{
		Election: c.Traits.Election, Kinds: t.expected, Blind: !sighted, FollowPrimary: c.Traits.FollowPrimary,
		Now: t.recorder.Now, LogTail: c.LogTail,
	})
	watcher := nemesis.NewWatcher(c, log)
	driver := newDriver(t.Setup, c, t.journal, log, watcher)
	driver.pool.keyPrefix = t.run.KeyPrefix
	preflight := newPreflight(driver, watcher, t.options.Patience)
	err = preflight.run(t.ctx)
	t.run.LeftOut = append(t.run.LeftOut, preflight.Blunted...)
	switch {
	case t.interrupted() && !errors.Is(err, cluster.ErrUnhealed):
		t.doubt("the run was interrupted before its load began")
	case err != nil:
		t.unready = t.failure() == nil && !errors.Is(err, cluster.ErrAdapter)
		t.fail(err)
	default:
		t.attack(c, driver, watcher)
		t.examineExits(t.caller, preflight, t.members)
		if blunted := preflight.Blunted; len(blunted) > 0 && len(blunted) == len(t.faults) {
			t.doubt("none of its faults could do much to this system (add another kind to --faults)")
		}
	}
	if preflight.served {
		t.noteCrash()
	}
	_ = driver.pool.close() // their nodes are about to be killed
	if closer, ok := c.System.(io.Closer); ok {
		_ = closer.Close()
	}
	t.fail(c.Close())
}

func (t *trial) startCluster() (_ *cluster.Cluster, err error) {
	config := t.Cluster
	config.Fail, config.LogPath = t.fail, func(node string) string { return runfolder.LogPath(t.options.Dir, node) }
	if config.DataDir, err = filepath.Abs(filepath.Join(t.options.Dir, "data")); err != nil {
		return nil, err
	}
	return cluster.Start(config)
}

// attack runs the load and the plan for the run's duration, and then the final reads.
func (t *trial) attack(c *cluster.Cluster, driver *driver, watcher *nemesis.Watcher) {
	hoping, giveUp := context.WithCancel(t.ctx)
	defer giveUp()
	loading, endLoad := context.WithCancel(hoping)
	defer endLoad()
	played, closePlan := t.recordSteps(endLoad)
	defer closePlan()
	attacker := nemesis.New(nemesis.Config{
		Cluster: c, Watcher: watcher, Clients: driver, Log: driver.log, Played: played,
		Plan: t.plan, Faults: t.faults, Scenarios: t.options.Parts.Scenarios,
		Rotation: t.options.rotation(t.Setup), SomeFaults: t.options.SomeFaults, Seed: t.Settings.Seed, Duration: t.Settings.Duration.Duration,
		Record: func(record history.Record) {
			t.fail(t.events.Add(t.recorder.Append(record)))
			// Ask for the roles as a fault ends. As it begins, a call to a node that is going down may hang.
			if strings.HasSuffix(record.F, "-end") {
				watcher.Hurry()
			}
		},
	})
	loaded := evidence.Span{From: t.recorder.Now()}
	stopObserving := t.observe(c, watcher)
	stopWatching := wait.Background(t.ctx, driver.log.WatchStalls,
		func(ctx context.Context) { t.glance(ctx, c, watcher, attacker) },
		func(ctx context.Context) { t.judge.watch(ctx, func() { t.violated(ctx, watcher) }) })

	vigil := &vigil{driver: driver, faults: attacker.Active, patience: t.options.Patience}
	stopVigil := wait.Background(t.ctx, func(ctx context.Context) { vigil.watch(ctx, giveUp) })

	attacking, stopAttacking := context.WithTimeout(loading, t.Settings.Duration.Duration)
	defer stopAttacking()
	stopClients := wait.Background(attacking, func(stop context.Context) { driver.run(t.ctx, stop) })
	t.fail(attacker.Run(attacking))
	stopClients()
	loaded.To, t.run.LoadEnd = t.recorder.Now(), t.recorder.Next()
	unrecovered := t.finalReads(hoping, attacker, driver)
	if stopVigil(); unrecovered != nil {
		vigil.finish(t.ctx)
		unrecovered = cmp.Or(vigil.wedged, unrecovered)
	}
	if vigil.gone != nil {
		t.noteGone(vigil)
	}
	cutShort := t.ctx.Err() != nil
	t.awaitJudge(stopWatching)
	stopObserving()

	var peers evidence.PeerTraffic
	if hosts, ok := c.Hosts.(nemesis.Leaky); ok {
		peers = hosts.PeerTraffic()
	}
	t.run.Evidence = driver.log.Derive(loaded, t.events.History().Faults, peers)
	switch {
	case cutShort && t.interrupted() && t.run.Evidence.Load.Duration() >= t.Settings.Duration.Duration:
		t.doubt("the run was interrupted after its load, before the final reads were done")
	case cutShort && t.interrupted():
		t.doubt("the run was interrupted after %v of %v", t.run.Evidence.Load, t.Settings.Duration)
	case cutShort:
		t.doubt("the run stopped early")
	default:
		t.run.Doubts = attacker.Doubts(t.judged(*t.run.Evidence))
		if t.run.Unrecovered = unrecovered != nil; t.run.Unrecovered {
			t.doubt("the cluster did not recover after the last heal: %v", unrecovered)
			if t.options.Rotation != nil {
				t.options.Rotation.Reopen()
			}
		}
	}
}

// violated ends the run. It first asks every node for its role, which the heals may change.
func (t *trial) violated(ctx context.Context, watcher *nemesis.Watcher) {
	if !t.Settings.KeepGoing {
		ctx, cancel := context.WithTimeout(ctx, t.Cluster.Traits.Election/4)
		defer cancel()
		watcher.AskAll(ctx)
		t.stop()
	}
}

// judged returns the evidence that decides a pass. With SomeFaults, it leaves out the kinds of fault that never happened.
func (t *trial) judged(e evidence.Evidence) *evidence.Evidence {
	if t.options.SomeFaults && e.FaultCount() > 0 {
		e.Faults = maps.Clone(e.Faults)
		maps.DeleteFunc(e.Faults, func(_ string, count int) bool { return count == 0 })
	}
	return &e
}

// statusInterval is short where the nemesis or the clients wait on the status.
func (t *trial) statusInterval() time.Duration {
	if len(t.faults) == 0 && !t.Cluster.Traits.FollowPrimary {
		return t.Cluster.Traits.Election
	}
	return t.Cluster.Traits.Election / 10
}

func (t *trial) finalReads(ctx context.Context, attacker *nemesis.Nemesis, driver *driver) error {
	recovering, cancel := context.WithTimeout(ctx, t.options.Patience)
	defer cancel()
	voters, ok := attacker.Recover(recovering)
	if !ok {
		return fmt.Errorf("no leader with settled members took a write within %v", t.options.Patience)
	}
	for _, node := range voters {
		if err := driver.watcher.AwaitReady(ctx, node, t.options.Patience); err != nil {
			return fmt.Errorf("%s is not ready: %w. %s", node, err, driver.log.LogTail(node))
		}
	}
	return driver.readAll(ctx, voters, t.options.Patience)
}

// glance reports the run's progress, and stops the run when the history can no
// longer be written.
func (t *trial) glance(ctx context.Context, c *cluster.Cluster, watcher *nemesis.Watcher, attacker *nemesis.Nemesis) {
	const perSecond = 5
	began := time.Now()
	counts := []int{0}
	for wait.For(ctx, time.Second/perSecond); ctx.Err() == nil; wait.For(ctx, time.Second/perSecond) {
		if err := t.recorder.Err(); err != nil {
			t.fail(fmt.Errorf("recording the history: %w", err))
		}
		leader, _ := watcher.Leader(c.Names())
		counts = append(counts[max(0, len(counts)-perSecond):], t.journal.succeeded())
		t.report(Progress{
			Elapsed: time.Since(began), Duration: t.Settings.Duration.Duration, Leader: leader, Faults: attacker.Active(),
			Rate: (counts[len(counts)-1] - counts[0]) * perSecond / (len(counts) - 1),
		})
	}
}
