package history

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"olympos.io/encoding/edn"
)

// ednDecoder reads records that are EDN maps, with or without a tag such as
// #jepsen.history.Op.
//
// Only the fields that we use are decoded. Clojure prints more than EDN allows
// (#object[… 0x1f …], ratios, ##Inf), and Jepsen's exceptions are full of it.
type ednDecoder struct{}

func (ednDecoder) decode(data []byte, e *entry) error {
	text := view(data)
	if text[0] == '#' && !strings.HasPrefix(text, "#{") {
		text = text[skipSpace(text, atomEnd(text, 0)):]
	}
	if !strings.HasPrefix(text, "{") {
		return fmt.Errorf("a record must be an EDN map, not %q", shorten(view(data), 40))
	}
	var fs fields
	for rest := inside(text); ; {
		name, after, err := cutForm(rest)
		if err != nil {
			return err
		}
		if name == "" {
			return fs.record(&e.Record, ednValue)
		}
		value, after, err := cutForm(after)
		if err != nil {
			return err
		}
		if value == "" {
			return fmt.Errorf("the map has no value for %q", shorten(name, 40))
		}
		if err := fs.set(strings.TrimPrefix(name, ":"), value); err != nil {
			return err
		}
		rest = after
	}
}

// maxTags bounds the library's recursion, which tags deepen without any bracket.
const maxTags = 10_000

// ednValue returns the Value of one form. Keywords and symbols become strings,
// and lists and sets become arrays. Nearly every form in a history is one of
// the first cases, which spare it the library's cost for each call.
func ednValue(form string, depth int) (Value, error) {
	switch c := form[0]; {
	case form == "nil":
		return Null, nil
	case isInteger(form):
		return Value(form), nil
	case c == ':' && len(form) > 1 && isPlain(form):
		return keyword(form), nil
	case c == '"' && isPlain(inside(form)):
		return Value(form), nil
	case c == '[' || c == '(':
		return list(form, depth, ednValue)
	case !utf8.ValidString(form):
		return "", errNotUnicode
	case c == '"' || c == '-' || isDigit(c):
		// What is JSON too is read as JSON. The library rounds decimals, and
		// turns every escaped surrogate pair into the same character.
		if v, err := ParseValue(strings.TrimRight(form, "NM")); err == nil {
			return v, nil
		}
	}
	if strings.Count(form, "#") > maxTags {
		return "", fmt.Errorf("a value has more than %d tags and sets", maxTags)
	}
	var x any
	if err := edn.UnmarshalString(form, &x); err != nil {
		return "", fmt.Errorf("bad EDN in %q: %w", shorten(form, 40), err)
	}
	return fromEDN(x)
}

// keyword returns the Value of a keyword, without allocating for the usual ones.
func keyword(form string) Value {
	switch form {
	case ":invoke":
		return `"invoke"`
	case ":ok":
		return `"ok"`
	}
	if f := operationSym(form[1:]); f != Absent {
		return fixedSymbols.values[f]
	}
	return String(form[1:])
}

// fromEDN returns the Value of what the library decoded.
func fromEDN(x any) (Value, error) {
	switch x := x.(type) {
	case *any: // a collection that is a map's key or a set's member
		return fromEDN(*x)
	case big.Int:
		return number(x.String())
	case rune:
		return String(string(x)), nil
	case edn.Tag:
		return fromEDN(x.Value)
	case []any:
		vs, err := allFromEDN(x)
		return List(vs...), err
	case map[any]bool:
		var members []any
		for m := range x {
			members = append(members, m)
		}
		vs, err := allFromEDN(members)
		slices.Sort(vs)
		return List(vs...), err
	case map[any]any:
		var members []member
		for name, value := range x {
			vs, err := allFromEDN([]any{name, value})
			if err != nil {
				return "", err
			}
			members = append(members, member{String(vs[0].Text()), vs[1]})
		}
		return object(members)
	}
	return ValueOf(x)
}

func allFromEDN(xs []any) (vs []Value, err error) {
	vs = make([]Value, len(xs))
	for i, x := range xs {
		if vs[i], err = fromEDN(x); err != nil {
			return nil, err
		}
	}
	return vs, nil
}
