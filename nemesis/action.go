package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"faultline/cluster"
)

// Action does what operators do to a live cluster: one of the system's
// Traits.Actions. Each is a record in the history, and counts as a fault if it succeeded.
type Action struct{}

// Kind implements Fault.
func (Action) Kind() Kind {
	return Kind{Name: "action", Scenarios: []Scenario{builtIn("act")}}
}

// Obstacle implements Demanding.
func (Action) Obstacle(c cluster.Config) error {
	if len(c.Traits.Actions) == 0 {
		return errors.New("the system offers no actions")
	}
	return nil
}

// Strike asks each node for a drawn action. An action is over when it returns, so there is nothing to heal.
func (Action) Strike(s *Scene, nodes []string) (heal func()) {
	for _, node := range nodes {
		s.Do(Step{Do: "action", Arg: "any", With: map[string]string{"at": node}})
	}
	return func() {}
}

func actionNames(traits cluster.Traits) (names []string) {
	for _, action := range traits.Actions {
		names = append(names, strings.ToLower(action.Name))
	}
	return names
}

// spellOutAny turns "any" into a choice of all actions, so that the played step names the one that was drawn.
func spellOutAny(text string, traits cluster.Traits) string {
	choices := strings.Split(text, "|")
	for i, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(choice), "any") {
			choices[i] = strings.Join(actionNames(traits), "|")
		}
	}
	return strings.Join(choices, "|")
}

func (Action) verb() verb {
	name := valueType{vet: func(v *vetter, text string) error {
		return wantOneOf(strings.ToLower(text), append(actionNames(v.Traits), "any", "each"))
	}}
	return verb{
		params: map[string]param{
			"": {valueType: name, required: true}, "at": {valueType: nodesType()}, "wait": {valueType: boolType, otherwise: "true"},
			"during": {valueType: spanType},
		},
		vet: func(_ cluster.Config, step Step) error {
			if given(step, "during") != "" && mayBe(step, "wait", "false") {
				return errors.New("during repeats the action when it is over, so it does not go with wait: false")
			}
			return nil
		},
		strike: playAction,
		say: func(w wording) string {
			what := "the operation " + w.text("")
			if w.text("") == "each" {
				what = "the operations " + english.WordSeries(actionNames(w.sketch.Traits), "and") + " in turn"
			}
			return "Run " + what + when(w.has("at"), " at "+w.nodes("at")) +
				when(w.has("during"), ", again and again for "+w.time("during")) + when(!w.is("wait"), ", and do not wait for its end")
		},
	}
}

func playAction(s *Scene, a args) (heal func()) {
	for _, action := range s.Cluster.Traits.Actions {
		if name := a.text(""); name != "each" && !strings.EqualFold(name, action.Name) {
			continue
		}
		until := time.Now().Add(a.span("during"))
		s.askFor(action, a)
		for time.Now().Before(until) && !s.over() {
			// The clients get to meet what the last one left.
			s.Sleep(s.Elections(0.05))
			s.awaitOps(100, s.Elections(0.25))
			s.askFor(action, a)
		}
	}
	return nil
}

func (s *Scene) askFor(action cluster.Action, a args) {
	at := s.nodes(a.text("at"))
	if !a.has("at") {
		// A node that is cut off could not carry it out.
		reachable := among(s.cast.mixed, s.nodes("rest"))
		at = first(1, among(s.nodes(when(action.AtLeader, "leader")), reachable), reachable, s.nodes("leader"))
	}
	s.latest().nodes = at
	voters := s.Cluster.Lookup(s.voters)
	for _, node := range at {
		s.acting.Add(1)
		act := func(ctx context.Context) { defer s.acting.Add(-1); s.act(ctx, action, node, voters) }
		if !a.is("wait") {
			s.aside(s.patience(10), act)
			continue
		}
		ctx, cancel := context.WithTimeout(s.ctx, s.patience(10))
		act(ctx)
		cancel()
	}
}

func (s *Scene) act(ctx context.Context, action cluster.Action, node string, voters []cluster.Node) {
	kind := Action{}.Kind()
	end := s.begin(kind, []string{node}, fmt.Sprintf("%s at %s", action.Name, s.Describe([]string{node})))
	var outcome string
	err := rescued(func() (err error) { outcome, err = action.Do(ctx, s.Cluster.Node(node), voters); return err })
	if errors.Is(err, cluster.ErrAdapter) {
		s.Cluster.Fail(fmt.Errorf("the action %s: %w", action.Name, err))
	}
	if err != nil {
		end("failed: " + err.Error())
		return
	}
	s.Log.Fault(kind.Name)() // it is over once it is done
	end(cmp.Or(outcome, "done"))
}
