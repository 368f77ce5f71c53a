package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/spell"
)

// The kinds of anomaly that only transactions have, and that need no cycle.
var (
	InternalRead      = Kind{"internal-read", "Internal read"}           // it contradicts an earlier step of its own
	IntermediateRead  = Kind{"intermediate-read", "Intermediate read"}   // it saw only part of another's writes to a key
	IncompatibleOrder = Kind{"incompatible-order", "Incompatible order"} // neither of two lists starts with the other
)

// suspect is the culprit's steps on one key, and the account that they may give.
type suspect struct {
	*view
	account Account
	op      *models.Op
	steps   []models.Step
}

// flaw returns the account of a read of the culprit's, on general's key, that is
// wrong in every order.
func (c *registers) flaw(general Account, culprit *models.Op) (Account, bool) {
	s := &suspect{account: general, op: culprit, steps: c.stepsOn(culprit, general.key)}
	x := *culprit
	x.Kind, x.From = models.Read, s.steps[0].Value
	s.view = c.newView(&x)
	if s.internal() {
		return s.account, true
	}
	tests := []func() bool{s.unwrittenValue, s.overwrittenValue}
	if c.values.Lists != nil && c.values.Appended(general.key) {
		_, _, startsFilled := c.values.Lists.Split(c.values.Initial[c.values.Key(x.From)])
		if startsFilled || slices.ContainsFunc(slices.Concat(s.ops, s.aborted), func(op models.Op) bool { return op.Sets() }) {
			return general, false // an element may then come from more than an append
		}
		tests = []func() bool{s.unwrittenElement, s.partialAppends, s.incompatible}
	}
	for _, step := range s.steps {
		if step.Kind == models.Write {
			break // internal has covered the reads after it
		}
		if x.From = step.Value; step.Kind == models.Read && slices.ContainsFunc(tests, func(test func() bool) bool { return test() }) {
			return s.account, true
		}
	}
	return general, false
}

func (c *registers) stepsOn(op *models.Op, key history.Sym) []models.Step {
	return slices.DeleteFunc(slices.Clone(c.values.Steps(op)), func(s models.Step) bool { return c.values.KeySym(s.Value) != key })
}

// finds settles on a kind. The core is the culprit and others, on this key.
func (s *suspect) finds(kind Kind, others []*models.Op, reasons ...string) bool {
	a := &s.account
	a.kind, a.reasons, a.Accesses = kind, reasons, []trusted.Access{{ID: s.op.ID, Key: a.key}}
	for _, op := range others {
		a.Accesses = append(a.Accesses, trusted.Access{ID: op.ID, Key: a.key})
	}
	slices.SortFunc(a.Accesses, trusted.Access.Compare)
	return true
}

// sawFrom draws the culprit's read of a write. One that failed or came later is no
// part of the core, but is shown with it.
func (s *suspect) sawFrom(write *models.Op) {
	s.account.aside = append(s.account.aside, trusted.Access{ID: write.ID, Key: s.account.key})
	s.account.arrows = append(s.account.arrows, Arrow{int(write.Call), int(s.op.Call), ReadFrom})
}

// internal finds a read that the culprit's own earlier steps rule out.
func (s *suspect) internal() bool {
	var last *models.Step // the latest read or write
	var appended []models.Value
	for i, step := range s.steps {
		if step.Kind == models.Append {
			appended = append(appended, step.Value)
			continue
		}
		if reason := s.contradiction(last, appended, step); reason != "" {
			s.account.kind, s.account.reasons = InternalRead, []string{reason}
			return true
		}
		last, appended = &s.steps[i], nil
	}
	return false
}

func (s *suspect) contradiction(last *models.Step, appended []models.Value, read models.Step) string {
	if read.Kind != models.Read {
		return ""
	}
	var did []string
	agrees, rest := true, read.Value
	for _, element := range slices.Backward(appended) {
		prefix, end, ok := s.values.Lists.Split(rest)
		agrees, rest = agrees && ok && end == element, prefix
	}
	if last != nil {
		verb := map[models.Kind]string{models.Read: "read ", models.Write: "written "}[last.Kind]
		agrees, did = agrees && rest == last.Value, append(did, verb+s.held(last.Value))
	}
	if agrees {
		return ""
	}
	if appended != nil {
		did = append(did, "appended "+s.series(appended))
	}
	return fmt.Sprintf("It read %s from %s after it had itself %s there. Nothing can come between the steps of a transaction.",
		s.held(read.Value), s.keyOf(read.Value), english.WordSeries(did, "and"))
}

func (s *suspect) series(elements []models.Value) string {
	words := make([]string, len(elements))
	for i, e := range elements {
		words[i] = s.written(e)
	}
	return spell.Series(words, 6)
}

// unwrittenValue finds a register's value that no write begun so far has written.
func (s *suspect) unwrittenValue() bool {
	e := s.unwritten()
	switch e.kind {
	case Kind{}:
		return false
	case NonLinearizable:
		return s.ownLaterWrite(s.x.From)
	}
	if e.culprit, e.view = s.op, s.view; e.other != nil {
		s.sawFrom(e.other)
	}
	return s.finds(e.kind, nil, s.reasons(e, s.whole)...)
}

func (s *suspect) ownLaterWrite(v models.Value) bool {
	if !slices.ContainsFunc(s.steps, func(step models.Step) bool { return step.Kind != models.Read && step.Value == v }) {
		return false
	}
	return s.finds(InternalRead, nil, fmt.Sprintf("It saw %s in %s before it had itself put it there, and nothing else had.", s.written(v), s.keyOf(v)))
}

// overwrittenValue finds a value whose only writer went on to replace it.
func (s *suspect) overwrittenValue() bool {
	writes := matching(s.past, models.Write, s.x.From)
	if len(writes) != 1 || len(matching(s.past, models.CAS, s.x.From)) > 0 || s.x.From == s.values.Initial[s.values.Key(s.x.From)] {
		return false
	}
	final := writes[0]
	for i := range s.past {
		if op := &s.past[i]; op.ID == final.ID && op.Sets() {
			final = op
		}
	}
	if final.To == s.x.From {
		return false
	}
	s.sawFrom(final)
	return s.finds(IntermediateRead, writes, fmt.Sprintf("Its read of %s from %s shows the inside of %s, which replaced that value with %s before it committed.",
		s.written(s.x.From), s.keyOf(s.x.From), s.account.whose(final.ID), s.written(final.To)))
}

func matching(ops []models.Op, kind models.Kind, v models.Value) (found []*models.Op) {
	for i := range ops {
		if op := &ops[i]; op.Kind == kind && op.To == v {
			found = append(found, op)
		}
	}
	return found
}

// appenders returns the appends among ops, by element.
func appenders(ops []models.Op) map[models.Value][]*models.Op {
	byElement := map[models.Value][]*models.Op{}
	for i := range ops {
		if op := &ops[i]; op.Kind == models.Append {
			byElement[op.To] = append(byElement[op.To], op)
		}
	}
	return byElement
}

func (s *suspect) itsList() string {
	return fmt.Sprintf("Its read of %s from %s", s.held(s.x.From), s.keyOf(s.x.From))
}

// unwrittenElement finds an element that the list holds more often than the appends
// begun so far can account for.
func (s *suspect) unwrittenElement() bool {
	begun, times := appenders(s.past), map[models.Value]int{}
	for _, step := range s.steps {
		if step.Kind == models.Read && step.Value == s.x.From {
			break
		}
		if step.Kind == models.Append {
			begun[step.Value] = append(begun[step.Value], s.op)
		}
	}
	for _, e := range s.values.Lists.Elements(s.x.From) {
		if times[e]++; times[e] <= len(begun[e]) {
			continue
		}
		if len(begun[e]) == 0 {
			return s.unappended(e)
		}
		reason := fmt.Sprintf("%s holds %s more often than the %d times that it was appended.", s.itsList(), s.written(e), len(begun[e]))
		if first := begun[e][0]; len(begun[e]) == 1 {
			if first != s.op {
				s.sawFrom(first)
			}
			reason = fmt.Sprintf("%s holds %s more than once, but it was appended only once, by %s.", s.itsList(), s.written(e), s.client(&s.Ops[first.ID]))
		}
		return s.finds(DuplicateApply, begun[e], reason)
	}
	return false
}

// unappended explains an element that no append begun so far has added.
func (s *suspect) unappended(e models.Value) bool {
	holds := s.itsList() + " holds " + s.written(e)
	failed, later := matching(s.aborted, models.Append, e), matching(s.ops, models.Append, e)
	switch {
	case s.ownLaterWrite(e):
		return true
	case failed != nil && (later == nil || failed[0].Call < s.op.Return):
		other := &s.Ops[failed[0].ID]
		s.sawFrom(failed[0])
		return s.finds(AbortedRead, nil, fmt.Sprintf("%s, whose append failed: %s %s.", holds, s.account.whose(failed[0].ID), s.refusal(other)))
	case later != nil:
		s.sawFrom(later[0])
		return s.finds(FutureRead, nil, fmt.Sprintf("%s, whose append had not begun: %s was invoked %safter the read ended.",
			holds, s.account.whose(later[0].ID), s.gap(s.Ops[s.op.ID].End, s.Ops[later[0].ID].Start)))
	}
	s.x.From = e
	return s.finds(GarbageRead, nil, strings.TrimSpace(holds+", which nothing appended to that key. "+s.lookalike()))
}

// partialAppends finds a transaction whose appends the list has only some of, or
// in another order.
func (s *suspect) partialAppends() bool {
	begun, made, seen := appenders(s.past), map[int32][]models.Value{}, map[int32][]models.Value{}
	repeats := map[int32]bool{}
	for i := range s.past {
		if op := &s.past[i]; op.Kind == models.Append {
			made[op.ID] = append(made[op.ID], op.To)
			repeats[op.ID] = repeats[op.ID] || len(begun[op.To]) > 1 || slices.Contains(s.steps, models.Step{Kind: models.Append, Value: op.To})
		}
	}
	var sources []*models.Op
	for _, e := range s.values.Lists.Elements(s.x.From) {
		if len(begun[e]) == 1 {
			sources, seen[begun[e][0].ID] = append(sources, begun[e][0]), append(seen[begun[e][0].ID], e)
		}
	}
	for _, op := range sources {
		if all, some := made[op.ID], seen[op.ID]; !repeats[op.ID] && !slices.Equal(all, some) {
			s.sawFrom(op)
			return s.finds(IntermediateRead, []*models.Op{op}, fmt.Sprintf("%s has %s from %s, which appended %s, in that order and at once.",
				s.itsList(), s.series(some), s.account.whose(op.ID), s.series(all)))
		}
	}
	return false
}

// incompatible finds an earlier read whose list parts ways with the culprit's.
func (s *suspect) incompatible() bool {
	own := s.values.Lists.Elements(s.x.From)
	prefixes, begun := map[models.Value]bool{}, appenders(s.ops)
	for v, ok := s.x.From, true; ok; v, _, ok = s.values.Lists.Split(v) {
		prefixes[v] = true
	}
	for i := len(s.past) - 1; i >= 0; i-- {
		r := &s.past[i]
		if r.Kind != models.Read || !s.settledByCulprit(r) || prefixes[r.From] {
			continue
		}
		other, at := s.values.Lists.Elements(r.From), 0
		for at < len(own) && own[at] == other[at] {
			at++
		}
		if at == len(own) {
			continue
		}
		core := slices.Concat([]*models.Op{r}, begun[own[at]], begun[other[at]])
		return s.finds(IncompatibleOrder, core, fmt.Sprintf(
			"%s has %s as element %d, but %s read %s%s, which has %s there. A list only grows, so one of any two reads must start with the other.",
			s.itsList(), s.written(own[at]), at+1, s.client(&s.Ops[r.ID]), s.held(r.From), s.when(&s.Ops[r.ID]), s.written(other[at])))
	}
	return false
}
