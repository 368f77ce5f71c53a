package reports

import (
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"faultline/history"
	"faultline/internal/spell"
	"faultline/internal/visible"
)

// Printable makes text safe to show on one line of a terminal. Line breaks,
// escape sequences and whatever else is not visible are spelled out, as in Go.
func Printable(text string) string { return visible.Text(text) }

// printableLines is Printable for text that may have several lines, such as a log.
func printableLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
	}
	return lines
}

// headline is the first line of a reason or a notice.
func headline(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// afterHeadline is the other lines, which are usually a node's log.
func afterHeadline(text string) string {
	_, rest, _ := strings.Cut(text, "\n")
	return rest
}

// columns measures text the same way in every locale.
var columns = &runewidth.Condition{}

func clip(text string, width int) string { return columns.Truncate(text, width, "…") }

const labelWidth = 36

// shortLabel fits op's label into its row, and keeps what tells its value from those in the other rows.
func shortLabel(op shown, rows []shown) string {
	split := func(label string) (verb, value string) {
		verb, value, _ = strings.Cut(label, " ")
		if result, ok := strings.CutPrefix(value, "→ "); ok {
			return verb + " → ", result
		}
		return verb + " ", value
	}
	var rivals []string
	for _, row := range rows {
		_, value := split(row.Label)
		rivals = append(rivals, value)
	}
	verb, value := split(op.Label)
	if part := spell.Difference(value, rivals, func(value string) string { return fitLabel(shown{Label: verb + value, Outcome: op.Outcome}) }); part != "" {
		op.Label = verb + part
	}
	return fitLabel(op)
}

// fitLabel keeps more of a label's end, where strings that are appended to differ.
func fitLabel(op shown) string {
	if columns.StringWidth(op.Label) <= labelWidth {
		return op.Label
	}
	head, tail := clip(op.Label, 12), op.Label
	// Else a failed cas would seem to have expected the value that it found.
	if _, found, ok := strings.Cut(op.Label, ", found "); ok && op.Outcome == history.Fail {
		head, tail = "cas …, found ", found
		if columns.StringWidth(head+tail) <= labelWidth {
			return head + tail
		}
		head += "…"
	}
	return head + columns.TruncateLeft(tail, columns.StringWidth(head+tail)-labelWidth, "")
}

func count(n int) string { return spell.Count(n) }

func plural(n int, noun string) string { return spell.Plural(n, noun) }

func amount(x float64) string { return spell.Amount(x) }

func duration(nanoseconds int64) string { return spell.Duration(time.Duration(nanoseconds)) }

// length spells a difference on the report's clock.
func (r *Report) length(d int64) string {
	if r.Timed {
		return duration(d)
	}
	return plural(int(d), "record")
}

// moment spells a point on the report's clock, to so many decimals of a second.
func (r *Report) moment(t int64, decimals int) string {
	if r.Timed {
		return fmt.Sprintf("%.*f s", decimals, float64(t)/1e9)
	}
	return fmt.Sprintf("record %d", t)
}

// period spells a window, or only its start if it has not ended.
func (r *Report) period(w window, ended bool) string {
	from, to := r.moment(w.From, 3), r.moment(w.To, 3)
	switch {
	case !ended:
		return "from " + from
	case from == to:
		return from
	default:
		return strings.TrimSuffix(from, " s") + "-" + strings.TrimPrefix(to, "record ")
	}
}

// keyName spells a key without the quotes of JSON.
func keyName(key history.Value) string { return clipKey(key.Text()) }

func clipKey(key string) string { return clip(key, 60) }

// kindName turns "stale-read" into "Stale read".
func kindName(kind string) string {
	return spell.Capital(strings.NewReplacer("non-", "not ", "-", " ").Replace(kind))
}
