// Package visible keeps users' text from acting on a terminal.
package visible

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text spells out line breaks, escape sequences and whatever else is not
// visible, as Go does.
func Text(text string) string {
	var b strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) {
			b.WriteRune(c)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return b.String()
}

// JSON returns a value as a line of JSON in which all that is not visible is
// escaped. The encoder alone leaves C1 and bidirectional controls as they are.
func JSON[T any](value T) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	line := make([]byte, 0, len(data)+1)
	for _, c := range string(data) {
		if unicode.IsGraphic(c) {
			line = utf8.AppendRune(line, c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	return append(line, '\n'), nil
}

// WriteJSON writes the line that JSON returns.
func WriteJSON[T any](w io.Writer, value T) error {
	line, err := JSON(value)
	if err == nil {
		_, err = w.Write(line)
	}
	return err
}
