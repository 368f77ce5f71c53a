package spec

import (
	"testing"

	"faultline/cluster"
)

func actionsOf(t *testing.T, text string) []cluster.Action {
	t.Helper()
	sys := load(t, text)
	traits, err := sys.Traits()
	if err != nil {
		t.Fatal(err)
	}
	if traits.Running == nil {
		sys.Command(cluster.Launch{Node: n1, All: []cluster.Node{n1, n2, n3}})
	}
	return traits.Actions
}

func TestAnActionRunsItsCommand(t *testing.T) {
	actions := actionsOf(t, `
command: [sh]
client: {protocol: http}
actions:
  hand-over: {at: leader, command: [sh, -c, "echo working; echo {id} to {other_id} of {member_names}"]}
  compact: [sh, -c, "echo no space; exit 4"]
`)
	if len(actions) != 2 || actions[0].Name != "hand-over" || !actions[0].AtLeader || actions[1].AtLeader {
		t.Fatalf("got %+v", actions)
	}
	voters := []cluster.Node{n2, n3}
	if got, err := actions[0].Do(t.Context(), n3, voters); err != nil || got != "3 to 2 of n2,n3" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := actions[1].Do(t.Context(), n3, voters)
	wantText(t, err, "exit status 4", "no space")
}

func TestARunningClusterHasActions(t *testing.T) {
	const text = "nodes: [{address: '127.0.0.1:1', target: a}, {address: '127.0.0.1:2', target: b}]\nclient: {protocol: http}\n" +
		"actions: {move: [echo, '{target}', '{other_target}']}"
	nodes := []cluster.Node{{Name: "n1"}, {Name: "n2"}}
	if got, err := actionsOf(t, text)[0].Do(t.Context(), nodes[1], nodes); err != nil || got != "b a" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestASpecPicksAmongEtcdsActions(t *testing.T) {
	got := actionsOf(t, "actions: [transfer-leader]\ncommand: [sh]\nclient: {protocol: etcd}")
	if len(got) != 1 || got[0].Name != "transfer-leader" || !got[0].AtLeader {
		t.Errorf("got %+v", got)
	}
}

func TestMistakesInActions(t *testing.T) {
	for text, want := range map[string]string{
		"{protocol: http}\nactions: {Step_Down: [sh]}":            `:3: "Step_Down" is no name for an action`,
		"{protocol: http}\nactions: {a: {at: n1, command: [sh]}}": `:3: unknown node "n1"`,
		"{protocol: http}\nactions: {a: {at: leader}}":            ":3: an action needs the field command",
		"{protocol: http}\nactions: {a: [no-such-program]}":       ":3: cannot run the program",
		"{protocol: http}\nactions: [compact]":                    ":3: actions must be a mapping",
		"{protocol: etcd}\nactions: [vacuum]":                     `:3: unknown action "vacuum"`,
	} {
		_, err := Read(writeSpec(t, "command: [sh]\nclient: "+text), "")
		wantText(t, err, want)
	}
}
