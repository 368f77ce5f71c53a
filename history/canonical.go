package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotUnicode = errors.New("a string is not valid Unicode; save the file as UTF-8")

// ParseValue returns the Value of a JSON text. Object keys are sorted, and
// equal strings and equal numbers get one spelling. No number is rounded.
func ParseValue(text string) (Value, error) {
	if !jsontext.Value(text).IsValid(laxNames) {
		return "", fmt.Errorf("%q is not valid JSON", shorten(text, 60))
	}
	return canonical(strings.TrimSpace(text), 0)
}

// canonical returns the Value of well-formed JSON. Most texts are canonical
// already, and are returned without a copy.
func canonical(text string, depth int) (Value, error) {
	switch text[0] {
	case 'n', 't', 'f':
		return Value(text), nil
	case '"':
		if len(text) < 16 && isPlain(inside(text)) || !strings.Contains(text, `\`) && utf8.ValidString(text) {
			return Value(text), nil
		}
		s, err := jsontext.AppendUnquote(nil, text)
		if err != nil {
			return "", errNotUnicode
		}
		return String(string(s)), nil
	case '[':
		return list(text, depth, canonical)
	case '{':
		return canonicalObject(text, depth)
	}
	if isInteger(text) {
		return Value(text), nil
	}
	return number(text)
}

// list returns the Value of a bracketed sequence whose forms convert reads.
func list(text string, depth int, convert func(form string, depth int) (Value, error)) (Value, error) {
	if depth >= MaxDepth {
		return "", errTooDeep
	}
	out := append(make([]byte, 0, 128), '[')
	for rest := inside(text); ; {
		form, after, err := cutForm(rest)
		if err != nil {
			return "", err
		}
		if form == "" {
			break
		}
		v, err := convert(form, depth+1)
		if err != nil {
			return "", err
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, rest = append(out, v...), after
	}
	if out = append(out, ']'); string(out) == text {
		return Value(text), nil
	}
	return Value(out), nil
}

func canonicalObject(text string, depth int) (Value, error) {
	if depth >= MaxDepth {
		return "", errTooDeep
	}
	var members []member
	err := eachMember(text, func(name, value string) (err error) {
		var m member
		if m.name, err = canonical(name, depth+1); err != nil {
			return err
		}
		m.value, err = canonical(value, depth+1)
		members = append(members, m)
		return err
	})
	if err != nil {
		return "", err
	}
	return object(members)
}

// isInteger reports whether text is an integer in its canonical spelling.
func isInteger(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || len(digits) > maxZeros || digits[0] == '0' {
		return text == "0"
	}
	for i := range len(digits) {
		if !isDigit(digits[i]) {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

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
