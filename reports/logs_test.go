package reports

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"faultline/internal/nodelog"
	"faultline/runfolder"
)

// shownLog returns the excerpt of n2's log. The culprit of staleRead is open from 3.503 s for 200 µs.
func shownLog(r *Report, marks ...runfolder.LogMark) string {
	for i := range marks {
		marks[i].Node = "n2"
	}
	r.Run.LogMarks = marks
	var b strings.Builder
	for _, line := range r.newPage(r.Dir).Logs[0].Lines {
		fmt.Fprintf(&b, "%s|%s\n", line.Time, line.Text)
	}
	return b.String()
}

func TestLogLinesAreOnTheRunsClock(t *testing.T) {
	const old, recent = "panic: long ago\n", `ts=2031-05-06T07:45:02.400+05:45 a
1:M 06 May 2031 02:00:02.50310 b
I0506 02:00:02.520123 c
02:00:42,530 a clock that is wrong
`
	r := asRun(t, staleRead().report(t), old+recent+"last words\n")
	r.Run.Started = time.Date(2031, 5, 6, 1, 59, 59, 0, time.UTC)
	got := shownLog(r, runfolder.LogMark{Time: 200 * ms, Size: int64(len(old))}, runfolder.LogMark{Since: 3390 * ms, Time: 3590 * ms, Size: int64(len(old + recent))})
	if want := `by 0.200 s|panic: long ago
|3.2 s later
3.400 s|ts=2031-05-06T07:45:02.400+05:45 a
3.503 s|the culprit began
3.503 s|1:M 06 May 2031 02:00:02.50310 b
3.503 s|the culprit ended
3.520 s|I0506 02:00:02.520123 c
by 3.590 s|02:00:42,530 a clock that is wrong
after 3.590 s|last words
`; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestALogThatEndedLongBeforeTheCulpritSaysSo(t *testing.T) {
	got := shownLog(asRun(t, staleRead().report(t), "panic\n"), runfolder.LogMark{Time: 503 * ms, Size: 6})
	wantText(t, got, "by 0.503 s|panic\n|3 s later\n3.503 s|the culprit began\n3.503 s|the culprit ended\n")
}

func TestAPageElsewhereLinksToTheWholeLog(t *testing.T) {
	r := asRun(t, staleRead().report(t), "a line\n")
	out := filepath.Join(r.Dir, "other", "out")
	must(t, Write(t.Context(), out, r))
	wantText(t, readFile(t, out, runfolder.ReportFile), `href="../../nodes/n2.log"`)
}

func TestLongLogsAreCutAroundTheCulprit(t *testing.T) {
	const lineBytes, lines = 100, 200_000
	var log strings.Builder
	for i := range lines {
		fmt.Fprintf(&log, "%098d\r\n", i)
	}
	r := asRun(t, staleRead().report(t), log.String())
	must(t, nodelog.Compact(runfolder.LogPath(r.Dir, "n2")))
	around := func(line int64) string {
		return shownLog(r, runfolder.LogMark{Time: 3490 * ms, Size: line*lineBytes - 4}, runfolder.LogMark{Time: 3600 * ms, Size: lines * lineBytes})
	}
	for _, line := range []int64{100, 150_000} {
		got := around(line)
		wantText(t, got, fmt.Sprintf("%098d\n3.503 s|the culprit began\n3.503 s|the culprit ended\nby 3.600 s|%098d\n", line-1, line))
		if n := strings.Count(got, "\n"); n != linesBefore+2+linesAfter {
			t.Errorf("%d lines around line %d", n, line)
		}
	}
	wantText(t, around(20_000), "to cap this log]\n3.503 s|the culprit began")
}
