// Package spell writes numbers and durations as every message and report shows them.
package spell

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count separates thousands.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural is a count and its noun, such as "2 faults".
func Plural(n int, noun string) string { return Count(n) + " " + english.PluralWord(n, noun, "") }

// Amount rounds to three digits, or to a whole number if that has more.
func Amount(x float64) string {
	if x >= 99.95 {
		return humanize.Comma(int64(x + 0.5))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// Duration uses the largest unit up to seconds that gives at least 1, such as "17 µs".
func Duration(d time.Duration) string {
	x := float64(d)
	for _, unit := range []string{"ns", "µs", "ms"} {
		if x < 999.5 {
			return Amount(x) + " " + unit
		}
		x /= 1000
	}
	return Amount(x) + " s"
}

// Series lists names as in a sentence, and counts those past the first few.
func Series(names []string, few int) string {
	if len(names) > few {
		names = append(names[:few:few], Count(len(names)-few)+" more")
	}
	return english.WordSeries(names, "and")
}

// Capital begins a text with a capital, if it begins with an ASCII letter.
func Capital(text string) string {
	if text == "" || text[0] > unicode.MaxASCII {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
