package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/crash"
	"faultline/internal/machine"
	"faultline/internal/nodelog"
	"faultline/internal/wait"
	"faultline/nemesis"
)

// noteGone records that a majority of the nodes say that the data is gone.
func (t *trial) noteGone(v *vigil) {
	answer := strings.NewReplacer(cluster.ErrDestroyed.Error()+": ", "", cluster.ErrNotApplied.Error()+": ", "").Replace(v.wedged.Error())
	t.noteDestruction(crash.Generalize(answer), fmt.Sprintf("the system says that it is gone. With no fault in force, no write succeeded for %s, and then %s answered %.300q.",
		v.unwritten, english.WordSeries(slices.Sorted(maps.Keys(v.gone)), "and"), answer))
}

func (t *trial) noteDestruction(signature, what string) {
	d := &evidence.Destruction{Signature: signature, Summary: "Destroyed data: " + what}
	if faults := t.events.History().Faults; len(faults) > 0 {
		last := slices.MaxFunc(faults, func(a, b history.Fault) int { return cmp.Compare(a.Return, b.Return) })
		d.Record, d.Faults = int(last.Call), []string{last.Kind}
		d.Summary += fmt.Sprintf(" The last fault was a %s fault on %s, from %.3f s to %.3f s.",
			last.Kind, cmp.Or(english.WordSeries(last.Nodes, "and"), "the cluster"), time.Duration(last.Start).Seconds(), time.Duration(last.End).Seconds())
	}
	t.run.Destroyed = d
}

// noteCrash records the crash that ended the run, if one did.
func (t *trial) noteCrash() {
	if exit, ok := errors.AsType[*cluster.ExitError](t.failure()); ok && exit.Message != "" {
		t.run.Crash = &evidence.Crash{Node: exit.Node, Message: exit.Message, Signature: exit.Signature}
	}
}

// examineExits decides, once every fault is healed, whether an unasked exit means
// destroyed data. It does if no member will start on its folder, and all start on empty ones.
func (t *trial) examineExits(ctx context.Context, p *preflight, members []string) {
	c := p.pool.cluster
	if _, exited := errors.AsType[*cluster.ExitError](t.failure()); !exited || t.hadOptInFault() {
		return
	}
	// Another try tells a node that cannot start from one that merely crashed.
	if !p.allExit(ctx, members) || c.Restart(members...) != nil || !p.allExit(ctx, members) {
		return
	}
	exit := c.LastExit(members[0])
	const nearlyFull = 256 << 20
	if machine.FreeDisk(c.DataDir) < nearlyFull || p.restartsWhenFresh(ctx) != nil {
		return
	}
	words := cmp.Or(exit.Message, exit.Excerpt[strings.LastIndexByte(exit.Excerpt, '\n')+1:], exit.Outcome)
	t.noteDestruction(cmp.Or(exit.Signature, exit.Outcome), fmt.Sprintf("no node will start again. With no fault in force, %s exited at each start, %s with %.300q. "+
		"On empty folders the same cluster starts, takes writes and survives a restart, so the cause is in what it had stored.",
		english.WordSeries(members, "and"), exit.Node, words))
}

// hadOptInFault reports whether the run used a fault that a correct server may answer by refusing to run.
func (t *trial) hadOptInFault() bool {
	return slices.ContainsFunc(t.faults, func(f nemesis.Fault) bool { return f.Kind().OptIn && t.run.Evidence.Faults[f.Kind().Name] > 0 })
}

// allExit reports whether all these nodes soon exit of their own accord, before any node has answered a read.
func (p *preflight) allExit(ctx context.Context, nodes []string) bool {
	c := p.pool.cluster
	ctx, cancel := context.WithTimeout(ctx, min(p.Patience, max(5*time.Second, 3*c.Traits.Election)))
	defer cancel()
	for ; ctx.Err() == nil; wait.For(ctx, 20*time.Millisecond) {
		if !slices.ContainsFunc(nodes, c.Running) {
			return !slices.ContainsFunc(nodes, func(node string) bool { return c.LastExit(node) == nil || c.LastExit(node).Machine })
		}
		for _, node := range c.RunningAmong(nodes) {
			if _, err := p.ask(ctx, node, cluster.Request{F: cluster.Get, Key: p.WrittenKey}); err == nil {
				return false
			}
		}
	}
	return false
}

// restartsWhenFresh is the control: a new cluster, at the same addresses, that
// is killed at rest. A wrong spec or a taken port fails this too.
func (p *preflight) restartsWhenFresh(ctx context.Context) (err error) {
	defer cluster.Rescue(&err)
	c := p.pool.cluster
	// What the control logs is cut off again, so that each log ends with its node's exit.
	for _, node := range c.Names() {
		defer func(size int64) {
			_ = c.Stop(node)
			_ = os.Truncate(c.LogPath(node), size)
		}(nodelog.Size(c.LogPath(node)))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := c.StartAfresh(); err != nil {
		return err
	}
	defer wait.Background(ctx, func(ctx context.Context) {
		for ctx.Err() == nil && !slices.ContainsFunc(p.nodes, func(node string) bool { return c.LastExit(node) != nil }) {
			wait.For(ctx, 20*time.Millisecond)
		}
		cancel()
	}, func(ctx context.Context) { p.Watcher.Run(ctx, c.Traits.Election/10) })()
	if err := p.setUp(ctx); err != nil {
		return err
	}
	if err := p.awaitWrites(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.Stop(p.nodes...), c.Restart(p.nodes...)); err != nil {
		return err
	}
	return p.awaitWrites(ctx)
}
