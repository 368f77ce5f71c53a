package models

import (
	"slices"
	"strconv"
	"strings"
)

// text is one string that can be appended to.
//
// A string that is the start of nothing that the history sees stays unseen
// until it is overwritten, whatever is appended. All such strings are one
// state. Otherwise each order of n concurrent appends would be a state of its
// own, and Porcupine would try all n! of them.
type text struct {
	*Domain
	seen []string // sorted
}

type textState struct {
	text   string
	unseen bool
}

func newText(d *Domain, ops []Op) text {
	t, listed := text{Domain: d}, map[Value]bool{}
	for i := range ops {
		if op := &ops[i]; op.Sees() && !listed[op.From] {
			listed[op.From] = true
			t.seen = append(t.seen, d.Text[op.From])
		}
	}
	slices.Sort(t.seen)
	return t
}

func (t text) state(s string) textState {
	i, _ := slices.BinarySearch(t.seen, s)
	if i == len(t.seen) || !strings.HasPrefix(t.seen[i], s) {
		return textState{unseen: true}
	}
	return textState{text: t.seen[i][:len(s)]}
}

func (t text) initial() textState { return t.state(t.Text[t.Initial[0]]) }

func (t text) run(s textState, ops []Op) (textState, bool) {
	ok := true
	for i := 0; ok && i < len(ops); i++ {
		s, ok = t.step(s, &ops[i])
	}
	return s, ok
}

func (t text) step(s textState, op *Op) (textState, bool) {
	if op.Sees() && (s.unseen || s.text != t.Text[op.From]) {
		return s, false
	}
	if op.Sets() {
		s = t.state(t.Text[op.To])
	} else if op.Kind == Append && !s.unseen {
		s = t.state(s.text + t.Text[op.To])
	}
	// An optional operation that nobody can see may as well wait for End.
	return s, !op.Maybe || !s.unseen
}

func (text) describe(s textState) string {
	if s.unseen {
		return "a string that no operation saw"
	}
	return strconv.Quote(s.text)
}
