package nemesis

import (
	"slices"
	"testing"
	"time"
)

// scenariosPlayed returns the names of those that a run of a soak begins with. Its duration is in elections.
func scenariosPlayed(t *testing.T, seed uint64, rotation *Rotation, duration time.Duration) (names []string) {
	for _, step := range perform(t, Config{Plan: Deck{}, Seed: seed, Rotation: rotation, SomeFaults: true, Duration: duration * election}, min(duration, 40)).played {
		if step.Do == "settle" {
			names = append(names, step.Comment)
		}
	}
	return names
}

func TestANewOrReopenedRotationBeginsWithEachKindOfFault(t *testing.T) {
	rotation, kinds := new(Rotation), len(repeatable(simulated[:len(simulated)-1]))
	for seed := range uint64(4) {
		got, want := scenariosPlayed(t, seed, rotation, 40)[:kinds], scenariosPlayed(t, seed, nil, 40)[:kinds]
		if !slices.Equal(got, want) {
			t.Errorf("seed %d opened with %q, want %q", seed, got, want)
		}
		rotation.Reopen()
	}
}

func TestALongRunOpensWithEachKindOfFaultWhateverOthersHavePlayed(t *testing.T) {
	rotation, kinds := new(Rotation), len(repeatable(simulated[:len(simulated)-1]))
	for run := range 2 {
		if got, want := scenariosPlayed(t, 1, rotation, 100)[:kinds], scenariosPlayed(t, 1, nil, 100)[:kinds]; !slices.Equal(got, want) {
			t.Errorf("run %d opened with %q, want %q", run, got, want)
		}
	}
}

func TestShortRunsThatShareARotationGetThroughTheRoundTogether(t *testing.T) {
	distinct := func(rotation *Rotation) int {
		var names []string
		for seed := range uint64(12) {
			names = append(names, scenariosPlayed(t, seed, rotation, 6)...)
		}
		slices.Sort(names)
		return len(slices.Compact(names))
	}
	if shared, apart := distinct(new(Rotation)), distinct(nil); shared < apart+5 {
		t.Errorf("the runs played %d different scenarios with a rotation, and %d without", shared, apart)
	}
}
