package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"faultline/history"
	"faultline/internal/spell"
)

// The last fault to end stays a suspect for about an election or two.
const (
	justEnded        = 2 * time.Second
	justEndedRecords = 20 // in a history without times
	namedFaults      = 4
	namedNodes       = 5
)

// A node answers nothing in these states, and after those of a crash it has only what is on its disk.
var (
	silentStates  = []string{"down", "without power", "paused"}
	crashedStates = []string{"down", "without power", "corrupted", "being upgraded"}
)

// faults returns at most two sentences on the suspects around op.
func (n narrator) faults(op *history.Op, suspects []history.Fault) (sentences []string) {
	if len(suspects) == 0 && len(n.Faults) > 0 {
		return []string{"No fault was active or had just ended."}
	}
	var active []history.Fault
	var ended []string
	before := "before that " + n.noun(op) + " began"
	for _, f := range suspects {
		if lastsPast(f, op.Call) {
			active = append(active, f)
		} else {
			ended, before = append(ended, n.ending(f, n.gap(f.End, op.Start)+before)), "before it"
		}
	}
	if active != nil {
		sentences = append(sentences, "During that "+n.noun(op)+", "+strings.Join(n.states(active, op), ", and ")+".")
	}
	if ended != nil {
		sentence := strings.Join(ended, ", and ") + "."
		if strings.HasPrefix(sentence, "a ") || strings.HasPrefix(sentence, "an ") { // a node's name keeps its case
			sentence = "A" + sentence[1:]
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

func lastsPast(f history.Fault, position int32) bool {
	return f.Return == history.Never || f.Return > position
}

// suspects returns the faults that were active during op, the last one to end
// before it, and those that overlapped either: one of each kind, the likeliest causes
// first. since is where the core begins. A loss also has the crashes since then.
func (n narrator) suspects(op *history.Op, since int32, loss bool) (suspects []history.Fault) {
	var active, ended []history.Fault
	from := op.Call // when the earliest suspect so far began
	for _, f := range n.FaultsNear(op) {
		if !lastsPast(f, op.Call) {
			ended = append(ended, f)
		} else if f.Call < op.Return {
			active, from = append(active, f), min(from, f.Call)
		}
	}
	slices.SortStableFunc(ended, func(a, b history.Fault) int { return cmp.Compare(b.Return, a.Return) })
	// Beside an active fault, an earlier one counts only if it reaches into the core.
	if len(ended) > 0 && n.justBefore(ended[0], op) && (active == nil || ended[0].Return > since) {
		from = min(from, ended[0].Call)
	}
	ended = slices.DeleteFunc(ended, func(f history.Fault) bool { return f.Return < from })
	var here, elsewhere []history.Fault
	for _, f := range active {
		if slices.Contains(f.Nodes, n.Value(op.Node).Text()) {
			here = append(here, f)
		} else {
			elsewhere = append(elsewhere, f)
		}
	}
	if loss {
		ended = append(n.crashes(op, since), ended...)
	}
	for _, f := range slices.Concat(here, elsewhere, ended) {
		if len(suspects) < namedFaults && !slices.ContainsFunc(suspects, func(named history.Fault) bool { return named.Kind == f.Kind }) {
			suspects = append(suspects, f)
		}
	}
	return suspects
}

// crashes returns the last of each kind between a position and the end of op.
func (n narrator) crashes(op *history.Op, since int32) []history.Fault {
	return slices.DeleteFunc(n.FaultsNear(op), func(f history.Fault) bool { return !lastsPast(f, since) || !slices.Contains(crashedStates, f.State) })
}

func (n narrator) justBefore(f history.Fault, op *history.Op) bool {
	if n.Timed {
		return op.Start-f.End <= int64(justEnded)
	}
	return op.Call-f.Return <= justEndedRecords
}

// states returns clauses on active faults, such as "n3 was partitioned and paused".
func (n narrator) states(active []history.Fault, op *history.Op) (clauses []string) {
	clauseOn := map[string]int{}
	for _, f := range active {
		state, nodes := n.stateDuring(f, op), nodeNames(f)
		if f.State == "" || nodes == "" {
			clauses = append(clauses, faultName(f)+" was under way")
		} else if i, ok := clauseOn[nodes]; ok {
			if strings.Contains(clauses[i]+state, " until ") { // which holds for one of the states only
				clauses[i] += ","
			}
			clauses[i] += " and " + state + outcome(f)
		} else {
			clauseOn[nodes] = len(clauses)
			clauses = append(clauses, nodes+" "+english.PluralWord(len(f.Nodes), "was", "were")+" "+state+outcome(f))
		}
	}
	return clauses
}

// stateDuring is f's state, unless that would say that the node which answered op could
// not have. A fault's records lie a little outside it, so they may even span all of op.
func (n narrator) stateDuring(f history.Fault, op *history.Op) string {
	const slack = int64(250 * time.Millisecond)
	state := Clip(f.State)
	switch {
	case !slices.Contains(silentStates, state) || !slices.Contains(f.Nodes, n.Value(op.Node).Text()):
		return state
	case !lastsPast(f, op.Return):
		return state + " until " + n.gap(f.End, op.End) + "before the answer"
	case f.Call > op.Call || n.Timed && op.End-f.Start < min(f.End-op.End, slack):
		return "about to be " + state
	case n.Timed && f.Return != history.Never && f.End-op.End < slack:
		return "coming back from being " + state
	}
	return "recorded as " + state
}

// ending returns a clause on a fault that had ended some time earlier.
func (n narrator) ending(f history.Fault, earlier string) string {
	nodes := nodeNames(f)
	if f.State == "" || nodes == "" || strings.HasPrefix(f.State, "being ") {
		return faultName(f) + " had ended " + earlier + outcome(f)
	}
	if lasted := n.gap(f.Start, f.End); lasted != "" {
		earlier = "for " + strings.TrimSpace(lasted) + ", until " + earlier
	}
	return nodes + " had been " + Clip(f.State) + " " + earlier + outcome(f)
}

// outcome is an aside on what came of a fault. Of several clauses it keeps the first.
func outcome(f history.Fault) string {
	const longest = 160
	text, _, more := strings.Cut(f.Outcome, "; ")
	switch {
	case text == "":
		return ""
	case len(text) > longest:
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	case more:
		text += "; …"
	}
	return " (" + text + ")"
}

func nodeNames(f history.Fault) string { return Clip(spell.Series(f.Nodes, namedNodes)) }

// faultName names a fault, with an article. It leaves the details to the timeline,
// unless only they say what was done.
func faultName(f history.Fault) string {
	const longest = 60
	name := Clip(f.Kind)
	switch {
	case f.Kind == "membership":
		name = "membership change"
	case f.State == "" && f.Kind != "fault" && f.Kind != "action":
		name = "fault (" + name + ")"
	}
	switch {
	case f.Kind == "membership" || f.Kind == "action":
		if f.Detail != "" && len(f.Detail) <= longest {
			name += " (" + f.Detail + ")"
		}
	case len(f.Nodes) > 0:
		name += " of " + nodeNames(f)
	}
	if strings.IndexAny(name, "aeiou") == 0 {
		return "an " + name
	}
	return "a " + name
}
