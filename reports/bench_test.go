package reports

import (
	"io"
	"testing"
	"time"

	"faultline/check"
	"faultline/history"
	"faultline/runfolder"
)

// longRun returns a million operations on one key over 100 s, under 600
// faults, with one stale read near the end if asked.
func longRun(b *testing.B, stale bool) *history.History {
	const rounds, round = 500_000, 200 * µs
	s := newScript()
	for i := range int64(rounds) {
		seen := i
		if stale && i == rounds-1000 {
			seen -= 5
		}
		s.clients = int(i % 16 * 2)
		s.op(i*round, i*round+(20+i%61)*µs, history.OK, "write", history.Int(i))
		s.op(i*round+90*µs, i*round+(110+i%83)*µs, history.OK, "read", history.Int(seen))
		if i%833 == 0 {
			s.fault(i*round, i*round+300*ms, jepsenKinds[i%4], "the links into n1 were held", "n1", "n3")
		}
	}
	return s.history(b)
}

// BenchmarkMillion measures what one stale read among a million operations
// costs to explain, render and open. Explaining is the time to check it, less
// the time to check the same history without it.
func BenchmarkMillion(b *testing.B) {
	valid, invalid, p, dir := longRun(b, false), longRun(b, true), tab{startChromium(b), b}, b.TempDir()
	spent := map[string]time.Duration{}
	timed := func(unit string, f func()) {
		start := time.Now()
		f()
		spent[unit] += time.Since(start)
	}
	var result check.Result
	for b.Loop() {
		timed("check-valid-ms", func() { result = check.Check(b.Context(), valid, check.Options{}) })
		timed("check-and-explain-ms", func() { result = check.Check(b.Context(), invalid, check.Options{}) })
		timed("render-ms", func() {
			r := FromHistory(result, invalid)
			Print(io.Discard, r)
			must(b, Write(b.Context(), dir, r))
		})
		p.open(1200, dir, runfolder.ReportFile)
		p.until(`$(".overview .tick")`)
		opened, _ := time.ParseDuration(p.eval(`performance.now() + "ms"`)) // since the navigation began
		spent["open-ms"] += opened
	}
	for unit, d := range spent {
		b.ReportMetric(float64(d.Milliseconds())/float64(b.N), unit)
	}
	b.ReportMetric(float64(len(result.Anomalies[0].Core)), "core-ops")
	b.ReportMetric(float64(len(readFile(b, dir, runfolder.ReportFile)))/1000, "page-kB")
}
