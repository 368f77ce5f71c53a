package history

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// String returns the Value of a string. JSON cannot hold bytes that are not
// UTF-8, so each is spelled out as \xNN, which keeps different strings apart.
func String(s string) Value {
	if isPlain(s) {
		return Value(`"` + s + `"`)
	}
	return Value(appendString(nil, s))
}

// Int returns the Value of an integer.
func Int[N ~int | ~int32 | ~int64](n N) Value { return Value(strconv.FormatInt(int64(n), 10)) }

// List returns the Value of an array. An absent element becomes null.
func List(vs ...Value) Value {
	var b strings.Builder
	b.WriteByte('[')
	for i, v := range vs {
		if i > 0 {
			b.WriteByte(',')
		}
		b.WriteString(string(v.orNull()))
	}
	b.WriteByte(']')
	return Value(b.String())
}

// ValueOf returns the Value of anything that encoding/json can marshal. Bytes
// are taken as a string, since a store returns as bytes what was put as one.
func ValueOf(x any) (Value, error) {
	switch x := x.(type) {
	case Value:
		return x, nil
	case string:
		return String(x), nil
	case []byte:
		if x == nil {
			return Null, nil
		}
		return String(string(x)), nil
	case int:
		return Int(x), nil
	}
	text, err := json.Marshal(x)
	if err != nil {
		return "", err
	}
	return ParseValue(string(text))
}

// IsString reports whether v is a JSON string.
func (v Value) IsString() bool { return len(v) >= 2 && v[0] == '"' }

// Text returns the contents of a string, and the JSON text of any other value.
func (v Value) Text() string {
	if !v.IsString() {
		return string(v)
	}
	if s := inside(string(v)); !strings.Contains(s, `\`) {
		return s
	}
	text, _ := jsontext.AppendUnquote(nil, v) // a Value is valid JSON
	return string(text)
}

// MarshalJSON implements json.Marshaler. An absent value becomes null.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.orNull()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(text []byte) (err error) {
	*v, err = ParseValue(string(text))
	return err
}

func (v Value) orNull() Value {
	if v == "" {
		return Null
	}
	return v
}

// isNothing reports whether v is absent or null.
func (v Value) isNothing() bool { return v == "" || v == Null }

func (v Value) isList() bool { return v != "" && v[0] == '[' }

// brief returns v for an error message.
func (v Value) brief() string {
	if v == "" {
		return "none"
	}
	return shorten(string(v), 60)
}

// shorten cuts s to about limit bytes.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// isPlain reports whether s is ASCII that JSON quotes without any escape.
func isPlain(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// appendString appends the canonical JSON spelling of s.
func appendString(dst []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = spellBadBytes(s)
	}
	dst, _ = jsontext.AppendQuote(dst, s) // fails only on bad UTF-8
	return dst
}

func spellBadBytes(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, s[0])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}
