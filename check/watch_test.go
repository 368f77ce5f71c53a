package check

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"faultline/history"
)

// watchScript is a history of whole operations on one key, one after another.
type watchScript struct{ records []history.Record }

func (s *watchScript) op(f string, value history.Value, outcome history.Type, result history.Value) *watchScript {
	call := history.Record{Index: len(s.records), Process: history.Int(len(s.records) / 2), F: f, Key: `"k1"`, Value: value}
	end := call
	end.Index, end.Type, end.Value = call.Index+1, outcome, result
	s.records = append(s.records, call, end)
	return s
}

// change is an event. Its value is "" for a delete.
type change struct {
	revision int
	value    string
}

func (c change) spelled() history.Value {
	if c.value == "" {
		return history.Null
	}
	return history.String(c.value)
}

func (s *watchScript) commit(changes ...change) *watchScript {
	for _, c := range changes {
		s.op("commit", c.spelled(), history.OK, history.Int(c.revision))
	}
	return s
}

func (s *watchScript) watch(from int, changes ...change) *watchScript {
	var events []history.Value
	for _, c := range changes {
		events = append(events, history.Value(fmt.Sprintf(`{"revision":%d,"value":%s}`, c.revision, c.spelled())))
	}
	return s.op("watch", history.Int(from), history.OK, history.Value(fmt.Sprintf(`{"events":%s,"from":%d}`, history.List(events...), from)))
}

func checkRecords(t *testing.T, records []history.Record, opts Options) Result {
	t.Helper()
	h, err := history.FromRecords(records)
	if err != nil {
		t.Fatal(err)
	}
	return Check(t.Context(), h, opts)
}

func TestEachWrongWatchIsExplainedAndItsFileShowsTheSame(t *testing.T) {
	a, gone, b := change{3, "a"}, change{5, ""}, change{9, "b"}
	three := func() *watchScript { return new(watchScript).commit(a, gone, b) }
	for _, tc := range []struct {
		script     *watchScript
		kind, says string
	}{
		{three().watch(5, b), "missed-event", `The next event that it got from revision 5 on was "b" at revision 9. It skipped a delete at revision 5, which client 1's commit null → 5 shows.`},
		{three().op("commit", `"c"`, history.Info, "").commit(change{12, "d"}).watch(9, b, change{10, "c"}).watch(3, a, gone, b, change{12, "d"}),
			"missed-event", `It skipped "c" at revision 10, which client 5's watch from revision 9 shows.`},
		{three().watch(1, a, gone, gone), "event-out-of-order", "It got a delete at revision 5 twice."},
		{three().watch(1, a, gone, b, a), "event-out-of-order", `It got "a" at revision 3 after "b" at revision 9.`},
		{three().watch(4, a, gone), "event-out-of-order", "which is before its start"},
		{three().commit(change{7, "c"}).watch(3, a), "event-out-of-order", `It got revision 7, but client 2's commit "b" → 9 had completed with revision 9 before it began.`},
		{three().op("commit", `"c"`, history.Fail, "").watch(9, b, change{11, "c"}), "garbage-event", "no commit that could have happened by then"},
		{three().watch(5, change{5, "b"}), "conflicting-events", "shows a delete at revision 5."},
		{three().watch(9, b, change{14, "b"}), "conflicting-events", `It shows "b" at revision 14`},
		{three().watch(1, a).op("read", history.Null, history.OK, `"a"`), "stale-read", `"a" had been replaced`},
	} {
		result := checkRecords(t, tc.script.records, Options{})
		if result.Verdict != Invalid || result.Anomalies[0].Kind != tc.kind || !strings.Contains(result.Anomalies[0].Summary, tc.says) {
			t.Errorf("got %v\nwant %s: %s", result, tc.kind, tc.says)
			continue
		}
		if again := checkRecords(t, result.Anomalies[0].Proof.Records, Options{}); again.Verdict != Invalid || again.Anomalies[0].Kind != tc.kind {
			t.Errorf("%s: its file is %v", tc.says, again)
		}
	}
}

func TestWatchesThatSawNothingOrSayNonsenseAreNoPass(t *testing.T) {
	if result := checkRecords(t, new(watchScript).commit(change{3, "a"}).watch(4).records, Options{}); result.Verdict != Unknown {
		t.Errorf("with no event: %v", result)
	}
	if result := checkRecords(t, new(watchScript).op("watch", "0", history.OK, "[1]").records, Options{}); !strings.Contains(result.Reason, "record 1: its value must be like") {
		t.Errorf("with a list for a value: %v", result)
	}
	if result := checkRecords(t, new(watchScript).op("watch", "3", history.OK, `{"from":5}`).records, Options{}); !strings.Contains(result.Reason, "was invoked with 3") {
		t.Errorf("with a later start than it asked for: %v", result)
	}
}

func TestCommitsThatOverlapMayTakeTheirRevisionsInAnyOrder(t *testing.T) {
	a, b := change{3, "a"}, change{5, "b"}
	records := new(watchScript).commit(b, a).watch(3, a, b).records
	records[1], records[2] = records[2], records[1]
	records[1].Index, records[2].Index = 1, 2
	if result := checkRecords(t, records, Options{}); result.Verdict != Valid {
		t.Error(result)
	}
}

func TestAStaleReadAmongWatchesNamesTheFaultAroundIt(t *testing.T) {
	a := change{3, "a"}
	s := new(watchScript).commit(a).watch(3, a)
	s.records = append(s.records, history.Record{Index: len(s.records), Process: history.Nemesis, Type: history.Info, F: "pause", Value: `["n1"]`})
	result := checkRecords(t, s.op("read", history.Null, history.OK, history.Null).records, Options{})
	if result.Verdict != Invalid || !slices.Equal(result.Anomalies[0].Faults, []string{"pause"}) {
		t.Error(result)
	}
}

func TestAWatchIsNotCountedAmongTheWrites(t *testing.T) {
	a := change{3, "a"}
	records := new(watchScript).commit(a).watch(3, a).op("read", history.Null, history.OK, history.Null).records
	records[len(records)-1].Final = true
	if result := checkRecords(t, records, Options{Reads: Stale}); !strings.Contains(result.String(), "at least 1 of 1 acknowledged") {
		t.Error(result)
	}
}

// The oracle tries every log of events that the commits could have made.
func TestWatchesAgreeWithAnOracle(t *testing.T) {
	const revisions = 5
	verdicts := map[Verdict]int{}
	for seed := range uint64(*watchCases) {
		r, s := rand.New(rand.NewPCG(seed, 3)), new(watchScript)
		type commit struct {
			change
			outcome history.Type
		}
		var commits []commit
		var truth []change
		for revision := 1; revision <= revisions && len(commits) < 3; revision += 1 + r.IntN(2) {
			c := commit{change{revision, fmt.Sprint("v", revision)}, history.OK + history.Type(r.IntN(5)%3)}
			if c.outcome == history.OK || r.IntN(2) == 0 {
				truth = append(truth, c.change) // a failed one that applied is a violation if it is seen
			}
			commits = append(commits, c)
			s.op("commit", c.spelled(), c.outcome, history.Int(revision))
		}
		type stream struct {
			from   int
			events []change
		}
		var streams []stream
		for range 2 {
			w := stream{from: 1 + r.IntN(revisions)}
			for _, c := range truth[:r.IntN(len(truth)+1)] {
				switch mistake := r.IntN(24); {
				case c.revision < w.from && mistake > 0, mistake == 1:
				case mistake == 2:
					w.events = append(w.events, c, c)
				case mistake == 3:
					w.events = append(w.events, change{1 + r.IntN(revisions), c.value})
				default:
					w.events = append(w.events, c)
				}
			}
			streams = append(streams, w)
			s.watch(w.from, w.events...)
		}

		var fits func(log []change, rest []commit) bool
		fits = func(log []change, rest []commit) bool {
			if len(rest) == 0 {
				log = slices.SortedFunc(slices.Values(log), func(a, b change) int { return a.revision - b.revision })
				return !slices.ContainsFunc(streams, func(w stream) bool {
					due := slices.DeleteFunc(slices.Clone(log), func(c change) bool { return c.revision < w.from })
					return len(due) < len(w.events) || !slices.Equal(due[:len(w.events)], w.events)
				})
			}
			for revision := 1; revision <= revisions && rest[0].outcome != history.Fail; revision++ {
				taken := slices.ContainsFunc(log, func(c change) bool { return c.revision == revision })
				if !taken && (rest[0].outcome == history.Info || revision == rest[0].revision) && fits(append(slices.Clip(log), change{revision, rest[0].value}), rest[1:]) {
					return true
				}
			}
			return rest[0].outcome != history.OK && fits(log, rest[1:])
		}
		result := checkRecords(t, s.records, Options{Partial: true})
		if want := fits(nil, commits); want != (result.Verdict == Valid) {
			t.Fatalf("seed %d: got %v, want valid %v, for %+v and %+v", seed, result, want, commits, streams)
		}
		verdicts[result.Verdict]++
	}
	if verdicts[Valid] < *watchCases/10 || verdicts[Invalid] < *watchCases/10 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

var watchCases = flag.Int("watch-cases", 3000, "how many histories of watches to put before the oracle")
