package nemesis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"faultline/cluster"
)

func nodes(count int) []string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("n", i+1))
	}
	return names
}

// hears returns the voters whose bytes reach a node, itself included.
func hears(node string, voters []string, broken []cluster.Link) []string {
	return slices.DeleteFunc(slices.Clone(voters), func(from string) bool {
		return slices.Contains(broken, cluster.Link{From: from, To: node})
	})
}

func TestEveryShapeBreaksALink(t *testing.T) {
	for name, shape := range shapes {
		for size := 2; size <= 10; size++ {
			if links, apart := shape(nodes(size), nil); len(links) == 0 || len(apart) == 0 {
				t.Errorf("%s of %d: breaks %v and sets apart %v", name, size, links, apart)
			}
		}
	}
}

func TestWhoHearsWhomAmongFive(t *testing.T) {
	for step, want := range map[string]string{
		"partition: leader":                            "[[n1] [n2 n3 n4 n5] [n2 n3 n4 n5] [n2 n3 n4 n5] [n2 n3 n4 n5]]",
		"partition: leader-minority":                   "[[n1 n2] [n1 n2] [n3 n4 n5] [n3 n4 n5] [n3 n4 n5]]",
		"partition: follower":                          "[[n1 n3 n4 n5] [n2] [n1 n3 n4 n5] [n1 n3 n4 n5] [n1 n3 n4 n5]]",
		"partition: halves":                            "[[n1 n2 n3] [n1 n2 n3] [n1 n2 n3] [n4 n5] [n4 n5]]",
		"partition: bridge":                            "[[n1 n2 n3] [n1 n2 n3] [n1 n2 n3 n4 n5] [n3 n4 n5] [n3 n4 n5]]",
		"partition: ring":                              "[[n1 n2 n5] [n1 n2 n3] [n2 n3 n4] [n3 n4 n5] [n1 n4 n5]]",
		"partition: all":                               "[[n1] [n2] [n3] [n4] [n5]]",
		"partition: all but n1 n2 n3":                  "[[n1 n2 n3] [n1 n2 n3] [n1 n2 n3] [n4 n5] [n4 n5]]",
		"{partition: A, links: in}":                    "[[n1] [n1 n2 n3 n4 n5] [n1 n2 n3 n4 n5] [n1 n2 n3 n4 n5] [n1 n2 n3 n4 n5]]",
		"{partition: A, links: out}":                   "[[n1 n2 n3 n4 n5] [n2 n3 n4 n5] [n2 n3 n4 n5] [n2 n3 n4 n5] [n2 n3 n4 n5]]",
		"{partition: followers, links: among}":         "[[n1 n2 n3 n4 n5] [n1 n2] [n1 n3] [n1 n4] [n1 n5]]",
		"{partition: [n1, n2], against: B, links: in}": "[[n1 n2 n3 n4] [n1 n2 n3 n4] [n1 n2 n3 n4 n5] [n1 n2 n3 n4 n5] [n1 n2 n3 n4 n5]]",
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(kindsOfSystem["single, no learners"])
			stage := newStage(t, f, f, 5, Config{Faults: simulated})
			s, voters := stage.scene(t, 0), nodes(5)
			s.AwaitWhole()
			s.cast = cast{lettered: []string{"n1", "n5", "n4", "n3", "n2"}}
			s.Do(MustParse("steps:\n- " + step)...)
			var got [][]string
			for _, node := range voters {
				got = append(got, hears(node, voters, stage.closedLinks()))
			}
			if fmt.Sprint(got) != want {
				t.Errorf("%s: got %v, want %s", step, got, want)
			}
		})
	}
}

func TestRingLeavesEachItsOwnMajority(t *testing.T) {
	for size := 3; size <= 10; size++ {
		voters, seen := nodes(size), map[string]bool{}
		links, _ := ring(voters, nil)
		for _, node := range voters {
			heard := hears(node, voters, links)
			if len(heard) != majority(size) || seen[list(heard)] {
				t.Errorf("among %d, %s hears %v", size, node, heard)
			}
			seen[list(heard)] = true
		}
	}
}

func TestARoundOpensWithEveryKindAndUsesNoOther(t *testing.T) {
	for subset := 1; subset < 1<<len(Faults); subset++ {
		var faults, opening []Fault
		for i, fault := range Faults {
			if subset>>i&1 == 1 {
				faults = append(faults, fault)
			}
		}
		for i, s := range (Deck{}).Round(rand.New(rand.NewPCG(7, uint64(subset))), faults, cluster.Traits{}) {
			if i < len(faults) {
				opening = append(opening, s.Needs...)
			}
			if slices.ContainsFunc(s.Needs, func(f Fault) bool { return !has(faults, f) }) {
				t.Errorf("for %#v, %s needs %#v", faults, s.Name, s.Needs)
			}
		}
		if slices.ContainsFunc(faults, func(f Fault) bool { return !has(opening, f) }) {
			t.Errorf("for %#v, the round opens with %#v", faults, opening)
		}
	}
}
