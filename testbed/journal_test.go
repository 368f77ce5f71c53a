package testbed

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
	"faultline/runfolder"
	"faultline/workload"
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
		j := newJournal(recorder, retirement{lifetime: 3}, func(err error) { t.Error(err) })
		do := func(a access, f, value string, outcome history.Type) {
			record := j.invoke(a, history.Record{Process: history.Int(0), F: f, Key: history.String(a.name), Value: history.String(value)})
			record.Type = outcome
			j.complete(a, record, f == "write", cluster.Event{Value: value})
		}
		first := j.take(0, true)
		do(first, "write", "first", history.OK)
		do(j.take(0, true), "write", "timed out", history.Info)
		last := j.take(0, true)
		do(j.take(0, true), "write", "on the next key", history.OK)
		if j.takeRetired().sealing {
			t.Fatal("a key is ready to be sealed while a write is open on it")
		}
		do(last, "write", "last", history.OK)
		seal := j.takeRetired()
		do(seal, "read", "last", history.OK)
		judge := &judge{ctx: t.Context(), journal: j, dir: dir, options: checkOptions(workload.Register{}.Kind(), check.Linearizable)}
		if judge.checkNews(); first.records != nil {
			t.Fatal("a sealed and checked key is still in memory")
		}

		do(j.takeKey(first.key), "read", finalRead, history.OK)
		if err := recorder.Close(); err != nil {
			t.Fatal(err)
		}
		if got := judge.conclude(); got.Verdict != want {
			t.Errorf("a final read of %q gives %s (%s), want %s", finalRead, got.Verdict, got.Reason, want)
		}
	}
}

func TestAFreedKeyDoesNotKeepWhatItHeld(t *testing.T) {
	const keys, size = 100, 256 << 10
	recorder, err := history.Create(filepath.Join(t.TempDir(), runfolder.HistoryFile))
	if err != nil {
		t.Fatal(err)
	}
	defer recorder.Close()
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	j, before := newJournal(recorder, retirement{}, func(err error) { t.Error(err) }), heap()
	for slot := range keys {
		k := j.take(slot, true).key
		j.seal(k, history.String(strings.Repeat("x", size)))
		j.snapshot(k)
	}
	if grown := heap() - before; len(j.keys()) != keys || grown > keys*size/2 {
		t.Errorf("%d freed keys hold %d bytes", len(j.keys()), grown)
	}
}
