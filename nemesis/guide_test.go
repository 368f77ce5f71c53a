package nemesis

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"faultline/internal/nodelog"
)

func TestTheGuideClosesInOnTheDrawThatShowsASign(t *testing.T) {
	scenarios, rand, guide := []Scenario{{Name: "dull"}, {Name: "close"}}, rand.New(rand.NewPCG(1, 1)), new(Guide)
	near := func(u float64) bool { return u > 0.6 && u < 0.7 }
	guide.learn(&play{"dull", Draws{"gap": 0.1}, nil})
	guide.learn(&play{"close", Draws{"gap": 0.65}, []sign{deposedAnswered}})
	suggested, hits := 0, 0
	for range 20 {
		if s, draws, ok := guide.suggest(scenarios, rand); ok && s.Name == "close" {
			if suggested++; near(draws["gap"]) {
				hits++
			}
		}
	}
	if suggested < 18 || hits < 10 { // a blind draw would hit twice
		t.Errorf("of 20 suggestions, %d were the close scenario, and %d near its draw", suggested, hits)
	}

	for range 10_000 {
		guide.learn(&play{"close", Draws{"gap": 0.65}, []sign{deposedAnswered}})
	}
	if _, _, ok := guide.suggest(scenarios, rand); ok {
		t.Error("a sign that has led nowhere for so long is still followed")
	}
}

func TestAGuidedRunSpendsMoreOnACutOffLeaderAndStillPlaysItsPlan(t *testing.T) {
	count := func(guide *Guide) (guided int, own map[string]bool) {
		own = map[string]bool{}
		for _, step := range perform(t, Config{Plan: Deck{}, Seed: 1, Guide: guide}, 200).played {
			if strings.HasSuffix(step.Comment, "by the guide") {
				guided++
			} else if step.Do == "settle" {
				own[step.Comment] = true
			}
		}
		return guided, own
	}
	none, all := count(nil)
	if guided, own := count(new(Guide)); none != 0 || guided < 10 || len(own) != len(all) {
		t.Errorf("%d and %d scenarios were the guide's, and %d of %d kinds were played", none, guided, len(own), len(all))
	}
}

func TestANewOrReopenedGuideWaitsUntilEachKindOfFaultHasBeenTried(t *testing.T) {
	opening := func(seed uint64, guide *Guide) (names []string) {
		for _, step := range perform(t, Config{Plan: Deck{}, Seed: seed, Guide: guide, SomeFaults: true, Duration: 40 * election}, 40).played {
			if step.Do == "settle" {
				names = append(names, step.Comment)
			}
		}
		return names[:len(repeatable(simulated[:len(simulated)-1]))]
	}
	guide := new(Guide)
	for seed := range uint64(4) {
		if got, want := opening(seed, guide), opening(seed, nil); !slices.Equal(got, want) {
			t.Errorf("seed %d opened with %q, want %q", seed, got, want)
		}
		guide.Reopen()
	}
}

func TestALongRunOpensWithEachKindOfFaultWhateverTheGuideHasSeen(t *testing.T) {
	opening := func(guide *Guide) (names []string) {
		for _, step := range perform(t, Config{Plan: Deck{}, Seed: 1, Guide: guide, SomeFaults: true, Duration: 100 * election}, 40).played {
			if step.Do == "settle" {
				names = append(names, step.Comment)
			}
		}
		return names[:len(repeatable(simulated[:len(simulated)-1]))]
	}
	guide, want := new(Guide), opening(nil)
	for run := range 2 {
		if got := opening(guide); !slices.Equal(got, want) {
			t.Errorf("run %d opened with %q, want %q", run, got, want)
		}
	}
}

func TestShortRunsThatShareAGuideGetThroughTheRoundTogether(t *testing.T) {
	kinds := func(guide *Guide) int {
		names := map[string]bool{}
		for seed := range uint64(12) {
			for _, step := range perform(t, Config{Plan: Deck{}, Seed: seed, Guide: guide, SomeFaults: true, Duration: 6 * election}, 6).played {
				if step.Do == "settle" {
					names[strings.TrimSuffix(step.Comment, ", by the guide")] = true
				}
			}
		}
		return len(names)
	}
	if guided, unguided := kinds(new(Guide)), kinds(nil); guided < unguided+5 {
		t.Errorf("the guided runs played %d kinds of scenario, and the others %d", guided, unguided)
	}
}

func TestLogLinesThatDifferInTheirNumbersAreOfOneKind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	text := "2027-01-02T10:00:01.5Z n1 became leader at term=4\n2027-01-02T10:00:09.1Z n3 became leader at term=17\n" +
		"10:00:10 sending snapshot to 8e9e05c52164694d, took 1.2ms\nhalf a li"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range signsInLogs([]*nodelog.Follower{{Path: path}}) {
		got = append(got, s.name)
	}
	if len(got) != 3 || !strings.Contains(got[0], "became leader") || !strings.Contains(got[1], "sending snapshot") || got[2] != snapshotSent.name {
		t.Errorf("got %q, want an election, a snapshot and its sign", got)
	}
}
