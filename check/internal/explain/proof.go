package explain

import (
	"cmp"
	"slices"

	"faultline/check/internal/models"
	"faultline/history"
	"faultline/internal/visible"
)

const (
	neighboursPerOp = 8
	mostNeighbours  = 40
	mostWithArrows  = 64 // a larger core would be all arrows
)

// proof returns the operations to draw. core and members index Ops, in order.
func (n narrator) proof(culprit int32, core, members []int32) Proof {
	var p Proof
	for _, id := range core {
		op := n.shown(id, id == culprit)
		op.Whole = narrator{History: n.History, unabridged: true}.label(&n.Ops[id])
		p.Ops = append(p.Ops, op)
	}
	var near []int32
	for _, id := range append([]int32{culprit}, core...) {
		at, _ := slices.BinarySearch(members, id)
		for _, m := range members[max(0, at-neighboursPerOp/2):min(len(members), at+neighboursPerOp/2+1)] {
			if _, inCore := slices.BinarySearch(core, m); !inCore && len(near) < mostNeighbours && !slices.Contains(near, m) {
				near = append(near, m)
			}
		}
	}
	slices.Sort(near)
	for _, id := range near {
		p.Neighbours = append(p.Neighbours, n.shown(id, false))
	}
	if len(core) <= mostWithArrows {
		p.Arrows = n.finishedBefore(core)
	}
	return p
}

func (n narrator) shown(id int32, culprit bool) Shown {
	op := &n.Ops[id]
	return Shown{
		Call: int(op.Call), Return: int(op.Return), Start: op.Start, End: op.End,
		Process: n.Value(op.Process).Text(), Node: n.Value(op.Node).Text(), Error: n.Value(op.Error).Text(),
		Label: visible.Text(n.label(op)), Outcome: op.Outcome, Culprit: culprit,
	}
}

// finishedBefore returns the real-time order, without what follows from other arrows.
func (n narrator) finishedBefore(core []int32) (arrows []Arrow) {
	before := func(a, b int32) bool {
		op := &n.Ops[a]
		return op.Outcome != history.Info && op.Return < n.Ops[b].Call
	}
	for _, a := range core {
		for _, b := range core {
			if before(a, b) && !slices.ContainsFunc(core, func(m int32) bool { return before(a, m) && before(m, b) }) {
				arrows = append(arrows, Arrow{int(n.Ops[a].Call), int(n.Ops[b].Call), FinishedBefore})
			}
		}
	}
	return arrows
}

// among returns those of ops that have one of the IDs. Both are in order.
func among(ops []models.Op, ids []int32) (found []models.Op) {
	for _, id := range ids {
		if i, ok := slices.BinarySearchFunc(ops, id, func(op models.Op, id int32) int { return cmp.Compare(op.ID, id) }); ok {
			found = append(found, ops[i])
		}
	}
	return found
}
