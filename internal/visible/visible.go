// Package visible keeps users' text from acting on a terminal.
package visible

import (
	"strconv"
	"strings"
	"unicode"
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
