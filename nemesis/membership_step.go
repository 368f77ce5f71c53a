package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"faultline/cluster"
	"faultline/internal/spell"
)

func (Membership) verb() verb {
	return verb{
		params: map[string]param{
			"":          {valueType: nodesType(), required: true},
			"change":    {valueType: wordType("remove", "add", "learn"), otherwise: "remove"},
			"replacing": {valueType: nodesType()}, "ask": {valueType: nodesType()},
		},
		vet: vetChange, strike: onNodes(playChange),
		say: func(w wording) string {
			change := map[string]string{
				"remove": "remove " + w.nodes("") + " from the cluster", "learn": "add " + w.nodes("") + " to the cluster, without a vote",
				"add": "give a vote to " + w.nodes("") + when(w.has("replacing"), ", in place of "+replaced(w)),
			}[w.text("change")]
			if w.has("ask") {
				return "Ask " + w.nodes("ask") + " once to " + change + ", and do not wait for the answer"
			}
			return spell.Capital(change)
		},
	}
}

func replaced(w wording) string {
	joining, leaving := w.sketch.nodes(w.text("")), w.sketch.nodes(w.text("replacing"))
	how := when(w.sketch.Traits.Joint && w.sketch.Traits.Learners, ", in one change")
	if len(joining) == 0 || len(leaving) == 0 {
		return "as many of " + w.nodes("replacing") + how
	}
	return series(first(len(joining), leaving), "and") + how
}

func vetChange(c cluster.Config, step Step) error {
	asks, replaces := given(step, "ask") != "", given(step, "replacing") != ""
	switch {
	case mayBe(step, "change", "learn") && !c.Traits.Learners:
		return errors.New("the system has no learners")
	case replaces && !strings.EqualFold(given(step, "change"), "add"):
		return errors.New(`replacing needs "change: add"`)
	case asks && replaces && !c.Traits.Joint:
		return errors.New("the system cannot add and remove voters in one change")
	}
	return nil
}

func playChange(s *Scene, a args) (heal func()) {
	joining := without(a.nodes, s.voters...)
	leaving := first(len(joining), among(s.nodes(a.text("replacing")), s.voters))
	if a.has("ask") {
		askForChange(s, a, joining, leaving)
		return nil
	}
	done := true
	switch a.text("change") {
	case "remove":
		done = s.dismiss(a.nodes)
	case "learn":
		done = s.enrol(joining...)
	case "add":
		done = s.replace(leaving, joining)
	}
	s.abandoned = !done
	return s.restoreSizeAtHeal()
}

// askForChange leaves the outcome open, as it must be for a leader that is cut off.
func askForChange(s *Scene, a args, joining, leaving []string) {
	var changes []change
	switch traits := s.Cluster.Traits; {
	case len(leaving) > 0:
		changes = []change{{promote: joining, remove: leaving}}
	case a.text("change") == "remove":
		for _, node := range first(max(0, len(s.voters)-2), among(a.nodes, s.voters)) {
			changes = append(changes, change{remove: []string{node}})
		}
	default:
		for _, node := range joining {
			if a.text("change") == "add" && traits.Learners {
				changes = append(changes, change{promote: []string{node}})
			} else {
				changes = append(changes, change{add: []string{node}})
			}
		}
	}
	for _, via := range first(1, s.nodes(a.text("ask"))) {
		for _, ch := range changes {
			s.requestAside(via, ch)
		}
	}
}

// resizeVerb brings the voters to a number, and gives out the letters again.
func resizeVerb() verb {
	size := valueType{vet: func(v *vetter, text string) error {
		if n, err := strconv.Atoi(text); err == nil && n >= 2 && n <= v.Nodes+v.Spares || strings.EqualFold(text, "initial") || strings.EqualFold(text, "even") {
			return nil
		}
		return fmt.Errorf("want initial, even, or 2 to %d", v.Nodes+v.Spares)
	}}
	return verb{
		fault:  Membership{},
		params: map[string]param{"": {valueType: size, required: true}},
		strike: func(s *Scene, a args) func() {
			size := resizeTo(a, s.Cluster.Nodes)
			if len(s.voters) != size {
				s.abandoned = !s.resize(size) || !s.refresh()
				s.recast()
			}
			if a.text("") == "initial" {
				return nil
			}
			return s.restoreSizeAtHeal()
		},
		say: func(w wording) string {
			size := resizeTo(w.args, w.sketch.Nodes)
			return fmt.Sprintf("Add or remove voters until there are %d. Call the leader A, and the others %s", size, series(letters(voterLetters, size)[1:], "and"))
		},
	}
}

func resizeTo(a args, initial int) int {
	return cmp.Or(map[string]int{"initial": initial, "even": initial + initial%2}[a.text("")], a.count(""))
}
