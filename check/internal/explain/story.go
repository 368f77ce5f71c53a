package explain

import (
	"slices"
	"strings"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/spell"
	"faultline/internal/visible"
)

// Kind is a kind of anomaly: its name in results, and its title in a paragraph.
type Kind struct{ Name, Title string }

// NonLinearizable is the kind when nothing more exact is certain.
var NonLinearizable = Kind{"non-linearizable", "Not linearizable"}

// story is what a model has to say about a rejected core. IDs index the history's Ops.
type story struct {
	kind    Kind
	key     history.Value
	culprit int32
	reasons []string // the sentences that say why the culprit is wrong
	shown   []int32  // the core and any further evidence, in order
}

// tell puts together the paragraph, and the operations that a report draws.
func (s story) tell(n narrator, p trusted.Part) *Anomaly {
	return s.tellAfter(n, n.deed(&n.Ops[s.culprit]), p)
}

// tellAfter is tell with other words for what the culprit did.
func (s story) tellAfter(n narrator, deed string, p trusted.Part) *Anomaly {
	op, title := &n.Ops[s.culprit], s.kind.Title
	if text := s.key.Text(); s.key.IsString() && len(text) >= 2 && strings.Trim(text, "0123456789") != "" {
		title += " on " + word(s.key)
	} else if s.key != "" {
		title += " on " + KeyName(s.key)
	}
	suspects := n.suspects(op, n.Ops[s.shown[0]].Call, s.kind == LostWrite || s.kind == staleOrLost)
	a := &Anomaly{
		Key: s.key, Kind: s.kind.Name, Culprit: int(op.Return),
		Summary: visible.Text(strings.Join(slices.Concat([]string{title + ".", deed}, s.reasons, n.faults(op, suspects)), " ")),
		Proof:   n.proof(s.culprit, s.shown, p.Members()),
	}
	a.Proof.Title, a.Proof.undecided = visible.Text(title), s.kind == staleOrLost
	for _, f := range suspects {
		a.Faults, a.Proof.Faults = append(a.Faults, f.Kind), append(a.Proof.Faults, int(f.Call))
	}
	slices.Sort(a.Faults)
	for _, id := range s.shown {
		a.Core = append(a.Core, int(n.Ops[id].Call))
	}
	return a
}

// General explains a rejected core of any model, in no model's terms. compile
// reads the core's own file under the same model, for Porcupine's page.
func General[S trusted.Spec](core trusted.Weakening[S], culprit *models.Op, compile func(*history.History) trusted.Original[S]) *Anomaly {
	n := narrator{History: core.Part().History()}.about(culprit.ID).about(ids(core.Ops())...)
	s := story{NonLinearizable, n.Value(n.Ops[culprit.ID].Key), culprit.ID, []string{n.noOrder(culprit.ID, core.Ops())}, ids(core.Ops())}
	a := s.tell(n, core.Part())
	setFile(a, n.coreRecords(core.Ops(), s.shown), promising(core, compile))
	return a
}

func ids(ops []models.Op) []int32 {
	out := make([]int32, len(ops))
	for i := range ops {
		out[i] = ops[i].ID
	}
	return out
}

// noOrder is the reason when nothing more exact is certain. It names the last
// few of core, and certain operations before optional ones.
func (n narrator) noOrder(culprit int32, core []models.Op) string {
	const most = 4
	var others []int32
	for _, maybe := range []bool{true, false} {
		others = append(others, ids(slices.DeleteFunc(slices.Clone(core), func(op models.Op) bool { return op.ID == culprit || op.Maybe != maybe }))...)
	}
	if len(others) == 0 {
		return "No state that the history can reach allows that."
	}
	var names []string
	for _, id := range slices.Sorted(slices.Values(others[max(0, len(others)-most):])) {
		name := n.whose(&n.Ops[id])
		if n.Ops[id].Outcome == history.Info {
			name += " (outcome unknown)"
		}
		names = append(names, name)
	}
	names = append(names, make([]string, len(others)-len(names))...) // which are only counted
	respects := "respects real time"
	if slices.ContainsFunc(core, func(op models.Op) bool { return op.Lags }) {
		respects = "the weaker reads allow"
	}
	return "No order that " + respects + " fits both this and " + spell.Series(names, most) + "."
}
