package trusted

import (
	"cmp"
	"slices"

	"faultline/models"
)

// If a history is linearizable then so is whatever these weakenings make of it,
// so a weakening that Porcupine rejects proves a violation. After each one,
// a valid order remains in which every operation that has a Return is either
// left out or at its old point. That is why they compose in any order, and why Since may go by the
// recorded Return of an operation that has been made optional.

// Cut ends the problem after a position. Operations still open become optional.
func (p Problem) Cut(position int32) Problem {
	n, _ := slices.BinarySearchFunc(p.ops, position+1, func(op models.Op, at int32) int { return cmp.Compare(op.Call, at) })
	p.ops = p.ops[:n]
	return p.Relax(func(op *models.Op) bool { return op.Return > position })
}

// Relax makes the chosen operations optional. An optional read says nothing,
// so it goes.
func (p Problem) Relax(chosen func(*models.Op) bool) Problem {
	ops := make([]models.Op, 0, len(p.ops))
	for i := range p.ops {
		op := &p.ops[i]
		if maybe := op.Maybe || chosen(op); !maybe || op.Kind != models.Read {
			ops = append(ops, *op)
			ops[len(ops)-1].Maybe = maybe
		}
	}
	p.ops = ops
	return p
}

// Since starts the problem at a position, in any state. What had completed by
// then goes. What had only begun may have happened on either side of it.
func (p Problem) Since(position int32) Problem {
	var ops []models.Op
	for i := range p.ops {
		if p.ops[i].Return >= position {
			ops = append(ops, p.ops[i])
		}
	}
	p.wildcard = p.wildcard || len(ops) < len(p.ops)
	p.ops = ops
	return p.Relax(func(op *models.Op) bool { return op.Call < position })
}

// Prune drops the optional operations that cannot have helped to make any
// value that is seen, and spare copies of the optional writes that can.
func (p Problem) Prune() Problem {
	seen, appended := p.Seen()
	var ops []models.Op
	for i := range p.ops {
		op := &p.ops[i]
		keep := !op.Maybe || op.Sets() && seen[op.To] || op.Kind == models.Append && appended[op.To]
		if op.Kind == models.Txn && !keep {
			keep = slices.ContainsFunc(p.Txns[op.To], func(s models.Step) bool { return s.Write && seen[s.Value] })
		}
		if keep {
			ops = append(ops, *op)
		}
	}
	p.ops = withoutSpares(ops)
	return p
}

// withoutSpares keeps as many optional writes of each value as there are certain
// observers, since each of those needs one at most. The earliest ones stay, and
// as they now stand in for later ones they no longer have a Return.
func withoutSpares(ops []models.Op) []models.Op {
	observers, copies, kept := 0, map[models.Value]int{}, map[models.Value]int{}
	for i := range ops {
		if op := &ops[i]; op.Maybe && op.Kind == models.Write {
			copies[op.To]++
		} else if !op.Maybe && (op.Sees() || op.Kind == models.Txn) {
			observers++
		}
	}
	rest := ops[:0]
	for _, op := range ops {
		if op.Maybe && op.Kind == models.Write && copies[op.To] > observers {
			if kept[op.To]++; kept[op.To] > observers {
				continue
			}
			op.Return = Forever
		}
		rest = append(rest, op)
	}
	return rest
}

// Seen says which values matter as a state, and which as something appended.
// A state matters if a certain operation sees it, or if an optional cas or any
// append leads from it to one that matters.
func (p Problem) Seen() (seen, appended []bool) {
	seen, appended = make([]bool, p.Count), make([]bool, p.Count)
	available := make([]bool, p.Count)
	casFrom := map[models.Value][]models.Value{}
	var todo []models.Value
	see := func(v models.Value) {
		if !seen[v] {
			seen[v] = true
			todo = append(todo, v)
		}
	}
	for i := range p.ops {
		switch op := &p.ops[i]; {
		case op.Kind == models.Append:
			available[op.To] = true
		case op.Kind == models.CAS && op.Maybe:
			casFrom[op.To] = append(casFrom[op.To], op.From)
		case op.Sees():
			see(op.From)
		case op.Kind == models.Txn && !op.Maybe:
			for _, s := range p.Txns[op.To] {
				if !s.Write {
					see(s.Value)
				}
			}
		}
	}
	for i := 0; i < len(todo); i++ {
		for _, from := range casFrom[todo[i]] {
			see(from)
		}
		for _, s := range p.Splits(todo[i]) {
			if available[s.Token] {
				appended[s.Token] = true
				see(s.Prefix)
			}
		}
	}
	return seen, appended
}

// Spelled returns the operations with a wildcard start spelled out: for each
// key, concurrent writes of its possible starts, which finish before all else.
func (p Problem) Spelled() []models.Op {
	if !p.wildcard {
		return p.ops
	}
	starts := make([][]models.Value, len(p.Initial))
	count := 0
	for v, possible := range p.starts() {
		if possible {
			key := p.Key(models.Value(v))
			starts[key] = append(starts[key], models.Value(v))
			count++
		}
	}
	ops := make([]models.Op, 0, count+len(p.ops))
	at := int32(-2 * count)
	for _, values := range starts {
		n := int32(len(values))
		for _, v := range values {
			ops = append(ops, models.Op{Kind: models.Write, To: v, Call: at, Return: at + n, ID: Synthetic})
			at++
		}
		at += n
	}
	return append(ops, p.ops...)
}

// starts says which starting values are worth trying. One that does not matter
// is no better than any other.
//
// On a single key, optional operations at the head of an order can be counted
// into the start. The order then opens with a certain operation that no other
// precedes, and a start matters only if it suits one of those.
func (p Problem) starts() []bool {
	seen, _ := p.Seen()
	if p.Keys != nil {
		return seen
	}
	starts, opens := make([]bool, p.Count), make([]bool, p.Count)
	firstReturn := int32(Forever)
	var last *models.Op
	for i := range p.ops {
		op := &p.ops[i]
		if op.Maybe {
			continue
		}
		firstReturn = min(firstReturn, op.Return)
		if op.Call < firstReturn && op.Sees() {
			starts[op.From] = true
		} else if op.Call < firstReturn && op.Kind == models.Append {
			if p.Text[op.To] == "" {
				return seen
			}
			opens[op.To] = true
		}
		if op.Sees() && (last == nil || op.Return > last.Return) {
			last = op
		}
	}
	for v := range seen {
		for _, s := range p.Splits(models.Value(v)) {
			starts[s.Prefix] = starts[s.Prefix] || seen[v] && opens[s.Token]
		}
	}
	// One more does no harm, and keeps the last value seen from looking like garbage.
	if last != nil {
		starts[last.From] = true
	}
	return starts
}
