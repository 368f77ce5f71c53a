package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply a value may nest.
const MaxDepth = 100

var errTooDeep = fmt.Errorf("a value is nested more than %d deep", MaxDepth)

// ParseValue returns the Value of a JSON text. Object keys are sorted, and
// equal strings and equal numbers get one spelling. No number is rounded.
func ParseValue(text string) (Value, error) {
	if !jsontext.Value(text).IsValid() {
		return "", errors.New("not valid JSON")
	}
	return readValue(jsontext.NewDecoder(strings.NewReader(text)), 0)
}

func readValue(d *jsontext.Decoder, depth int) (Value, error) {
	if depth > MaxDepth {
		return "", errTooDeep
	}
	t, err := d.ReadToken()
	if err != nil {
		return "", err
	}
	kind := t.Kind()
	switch kind {
	case '"':
		return String(t.String()), nil
	case '0':
		return number(t.String())
	case '[', '{':
		var items []Value
		for d.PeekKind() != ']' && d.PeekKind() != '}' {
			v, err := readValue(d, depth+1)
			if err != nil {
				return "", err
			}
			items = append(items, v)
		}
		_, _ = d.ReadToken()
		if kind == '[' {
			return List(items...), nil
		}
		var ms []member
		for i := 0; i < len(items); i += 2 {
			ms = append(ms, member{items[i], items[i+1]})
		}
		return object(ms)
	}
	return Value(t.String()), nil
}

// elements appends the elements of v to dst, if v is an array.
func (v Value) elements(dst []Value) []Value {
	if !v.isList() {
		return dst
	}
	d := jsontext.NewDecoder(strings.NewReader(string(v)))
	_, _ = d.ReadToken()
	for {
		e, err := d.ReadValue()
		if err != nil {
			return dst
		}
		dst = append(dst, Value(e))
	}
}

// pair splits an array of two elements.
func (v Value) pair() (first, second Value, ok bool) {
	var room [3]Value
	if es := v.elements(room[:0]); len(es) == 2 {
		return es[0], es[1], true
	}
	return "", "", false
}

// member is one entry of an object. Its name is a string.
type member struct{ name, value Value }

// object returns the Value of an object.
func object(members []member) (Value, error) {
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.name, b.name) })
	text := []byte{'{'}
	for i, m := range members {
		if i > 0 {
			if m.name == members[i-1].name {
				return "", fmt.Errorf("an object has %s twice", m.name.brief())
			}
			text = append(text, ',')
		}
		text = append(append(append(text, m.name...), ':'), m.value...)
	}
	return Value(append(text, '}')), nil
}

// maxZeros is how many zeros a number is padded with before it takes an exponent.
const maxZeros = 64

// number returns the one spelling of a well-formed decimal number. It works on
// the digits, since a float64 would make neighbouring large integers equal.
func number(text string) (Value, error) {
	sign := ""
	if text[0] == '-' {
		sign, text = "-", text[1:]
	}
	exponent := 0
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		e, err := strconv.ParseInt(text[i+1:], 10, 30)
		if err != nil {
			return "", fmt.Errorf("the exponent of %s is out of range", shorten(text, 60))
		}
		text, exponent = text[:i], int(e)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += len(padded) - len(digits) - len(fraction)
	switch point := len(digits) + exponent; {
	case digits == "":
		return "0", nil
	case exponent > maxZeros || point < -maxZeros:
		text = digits + "e" + strconv.Itoa(exponent)
	case exponent >= 0:
		text = digits + strings.Repeat("0", exponent)
	case point > 0:
		text = digits[:point] + "." + digits[point:]
	default:
		text = "0." + strings.Repeat("0", -point) + digits
	}
	return Value(sign + text), nil
}
