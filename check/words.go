package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"faultline/history"
)

// clip shortens text in the middle. Most of what is kept is the end, where
// strings that are appended to differ.
func clip(text string) string {
	const head, tail = 10, 28
	if len(text) <= head+tail+2 {
		return text
	}
	return strings.ToValidUTF8(text[:head], "") + "…" + strings.ToValidUTF8(text[len(text)-tail:], "")
}

// printable replaces the characters that a terminal would act on.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// word returns a name, such as a key or a node, for use in a sentence.
func word(v history.Value) string {
	if text := v.Text(); v == `""` || printable(text) != text {
		return clip(strconv.Quote(text))
	}
	return clip(v.Text())
}

func show(v history.Value) string { return clip(string(cmp.Or(v, history.Null))) }

// span puts a length of time into words, to two or three digits.
func span(nanoseconds int64) string {
	switch d := time.Duration(nanoseconds); {
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d >= time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d >= time.Microsecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	default:
		return fmt.Sprintf("%d ns", nanoseconds)
	}
}

// narrator puts a history's operations into words.
type narrator struct{ *history.History }

// label is an operation in short, such as "cas 41 → 58".
func (n narrator) label(op *history.Op) string {
	f := word(n.Value(op.F))
	switch {
	case op.F == history.Txn:
		return "txn " + n.steps(op)
	case op.F == history.CAS:
		f += " " + show(n.Value(op.From)) + " → " + show(n.Value(op.Arg))
		if op.Outcome == history.Fail && op.Result != history.Absent {
			f += ", found " + show(n.Value(op.Result))
		}
		return f
	case slices.Contains([]history.Sym{history.Delete, history.Acquire, history.Release}, op.F):
		return f
	case op.F == history.Write || op.F == history.Put || op.F == history.Append:
		return f + " " + show(n.Value(op.Arg))
	case op.F != history.Read && op.F != history.Get && op.Arg > history.SymNull:
		f += " " + show(n.Value(op.Arg))
	}
	if op.Outcome == history.OK && op.Result != history.Absent {
		f += " → " + show(n.Value(op.Result))
	}
	return f
}

func (n narrator) steps(op *history.Op) string {
	const most = 4
	var words []string
	for i, s := range n.Txns[op.Call] {
		switch key := word(n.Value(s.Key)); {
		case i == most:
			return strings.Join(append(words, "…"), ", ")
		case s.F == history.Write:
			words = append(words, "write "+key+" "+show(n.Value(s.Value)))
		case op.Outcome == history.OK:
			words = append(words, "read "+key+" → "+show(n.Value(s.Value)))
		default:
			words = append(words, "read "+key)
		}
	}
	return strings.Join(words, ", ")
}

func (n narrator) client(op *history.Op) string { return "client " + word(n.Value(op.Process)) }

// node returns the preposition and the node that served op, if that is known.
func (n narrator) node(preposition string, op *history.Op) string {
	if name := n.Value(op.Node).Text(); name != "" {
		return " " + preposition + " " + clip(name)
	}
	return ""
}

// when says when op completed.
func (n narrator) when(op *history.Op) string {
	const year = int64(365 * 24 * time.Hour)
	if n.Timed && op.End >= 0 && op.End < year { // larger times count from some epoch, not from the start
		return fmt.Sprintf(" at %.3f s", time.Duration(op.End).Seconds())
	}
	return fmt.Sprintf(" at record %d", op.Return)
}

// gap returns a time and a space, or nothing if the clock cannot be believed.
func (n narrator) gap(from, to int64) string {
	if !n.Timed || to <= from {
		return ""
	}
	return span(to-from) + " "
}

// whose names an operation with its client, such as "client 3's write 58".
func (n narrator) whose(op *history.Op) string { return n.client(op) + "'s " + n.label(op) }

// deed is the sentence that says what the culprit did.
func (n narrator) deed(op *history.Op) string {
	who, where := "C"+n.client(op)[1:], n.node("on", op)+n.when(op)+"."
	change := "'s cas from " + show(n.Value(op.From)) + " to " + show(n.Value(op.Arg))
	switch {
	case op.F == history.Read || op.F == history.Get:
		return who + " read " + show(n.Value(op.Result)) + n.node("from", op) + n.when(op) + "."
	case op.F == history.CAS && op.Outcome == history.Fail:
		return who + change + " failed and found " + show(n.Value(op.Result)) + where
	case op.F == history.CAS:
		return who + change + " succeeded" + where
	case op.F == history.Acquire || op.F == history.Release:
		return who + " " + n.label(op) + "d the lock" + where
	case op.Outcome == history.Fail:
		return who + "'s " + n.label(op) + " failed" + where
	default:
		return who + "'s " + n.label(op) + " completed" + where
	}
}

// justEnded is how long a fault stays a suspect: about an election or two.
const (
	justEnded        = 2 * time.Second
	justEndedRecords = 20 // in a history without times
)

// faults returns sentences on the faults around op, and all their kinds.
func (n narrator) faults(op *history.Op) (sentences, kinds []string) {
	var near []history.Fault
	for _, f := range n.Faults {
		recent := op.Call-f.Return <= justEndedRecords
		if n.Timed {
			recent = op.Start-f.End <= int64(justEnded)
		}
		if f.Call < op.Return && (f.Return == history.Never || f.Return > op.Call || recent) {
			near, kinds = append(near, f), append(kinds, f.Kind)
		}
	}
	if len(near) == 0 && len(n.Faults) > 0 {
		return []string{"No fault was active or had just ended."}, nil
	}
	// Those on the culprit's node come first, then the latest to end.
	rank := func(f history.Fault) int64 {
		r := int64(uint32(f.Return)) // Never is the latest
		if slices.Contains(f.Nodes, n.Value(op.Node).Text()) {
			r += 1 << 32
		}
		return r
	}
	slices.SortStableFunc(near, func(a, b history.Fault) int { return cmp.Compare(rank(b), rank(a)) })
	for _, f := range near[:min(len(near), 3)] {
		sentences = append(sentences, n.fault(f, op))
	}
	slices.Sort(kinds)
	return sentences, slices.Compact(kinds)
}

func (n narrator) fault(f history.Fault, op *history.Op) string {
	what := clip(f.Kind)
	if f.Kind == "membership" {
		what += " change"
	}
	if len(f.Nodes) > 0 {
		what += " of " + clip(english.WordSeries(f.Nodes, "and"))
	}
	if f.Detail != "" {
		what += fmt.Sprintf(" (%.120s)", f.Detail)
	}
	switch {
	case f.Return == history.Never || f.Return > op.Return:
		return "The " + what + " was active."
	case f.Return > op.Call:
		return "The " + n.gap(f.Start, f.End) + what + " ended while the operation was open."
	default:
		return "The " + n.gap(f.Start, f.End) + what + " had ended " + n.gap(f.End, op.Start) + "earlier."
	}
}
