package nemesis

import (
	"strings"
	"testing"
	"time"

	"faultline/cluster"
	"faultline/planfile"
)

func TestARecipeNamesTheNodesWhileTheyAreKnown(t *testing.T) {
	c := cluster.Config{Nodes: 3, Spares: 2, Traits: cluster.Traits{Election: time.Second, Learners: true}}
	w := &Written{vetter: newVetter(c, Faults, nil), steps: MustParse(`steps:
- {membership: X, change: learn}
- {load: all, reads: followers}
- {partition: [leader-minority, learners], links: in, gate: hold, as: held}
- {pause: leader, for: 2s}
- await: failover
- probe
- {heal: held, gap: 0.1 elections}
- kill: follower
- await: failover
`)}
	want := `Add X to the cluster, without a vote.
From now on, send the clients' reads to B and C, and their writes to A, B and C.
Hold back the packets from B and C to A and X (queue them, and drop none).
Pause A with SIGSTOP. After 2 s, resume A with SIGCONT.
Wait until B or C leads, and has acknowledged a write.
Send a read to A and X, and do not wait for the answer.
Release the packets held in step 3, one sender at a time and 100 ms apart, with the current leader last.
Kill one of the current followers with SIGKILL.
Wait until one of the voters other than those of step 8 leads, and has acknowledged a write.
Restart the nodes of step 8. Wait until every node serves, call the leader A, and start again from step 1.`
	if got := strings.Join(w.Recipe(), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := w.Legend(); !strings.Contains(got, "B and C are its followers. X is a further node") {
		t.Errorf("the legend is %q", got)
	}
}

func TestWhatNeedsAStepGoesWithIt(t *testing.T) {
	steps := MustParse("steps: [{partition: A, as: cut}, {pause: B}, {probe: cut}, {heal: pause}, {heal: cut}, settle, {kill: A}, heal]")
	for i, want := range map[int]string{
		0: "[{pause: B}, {heal: pause}, settle, {kill: A}]",
		1: "[{partition: A, as: cut}, {probe: cut}, {heal: cut}, settle, {kill: A}]",
		6: "[{partition: A, as: cut}, {pause: B}, {probe: cut}, {heal: pause}, {heal: cut}]",
	} {
		if got := string(planfile.Marshal(Without(steps, i, i+1))); got != string(planfile.Marshal(MustParse("steps: "+want))) {
			t.Errorf("without step %d:\n%swant %s", i, got, want)
		}
	}
}

func TestLearnersAreNotCutOffWhereNoneAreAdded(t *testing.T) {
	steps := MustParse("steps: [{membership: X, change: learn}, {partition: learners}, {kill: A}]")
	if got := Without(steps, 2, 3); len(got) != 2 {
		t.Errorf("with a learner:\n%s", planfile.Marshal(got))
	}
	if got := Without(steps, 0, 1); len(got) != 1 || got[0].Do != "kill" {
		t.Errorf("without one:\n%s", planfile.Marshal(got))
	}
}

func TestTimesAreRoundedToOneDigit(t *testing.T) {
	got := Rounded(MustParse("steps: [{sleep: 0.234 elections}, {partition: A, pace: 0.454 leases}]"), time.Second)
	if got[0].Arg != "200ms" || got[1].With["pace"] != "0.5 leases" {
		t.Errorf("got\n%s", planfile.Marshal(got))
	}
}
