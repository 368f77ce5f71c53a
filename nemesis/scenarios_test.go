package nemesis

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/wait"
)

const election = 100 * time.Millisecond

// kindsOfSystem has the ways in which systems change their members.
var kindsOfSystem = map[string]cluster.Traits{
	"joint, with standby": {Election: election, Learners: true, Joint: true, Standby: true},
	"single, by learners": {Election: election, Learners: true},
	"single, no learners": {Election: election},
}

// simulated are the faults that the fake runtime has.
var simulated = []Fault{Partition{}, Pause{}, Kill{}, Membership{}, Disconnect{}, Power{}, Disk{}, Action{}, Corrupt{}, Clock{}}

func newFake(traits cluster.Traits) *fake {
	traits.Actions = []cluster.Action{{Name: "compact", Do: func(ctx context.Context, _ cluster.Node, _ []cluster.Node) (string, error) {
		wait.For(ctx, election/10)
		return "", nil
	}}}
	return &fake{traits: traits, latency: time.Millisecond, failover: election * 7 / 10}
}

func (s *stage) scene(t *testing.T, seed uint64) *Scene {
	return &Scene{Nemesis: s.Nemesis, ctx: t.Context(), rand: rand.New(rand.NewPCG(seed, 1))}
}

// steps lists the faults that were begun.
func (s *stage) steps() (steps []string) {
	for _, r := range s.records {
		if !strings.HasSuffix(r.F, "-end") {
			steps = append(steps, fmt.Sprint(r.F, r.Value, ": ", r.Detail))
		}
	}
	return steps
}

func (s *stage) closedLinks() (closed []cluster.Link) {
	ends := append(s.Cluster.Names(), cluster.Clients)
	for _, link := range cluster.Between(ends, ends) {
		if gate, _ := s.Cluster.Links.Gate(link); gate.Mode != cluster.Open {
			closed = append(closed, link)
		}
	}
	return closed
}

func TestEveryScenarioUsesItsFaultsAndLeavesAWholeCluster(t *testing.T) {
	for name, traits := range kindsOfSystem {
		for _, plan := range []Plan{Deck{}, Classic{}} {
			for _, scenario := range plan.Round(rand.New(rand.NewPCG(1, 1)), simulated, traits) {
				t.Run(name+"/"+scenario.Name, func(t *testing.T) {
					used := map[string]bool{}
					for seed := range uint64(8) {
						synctest.Test(t, func(t *testing.T) { playOnce(t, traits, 3+2*int(seed%2), scenario, seed, used) })
					}
					for _, fault := range scenario.Needs {
						if !used[fault.Kind().Name] {
							t.Errorf("it never had a %s", fault.Kind().Name)
						}
					}
					if len(used) > len(scenario.Needs) {
						t.Errorf("it had %v, which is more than it asked for", used)
					}
				})
			}
		}
	}
}

func playOnce(t *testing.T, traits cluster.Traits, nodes int, scenario Scenario, seed uint64, used map[string]bool) {
	f := newFake(traits)
	s := newStage(t, f, f, nodes, Config{Faults: scenario.Needs})
	s.play(s.scene(t, seed), scenario)
	for _, r := range s.records {
		used[strings.TrimSuffix(r.F, "-end")] = true
	}
	if e := s.Log.Derive(evidence.Span{To: s.Log.Now()}, nil, evidence.PeerTraffic{}); e.Scenarios.Finished != 1 {
		t.Errorf("seed %d: %+v after %q", seed, e.Scenarios, s.steps())
	}
	if active, closed := s.Active(), s.closedLinks(); len(active)+len(closed) > 0 || len(s.records) != 2*len(s.steps()) {
		t.Errorf("seed %d: %v and the links %v are left after %q", seed, active, closed, s.steps())
	}
	if !s.scene(t, seed).AwaitWhole() || len(s.out) > 0 || len(s.voters) < 2 {
		t.Errorf("seed %d: of the voters %v, %v do not serve after %q", seed, s.voters, s.out, s.steps())
	}
}

// statusless hides a system's status and membership calls.
type statusless struct{ cluster.System }

// observed is what a record says that the seed did not choose: the latest status, and the measured lease.
var observed = regexp.MustCompile(` \((leader|a packet every .*?)\)`)

func TestASeedGivesTheSameStepsUnderDifferentTiming(t *testing.T) {
	steps := func(blind bool, seed uint64, latency, failover time.Duration) (steps []string) {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(kindsOfSystem["joint, with standby"])
			f.latency, f.failover = latency, failover
			system, faults := cluster.System(f), simulated
			if blind {
				system, faults = statusless{f}, simulated[:3]
			}
			s := newStage(t, f, system, 5, Config{Plan: Deck{}, Faults: faults, Seed: seed})
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			// A step that repeats an action for a time leaves as many records as fit.
			played := func() []string {
				return slices.CompactFunc(slices.Clone(s.steps()), func(a, b string) bool { return a == b && strings.HasPrefix(a, "action") })
			}
			s.check = func() {
				if len(played()) >= 60 {
					stop()
				}
			}
			if err := s.Run(ctx); err != nil {
				t.Fatal(err)
			}
			for _, step := range played()[:60] {
				steps = append(steps, observed.ReplaceAllString(step, ""))
			}
		})
		return steps
	}
	for _, blind := range []bool{false, true} {
		for seed := range uint64(4) {
			quick, slow := steps(blind, seed, time.Millisecond/2, election*7/10), steps(blind, seed, 3*time.Millisecond, election*9/10)
			for i := range quick {
				if quick[i] != slow[i] {
					t.Fatalf("blind %v, seed %d: after %q, step %d is %q or %q", blind, seed, quick[max(0, i-5):i], i, quick[i], slow[i])
				}
			}
			if slices.Equal(quick, steps(blind, seed+100, time.Millisecond/2, election*7/10)) {
				t.Errorf("blind %v: another seed gives the same steps", blind)
			}
		}
	}
}

// streamsOnly hides that a runtime switches packets.
type streamsOnly struct{ cluster.Runtime }

func TestTheDefaultPlanUsesEveryGateThatTheRuntimeHas(t *testing.T) {
	for _, switched := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(kindsOfSystem["single, no learners"])
			s := newStage(t, f, f, 3, Config{Plan: Deck{}, Faults: []Fault{Partition{}}, Seed: 1})
			if !switched {
				s.vetter.Runtime = streamsOnly{f}
			}
			ctx, stop := context.WithTimeout(t.Context(), 200*election)
			defer stop()
			if err := s.Run(ctx); err != nil {
				t.Fatal(err)
			}
			steps := strings.Join(s.steps(), "\n")
			for gate, want := range map[string]bool{"cut": true, "held": true, "delayed (by": true, "bytes every": true, "paced": true, "lossy": switched} {
				if strings.Contains(steps, gate) != want {
					t.Errorf("switched %v: want %q to be used %v in\n%s", switched, gate, want, steps)
				}
			}
		})
	}
}

func TestAHealLeavesWhatAnotherFaultHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(kindsOfSystem["joint, with standby"])
		stage := newStage(t, f, f, 3, Config{})
		s, n1 := stage.scene(t, 0), []string{"n1"}
		mode := func() cluster.Mode {
			gate, _ := s.Cluster.Links.Gate(cluster.Link{From: "n1", To: "n2"})
			return gate.Mode
		}
		healCut, healHeld := s.Separate(n1, cut), s.Separate([]string{"n2"}, held)
		for i, step := range []func(){func() {}, healCut, healHeld} {
			if step(); mode() != []cluster.Mode{cluster.Cut, cluster.Held, cluster.Open}[i] {
				t.Errorf("after %d heals the link is %v", i, mode())
			}
		}

		heals := []func(){Kill{}.Strike(s, n1), Kill{}.Strike(s, n1), Pause{}.Strike(s, n1), Pause{}.Strike(s, n1)}
		for i, want := range []string{"false false", "true false", "true false", "true true"} {
			if heals[i](); fmt.Sprint(s.Cluster.Running("n1"), s.Cluster.Awake("n1")) != want {
				t.Errorf("after %d heals, running and awake are not %s", i+1, want)
			}
		}
	})
}

func TestEveryStageOfAHealIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(kindsOfSystem["single, no learners"])
		stage := newStage(t, f, f, 3, Config{})
		s, apart := stage.scene(t, 0), []string{"n1"}
		links := cluster.Between([]string{"n2", "n3"}, apart)
		s.healInStages(s.Partition("into n1", apart, held, links), []string{"n1", "n3", "n2"}, gated{apart, held, links}, election)
		var got []string
		for _, r := range stage.records {
			got = append(got, fmt.Sprint(r.F, " ", r.Fault, " ", r.Detail))
		}
		want := []string{"partition 1 links held: into n1", "partition 2 links held: still from n2 to n1", "partition-end 1 ", "partition-end 2 "}
		if e := s.Log.Derive(evidence.Span{}, []history.Fault{}, evidence.PeerTraffic{}); !slices.Equal(got, want) || e.FaultCount() != 1 || len(stage.closedLinks()) > 0 {
			t.Errorf("got %q as %d faults, want %q as one", got, e.FaultCount(), want)
		}
	})
}

func TestAPanicLeavesNoFaultInForce(t *testing.T) {
	buggy := func(apply func() (func() error, error)) func(*Scene) {
		return func(s *Scene) { s.Inject(Effect{Kind: Kind{Name: "buggy"}, Apply: apply}) }
	}
	for where, step := range map[string]func(*Scene){
		"a scenario": func(*Scene) { panic("oops") },
		"Apply":      buggy(func() (func() error, error) { panic("oops") }),
		"undo":       buggy(func() (func() error, error) { return func() error { panic("oops") }, nil }),
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(kindsOfSystem["single, no learners"])
			s := newStage(t, f, f, 3, Config{})
			var failed error
			s.Cluster.Fail = func(err error) { failed = err }
			escaped := rescued(func() error {
				s.play(s.scene(t, 0), Scenario{Play: func(s *Scene) { s.Separate([]string{"n1"}, cut); step(s) }})
				return nil
			})
			if !strings.Contains(fmt.Sprint(failed, escaped), "oops") || len(s.closedLinks()) > 0 || len(s.records) != 2*len(s.steps()) {
				t.Errorf("a panic in %s gave %v and %v, and left %v", where, failed, escaped, s.Active())
			}
		})
	}
}

// ownPause is a user's fault with a built-in one's name.
type ownPause struct{ Pause }

func TestAFaultThatTakesABuiltInNameIsNotPlayedAsTheBuiltInOne(t *testing.T) {
	for _, scenario := range (Deck{}).Round(rand.New(rand.NewPCG(1, 1)), []Fault{Partition{}, ownPause{}}, cluster.Traits{}) {
		if slices.Contains(scenario.Needs, Fault(Pause{})) {
			t.Errorf("%q was dealt", scenario.Name)
		}
	}
}
