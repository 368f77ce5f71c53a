package explain

import (
	"slices"

	"faultline/check/internal/models"
	"faultline/check/internal/propose"
	"faultline/check/internal/trusted"
	"faultline/history"
)

// collection is an account of a set, a queue or a bag. Its elements are the core's.
type collection struct {
	*account[trusted.Collection]
	*models.Contents
	puts history.Sym // the operation that puts an element in
}

func newCollection(v Violation[trusted.Collection], puts history.Sym) collection {
	return collection{newAccount(v), v.Core.Spec().Contents, puts}
}

func (c collection) element(e models.Value) string { return c.show(c.Elements[e]) }

// tellAll tells the story, with only the core's elements in the file's lists.
func (c collection) tellAll() *Anomaly {
	return c.finish(func(op *models.Op) (history.Sym, history.Value) {
		if op.ID == models.Synthetic {
			return c.puts, c.Elements[op.To]
		}
		if f := c.Ops[op.ID].F; f != history.Read && f != history.Drain {
			return f, ""
		}
		var list []history.Value
		for _, e := range c.Lists[op.From] {
			list = append(list, c.Elements[e])
		}
		return history.Read, history.List(list...)
	})
}

// putsOf returns the core's operations that put e in, and that began before the culprit ended.
func (c collection) putsOf(e models.Value) []models.Op {
	return slices.DeleteFunc(slices.Clone(c.Core.Ops()), func(op models.Op) bool {
		return op.Kind != models.Write || op.To != e || op.Call > c.x.Return
	})
}

// unexplained says why the culprit cannot have got e, which nothing had put in.
func (c collection) unexplained(e models.Value) {
	value, noun := c.Elements[e], c.Value(c.puts).Text()
	put := func(matches func(history.Value) bool, failed bool) (*history.Op, bool) {
		id, ok := c.first(func(op *history.Op) bool {
			return op.F == c.puts && (op.Outcome == history.Fail) == failed && matches(c.Value(op.Arg))
		})
		if ok && c.Value(c.Ops[id].Arg) == value {
			c.filed = append(c.filed, id)
		}
		return &c.Ops[id], ok
	}
	same := func(v history.Value) bool { return v == value }
	if op, ok := put(same, true); ok {
		c.say(AbortedRead, "%s needs an %s that failed: %s%s %s.", c.show(value), noun, c.whose(op), c.node("on", op), c.refusal(op))
	} else if op, ok := put(same, false); ok {
		c.say(FutureRead, "%s needs an %s that had not begun: %s was invoked %safter the %s ended.", c.show(value), noun, c.whose(op), c.gap(c.x.End, op.Start), c.noun(c.x))
	} else {
		c.say(GarbageRead, "No %s has the value %s.", noun, c.show(value))
		if op, ok := put(func(v history.Value) bool { return untyped(v) == untyped(value) && typesDiffer(v, value) }, false); ok {
			c.say(GarbageRead, "Only the type differs: it saw %s, and an %s has %s.", c.typed(value), noun, c.typed(c.Value(op.Arg)))
		}
	}
}

// Set explains the violation of a set.
func Set(v Violation[trusted.Collection]) *Anomaly {
	c := newCollection(v, history.Add)
	x := c.inCore(v.Culprit)
	gone := goneFromSet(v.Whole)
	if i := slices.IndexFunc(c.Lists[x.From], func(e models.Value) bool { return len(c.putsOf(e)) == 0 }); i >= 0 {
		c.unexplained(c.Lists[x.From][i])
	} else if !c.missedAdd(x, gone) && !c.divergence(x) {
		c.reasons = []string{c.noOrder(x.ID, c.ran)}
	}
	if len(gone) > 0 {
		c.countGone("", len(gone), history.Add, "")
	}
	return c.tellAll()
}

// missedAdd says so if x lacks an element that was added, or seen, before it.
func (c collection) missedAdd(x *models.Op, gone []history.Value) bool {
	precedes := c.Core.Precedes(x)
	for _, op := range slices.Backward(c.Core.Ops()) {
		known := []models.Value{op.To}
		if op.Kind == models.Read {
			known = c.Lists[op.From]
		}
		lacking := propose.Lacking(c.Lists[x.From], known, len(c.Elements))
		if len(lacking) == 0 || !precedes(&op) {
			continue
		}
		kind, e := StaleRead, lacking[0]
		if x.Lags {
			kind = NonMonotonicRead
		} else if slices.Contains(gone, c.Elements[e]) && !c.seenAfter(x, e) {
			kind = LostWrite
		}
		switch {
		case op.ID == models.Synthetic:
			c.say(kind, "That lacks %s, which the set started with.", c.element(e))
		case op.Kind == models.Read:
			seen := &c.Ops[op.ID]
			c.say(kind, "That lacks %s, which %s saw%s%s.", c.element(e), c.client(seen), c.node("on", seen), c.beforeCulprit(seen))
		default:
			c.say(kind, "That lacks %s, which %s added: the add was %s.", c.element(e), c.client(&c.Ops[op.ID]), c.acknowledged(&c.Ops[op.ID]))
		}
		return true
	}
	return false
}

// seenAfter reports whether a read that began after x ended has e.
func (c collection) seenAfter(x *models.Op, e models.Value) bool {
	whole := c.Whole.Spec()
	e = models.Value(slices.Index(whole.Elements, c.Elements[e]))
	return slices.ContainsFunc(c.Whole.Ops(), func(op models.Op) bool {
		return op.Kind == models.Read && op.Call > x.Return && slices.Contains(whole.Lists[op.From], e)
	})
}

// divergence says so if x has one element and lacks another that cannot have come later.
func (c collection) divergence(x *models.Op) bool {
	has, kind := c.Lists[x.From], titled("Impossible set")
	for _, op := range c.ran {
		if op.Kind == models.Read {
			extra, lacking := propose.Lacking(c.Lists[op.From], has, len(c.Elements)), propose.Lacking(has, c.Lists[op.From], len(c.Elements))
			if len(extra) > 0 && len(lacking) > 0 {
				other := &c.Ops[op.ID]
				c.say(kind, "That has %[1]s but not %[2]s, while %[3]s saw %[2]s but not %[1]s%[4]s. A set that only grows cannot have been both.",
					c.element(extra[0]), c.element(lacking[0]), c.client(other), c.node("on", other)+c.when(other))
				return true
			}
			continue
		}
		for _, e := range has {
			if !slices.Contains(has, op.To) && op.Deadline() < c.putsOf(e)[0].Call {
				c.say(kind, "That has %s but not %s, although %s was acknowledged before any add of %[1]s began.", c.element(e), c.element(op.To), c.whose(&c.Ops[op.ID]))
				return true
			}
		}
	}
	return false
}

// closing returns the last read to begin of those that must be current, or nil.
func closing(ops []models.Op) *models.Op {
	for i := len(ops) - 1; i >= 0; i-- {
		if op := &ops[i]; op.Kind == models.Read && !op.Lags {
			return op
		}
	}
	return nil
}

// goneFromSet returns an element for each add that was acknowledged before the closing
// read began, and that no read has from then on.
func goneFromSet(whole trusted.Weakening[trusted.Collection]) (gone []history.Value) {
	last, set := closing(whole.Ops()), whole.Spec()
	if last == nil {
		return nil
	}
	seen := make([]bool, len(set.Elements))
	for _, op := range whole.Ops() {
		if op.Kind == models.Read && op.Return > last.Call {
			for _, e := range set.Lists[op.From] {
				seen[e] = true
			}
		}
	}
	for _, op := range whole.Ops() {
		if op.Kind == models.Write && op.ID != models.Synthetic && op.Deadline() < last.Call && !seen[op.To] {
			gone = append(gone, set.Elements[op.To])
		}
	}
	return gone
}
