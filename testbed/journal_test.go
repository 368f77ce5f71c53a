package testbed

import (
	"path/filepath"
	"testing"
	"time"

	"faultline/check"
	"faultline/history"
	"faultline/runfolder"
)

func TestFinalReadOfAFreedKeyIsStillJudged(t *testing.T) {
	for finalRead, want := range map[string]check.Verdict{
		"last":      check.Valid,
		"timed out": check.Valid, // it landed after the key was sealed
		"first":     check.Invalid,
	} {
		dir := t.TempDir()
		recorder, err := history.Create(filepath.Join(dir, runfolder.HistoryFile))
		if err != nil {
			t.Fatal(err)
		}
		j := newJournal(recorder, 1, func(err error) { t.Error(err) })
		j.lifetime = 3
		do := func(a access, f, value string, outcome history.Type) {
			record := j.invoke(a, history.Record{Process: history.Int(0), F: f, Value: history.String(value)})
			record.Type = outcome
			j.complete(a, record, f == "write", value)
		}
		first := j.take(0, true)
		do(first, "write", "first", history.OK)
		do(j.take(0, true), "write", "timed out", history.Info)
		last := j.take(0, true)
		do(j.take(0, true), "write", "on the next key", history.OK)
		if _, ready := j.takeRetired(); ready {
			t.Fatal("a key is ready to be sealed while a write is open on it")
		}
		do(last, "write", "last", history.OK)
		seal, _ := j.takeRetired()
		do(seal, "read", "last", history.OK)
		judge := &judge{ctx: t.Context(), journal: j, model: Register}
		if judge.checkNews(); first.records != nil {
			t.Fatal("a sealed and checked key is still in memory")
		}

		do(j.takeKey(first.key), "read", finalRead, history.OK)
		if err := recorder.Close(); err != nil {
			t.Fatal(err)
		}
		if got := judge.conclude(dir); got.Verdict != want {
			t.Errorf("a final read of %q gives %s (%s), want %s", finalRead, got.Verdict, got.Reason, want)
		}
	}
}

func TestSoakRunsFillTheBudgetWithoutASliver(t *testing.T) {
	const longest, overhead = 30 * time.Second, time.Second
	for budget := MinBudget; budget < 10*time.Minute; budget += 700 * time.Millisecond {
		left := budget
		for duration := fit(left, longest, overhead); duration > 0; duration = fit(left, longest, overhead) {
			if duration > longest || duration < min(budget-3*overhead, 10*time.Second) {
				t.Fatalf("a budget of %v has a run of %v", budget, duration)
			}
			left -= duration + overhead
		}
		if left < 0 || left > 2*overhead {
			t.Fatalf("a budget of %v ends with %v left", budget, left)
		}
	}
}
