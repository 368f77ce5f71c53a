package reports

import (
	"context"
	"flag"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"faultline/check"
	"faultline/evidence"
	"faultline/history"
	"faultline/runfolder"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *update {
		writeFile(t, path, got)
	}
	if want := readFile(t, path); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func everyKind() map[string]*script {
	return map[string]*script{
		"stale-read": staleRead(),
		"lost-write": newScript().ok(1000*ms, "put", `"a"`).ok(1100*ms, "append", `"b"`).fault(1200*ms, 1300*ms, "kill", "", "n1", "n2").
			ok(1400*ms, "append", `"c"`).ok(1500*ms, "get", `"ac"`).ok(1600*ms, "get", `"ac"`),
		"aborted-read":     newScript().op(1*ms, 2*ms, history.Fail, "write", "1").ok(3*ms, "read", "1"),
		"garbage-read":     newScript().ok(1*ms, "write", "1").ok(2*ms, "read", "9"),
		"future-read":      newScript().ok(1*ms, "read", "1").ok(2*ms, "write", "1"),
		"duplicate-apply":  newScript().ok(1*ms, "put", `"a"`).op(2*ms, 1002*ms, history.Info, "append", `"b"`).ok(1200*ms, "get", `"abb"`),
		"conflicting-cas":  newScript().ok(1*ms, "write", "1").op(2*ms, 5*ms, history.OK, "cas", "[1,2]").op(3*ms, 6*ms, history.OK, "cas", "[1,3]"),
		"fractured-read":   fracturedRead(`"x"`),
		"non-linearizable": newScript().ok(1*ms, "acquire", "").ok(2*ms, "acquire", ""),
	}
}

func TestEachKind(t *testing.T) {
	for kind, s := range everyKind() {
		t.Run(kind, func(t *testing.T) {
			r := s.report(t)
			if len(r.Result.Anomalies) != 1 || r.Result.Anomalies[0].Kind != kind {
				t.Fatalf("got %s", printed(r))
			}
			golden(t, kind, printed(r))
			wantExplained(t, r)
		})
	}
}

// wantExplained checks that the terminal, the JSON and the page say the same,
// and that the core's file is rejected by itself.
func wantExplained(t *testing.T, r *Report) {
	t.Helper()
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, r))
	summary := r.Result.Anomalies[0].Summary
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	wantText(t, words(printed(r)), words(summary), "<- culprit")
	heading, rest, _ := strings.Cut(summary, ". ")
	wantText(t, html.UnescapeString(readFile(t, dir, runfolder.ReportFile)), heading+"</h1>", rest, `href="core-1.jsonl"`, `href="core-1.html"`)
	saved, err := runfolder.ReadResult(dir)
	must(t, err)
	wantText(t, saved.Anomalies[0].Summary, summary)

	core, err := history.Load(t.Context(), filepath.Join(dir, "core-1.jsonl"), history.Options{})
	must(t, err)
	if got := check.Check(t.Context(), core, check.Options{Engine: "porcupine"}); got.Verdict != check.Invalid {
		t.Errorf("the core alone is %s: %s", got.Verdict, got.Reason)
	}
}

func TestPublicHistoriesAreExplained(t *testing.T) {
	const dir = "../../shared/histories"
	verdicts, err := os.ReadFile(filepath.Join(dir, "verdicts.tsv"))
	if err != nil {
		t.Skip("the public histories are not in " + dir)
	}
	for line := range strings.Lines(string(verdicts)) {
		// A row with more fields needs flags, which the command's tests give it.
		if row := strings.Fields(line); len(row) == 2 && row[1] == "invalid" {
			t.Run(row[0], func(t *testing.T) {
				h, err := history.Load(t.Context(), filepath.Join(dir, row[0]), history.Options{})
				must(t, err)
				result := check.Check(t.Context(), h, check.Options{})
				if result.Verdict != check.Invalid {
					t.Fatalf("got %s: %s", result.Verdict, result.Reason)
				}
				wantExplained(t, FromHistory(result, h))
			})
		}
	}
}

func TestAKeyWithAFullStopStaysInTheHeading(t *testing.T) {
	s := newScript()
	s.key = `"St. Mary"`
	p := s.ok(1*ms, "write", "1").ok(2*ms, "read", "9").report(t).newPage("")
	if p.Title != "Garbage read on St. Mary" || !strings.HasPrefix(p.Violations[0].Text, "Client 2 read") {
		t.Errorf("got %q and %q", p.Title, p.Violations[0].Text)
	}
}

func TestAViolationWithoutAProofHasAHeading(t *testing.T) {
	r := staleRead().report(t)
	r.Result.Anomalies = []check.Anomaly{{Kind: "destroyed-data", Summary: "Destroyed data: no stream. It was never found again."}}
	if p := r.newPage(""); p.Title != "Destroyed data: no stream" || p.Violations[0].Text != "It was never found again." {
		t.Errorf("got %q and %q", p.Title, p.Violations[0].Text)
	}
}

func TestDestroyedDataPromisesNoCore(t *testing.T) {
	r := asRun(t, staleRead().report(t), "no stream\n")
	r.Result.Anomalies = []check.Anomaly{{Kind: evidence.DestroyedData, Summary: "Destroyed data: no stream. It was never found again."}}
	r.Result.Notices = []string{"Its log ends:\nfatal: no stream"}
	must(t, Write(t.Context(), r.Dir, r))
	page := readFile(t, r.Dir, runfolder.ReportFile)
	wantText(t, page, "The end of each node's log", `<pre class="output" tabindex="0">fatal: no stream</pre>`)
	if strings.Contains(page, "For a bug report") {
		t.Error("the page has a section for files that do not exist")
	}
}

func TestLongValuesAreToldApartAndGivenWhole(t *testing.T) {
	for _, padding := range []int{12, 200} { // the paragraph has room for the shorter, but a row has not
		pad := strings.Repeat("x", padding)
		old, recent := history.String(pad+",v=41,"+pad+"yyyyyyyy"), history.String(pad+",v=58,"+pad+"yyyyyyyy")
		r, dir := newScript().ok(1*ms, "write", old).ok(2*ms, "write", recent).ok(3*ms, "read", old).report(t), t.TempDir()
		for i, row := range r.newPage(dir).Violations[0].Timelines[0].Ops {
			wantText(t, row.Bars[0].Label, []string{"41", "58", "41"}[i])
		}
		must(t, Write(t.Context(), dir, r))
		wantText(t, html.UnescapeString(readFile(t, dir, runfolder.ReportFile)), "write "+string(recent), "read → "+string(old))
	}
}

func TestACoreSaysWhatWasWeakenedOrInvented(t *testing.T) {
	s := newScript().ok(1*ms, "put", `"a"`).ok(2*ms, "get", `"a"`).ok(3*ms, "append", `"b"`).ok(4*ms, "append", `"c"`).ok(5*ms, "get", `"ac"`)
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, s.report(t)))
	for _, file := range []string{runfolder.ReportFile, "core-1.jsonl", "core-1.html"} {
		wantText(t, readFile(t, dir, file), "invented, for a value that the key may have held", "weakened from ok to info")
	}
	wantText(t, readFile(t, dir, "core-1.html"), "numbered by Porcupine", "invented: put", "client 4: maybe append", "client 5: get")
}

func TestValidHistoryTakesOneLine(t *testing.T) {
	got := printed(newScript().ok(1*ms, "write", "1").ok(2*ms, "read", "1").report(t))
	if want := "history.jsonl: valid (2 operations, register model)\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestValidRun(t *testing.T) {
	s := newScript().fault(100*ms, 300*ms, "pause", "", "n1").fault(200*ms, 400*ms, "pause", "", "n2").fault(500*ms, 600*ms, "kill", "", "n1")
	for i := range int64(100) {
		outcome := history.OK
		if i >= 50 && i < 60 {
			outcome = history.Fail
		}
		s.op(i*10*ms+ms, i*10*ms+3*ms, outcome, "write", history.Int(i))
	}
	r := asRun(t, s.report(t), "last words\n")
	r.Run.LeftOut = []string{"Faults were aimed at random nodes."}
	golden(t, "valid-run", printed(r))

	const own = `{"verdict":"valid"}`
	writeFile(t, filepath.Join(r.Dir, runfolder.ResultFile), own)
	must(t, Write(t.Context(), r.Dir, r))
	wantText(t, readFile(t, r.Dir, runfolder.ReportFile), "not tried: partition, membership.", "aimed at random nodes", "last words", "loadgen run --seed 7")
	if readFile(t, r.Dir, runfolder.ResultFile) != own {
		t.Error("the run's own result was written over")
	}
}

func TestManyKeysAreGrouped(t *testing.T) {
	s := newScript()
	for i := range int64(300) {
		s.key = history.String(fmt.Sprint("k", i))
		s.ok(1*ms+i, "write", "1").ok(2*ms+i, "write", "2").ok(3*ms+i, "read", "1").ok(4*ms+i, "read", "2")
	}
	r, dir := s.ok(5*ms, "read", "2").report(t), t.TempDir()
	got := printed(r)
	wantText(t, got, "299 other keys: k1, k2,", "287 more")
	if n := strings.Count(got, "<- culprit"); n != 1 {
		t.Errorf("%d timelines in:\n%s", n, got)
	}
	must(t, Write(t.Context(), dir, r))
	if cores, _ := filepath.Glob(filepath.Join(dir, "core-*.jsonl")); len(cores) != 1 {
		t.Errorf("cores: %v", cores)
	}
}

func TestLargeCoreShowsWhatTheParagraphNames(t *testing.T) {
	r := staleRead().report(t)
	a := &r.Result.Anomalies[0]
	a.Summary, a.Culprit, a.Proof.Ops = "Lost write. It lacks client 1's append 1.", 999, nil
	for i := range 500 {
		a.Proof.Ops = append(a.Proof.Ops, shown{
			Call: 2 * i, Return: 2*i + 1, Process: fmt.Sprint(i), Label: fmt.Sprint("append ", i), Outcome: history.OK, Culprit: i == 499,
		})
	}
	wantText(t, printed(r), "append 1  ", "append 498", "<- culprit", "493 more operations")
}

func TestUnreadHistoryStillGetsAPage(t *testing.T) {
	r, dir := FromHistory(check.Result{Path: "h", Verdict: check.Error, Reason: "h:3: not JSON"}, nil), t.TempDir()
	wantText(t, printed(r), "h: error", "h:3: not JSON")
	must(t, Write(t.Context(), dir, r))
	wantText(t, readFile(t, dir, runfolder.ReportFile), "h:3: not JSON")
}

func TestSpentBudgetStillGivesThePageAndTheCore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	must(t, Write(ctx, dir, staleRead().report(t)))
	page := readFile(t, dir, runfolder.ReportFile)
	wantText(t, page, "core-1.jsonl")
	if strings.Contains(page, "core-1.html") {
		t.Error("the page links to a file that was not written")
	}
}

func TestOddClocksKeepTheRecordOrder(t *testing.T) {
	for name, clock := range map[string]func(i int) int64{
		"none":      func(int) int64 { return 0 },
		"stuck":     func(int) int64 { return 5 },
		"backwards": func(i int) int64 { return int64(100-i) * ms },
		"a date":    func(i int) int64 { return 1_800_000_000_000*ms + int64(i)*ms },
		"wild":      func(i int) int64 { return int64(i) * 0x3fff_ffff_ffff_fff1 },
	} {
		t.Run(name, func(t *testing.T) {
			s := staleRead()
			s.history(t) // puts the records in order
			for i := range s.records {
				s.records[i].Time = clock(i)
			}
			h, err := history.FromRecords(s.records)
			must(t, err)
			r := FromHistory(check.Check(t.Context(), h, check.Options{}), h)
			wantExplained(t, r)
			end := 0.0
			for _, row := range r.newPage("").Violations[0].Timelines[0].Ops {
				b := row.Bars[0]
				if b.From <= end || b.To-b.From < 0.02 || b.To > 1 {
					t.Errorf("%s is drawn at %v, after %v", b.Label, b.span, end)
				}
				end = b.To
			}
		})
	}
}

func TestTerminalEscapesStayText(t *testing.T) {
	r := hostileRun(t)
	var summary strings.Builder
	PrintSummary(&summary, []Entry{NewEntry(hostile, r), {Dir: hostile, Verdict: check.Error, Summary: hostile}})
	must(t, Write(t.Context(), r.Dir, r))
	if saved, err := runfolder.ReadResult(r.Dir); err != nil || saved.Path != hostile || strings.Contains(readFile(t, r.Dir, runfolder.ResultFile), "\u202e") {
		t.Errorf("the JSON has raw controls, or has changed them: %v", err)
	}
	for _, got := range []string{printed(r), summary.String()} {
		wantText(t, got, `\x1b[2J\u202e`)
		if strings.ContainsAny(got, "\x1b\u202e") {
			t.Errorf("raw escapes in %q", got)
		}
	}
	if got, want := Printable("é 世 '\"\\\n\x9b\u009b"), "é 世 '\"\\\\n\ufffd\\u009b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShortLabelKeepsWhatACASFound(t *testing.T) {
	long := strings.Repeat("1,", 20)
	for label, want := range map[string]string{
		`cas "` + long + `" → "2,", found "3,"`:   `cas …, found "3,"`,
		`cas "2," → "3,", found "` + long + `4,"`: `cas …, found …,1,1,1,1,1,1,1,1,1,4,"`,
	} {
		if got := fitLabel(shown{Label: label, Outcome: history.Fail}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPageClaimsOnlyWhatWasDecided(t *testing.T) {
	written := func(s *script, reads string) string {
		h, dir := s.history(t), t.TempDir()
		must(t, Write(t.Context(), dir, FromHistory(check.Check(t.Context(), h, check.Options{Reads: reads, Partial: true}), h)))
		return html.UnescapeString(readFile(t, dir, runfolder.ReportFile))
	}
	wantText(t, written(staleRead(), check.Stale), "Valid with stale reads</h1>", "does not show linearizability")
	wantText(t, written(newScript().ok(1*ms, "write", "1").ok(2*ms, "read", "9"), check.Stale), "core-1.jsonl --reads stale")
	wantText(t, written(newScript().ok(1*ms, "commit", "4").ok(2*ms, "watch", `{"from":1,"events":[{"revision":4,"value":4}]}`), ""),
		"an order of the commits and reads", "The watches were checked directly")
	wantText(t, written(newScript().ok(1*ms, "commit", "4").ok(2*ms, "watch", `{"from":1,"events":[{"revision":4,"value":5}]}`), ""),
		"The direct check of watches rejects it", "histcheck check core-1.jsonl", "No sequence of events explains", "watch got 5 at revision 4")
}
