package testbed

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
	"faultline/runfolder"
	"faultline/workload"
)

// pending is an operation of a simulated client, between its invocation and its completion.
type pending struct {
	access
	record  history.Record
	applied bool
}

// liveRun drives a journal and its judge over a simulated store of registers.
type liveRun struct {
	*rand.Rand
	*judge
	store     map[string][]history.Value // every value that each key has held
	late      []pending                  // timed-out writes that may yet land
	open      []pending
	ops       int
	mistakeIn int  // the store answers one read in so many with an older value
	ending    bool // the reads are final
}

func (r *liveRun) begin(a access, write bool) {
	r.ops++
	record := history.Record{Process: history.Int(r.ops), F: "read", Key: history.String(a.name), Value: history.Null, Final: r.ending}
	if write {
		record.F, record.Value = "write", history.String(strconv.Itoa(r.ops))
	}
	r.open = append(r.open, pending{access: a, record: r.journal.invoke(a, record)})
}

func (r *liveRun) apply(op *pending) {
	held := append([]history.Value{history.Null}, r.store[op.name]...)
	switch op.applied = true; {
	case op.record.F == "write":
		r.store[op.name] = append(r.store[op.name], op.record.Value)
	case r.IntN(r.mistakeIn) == 0:
		op.record.Value = held[r.IntN(len(held))]
	default:
		op.record.Value = held[len(held)-1]
	}
}

// advance takes one open operation a step further.
func (r *liveRun) advance() {
	i := r.IntN(len(r.open))
	op, write := &r.open[i], r.open[i].record.F == "write"
	switch {
	case r.IntN(10) > 0 && !op.applied:
		r.apply(op)
		return
	case r.IntN(10) > 0 && op.applied:
		op.record.Type = history.OK
	case write:
		if op.record.Type = history.Info; !op.applied {
			r.late = append(r.late, *op)
		}
	default:
		op.record.Type = history.Fail
	}
	r.journal.complete(op.access, op.record, write, cluster.Event{})
	r.open = slices.Delete(r.open, i, i+1)
}

func (r *liveRun) play() {
	for range 400 {
		switch draw := r.IntN(20); {
		case draw == 0:
			r.checkNews()
		case draw == 1 && len(r.late) > 0 && r.IntN(3) == 0:
			r.apply(&r.late[0])
			r.late = r.late[1:]
		case len(r.open) > r.IntN(5):
			r.advance()
		case draw%2 == 0:
			r.begin(r.journal.take(r.IntN(2), true), true)
		default:
			a := r.journal.takeRetired()
			if !a.sealing {
				a = r.journal.take(r.IntN(2), false)
			}
			r.begin(a, false)
		}
	}
	r.ending = true
	// The final reads overlap each other, but no write.
	for _, keys := range [][]*key{nil, r.journal.keys(), r.journal.keys()} {
		for _, k := range keys {
			r.begin(r.journal.takeKey(k), false)
		}
		for len(r.open) > 0 {
			r.advance()
		}
	}
}

func TestLiveCheckingAgreesWithCheckingTheWholeFile(t *testing.T) {
	gist := func(result check.Result) string {
		text := fmt.Sprint(result.Verdict, " ", result.Ops)
		for _, a := range result.Anomalies {
			text += fmt.Sprint("; ", a.Key, " ", a.Kind, " ", a.Culprit)
		}
		return text
	}
	verdicts, freed := map[check.Verdict]int{}, 0
	for seed := range uint64(300) {
		dir := t.TempDir()
		recorder, err := history.Create(filepath.Join(dir, runfolder.HistoryFile))
		if err != nil {
			t.Fatal(err)
		}
		keys, reads, mistakeIn := retirement{lifetime: 3 + int(seed%8)}, check.Promises()[seed%3], 80
		if reads != check.Linearizable {
			keys.lag, mistakeIn = 1, 50
		}
		j := newJournal(recorder, keys, func(err error) { t.Error(err) })
		r := liveRun{
			Rand: rand.New(rand.NewPCG(seed, 0)), store: map[string][]history.Value{}, mistakeIn: mistakeIn,
			judge: &judge{ctx: t.Context(), journal: j, dir: dir, options: checkOptions(workload.Register{}.Kind(), reads)},
		}
		r.play()
		if err := recorder.Close(); err != nil {
			t.Fatal(err)
		}
		live := r.conclude()
		h, err := history.Load(t.Context(), dir, history.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if whole := check.Check(t.Context(), h, check.Options{Initial: history.Null, Reads: reads}); gist(live) != gist(whole) {
			t.Fatalf("seed %d: the run says %s, and its file %s", seed, gist(live), gist(whole))
		}
		verdicts[live.Verdict]++
		freed += len(slices.DeleteFunc(j.keys(), func(k *key) bool { return k.records != nil }))
	}
	if verdicts[check.Valid] < 50 || verdicts[check.Invalid] < 50 || freed < 500 {
		t.Errorf("the cases test too little: %v, with %d keys freed", verdicts, freed)
	}
}
