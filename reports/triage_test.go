package reports

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"faultline/check"
	"faultline/evidence"
	"faultline/runfolder"
)

// nightly returns a folder of two shards with every sort of entry.
func nightly(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	valid := newScript().ok(1*ms, "write", "1").fault(2*ms, 3*ms, "partition", "", "n1")
	for dir, r := range map[string]*Report{
		"a/stale #1?": asRun(t, staleRead().report(t), ""),
		"b/stale":     asRun(t, staleRead().ok(4000*ms, "read", "58").report(t), ""),
		"b/lost":      asRun(t, everyKind()["lost-write"].report(t), ""),
		"a/valid":     asRun(t, valid.report(t), ""),
		"a/pruned":    asRun(t, valid.report(t), ""),
		"b/imported":  valid.report(t),
	} {
		must(t, Write(t.Context(), filepath.Join(root, dir), r))
	}
	must(t, os.Remove(filepath.Join(root, "a/pruned", runfolder.ReportFile)))
	for path, text := range map[string]string{
		"b/killed/run.json":         `{"format":1}`,
		"b/torn/result.json":        `{"verdict":"val`,
		"b/foreign/result.json":     `{"score":3}`,
		"b/doubted/result.json":     `{"verdict":"valid"}`,
		"b/doubted/run.json":        `{"finished":true,"doubts":["no pause happened"]}`,
		"b/newer/result.json":       `{"verdict":"valid"}`,
		"b/newer/run.json":          `{"format":99}`,
		"a/valid/nodes/n1/run.json": `a node's own file`,
		"b/crashed/run.json":        `{"failure":"n1 exited\nits last line"}`,
	} {
		writeFile(t, filepath.Join(root, path), text)
	}
	return root
}

func TestFind(t *testing.T) {
	root := nightly(t)
	must(t, os.Symlink(root, filepath.Join(root, "loop")))
	must(t, os.Mkdir(filepath.Join(root, "empty"), 0o755))
	in := func(dir string) string { return filepath.Join(root, dir) }
	entries, err := Find(in("a"), in("empty"), in("missing"), root, in("b"))
	must(t, err)
	var got strings.Builder
	for _, e := range entries {
		fmt.Fprintln(&got, relative(root, e.Dir), e.Verdict, e.Faults)
	}
	golden(t, "find", got.String())
	if Worst(entries) != check.Invalid {
		t.Errorf("the worst is %s", Worst(entries))
	}
}

func TestMembershipIsCountedOnce(t *testing.T) {
	run := &runfolder.Run{Changes: 3, Faults: map[string]int{"membership": 3}}
	if covered := fmt.Sprint(newDigest([]Entry{{Run: run}}).Coverage); strings.Count(covered, "membership") != 1 {
		t.Error(covered)
	}
}

func TestWhatSomeRunsLeftOutIsNotSaidOfAll(t *testing.T) {
	entries := []Entry{{Run: &runfolder.Run{LeftOut: []string{"No power.", "No actions."}}}, {Run: &runfolder.Run{LeftOut: []string{"No actions."}}}}
	if got := leftOut(entries); !slices.Equal(got, []string{"In 1 of 2 runs: No power.", "No actions."}) {
		t.Error(got)
	}
}

func TestSummariesShowTheEvidence(t *testing.T) {
	root, changes := t.TempDir(), 7
	sighted := evidence.Evidence{
		Load: 1800, Lost: 1.5, LeaderChanges: &changes, Faults: map[string]int{"kill": 4, "pause": 1},
		Operations: []evidence.Count{{Name: "get", Sent: 900, Succeeded: 700}, {Name: "put", Write: true, Sent: 900, Succeeded: 500}},
		Outages:    evidence.Outages{Count: 2, Total: 45},
	}
	blind := sighted
	blind.LeaderChanges = nil
	for dir, e := range map[string]*evidence.Evidence{"sighted": &sighted, "blind": &blind, "bare": nil} {
		r := asRun(t, newScript().ok(1*ms, "write", "1").fault(2*ms, 3*ms, "kill", "", "n1").report(t), "")
		r.Run.Evidence = e
		must(t, Write(t.Context(), filepath.Join(root, dir), r))
	}
	entries, err := Find(root)
	must(t, err)
	writeAll(t, root, entries)
	wantText(t, readFile(t, root, SummaryFile), "3 valid", "| successful operations | 2,400 |", "| time under load | 1h0m0s |",
		"| time in outages | 1m30s |", "| time that tested nothing | 3 s |", "| changes of leader | 7 |", "| kill faults | 9 |", "of the 2 runs with evidence")
	wantText(t, readFile(t, root, IndexFile), "<dt>successful operations</dt><dd>2,400</dd>", "bare/report.html",
		"1,200 successful operations, 5 faults, 7 changes of leader, 45 s in outages", "1,200 successful operations, 5 faults, 45 s in outages")

	entries, err = Find(filepath.Join(root, "blind"))
	must(t, err)
	must(t, WriteSummary(root, entries))
	wantText(t, readFile(t, root, SummaryFile), "| changes of leader | not known |")
}

func TestNothingIsNoPass(t *testing.T) {
	dir := t.TempDir()
	if entries, err := Find(dir); err == nil || Worst(entries) != check.Unknown {
		t.Errorf("got %v, %v", entries, err)
	}
	writeAll(t, dir, nil)
	wantText(t, readFile(t, dir, JUnitFile), `errors="1"`)
	wantText(t, readFile(t, dir, SummaryFile), "unknown", "Nothing was tested")
	wantText(t, readFile(t, dir, IndexFile), "Nothing was tested")
}

func writeAll(t testing.TB, dir string, entries []Entry) {
	t.Helper()
	must(t, WriteIndex(dir, entries))
	must(t, WriteJUnit(dir, entries))
	must(t, WriteSummary(dir, entries))
}

func TestSummaries(t *testing.T) {
	t.Chdir(nightly(t))
	entries, err := Find("a", "b")
	must(t, err)
	writeAll(t, ".", entries)
	var terminal strings.Builder
	PrintSummary(&terminal, entries)
	junit, summary, index := readFile(t, JUnitFile), readFile(t, SummaryFile), readFile(t, IndexFile)
	if strings.Contains(index, "pruned/report.html") {
		t.Error("the index links to a report that was pruned")
	}
	t.Chdir(packageDir)
	golden(t, "triage", terminal.String())
	golden(t, "junit", junit)
	golden(t, "summary", summary)
}

var packageDir, _ = os.Getwd()

func TestSavedEntryEqualsTheLiveOne(t *testing.T) {
	r, dir := asRun(t, staleRead().report(t), ""), t.TempDir()
	must(t, Write(t.Context(), dir, r))
	found, err := Find(dir)
	must(t, err)
	got, _ := json.Marshal(found)
	want, _ := json.Marshal([]Entry{NewEntry(dir, r)})
	if string(got) != string(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKilledRunGetsTheResultOfALaterCheck(t *testing.T) {
	r := asRun(t, staleRead().report(t), "")
	r.Run.Finished = false
	must(t, r.Run.Write(r.Dir))
	must(t, Write(t.Context(), r.Dir, r))
	if e := readEntry(r.Dir); e.Verdict != check.Invalid || e.Run.Finished {
		t.Errorf("got %+v", e)
	}
}

func TestMarkupStaysTextInCIFiles(t *testing.T) {
	dir := t.TempDir()
	writeAll(t, dir, []Entry{{Dir: "x", Verdict: check.Invalid, Kind: "stale-read", Summary: hostile}})
	var parsed struct {
		Failure string `xml:"testsuite>testcase>failure"`
	}
	must(t, xml.Unmarshal([]byte(readFile(t, dir, JUnitFile)), &parsed))
	if parsed.Failure != Printable(hostile) {
		t.Errorf("got %q", parsed.Failure)
	}
	wantText(t, readFile(t, dir, SummaryFile), `\</script\>\<img src=x onerror=window.hacked=1\>"'\\x1b\[2J\\u202e\|\*\*\[a\](b)\*\*\]\]\>`)
}

func TestSummaryFitsAJobSummary(t *testing.T) {
	var entries []Entry
	for i := range 3000 {
		entries = append(entries, Entry{Dir: "run", Verdict: check.Invalid, Kind: fmt.Sprint("kind-", i/10), Summary: strings.Repeat("*", 5000)})
	}
	dir := t.TempDir()
	must(t, WriteSummary(dir, entries))
	got := readFile(t, dir, SummaryFile)
	if len(got) >= 1<<20 {
		t.Errorf("%d bytes", len(got))
	}
	wantText(t, got, "3,000 invalid", "The rest is in index.html.")
}

func TestDifferentBugsAreDifferentGroups(t *testing.T) {
	var entries []Entry
	add := func(outcome evidence.Outcome, kinds ...string) {
		result := check.Result{Verdict: check.Valid}
		for _, kind := range kinds {
			result = check.Result{Verdict: check.Invalid, Anomalies: []check.Anomaly{{Kind: kind}}}
		}
		outcome.Finished = true
		entries = append(entries, NewEntry("run", &Report{Result: outcome.Qualify(result), Run: &runfolder.Run{Outcome: outcome}}))
	}
	for _, fault := range []string{"kill", "power"} {
		for _, kind := range []string{"stale-read", "missed-event", "conflicting-cas"} {
			add(evidence.Outcome{}, kind)
		}
		add(evidence.Outcome{Destroyed: &evidence.Destruction{Signature: "no stream", Faults: []string{fault}}})
		add(evidence.Outcome{Failure: "a port is taken"})
		for _, signature := range []string{"panic: a", "panic: b"} {
			add(evidence.Outcome{Failure: "crashed", Crash: &evidence.Crash{Message: signature + fault, Signature: signature}})
		}
	}
	var got []string
	for _, g := range newDigest(entries).Groups {
		got = append(got, fmt.Sprint(g.Title(), " ", len(g.Entries)))
	}
	wantText(t, strings.Join(got, ", "), "Conflicting cas 2, Destroyed data: no stream 2, Missed event 2, Stale read 2, Crash: panic: a 2, Crash: panic: b 2, Error 2")
}

// BenchmarkSoakUpdate is what a long soak pays after each run.
func BenchmarkSoakUpdate(b *testing.B) {
	dir, failed := b.TempDir(), NewEntry("run", asRun(b, staleRead().report(b), ""))
	entries := make([]Entry, 3000)
	for i := range entries {
		entries[i] = Entry{Dir: filepath.Join(dir, fmt.Sprint(i)), Verdict: check.Valid, Ops: 300_000, Run: failed.Run}
		if i%10 == 0 {
			entries[i] = failed
		}
	}
	for b.Loop() {
		writeAll(b, dir, entries)
	}
}
