package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"faultline/check/internal/models"
	"faultline/history"
)

// alternatives says what the culprit could have seen: the value that was due, and
// apart from it those of writes that need not have taken effect yet. With appends
// the choices multiply, and the append that is missing says more.
func (v *view) alternatives(replacement *models.Op) []string {
	if v.values.Text != nil || v.x.Lags {
		return nil
	}
	writes := v.current()
	if i := slices.Index(writes, replacement); i > 0 { // the value just named must not be cut from the list
		writes[0], writes[i] = writes[i], writes[0]
	}
	listed := map[models.Value]bool{}
	valuesOf := func(matches func(*models.Op) bool) (values []history.Value) {
		for _, op := range writes {
			if matches(op) && !listed[op.To] {
				listed[op.To], values = true, append(values, v.values.JSON(op.To))
			}
		}
		return values
	}
	due := valuesOf(func(op *models.Op) bool { return !op.Maybe && op.Return <= v.x.Call })
	overlapping := valuesOf(func(op *models.Op) bool { return !op.Maybe })
	unknown := valuesOf(func(*models.Op) bool { return true })
	var others []string
	if overlapping != nil {
		others = append(others, v.choice(overlapping)+", from "+english.PluralWord(len(overlapping), "a write", "writes")+" that overlapped it")
	}
	if unknown != nil {
		others = append(others, v.choice(unknown)+", from "+english.PluralWord(len(unknown), "a write", "writes")+" that timed out or went unanswered")
	}
	verb, lead := "seen", "It"
	if f := v.Ops[v.x.ID].F; f == history.Read || f == history.Get {
		verb = "returned"
	}
	if replacement != nil && replacement.Sets() && !listed[replacement.To] {
		lead = "After further writes, it"
	}
	switch {
	case len(listed) == 0:
		return nil
	case due == nil:
		return []string{fmt.Sprintf("%s could only have %s %s.", lead, verb, strings.Join(others, ", or "))}
	case others == nil:
		return []string{fmt.Sprintf("%s could only have %s %s.", lead, verb, v.choice(due))}
	}
	return []string{fmt.Sprintf("%s should have %s %s. It could also have %[2]s %[4]s.", lead, verb, v.choice(due), strings.Join(others, ", or "))}
}

// choice lists a few values of which any one would do.
func (n narrator) choice(values []history.Value) string {
	const most = 3
	var words []string
	n = n.comparing(values...)
	for _, value := range values[:min(len(values), most)] {
		words = append(words, n.show(value))
	}
	if len(values) > most {
		words[most-1] = fmt.Sprintf("one of %d other values", len(values)-most+1)
	}
	return english.WordSeries(words, "or")
}
