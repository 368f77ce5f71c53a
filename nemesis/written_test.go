package nemesis

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/planfile"
)

var standby = kindsOfSystem["joint, with standby"]

// written reads a plan for the fake with three nodes, which lacks the clock and upgrade faults.
func written(t testing.TB, text string, own ...Scenario) (*Written, error) {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	plan, err := ReadPlan(path, Faults)
	if err != nil {
		return nil, err
	}
	f := newFake(standby)
	notHere := errors.New("not here")
	config := cluster.Config{System: f, Traits: f.traits, Runtime: f, Nodes: 3, Spares: spareNodes}
	return plan, plan.Vet(config, simulated[:len(simulated)-1], Faults, map[string]error{"clock": notHere, "upgrade": notHere}, own)
}

// perform plays a plan for some elections, and returns the stage.
func perform(t *testing.T, config Config, elections time.Duration) (s *stage) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(standby)
		config.Faults = simulated[:len(simulated)-1]
		s = newStage(t, f, f, 3, config)
		ctx, stop := context.WithTimeout(t.Context(), elections*election)
		defer stop()
		if err := s.Run(ctx); err != nil {
			t.Fatal(err)
		}
	})
	return s
}

func mustWrite(t *testing.T, text string, own ...Scenario) *Written {
	t.Helper()
	plan, err := written(t, text, own...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestAPlanRepeatsAndAimsAtWhoeverLeads(t *testing.T) {
	s := perform(t, Config{Plan: mustWrite(t, `
steps:
  - {kill: leader, as: first}
  - await: failover
  - heal: first
  - {pause: leader, for: 1 election}
  - partition: first
  - action: compact
  - sleep: 10 elections
`)}, 15)
	want := []string{
		`kill["n1"]: n1 (leader) killed`, `pause["n2"]: n2 (leader) paused`, `partition["n1"]: links cut: n1 `, `action["n`,
		`kill["n2"]: n2 (leader) killed`,
	}
	got := s.steps()
	for i := range want {
		if i >= len(got) || !strings.HasPrefix(got[i], want[i]) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	// The run ends in the second pass's last sleep, which is as good as its end.
	if e := s.Log.Derive(evidence.Span{}, nil, evidence.PeerTraffic{}); e.Scenarios.Finished != 2 || len(s.Active()) > 0 {
		t.Errorf("%+v, with %v in force", e.Scenarios, s.Active())
	}
}

func TestThePlayedStepsAreAPlanThatPlaysTheSameSteps(t *testing.T) {
	own := []Scenario{{Name: "in go", Play: func(s *Scene) { s.Sleep(s.Between(0, 1)); Kill{}.Strike(s, s.LineUp()[:1]) }}}
	comments := regexp.MustCompile(` #.*`)
	for seed := range uint64(3) {
		first := perform(t, Config{Plan: Deck{Own: own}, Scenarios: own, Seed: seed}, 150)
		text := string(planfile.Marshal(first.played))
		if !strings.Contains(text, "{scenario: in go, seed: ") || strings.Contains(text, "..") {
			t.Errorf("seed %d played:\n%s", seed, text)
		}
		again := perform(t, Config{Plan: mustWrite(t, text, own...), Scenarios: own, Seed: seed + 10}, 150)
		half := len(first.played) / 2
		if got, want := planfile.Marshal(again.played[:half]), planfile.Marshal(first.played[:half]); string(got) != comments.ReplaceAllString(string(want), "") {
			t.Errorf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
	}
}

func TestRangesChoicesAndChancesAreDrawn(t *testing.T) {
	s := perform(t, Config{Plan: mustWrite(t, `
steps:
  - sleep: 1..3ms
  - {await: traffic, ops: 1..2, within: 0.01..0.02 elections}
  - {pause: leader | n3, chance: 50%}
  - one-of: [heal, [probe, burst]]
`)}, 30)
	counts := map[string]int{}
	for _, step := range s.played {
		counts[step.Do]++
		counts[step.Do+" "+step.Arg+step.With["ops"]]++
		if d, _ := time.ParseDuration(step.Arg); step.Do == "sleep" && (d < time.Millisecond || d > 3*time.Millisecond) {
			t.Errorf("it slept for %s", step.Arg)
		}
	}
	passes := counts["sleep"]
	for what, share := range map[string]float64{"pause": 0.5, "pause n3": 0.25, "heal": 0.5, "burst": 0.5, "await traffic1": 0.5, "await traffic2": 0.5} {
		if got := float64(counts[what]) / float64(passes); passes < 100 || got < share-0.15 || got > share+0.15 {
			t.Errorf("%q was played in %d of %d passes", what, counts[what], passes)
		}
	}
}

func TestAFaultCanStrikeInTheMiddleOfAnAction(t *testing.T) {
	s := perform(t, Config{Plan: mustWrite(t, "steps: [{action: any, wait: false, as: busy}, sleep: 1ms, kill: busy, await: action, heal, sleep: 1h]")}, 5)
	var got []string
	for _, r := range s.records {
		got = append(got, r.F)
		if r.Value != s.records[0].Value {
			t.Errorf("%s is at %v, and the action at %v", r.F, r.Value, s.records[0].Value)
		}
	}
	if want := []string{"action", "kill", "action-end", "kill-end"}; !slices.Equal(got, want) || s.played[1].Arg != "compact" {
		t.Errorf("got %v after %v, want %v", got, s.played, want)
	}
}

func TestAWaitForALogLineSeesWhatCameSinceThePreviousStepBegan(t *testing.T) {
	const await = `{await: log, match: "(?i)nothing|SNAPSHOT", at: n2}`
	// The new line comes after 3 elections.
	for steps, want := range map[string]time.Duration{
		await:                          3 * election,
		"sleep: 1ms, " + await:         3 * election,
		"sleep: 4 elections, " + await: 4 * election,
		"sleep: 4 elections, " + await + ", {await: log, match: never, within: 1ms}": 4 * election,
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(standby)
			stage := newStage(t, f, f, 3, Config{})
			log := func(text string) {
				if err := os.WriteFile(stage.Cluster.LogPath("n2"), []byte(text), 0o600); err != nil {
					t.Error(err)
				}
			}
			log("sent a snapshot\n")
			time.AfterFunc(3*election, func() { log("sent a snapshot\nsent a Snapshot\n") })
			began := time.Now()
			stage.scene(t, 0).perform(MustParse("steps: [" + steps + "]"))
			if waited := time.Since(began); waited < want || waited > want+election/2 {
				t.Errorf("%s: it waited %v, want %v", steps, waited, want)
			}
		})
	}
}

func TestAKillStacksWithOtherFaults(t *testing.T) {
	for steps, running := range map[string]int{
		"kill: B, {membership: X, change: learn}, heal": 4,
		"kill: B, membership: B, heal: kill":            2,
		"kill: B, membership: B, heal: membership":      3,
		"kill: B, corrupt: X":                           2,
		"corrupt: B, kill: B, heal: corrupt":            2,
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(kindsOfSystem["single, by learners"])
			stage := newStage(t, f, f, 3, Config{Faults: simulated})
			stage.play(stage.scene(t, 0), Scenario{Play: func(s *Scene) {
				s.Do(MustParse("steps: [" + steps + "]")...)
				down := slices.DeleteFunc(s.Cluster.Names(), s.Cluster.Running)
				if got := len(s.Cluster.Names()) - len(down); got != running || s.timedOut {
					t.Errorf("%s: %d nodes run, want %d, after %q", steps, got, running, stage.steps())
				}
			}})
		})
	}
}

func TestWhatAPassNeedsOfAPlan(t *testing.T) {
	for text, want := range map[string]string{
		"{action: compact, wait: true}":  "[action] false",
		"{action: compact, wait: false}": "[] false",
		"kill: leader":                   "[kill] true",
		"kill: all but leader":           "[kill] false",
	} {
		plan, kinds := mustWrite(t, "steps: ["+text+"]"), []string{}
		_, must := plan.Uses(Faults, nil)
		for _, fault := range must {
			kinds = append(kinds, fault.Kind().Name)
		}
		if got := fmt.Sprint(kinds, plan.deposes()); got != want {
			t.Errorf("%s: got the kinds and the need for a failover as %s, want %s", text, got, want)
		}
	}
}

func TestAllMistakesAreReportedWithTheirLines(t *testing.T) {
	mistakes := [][2]string{
		{"partiton: leader", `unknown step "partiton"; choose from: action, await`},
		{"sleep: 2", "want a time with its unit"},
		{"sleep", "sleep needs a value"},
		{"sleep: 1s..soon", `"soon": want a time`},
		{"sleep: 1...3s", `"1...3s": want a time`},
		{"kill: n9", "n1 to n5"},
		{"kill: later", `"later": want leader`},
		{"{kill: A, as: leader}", "no role or node"},
		{"{kill: A, gate: hold}", `unknown option "gate"; this step has: as, chance, for`},
		{"{kill: A, sleep: 1s}", `needs a "- " before it`},
		{"{kill: A, kill: B}", `"kill" is given twice`},
		{"{partition: A, gate: hold, delay: 1s}", "takes only one of them"},
		{"{partition: A, drip: 8}", "drip needs a delay"},
		{"{partition: A, loss: 20}", "want 0% to 100%"},
		{"{await: log, match: '('}", "missing closing )"},
		{"await: log", "needs the option match"},
		{"{await: write, ops: 5}", "write does not take the option ops"},
		{"action: defragment", "want compact, any or each"},
		{"heal: nothing", "want all, a kind of fault"},
		{"clock: leader", "clock: not here"},
		{"scenario: freeze", "it needs clock faults: not here"},
		{"scenario: nonesuch", "want one of act, "},
		{"settle: now", "settle takes no value"},
		{"one-of: [heal, {pause: nobody}]", `"nobody"`},
		{"one-of: heal", "one-of needs a list"},
		{"[heal]", "expected a step"},
	}
	text := "steps:\n"
	for _, m := range mistakes {
		text += "  - " + m[0] + "\n"
	}
	_, err := written(t, text)
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != 1+len(mistakes) {
		t.Fatalf("want %d mistakes, got: %v", len(mistakes), err)
	}
	for i, m := range mistakes {
		if line := lines[i+1]; !strings.Contains(line, fmt.Sprintf("plan.yaml:%d: ", i+2)) || !strings.Contains(line, m[1]) {
			t.Errorf("for %q: got %q, want %q", m[0], line, m[1])
		}
	}
}

func TestAPlanAsPeopleSaveItPlaysTheSame(t *testing.T) {
	const clean = "steps:\n  - partition: leader\n    gate: hold\n  - sleep: 200ms\n  - heal\n  - kill: [A, B]\n"
	want := perform(t, Config{Plan: mustWrite(t, clean)}, 10).steps()
	for name, text := range map[string]string{
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"a closing ---":  clean + "---\n# The end\n",
		"upper case":     strings.ToUpper(clean),
		"field order":    "# A title\n---\nsteps:\n- gate: hold\n  partition: leader\n- sleep: 200 ms\n- heal:\n- kill: a b\n",
		"JSON":           `{"steps": [{"partition": "leader", "gate": "hold"}, {"sleep": "0.2s"}, "heal", {"kill": "A,B"}]}`,
	} {
		if got := perform(t, Config{Plan: mustWrite(t, text)}, 10).steps(); !slices.Equal(got, want) || len(got) < 2 {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAFileThatIsNoPlanSaysWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		"# Nothing\n":                       "the plan is empty",
		"- heal\n":                          `:1: a plan begins with "steps:"`,
		"steps:\n  - heal\n\t- sleep: 1s\n": ":3: a tab indents this line",
		"steps:\n\t- heal\n":                ":2: a tab indents this line",
		"steps: [heal]\n---\nsteps: []\n":   "one YAML document",
		"steps:\n- kill: *nobody\n":         "unknown anchor 'nobody'",
	} {
		if _, err := written(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestEveryBuiltInScenarioIsAPlanAndIsDealt(t *testing.T) {
	for name := range builtInSteps() {
		text, _ := scenarioFiles.ReadFile("scenarios/" + name + ".yaml")
		if _, err := written(t, string(text)); err != nil && !strings.HasSuffix(err.Error(), ": not here") {
			t.Error(err)
		}
		if _, err := named(library(Faults, nil), name); err != nil {
			t.Errorf("%s is never played", name)
		}
	}
}

func TestAPlanThatMultipliesThroughAliasesIsRefused(t *testing.T) {
	text := "steps:\n- &s0 heal\n"
	for i := 1; i <= planfile.MaxDepth; i++ {
		text += fmt.Sprintf("- &s%d {one-of: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*s%d, ", i-1), 20))
	}
	if _, err := written(t, text); !strings.Contains(fmt.Sprint(err), "at most 1000000 steps") {
		t.Errorf("got %v", err)
	}
	long := "steps:\n- kill: &long " + strings.Repeat("a", 1<<20) + "\n"
	for _, rest := range []string{"- kill: [" + strings.Repeat("*long, ", 100_000) + "]", strings.Repeat("- *long\n", 100_000)} {
		if _, err := written(t, long+rest); !strings.Contains(fmt.Sprint(err), "at most 32 MiB") {
			t.Errorf("got %.200v", err)
		}
	}
}

// Whatever passes as a plan can be drawn, and what is drawn is a plan that leaves nothing to draw.
// Time that grew with the cube of the names would take minutes here.
func TestAPlanWithManyNamesIsDrawnAtOnce(t *testing.T) {
	const faults = 4000
	text := []byte("steps:\n")
	for i := range faults {
		text = fmt.Appendf(text, "  - {pause: follower, as: p%[1]d}\n  - heal: p%[1]d\n", i)
	}
	plan, began := mustWrite(t, string(text)), time.Now()
	steps := (&dealer{vetter: plan.vetter, rand: fixedRand()}).deal(plan.steps)
	if took := time.Since(began); len(steps) != 2*faults || took > 20*time.Second {
		t.Errorf("drew %d steps in %v", len(steps), took)
	}
}

func FuzzPlan(f *testing.F) {
	for name := range builtInSteps() {
		text, _ := scenarioFiles.ReadFile("scenarios/" + name + ".yaml")
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := written(t, text)
		if err != nil {
			return
		}
		drawn := planfile.Marshal((&dealer{vetter: plan.vetter, rand: fixedRand()}).deal(plan.steps))
		again, err := written(t, string(drawn))
		if err != nil {
			t.Fatalf("%v in\n%s", err, drawn)
		}
		d := &dealer{vetter: again.vetter, rand: fixedRand()}
		if d.deal(again.steps); d.drew {
			t.Errorf("something is left to draw in\n%s", drawn)
		}
		again.Recipe()
	})
}

// The fake's leader steps down only when it is replaced, which takes 0.7 elections.
func TestALeaseIsMeasuredOnceAndThenUsed(t *testing.T) {
	s := perform(t, Config{Plan: mustWrite(t, "steps: [sleep: 1 election, settle, {partition: A, pace: 2 leases, for: 3 elections}]")}, 10)
	steps := s.steps()
	if s.lease < election*6/10 || s.lease > election*8/10 || strings.Count(strings.Join(steps, "\n"), "to time its lease") != 1 {
		t.Fatalf("the lease is %v after %q", s.lease, steps)
	}
	if want := cluster.Pace(2 * s.lease).String(); !strings.Contains(steps[1], want) || s.played[3].With["pace"] != "2 leases" {
		t.Errorf("got %q as %v, want %s", steps, s.played[1], want)
	}
}
