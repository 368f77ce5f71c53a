package explain

import (
	"fmt"
	"slices"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
)

// NonMonotonicRead is a read that missed what its own process had written or seen.
var NonMonotonicRead = Kind{"non-monotonic-read", "Non-monotonic read"}

// IsTimeless reports whether a kind of anomaly stands however far reads may lag.
func IsTimeless(kind string) bool {
	return slices.ContainsFunc([]Kind{GarbageRead, AbortedRead, FutureRead, DuplicateApply, ConflictingCAS, InternalRead, IntermediateRead, IncompatibleOrder}, func(k Kind) bool { return k.Name == kind })
}

// wentBack finds an earlier operation of the culprit's process that made a change
// which the culprit lacks, or saw one.
func (v *view) wentBack() Evidence {
	const tries = 8 // each costs a pass over the history
	if v.whole.Reads() != trusted.Monotonic {
		return Evidence{}
	}
	l := v.lineage(v.x.From)
	_, rooted, witness := v.rootedBy(&l)
	lacks, tried := v.lacks(&l, rooted), map[models.Value]bool{v.x.From: true}
	for i := len(v.past) - 1; i >= 0 && len(tried) <= tries; i-- {
		own := &v.past[i]
		if own.Deadline() > v.x.Call || v.Ops[own.ID].Process != v.Ops[v.x.ID].Process {
			continue
		}
		change := own
		if own.Kind == models.Read && !lacks(own) {
			if tried[own.From] {
				continue
			}
			tried[own.From] = true
			seen := v.lineage(own.From)
			if l.once() && slices.Contains(seen.values, v.x.From) {
				return Evidence{kind: NonMonotonicRead, other: own}
			}
			if change = seen.soleFinisher(); change == nil {
				continue
			}
		}
		if lacks(change) {
			e := Evidence{kind: NonMonotonicRead, other: own, support: []*models.Op{change}}
			if len(l.tokens) == 0 {
				e.support = append(e.support, l.newest())
				if l.newest() != nil && change.Call < l.newest().Deadline() {
					e.support = append(e.support, witness)
				}
			}
			return e
		}
	}
	return Evidence{}
}

// soleFinisher returns the one operation that can have finished the value, if there is one.
func (l *lineage) soleFinisher() *models.Op {
	if len(l.tokens) == 0 {
		return l.soleMaker()
	}
	if ops := l.appenders[l.tokens[0]]; len(ops) == 1 {
		return ops[0]
	}
	return nil
}

func (c *registers) wentBackReason(e Evidence) string {
	own := &c.Ops[e.other.ID]
	where := c.node("on", own) + c.when(own)
	if e.other.Kind != models.Read {
		return fmt.Sprintf("The same client's %s had been acknowledged%s, and the read shows a state without it.", c.label(own), where)
	}
	seen := "The same client had already seen " + c.show(c.values.JSON(e.other.From)) + where
	if c.values.Text != nil {
		return seen + ", and the read shows a state without all of that."
	}
	return seen + ", which is newer."
}
