package explain

import (
	"cmp"
	"slices"

	"faultline/check/internal/models"
	"faultline/check/internal/propose"
	"faultline/check/internal/trusted"
	"faultline/history"
)

// goneForGood tells a lost write from one that a lagging replica merely had not
// seen. A write is lost if nobody reads it again and the store moves on without
// it: a later change builds on the state that lacks the write, or every node
// or a final read returns that state. Further stale reads alone prove nothing, since the write
// may be overwritten unread, or the history may end.
func (v *view) goneForGood(l *lineage, write *models.Op) bool {
	write = v.lastWriteOf(write)
	makeable, late := propose.Makeable(v.values, v.ops), v.appendedAfter(write)
	holdsWrite := v.holds(makeable, write)
	overwrites := make([]bool, v.values.Count)
	for i := range v.ops {
		if op := &v.ops[i]; op.Sets() && op.Deadline() > write.Call {
			overwrites[op.To] = true
		}
	}
	hidesWrite := v.ancestry(makeable, func(state, _ models.Value) bool { return overwrites[state] })
	old := v.ancestry(makeable, func(state, _ models.Value) bool { return state == v.x.From })
	grown := v.ancestry(makeable, func(state, token models.Value) bool { return late[token] && state != v.x.From && old(state) })

	builtOn := v.x.Kind == models.CAS || slices.ContainsFunc(l.tokens, func(token models.Value) bool { return late[token] })
	remade := v.remade(l)
	final := v.Ops[v.x.ID].Final
	showedOld := map[history.Sym]bool{}
	movedOn := int32(models.Forever) // when a later operation had seen what may have replaced the write
	for i := range v.ops {
		op := &v.ops[i]
		if !op.Sees() || op.Maybe || op.Return < v.x.Call && (!v.Ops[op.ID].Final || op.Call < write.Return) || op.ID == write.ID {
			continue
		}
		switch {
		case holdsWrite(op.From):
			return false
		case op.Lags:
			builtOn = builtOn || op.Return < remade && grown(op.From)
		case !old(op.From):
			final = final && (!v.Ops[op.ID].Final || !hidesWrite(op.From))
			if op.Call > v.x.Return && hidesWrite(op.From) {
				movedOn = min(movedOn, op.Return)
			}
		case op.Call > movedOn:
			return false // two replicas disagree, and either may win
		case op.Call > write.Return && op.Return < remade:
			builtOn = builtOn || op.Kind == models.CAS || grown(op.From)
			showedOld[v.Ops[op.ID].Node] = true
		}
	}
	everyNode := !slices.ContainsFunc(v.ops, func(op models.Op) bool { return !op.Maybe && !showedOld[v.Ops[op.ID].Node] })
	return builtOn || final || everyNode && len(showedOld) > 1
}

// mayBeLost reports whether a write that the culprit missed was followed by a crash,
// and is not seen again. The next write often hides whether it would have come back.
func (v *view) mayBeLost(write *models.Op) bool {
	if write.Kind == models.Read || len(v.crashes(&v.Ops[v.x.ID], write.Call)) == 0 {
		return false
	}
	holdsWrite := v.holds(propose.Makeable(v.values, v.ops), v.lastWriteOf(write))
	return !slices.ContainsFunc(v.ops, func(op models.Op) bool {
		return op.Sees() && !op.Maybe && op.Return > v.x.Call && op.ID != write.ID && holdsWrite(op.From)
	})
}

// holds returns a test of whether a state can contain a write.
func (v *view) holds(makeable []bool, write *models.Op) func(models.Value) bool {
	return v.ancestry(makeable, func(state, token models.Value) bool { return state == write.To || token == write.To })
}

// lastWriteOf returns the write by which op leaves the key, which differs only for
// a txn that writes it twice.
func (v *view) lastWriteOf(op *models.Op) *models.Op {
	i, _ := slices.BinarySearchFunc(v.ops, op.ID, func(o models.Op, id int32) int { return cmp.Compare(o.ID, id) })
	for ; i < len(v.ops) && v.ops[i].ID == op.ID; i++ {
		if v.ops[i].Sets() {
			op = &v.ops[i]
		}
	}
	return op
}

// remade returns the position from which the key can hold the culprit's value anew.
func (v *view) remade(l *lineage) int32 {
	if !l.once() {
		return 0
	}
	values := setOf(l.values)
	for i := range v.ops {
		if op := &v.ops[i]; op.Call > v.x.Return && op.Sets() && values[op.To] {
			return op.Call
		}
	}
	return models.Forever
}

// appendedAfter returns the tokens that nobody began to append until write had completed.
func (v *view) appendedAfter(write *models.Op) map[models.Value]bool {
	late := map[models.Value]bool{}
	for _, op := range slices.Backward(v.ops) {
		if op.Kind == models.Append {
			late[op.To] = op.Call > write.Return
		}
	}
	return late
}

// ancestry returns a test of whether a state, or one that it can have grown
// from by appends, matches. match also gets the token that ends the state.
func (v *view) ancestry(makeable []bool, match func(state, token models.Value) bool) func(models.Value) bool {
	const noToken = ^models.Value(0)
	known := map[models.Value]bool{}
	var test func(models.Value) bool
	test = func(state models.Value) bool {
		found, splits := match(state, noToken), v.values.Splits(state)
		if found || len(splits) == 0 {
			return found
		}
		if found, ok := known[state]; ok {
			return found
		}
		known[state] = slices.ContainsFunc(splits, func(s trusted.Split) bool {
			return makeable[s.Prefix] && (match(state, s.Token) || test(s.Prefix))
		})
		return known[state]
	}
	return test
}
