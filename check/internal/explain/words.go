package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"faultline/history"
	"faultline/internal/spell"
	"faultline/internal/visible"
)

// word returns a name, such as a key or a node, for use in a sentence.
func word(v history.Value) string {
	if text := v.Text(); v == `""` || visible.Text(text) != text {
		return Clip(strconv.Quote(text))
	}
	return Clip(v.Text())
}

// KeyName returns what a sentence calls the operations on a key.
func KeyName(key history.Value) string {
	if key == "" {
		return "the history"
	}
	return "key " + word(key)
}

// narrator puts a history's operations into words.
type narrator struct {
	*history.History
	rivals     []string // the long values that must not look alike
	unabridged bool
}

// label is an operation in short, such as "cas 41 → 58".
func (n narrator) label(op *history.Op) string {
	f := word(n.Value(op.F))
	switch {
	case op.F == history.Txn:
		return "txn " + n.steps(op, n.Steps(op))
	case f == "watch":
		return n.watchLabel(op)
	case op.F == history.CAS:
		f += " " + n.show(n.Value(op.From)) + " → " + n.show(n.Value(op.Arg))
		if op.Outcome == history.Fail && op.Result != history.Absent {
			f += ", found " + n.show(n.Value(op.Result))
		}
		return f
	case slices.Contains([]history.Sym{history.Delete, history.Acquire, history.Release}, op.F):
		return f
	case op.F == history.Write || op.F == history.Put || op.F == history.Append || op.F == history.Add || op.F == history.Enqueue:
		return f + " " + n.show(n.Value(op.Arg))
	case op.F != history.Read && op.F != history.Get && op.Arg > history.SymNull, f == "commit" && op.Arg == history.SymNull:
		f += " " + n.show(n.Value(op.Arg))
	}
	if op.Outcome == history.OK && op.Result != history.Absent {
		f += " → " + n.show(n.Value(op.Result))
	}
	return f
}

func (n narrator) steps(op *history.Op, steps []history.TxnStep) string {
	const most = 4
	var words []string
	for i, s := range steps {
		switch key := word(n.Value(s.Key)); {
		case i == most && !n.unabridged:
			return strings.Join(append(words, "…"), ", ")
		case s.F != history.Read:
			words = append(words, n.Value(s.F).Text()+" "+key+" "+n.show(n.Value(s.Value)))
		case op.Outcome == history.OK:
			words = append(words, "read "+key+" → "+n.show(n.Value(s.Value)))
		default:
			words = append(words, "read "+key)
		}
	}
	return strings.Join(words, ", ")
}

// noun is what a sentence calls op, such as "read".
func (n narrator) noun(op *history.Op) string {
	if op.F == history.Get {
		return "read"
	}
	return word(n.Value(op.F))
}

func (n narrator) client(op *history.Op) string { return "client " + word(n.Value(op.Process)) }

// node returns the preposition and the node that served op, if that is known.
func (n narrator) node(preposition string, op *history.Op) string {
	if name := n.Value(op.Node).Text(); name != "" {
		return " " + preposition + " " + Clip(name)
	}
	return ""
}

// when says when op completed.
func (n narrator) when(op *history.Op) string {
	const year = int64(365 * 24 * time.Hour)
	if n.Timed && op.End >= 0 && op.End < year { // larger times count from some epoch, not from the start
		return fmt.Sprintf(" at %.3f s", time.Duration(op.End).Seconds())
	}
	if n.Sorted { // its positions are not the file's
		return " at time " + n.EndTime(op)
	}
	return fmt.Sprintf(" at record %d", op.Return)
}

// refusal says that op failed, and with which error: that is the first clue to why it took effect.
func (n narrator) refusal(op *history.Op) string {
	text := "was reported as not applied" + n.when(op)
	if op.Error != history.Absent {
		text += fmt.Sprintf(" (%.100q)", strings.TrimPrefix(n.Value(op.Error).Text(), "not applied: "))
	}
	return text
}

// whenDone is when for the culprit. The paragraph measures other times from its
// start, so that is given too if it differs.
func (n narrator) whenDone(op *history.Op) string {
	invoked := *op
	invoked.End = op.Start
	if began := n.when(&invoked); strings.HasSuffix(began, " s") && began != n.when(op) && op.Start < op.End {
		return n.when(op) + " (invoked" + began + ")"
	}
	return n.when(op)
}

// gap returns a time and a space, or nothing if the clock cannot be believed.
func (n narrator) gap(from, to int64) string {
	if !n.Timed || to <= from {
		return ""
	}
	return spell.Duration(time.Duration(to-from)) + " "
}

// whose names an operation with its client, such as "client 3's write 58".
func (n narrator) whose(op *history.Op) string { return n.client(op) + "'s " + n.label(op) }

// deed is the sentence that says what the culprit did.
func (n narrator) deed(op *history.Op) string {
	who, where := "C"+n.client(op)[1:], n.node("on", op)+n.whenDone(op)+"."
	change := "'s cas from " + n.show(n.Value(op.From)) + " to " + n.show(n.Value(op.Arg))
	switch {
	case op.F == history.Read || op.F == history.Get:
		return who + " read " + n.show(n.Value(op.Result)) + n.node("from", op) + n.whenDone(op) + "."
	case op.F == history.Dequeue && op.Result == history.SymNull:
		return who + " found nothing to dequeue" + where
	case op.F == history.Dequeue:
		return who + " dequeued " + n.show(n.Value(op.Result)) + n.node("from", op) + n.whenDone(op) + "."
	case op.F == history.Drain:
		return who + " drained " + n.show(n.Value(op.Result)) + n.node("from", op) + n.whenDone(op) + "."
	case op.F == history.CAS && op.Outcome == history.Fail:
		return who + change + " failed and found " + n.show(n.Value(op.Result)) + where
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
