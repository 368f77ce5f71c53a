package nemesis

import (
	"testing"
	"testing/synctest"
)

func TestAFillSendsItsWritesUnlessTimeRunsOutOrTheLeaderRefuses(t *testing.T) {
	for plan, want := range map[string]struct{ least, most int }{
		"steps: [fill: 1000]":                     {1000, 1000},
		"steps: [{fill: 100000, within: 10ms}]":   {100, 1000},
		"steps: [kill: followers, fill: 1000000]": {1, 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(kindsOfSystem["single, no learners"])
			s := newStage(t, f, f, 3, Config{Faults: []Fault{Kill{}}})
			s.play(s.scene(t, 0), Scenario{Steps: MustParse(plan)})
			if f.filled < want.least || f.filled > want.most {
				t.Errorf("%s sent %d writes, want %d to %d", plan, f.filled, want.least, want.most)
			}
		})
	}
}
