package shrink

import (
	"slices"
	"testing"

	"faultline/check"
	"faultline/evidence"
	"faultline/runfolder"
)

func TestWhatCountsAsTheSameFailure(t *testing.T) {
	failed := func(outcome evidence.Outcome, kinds ...string) *runfolder.Folder {
		f := &runfolder.Folder{Run: &runfolder.Run{Outcome: outcome}}
		for _, kind := range kinds {
			f.Result.Anomalies = append(f.Result.Anomalies, check.Anomaly{Kind: kind})
		}
		return f
	}
	crash := func(signature string) evidence.Outcome {
		return evidence.Outcome{Crash: &evidence.Crash{Signature: signature}}
	}
	gone := func(signature string) *runfolder.Folder {
		return failed(evidence.Outcome{Destroyed: &evidence.Destruction{Signature: signature}}, evidence.DestroyedData)
	}
	var none evidence.Outcome
	for name, c := range map[string]struct {
		first, next *runfolder.Folder
		same        bool
	}{
		"one kind":                       {failed(none, "stale-read"), failed(none, "lost-write", "stale-read"), true},
		"another kind":                   {failed(none, "stale-read"), failed(none, "lost-write"), false},
		"only the vague kind":            {failed(none, "stale-read", unnamed), failed(none, unnamed), false},
		"a name for the vague kind":      {failed(none, unnamed), failed(none, "lost-write"), true},
		"destruction for the vague kind": {failed(none, unnamed), gone("a"), false},
		"an error":                       {failed(none, "stale-read"), failed(evidence.Outcome{Failure: "no port"}), false},
		"one crash":                      {failed(crash("a")), failed(crash("a")), true},
		"another crash":                  {failed(crash("a")), failed(crash("b")), false},
		"only the crash":                 {failed(crash("a"), "stale-read"), failed(crash("a")), false},
		"one destruction":                {gone("a"), gone("a"), true},
		"another destruction":            {gone("a"), gone("b"), false},
	} {
		if same := shows(c.next, clarified(sought(c.first), c.next)); same != c.same {
			t.Errorf("%s: same is %v", name, same)
		}
	}
}

func TestTheScenariosAfterTheViolationAreLeftOut(t *testing.T) {
	f := &runfolder.Folder{Run: &runfolder.Run{Settles: []runfolder.Settle{{Record: 5}, {Record: 50}, {Record: 500}}}}
	var got []int
	for _, culprit := range []int{1, 49, 50, 900} {
		f.Result.Anomalies = []check.Anomaly{{Kind: "lost-write"}, {Kind: "stale-read", Culprit: culprit}, {Kind: "stale-read", Culprit: 1000}}
		got = append(got, scenariosUntil(f, []string{"stale-read"}))
	}
	if want := []int{1, 1, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
