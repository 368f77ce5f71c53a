package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

func sleepVerb() verb {
	return verb{
		params: map[string]param{"": {valueType: spanType, required: true}},
		play:   func(s *Scene, a args) { s.Sleep(a.span("")) },
		say:    func(w wording) string { return "Wait " + w.time("") },
	}
}

// settleVerb only marks where one scenario of a plan ends and the next begins.
func settleVerb() verb {
	return verb{
		play: func(s *Scene, _ args) {
			if s.finish(); s.AwaitWhole() {
				s.recast()
			}
		},
		say: func(w wording) string { return w.settle() + ", and call the leader A again" },
	}
}

func healVerb() verb {
	what := valueType{labelled: true, vet: func(v *vetter, text string) error {
		word := strings.ToLower(text)
		isKind := v.verbs[word].fault != nil || slices.ContainsFunc(Faults, func(f Fault) bool { return f.Kind().Name == word })
		if word != "all" && !isKind && !v.labels[word] {
			return errors.New("want all, a kind of fault, or the name that an earlier step gave with as")
		}
		return nil
	}}
	return verb{
		params: map[string]param{"": {valueType: what, otherwise: "all"}, "gap": {valueType: spanType}, "last": {valueType: nodesType(), otherwise: "leader"}},
		play: func(s *Scene, a args) {
			what := a.text("")
			for _, b := range slices.Backward(s.blows) {
				if b.heal == nil || what != "all" && what != b.kind && what != b.label {
					continue
				}
				if b.gated != nil && a.has("gap") {
					last := s.nodes(a.text("last"))
					s.healInStages(b.heal, slices.Concat(without(s.cast.mixed, last...), last), *b.gated, a.span("gap"))
				}
				b.end()
			}
			if what == "all" {
				s.healAll()
			}
		},
		say: func(w wording) string {
			sentence := cmp.Or(w.undoAll(w.text("")), "Go on, since there is nothing to undo")
			if w.has("gap") {
				sentence += ", one sender at a time and " + w.time("gap") + " apart, with " + w.nodes("last") + " last"
			}
			return sentence
		},
	}
}

func loadVerb() verb {
	nodes := param{valueType: nodesType("none")}
	return verb{
		params: map[string]param{
			"": {valueType: nodes.valueType, otherwise: "all"}, "reads": nodes, "writes": nodes,
			"keys": {valueType: wordType("all", "few"), otherwise: "all"},
		},
		play: func(s *Scene, a args) {
			to := func(option string) []string {
				if !a.has(option) {
					option = ""
				}
				nodes := s.nodes(a.text(option))
				if len(nodes) == 0 && a.text(option) != "none" {
					return s.voters // a single node has no followers
				}
				return nodes
			}
			s.Clients.Steer(Traffic{Readers: to("reads"), Writers: to("writes"), FewKeys: a.text("keys") == "few"})
		},
		say: func(w wording) string {
			to := func(option string) string {
				if w.has(option) {
					return w.nodes(option)
				}
				return w.nodes("")
			}
			return "From now on, send the clients' reads to " + to("reads") + ", and their writes to " + to("writes") + when(w.text("keys") == "few", ", on two keys only")
		},
	}
}

func probeVerb() verb {
	return verb{
		params: map[string]param{"": {valueType: nodesType(), otherwise: "struck"}},
		play:   func(s *Scene, a args) { s.Probe(s.nodes(a.text(""))...) },
		say:    func(w wording) string { return "Send a read to " + w.nodes("") + ", and do not wait for the answer" },
	}
}

func burstVerb() verb {
	return verb{
		params: map[string]param{"": {valueType: nodesType(), otherwise: "leader"}},
		play: func(s *Scene, a args) {
			for _, node := range s.nodes(a.text("")) {
				s.aside(s.Elections(1), func(ctx context.Context) { s.Clients.Burst(ctx, node) })
			}
		},
		say: func(w wording) string { return "Send several writes of a few KiB to " + w.nodes("") + " at once" },
	}
}

// scenarioVerb is played only for a scenario that is written in Go. The dealer replaces any other by its steps.
func scenarioVerb() verb {
	name := valueType{vet: func(v *vetter, text string) error {
		scenario, err := named(v.scenarios, text)
		if err != nil {
			return err
		}
		// Without itself in reach, a scenario that includes itself is a mistake and no endless loop.
		inner := *v
		inner.scenarios = slices.DeleteFunc(slices.Clone(v.scenarios), func(s Scenario) bool { return s.Name == scenario.Name })
		if scenario.Fits != nil && !scenario.Fits(v.Traits) {
			return errors.New("it does not fit this system")
		}
		for _, fault := range scenario.Needs {
			if name := StepName(fault); v.verbs[name].fault == nil {
				return fmt.Errorf("it needs %s faults: %w", name, cmp.Or(v.absent[name], errors.New("the run has none")))
			}
		}
		_, err = inner.fit(scenario.Steps)
		return err
	}}
	return verb{
		params: map[string]param{"": {valueType: name, required: true}, "seed": {valueType: countType, otherwise: anySeed}},
		play: func(s *Scene, a args) {
			scenario, _ := named(s.vetter.scenarios, a.text(""))
			s.playGo(scenario, a.count("seed"))
		},
		say: func(w wording) string {
			return fmt.Sprintf("Play the scenario %q with seed %d", w.text(""), w.count("seed"))
		},
	}
}

const anySeed = "0..999999999"

func (s *Scene) playGo(scenario Scenario, seed int) {
	defer func(main *rand.Rand) { s.rand = main }(s.rand)
	s.rand = rand.New(rand.NewPCG(uint64(seed), 0))
	scenario.Play(s)
}
