package explain

import (
	"cmp"
	"slices"
	"strings"

	"faultline/history"
	"faultline/internal/spell"
)

// Clip shortens text in the middle. Most of what is kept is the end, where
// strings that are appended to differ.
func Clip(text string) string {
	const head, tail = 10, 28
	if len(text) <= head+tail+2 {
		return text
	}
	return strings.ToValidUTF8(text[:head], "") + "…" + strings.ToValidUTF8(text[len(text)-tail:], "")
}

// show puts a value into a sentence. Of a long one it keeps what tells it from the others there.
func (n narrator) show(v history.Value) string {
	text := string(cmp.Or(v, history.Null))
	if n.unabridged {
		return text
	}
	return cmp.Or(spell.Difference(text, n.rivals, Clip), Clip(text))
}

// about returns a narrator that tells apart the values of these operations, above all of the first.
func (n narrator) about(ids ...int32) narrator {
	for _, id := range ids {
		op := &n.Ops[id]
		n = n.comparing(n.Value(op.Result), n.Value(op.Arg), n.Value(op.From))
		if op.F == history.Txn {
			for _, step := range n.Steps(op) {
				n = n.comparing(n.Value(step.Value))
			}
		}
	}
	return n
}

// comparing returns a narrator that also tells these values apart.
func (n narrator) comparing(values ...history.Value) narrator {
	const most = 32
	for _, v := range values {
		if text := string(v); len(n.rivals) < most && Clip(text) != text && !slices.Contains(n.rivals, text) {
			n.rivals = append(slices.Clip(n.rivals), text)
		}
	}
	return n
}
