package explain

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
)

type problem = trusted.Weakening[trusted.Registers]

// Registers explains the violations of one history under register or kv.
type Registers struct {
	writtenKeys func() map[string][]history.Value // worked out once, and only for a garbage read
}

// NewRegisters returns the explainer for h.
func NewRegisters(h *history.History) Registers {
	return Registers{sync.OnceValue(func() map[string][]history.Value { return writtenKeys(h) })}
}

// registers is one part of that history.
type registers struct {
	Registers
	narrator
	whole  problem
	values trusted.Registers
}

func (r Registers) of(whole problem) *registers {
	return &registers{r, narrator{History: whole.Part().History()}, whole, whole.Spec()}
}

// Explain explains a core of whole that Porcupine has rejected.
func (r Registers) Explain(whole, core problem, e Evidence) *Anomaly {
	c := r.of(whole)
	c.narrator = c.about(ids(e.Pinned())...).about(ids(core.Ops())...)
	if e.aside {
		c.narrator = c.about(e.other.ID)
	}
	if e.view != nil {
		e.view.registers = c
	}
	if e.kind == StaleRead && e.view.mayBeLost(e.other) {
		e.kind = staleOrLost
	}
	s := story{e.kind, c.Value(c.Ops[e.culprit.ID].Key), e.culprit.ID, c.reasons(e, core), ids(core.Ops())}
	if e.view != nil {
		s.key = c.values.KeyOf(e.view.x.From)
	} else if e.culprit.Kind == models.Txn && len(c.values.Txns[e.culprit.To]) > 0 {
		s.key = c.values.KeyOf(c.values.Txns[e.culprit.To][0].Value)
	}
	if e.aside && !slices.Contains(s.shown, e.other.ID) {
		s.shown = append(s.shown, e.other.ID)
		slices.Sort(s.shown)
	}
	lost, count := c.countLost(e)
	if lost > 0 {
		s.reasons = append(s.reasons, count)
	}
	a := s.tell(c.narrator, whole.Part())
	a.Lost = lost
	a.Proof.Arrows, a.Proof.ZeroMayExcuse = append(a.Proof.Arrows, c.readFrom(s.shown)...), c.zeroMayExcuse(core)
	setFile(a, c.file(core, s.shown), promising(core, compileCore(history.Null, c.values.AsText)))
	return a
}

// reasons returns the sentences that say why the culprit is wrong.
func (c *registers) reasons(e Evidence, core problem) []string {
	x := &c.Ops[e.culprit.ID]
	if e.kind == NonLinearizable {
		return []string{c.noOrder(e.culprit.ID, core.Ops())}
	}
	v := e.view
	var other *history.Op
	if e.other != nil {
		other = &c.Ops[e.other.ID]
	}
	switch e.kind {
	case GarbageRead:
		return slices.Concat([]string{v.garbage()}, v.alternatives(nil))
	case AbortedRead:
		return append([]string{fmt.Sprintf("%s needs a write that failed: %s%s %s.",
			v.seen(), c.whose(other), c.node("on", other), c.refusal(other))}, v.alternatives(nil)...)
	case FutureRead:
		return append([]string{fmt.Sprintf("%s needs a write that had not begun: %s was invoked %safter the %s ended.",
			v.seen(), c.whose(other), c.gap(x.End, other.Start), c.noun(x))}, v.alternatives(nil)...)
	case DuplicateApply:
		times := len(v.lineage(v.x.From).appenders[e.other.To])
		if times == 1 {
			return []string{fmt.Sprintf("That string holds %s more than once, but it was appended only once, by %s%s.",
				c.show(c.values.JSON(e.other.To)), c.client(other), c.node("on", other))}
		}
		return []string{fmt.Sprintf("That string holds %s more often than the %d times that it was appended.", c.show(c.values.JSON(e.other.To)), times)}
	case NonMonotonicRead:
		return []string{c.wentBackReason(e)}
	case ConflictingCAS:
		return c.conflictReasons(e)
	default:
		return slices.Concat(c.missedReasons(e), v.alternatives(e.other))
	}
}

const neverSeenAgain = "That write was never seen again, and the key carried on without it."

func (c *registers) missedReasons(e Evidence) []string {
	x, other := &c.Ops[e.culprit.ID], &c.Ops[e.other.ID]
	saw, before := c.show(c.values.JSON(e.view.x.From)), c.gap(other.End, x.Start)+"before that "+c.noun(x)+" began"
	acknowledged := "which was acknowledged " + before
	if node := c.Value(other.Node).Text(); node != "" {
		acknowledged = "which " + Clip(node) + " acknowledged " + before
	}
	var reason string
	switch {
	case e.other.Kind == models.Read && e.view.diverges(e.other.From):
		reason = fmt.Sprintf("That string does not build on %s, which %s saw%s %s.",
			c.show(c.values.JSON(e.other.From)), c.client(other), c.node("on", other), before)
	case e.other.Kind == models.Read:
		reason = fmt.Sprintf("The key had moved on from %s: %s saw %s%s %s.",
			saw, c.client(other), c.show(c.values.JSON(e.other.From)), c.node("on", other), before)
	case e.other.Kind == models.Append:
		reason = fmt.Sprintf("That string lacks %s, %s.", c.whose(other), acknowledged)
	case c.values.Text != nil && len(e.view.lineage(e.view.x.From).tokens) > 0:
		reason = fmt.Sprintf("The start of that string had been replaced by %s, %s.", c.whose(other), acknowledged)
	default:
		reason = fmt.Sprintf("%s had been replaced by %s, %s.", saw, c.show(c.values.JSON(e.other.To)), acknowledged)
	}
	switch e.kind {
	case LostWrite:
		return []string{reason, neverSeenAgain}
	case staleOrLost:
		return []string{reason, "A node went down after that write, and it was never seen again, but too little followed to prove it lost."}
	}
	return []string{reason}
}

// diverges reports whether the culprit's string and another part ways.
func (v *view) diverges(other models.Value) bool {
	if v.values.Text == nil {
		return false
	}
	a, b := v.values.Text[v.x.From], v.values.Text[other]
	return !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a)
}

func (c *registers) conflictReasons(e Evidence) (reasons []string) {
	cas, proof := e.support[0], e.support[1]
	if cas.ID != e.culprit.ID {
		reasons = append(reasons, fmt.Sprintf("So %s%s had succeeded.", c.whose(&c.Ops[cas.ID]), c.node("on", &c.Ops[cas.ID])))
	}
	rival := &c.Ops[e.other.ID]
	how := c.when(rival)
	if proof != e.other {
		how = ", as " + c.whose(&c.Ops[proof.ID]) + " shows"
	}
	return append(reasons, fmt.Sprintf("But %s also succeeded%s%s. The key held %s only once, so one of the two had to fail.",
		c.whose(rival), c.node("on", rival), how, c.show(c.values.JSON(cas.From))))
}

// seen names the value that is to blame, since a transaction can read many.
func (v *view) seen() string {
	if v.Ops[v.x.ID].F != history.Txn {
		return "That value"
	}
	return fmt.Sprintf("Its read of %s from %s", v.show(v.values.JSON(v.x.From)), KeyName(v.values.KeyOf(v.x.From)))
}

func (v *view) garbage() string {
	reason := "No operation wrote that value."
	if v.values.Text != nil {
		reason = "No sequence of the history's writes makes that string."
	}
	if v.values.Keys != nil {
		reason = fmt.Sprintf("No operation wrote %s to %s.", v.show(v.values.JSON(v.x.From)), word(v.values.KeyOf(v.x.From)))
	}
	if lookalike := v.lookalike(); lookalike != "" {
		return reason + " " + lookalike
	}
	if !slices.ContainsFunc(v.past, func(op models.Op) bool { return op.Deadline() < v.x.Earliest() }) {
		reason += " " + v.mayBeAtStart() + ": if keys start with that value, pass"
		if value := v.values.JSON(v.x.From); v.show(value) == string(value) && !strings.Contains(string(value), "'") {
			return reason + " --initial '" + string(value) + "'."
		}
		return reason + " it as --initial."
	}
	return reason
}

func (v *view) mayBeAtStart() string {
	if v.x.Lags {
		return "The read may lag behind every write"
	}
	return "Nothing on the key had completed yet"
}
