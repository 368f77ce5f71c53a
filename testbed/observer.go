package testbed

import (
	"context"
	"slices"
	"time"

	"faultline/cluster"
	"faultline/internal/wait"
	"faultline/nemesis"
)

// observe has the nodes' roles and logs noted. finish asks every node once more,
// so that each role is known to the end, and puts the notes into the run's description.
func (t *trial) observe(c *cluster.Cluster, watcher *nemesis.Watcher) (finish func()) {
	roles, logs := newRoleNotes(c.Founders(), t.statusInterval()), newLogNotes(c.Names())
	watcher.Listen(roles.add)
	// Both go on after a violation has stopped the run, while its faults are healed.
	ctx := context.WithoutCancel(t.ctx)
	stop := wait.Background(ctx, func(ctx context.Context) { watcher.Run(ctx, t.statusInterval()) }, func(ctx context.Context) {
		for ; ctx.Err() == nil; wait.For(ctx, 20*time.Millisecond) {
			logs.look(c, t.recorder.Now, false)
		}
	})
	return func() {
		stop()
		if !t.interrupted() {
			watcher.AskAll(ctx)
		}
		watcher.Listen(func(nemesis.Sample) {})
		logs.look(c, t.recorder.Now, true)
		t.run.Roles, t.run.LogMarks = roles.finish(), logs.marks
		t.members = slices.Concat(roles.members.Voters, roles.members.Learners)
	}
}
