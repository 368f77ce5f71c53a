package explain

import (
	"context"
	"slices"

	"faultline/check/internal/models"
	"faultline/check/internal/propose"
)

// The kinds of anomaly on registers. One is named only when the history proves it.
var (
	StaleRead      = Kind{"stale-read", "Stale read"}                 // it missed a change that was made before it began
	LostWrite      = Kind{"lost-write", "Lost write"}                 // an acknowledged write is gone for good
	staleOrLost    = Kind{StaleRead.Name, "Stale read or lost write"} // the write was not seen again after a crash
	AbortedRead    = Kind{"aborted-read", "Aborted read"}             // it saw a write that failed
	GarbageRead    = Kind{"garbage-read", "Garbage read"}             // it saw a value that nobody wrote
	FutureRead     = Kind{"future-read", "Read from the future"}      // it saw a write that began after it ended
	DuplicateApply = Kind{"duplicate-apply", "Duplicate apply"}       // it saw one append twice
	ConflictingCAS = Kind{"conflicting-cas", "Conflicting cas"}       // two cas succeeded on a value that was there once
)

// Evidence is the kind of an anomaly, and the operations that prove it.
type Evidence struct {
	kind    Kind
	culprit *models.Op
	view    *view // nil if no one value is to blame

	// other is the change that was missed, the write that failed or came later,
	// the append seen twice, or the rival cas.
	other   *models.Op
	support []*models.Op // whatever else the proof needs
	// aside says that other is shown with the core, whether or not it is part of it.
	aside bool
}

// Blame returns the Evidence that names a culprit and no kind.
func Blame(culprit *models.Op) Evidence { return Evidence{kind: NonLinearizable, culprit: culprit} }

// Pinned returns the operations that shrinking must leave certain.
func (e *Evidence) Pinned() []models.Op {
	pins := []models.Op{*e.culprit}
	for _, op := range e.support {
		if op != nil {
			pins = append(pins, *op)
		}
	}
	if e.other != nil && !e.aside {
		pins = append(pins, *e.other)
	}
	return pins
}

// view is the whole history of one key, as it bears on one value that the
// culprit saw. A transaction appears in it as its reads and writes.
type view struct {
	*registers
	x        *models.Op // the culprit, which sees x.From
	ops      []models.Op
	past     []models.Op // those of ops that began before x ended, without x
	aborted  []models.Op
	makeable []bool // by value: whether past can make it
}

// Classify names the kind against the whole history, since a core can look like
// another kind once the rest is gone. Each read of a transaction takes a pass over
// the history, so it tries no further one once ctx has ended.
func (r Registers) Classify(ctx context.Context, whole problem, culprit *models.Op) Evidence {
	c := r.of(whole)
	for i, x := range c.flatten([]models.Op{*culprit}, anyKey) {
		if i > 0 && ctx.Err() != nil {
			break
		}
		if !x.Sees() {
			continue
		}
		v := c.newView(&x)
		for _, test := range []func() Evidence{v.unwritten, v.duplicate, v.conflict, v.missed} {
			e := test()
			if e.kind == NonLinearizable {
				break // another read of the same transaction may show more
			}
			if e.kind != (Kind{}) {
				e.culprit, e.view = culprit, v
				return e
			}
		}
	}
	return Blame(culprit)
}

const anyKey = -1

// flatten returns the operations on a key, with each transaction replaced by
// its writes and appends, and by those reads that did not follow a write of its own.
func (c *registers) flatten(ops []models.Op, key int32) []models.Op {
	if c.values.Keys == nil {
		return ops
	}
	var flat []models.Op
	written := map[int32]bool{} // keys, by the transaction at hand
	keep := func(op models.Op, v models.Value) {
		if key == anyKey || c.values.Keys[v] == key {
			flat = append(flat, op)
		}
	}
	for _, op := range ops {
		switch op.Kind {
		case models.Txn:
			clear(written)
			for _, s := range c.values.Txns[op.To] {
				if s.Kind != models.Read {
					written[c.values.Keys[s.Value]] = written[c.values.Keys[s.Value]] || s.Kind == models.Write
					op.Kind, op.From, op.To = s.Kind, 0, s.Value
					keep(op, s.Value)
				} else if !op.Maybe && !written[c.values.Keys[s.Value]] {
					op.Kind, op.From, op.To = models.Read, s.Value, 0
					keep(op, s.Value)
				}
			}
		case models.Read:
			keep(op, op.From)
		default:
			keep(op, op.To)
		}
	}
	return flat
}

func (c *registers) newView(x *models.Op) *view {
	key := c.values.Key(x.From)
	v := &view{registers: c, x: x, ops: c.flatten(c.whole.Ops(), key), aborted: c.flatten(c.values.Failed, key)}
	v.past = make([]models.Op, 0, len(v.ops))
	for _, op := range v.ops {
		if op.Call < x.Return && op.ID != x.ID {
			v.past = append(v.past, op)
		}
	}
	v.makeable = propose.Makeable(c.values, v.past)
	return v
}

// settledByCulprit reports whether op had completed as ok when the culprit did.
func (v *view) settledByCulprit(op *models.Op) bool { return !op.Maybe && op.Return <= v.x.Return }

// unwritten finds a value that the writes begun so far cannot have made.
func (v *view) unwritten() Evidence {
	if v.makeable[v.x.From] {
		return Evidence{}
	}
	var refused, later []models.Op
	for _, op := range v.aborted {
		if op.Call < v.x.Return {
			refused = append(refused, op)
		}
	}
	for _, op := range v.ops {
		if op.Call > v.x.Return {
			later = append(later, op)
		}
	}
	if op := v.missing(refused); op != nil {
		return Evidence{kind: AbortedRead, other: op, aside: true}
	}
	if op := v.missing(later); op != nil {
		return Evidence{kind: FutureRead, other: op, aside: true}
	}
	if !propose.Makeable(v.values, slices.Concat(v.ops, v.aborted))[v.x.From] {
		return Evidence{kind: GarbageRead}
	}
	// A write that failed is no better for having been invoked later.
	if op := v.missing(v.aborted); op != nil && !propose.Makeable(v.values, v.ops)[v.x.From] {
		return Evidence{kind: AbortedRead, other: op, aside: true}
	}
	return Evidence{kind: NonLinearizable}
}

// missing returns an operation of extra that the culprit's value needs, or nil if
// even all of extra cannot make that value.
func (v *view) missing(extra []models.Op) *models.Op {
	with := propose.Makeable(v.values, slices.Concat(v.past, extra))
	for value := v.x.From; with[value] && !v.makeable[value]; {
		if i := slices.IndexFunc(extra, func(op models.Op) bool { return op.Sets() && op.To == value }); i >= 0 {
			return &extra[i]
		}
		for _, s := range v.values.Splits(value) {
			appends := func(op models.Op) bool { return op.Kind == models.Append && op.To == s.Token }
			if !with[s.Prefix] {
				continue
			}
			if slices.ContainsFunc(v.past, appends) {
				value = s.Prefix
				break
			}
			if i := slices.IndexFunc(extra, appends); i >= 0 {
				return &extra[i]
			}
		}
	}
	return nil
}

// distant is how many later operations put an append too far back for a core.
const distant = 8

// duplicate finds a string that needs an append more often than it was invoked.
func (v *view) duplicate() Evidence {
	l := v.lineage(v.x.From)
	times := map[models.Value]int{}
	for _, token := range l.tokens {
		times[token]++
		if ops := l.appenders[token]; times[token] > len(ops) {
			// A core that reached back to a distant append would hold every append since.
			since := slices.IndexFunc(v.past, func(op models.Op) bool { return op.Call > ops[0].Deadline() })
			return Evidence{kind: DuplicateApply, other: ops[0], aside: since >= 0 && len(v.past)-since > distant}
		}
	}
	return Evidence{}
}

// conflict finds two cas that both succeeded on a value that was made once.
// The culprit is one of them, or shows that one succeeded.
func (v *view) conflict() Evidence {
	cas := v.x
	if cas.Kind != models.CAS {
		l := v.lineage(cas.From)
		if cas = l.soleMaker(); cas == nil || cas.Kind != models.CAS {
			return Evidence{}
		}
	}
	if cas.From == cas.To || !v.makeable[cas.From] {
		return Evidence{}
	}
	l := v.lineage(cas.From)
	for i := range v.past {
		rival := &v.past[i]
		if rival.Kind != models.CAS || rival.From != cas.From || rival.To == cas.From || rival.ID == cas.ID || !l.once() {
			continue
		}
		if proof := v.proofOfSuccess(rival); proof != nil {
			return Evidence{kind: ConflictingCAS, other: rival, support: []*models.Op{cas, proof, l.newest()}}
		}
	}
	return Evidence{}
}

// proofOfSuccess returns op if it was acknowledged, or else an operation that
// saw what only op can have written.
func (v *view) proofOfSuccess(op *models.Op) *models.Op {
	if v.settledByCulprit(op) {
		return op
	}
	if l := v.lineage(op.To); len(l.tokens) > 0 || l.soleMaker() != op {
		return nil
	}
	for i := range v.past {
		if r := &v.past[i]; r.Sees() && r.From == op.To && v.settledByCulprit(r) {
			return r
		}
	}
	return nil
}
