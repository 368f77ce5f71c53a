package testbed

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"faultline/cluster"
	"faultline/nemesis"
	"faultline/runfolder"
)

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
