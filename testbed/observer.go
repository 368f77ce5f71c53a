package testbed

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"faultline/cluster"
	"faultline/internal/wait"
	"faultline/nemesis"
	"faultline/runfolder"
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

// roleNotes turns samples of the nodes' status into each node's roles over time.
// A role is known from the first to the last of the samples that agree on it.
// Between two that do not, it is unknown.
type roleNotes struct {
	changes []runfolder.RoleChange
	// brief is a gap between two samples that is too short to hide a spell in another role.
	brief   int64
	members cluster.Status // as the latest leader saw them
	spells  map[string]spell
}

// spell is the latest stretch of samples that agree on a node's role.
type spell struct {
	role  runfolder.Role
	term  uint64
	asked int64 // when its last call began
	until int64 // up to when the role is certain
}

func newRoleNotes(founders []string, interval time.Duration) *roleNotes {
	return &roleNotes{brief: int64(3 * interval), members: cluster.Status{Voters: founders}, spells: map[string]spell{}}
}

func (n *roleNotes) add(s nemesis.Sample) {
	last := n.spells[s.Node]
	if s.Call.From < last.asked {
		return // a later call has overtaken it
	}
	n.noteMembers(s.Status)
	next := spell{role: n.role(s), term: s.Status.Term, asked: s.Call.From, until: max(last.until, s.Call.From)}
	// A node that leads in one term before and after a silence has led throughout.
	unbroken := s.Call.To-last.until <= n.brief || next.term != 0 && next.term == last.term
	if next.role != last.role || !unbroken {
		n.note(last.until, s.Node, runfolder.Unknown)
		next.until = s.Call.To
		n.note(next.until, s.Node, next.role)
	}
	n.spells[s.Node] = next
}

func (n *roleNotes) noteMembers(status cluster.Status) {
	// A deposed leader that has not heard yet may have old members.
	if !status.Leading || status.Term < n.members.Term {
		return
	}
	n.members.Term = status.Term
	if len(status.Voters) > 0 && !status.Changing {
		n.members = status
	}
}

func (n *roleNotes) role(s nemesis.Sample) runfolder.Role {
	switch {
	case s.Down:
		return runfolder.Down
	case s.Status.Leading:
		return runfolder.Leader
	case slices.Contains(n.members.Voters, s.Node):
		return runfolder.Follower
	case slices.Contains(n.members.Learners, s.Node):
		return runfolder.Learner
	default:
		return runfolder.Outside
	}
}

func (n *roleNotes) note(at int64, node string, role runfolder.Role) {
	n.changes = append(n.changes, runfolder.RoleChange{Time: at, Node: node, Role: role})
}

// finish returns the changes in order of time. Nothing is known after a node's last sample.
func (n *roleNotes) finish() []runfolder.RoleChange {
	for _, node := range slices.Sorted(maps.Keys(n.spells)) {
		n.note(n.spells[node].until, node, runfolder.Unknown)
	}
	slices.SortStableFunc(n.changes, func(a, b runfolder.RoleChange) int { return cmp.Compare(a.Time, b.Time) })
	return n.changes
}

// logNotes records when each node's log grew.
type logNotes struct {
	marks []runfolder.LogMark
	// next has each node's latest size, and when it was last seen to have it.
	next map[string]runfolder.LogMark
	// A quiet log gets a mark whenever it has grown, and a busy one a few each second.
	limits map[string]*rate.Limiter
}

func newLogNotes(nodes []string) *logNotes {
	const perSecond, burst = 5, 100
	n := &logNotes{next: map[string]runfolder.LogMark{}, limits: map[string]*rate.Limiter{}}
	for _, node := range nodes {
		n.limits[node] = rate.NewLimiter(perSecond, burst)
	}
	return n
}

// look takes the size of each log. The last look is never left out.
func (n *logNotes) look(c *cluster.Cluster, now func() int64, last bool) {
	for _, node := range c.Names() {
		mark, before := n.next[node], now()
		info, err := os.Stat(c.LogPath(node))
		if err != nil {
			continue
		}
		if info.Size() != mark.Size {
			if !last && !n.limits[node].Allow() {
				continue
			}
			mark.Time, mark.Node, mark.Size = now(), node, info.Size()
			n.marks = append(n.marks, mark)
		}
		mark.Since = before
		n.next[node] = mark
	}
}
