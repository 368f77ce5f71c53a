package explain

import (
	"fmt"
	"strings"

	"faultline/check/internal/models"
	"faultline/history"
)

// lookalike returns a sentence if the value that nobody wrote differs from a
// written one only in a type, as 17 does from "17". A harness that forgets to
// parse a reply is a likelier cause of that than the store.
func (v *view) lookalike() string {
	value, key := v.values.JSON(v.x.From), v.values.KeyOf(v.x.From)
	bare := untyped(value)
	for _, ops := range [][]models.Op{v.ops, v.aborted} {
		for i := range ops {
			if op := &ops[i]; op.Kind != models.Read && untyped(v.values.JSON(op.To)) == bare && typesDiffer(value, v.values.JSON(op.To)) {
				return fmt.Sprintf("Only the type differs: it saw %s, and %s was written.", v.typed(value), v.typed(v.values.JSON(op.To)))
			}
		}
	}
	for _, other := range v.writtenKeys()[untyped(key)] {
		if typesDiffer(key, other) {
			return fmt.Sprintf("Its key is %s, and there are writes to %s, which differs only in type.", v.typed(key), v.typed(other))
		}
	}
	return ""
}

// writtenKeys returns the keys that h writes to, under their untyped spelling.
func writtenKeys(h *history.History) map[string][]history.Value {
	keys, listed := map[string][]history.Value{}, make([]bool, h.Syms())
	for i := range h.Ops {
		for step := range models.Accesses(h, &h.Ops[i]) {
			if key := h.Value(step.Key); step.F == history.Write && !listed[step.Key] {
				keys[untyped(key)], listed[step.Key] = append(keys[untyped(key)], key), true
			}
		}
	}
	return keys
}

// untyped returns v without the quotes that tell a string from other values.
func untyped(v history.Value) string { return strings.ReplaceAll(v.Text(), `"`, "") }

// typesDiffer is for two values with the same untyped spelling.
func typesDiffer(a, b history.Value) bool {
	return a != b && a != "" && b != "" && (!a.IsString() || !b.IsString())
}

// typed puts a value into words with its type, such as "the number 17".
func (n narrator) typed(v history.Value) string {
	switch v[0] {
	case 'n':
		return "null"
	case '"':
		return "the string " + n.show(v)
	case '[':
		return "the list " + n.show(v)
	case '{':
		return "the object " + n.show(v)
	case 't', 'f':
		return "the boolean " + n.show(v)
	}
	return "the number " + n.show(v)
}

// MistypedKeys returns why h proves nothing if it reads no key that it writes,
// but does read one that differs from a written key only in type. Otherwise it returns "".
func MistypedKeys(h *history.History) string {
	used := map[history.Sym]history.Sym{} // by key: Read or Write
	var read []history.Value
	for i := range h.Ops {
		for step := range models.Accesses(h, &h.Ops[i]) {
			if f, seen := used[step.Key]; seen && f != step.F {
				return ""
			} else if !seen && step.F == history.Read {
				read = append(read, h.Value(step.Key))
			}
			used[step.Key] = step.F
		}
	}
	written := writtenKeys(h)
	for _, key := range read {
		for _, other := range written[untyped(key)] {
			if typesDiffer(key, other) {
				return fmt.Sprintf("no key is both written and read, so the history proves nothing: reads have %s as their key and writes %s; "+
					"if those are one key, pass --jq '.key |= tostring'", narrator{}.typed(key), narrator{}.typed(other))
			}
		}
	}
	return ""
}
