package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/spell"
)

// A record of a core's file says in its Detail how it differs from the history.
const (
	startsKey  = "invented, for a value that the key may have held when the core begins"
	standsIn   = "invented, to stand for operations that were left out"
	showsModel = "invented, to show the model; it fails and changes nothing"
	cut        = "cut down to the part that matters"
)

func note(r *history.Record, text string) {
	r.Detail = strings.TrimPrefix(r.Detail+"; "+text, "; ")
}

func cutDown(r *history.Record, value history.Value) {
	if r.Value != value {
		r.Value = value
		note(r, cut)
	}
}

func recordAt(records []history.Record, position int32) *history.Record {
	return &records[slices.IndexFunc(records, func(r history.Record) bool { return r.Index == int(position) })]
}

// Notes says how a core's file differs from its history, with the lines that each sentence is about.
func (p Proof) Notes() []string {
	const mostLines = 8
	var details []string
	lines := map[string][]string{}
	for i, r := range p.Records {
		if r.Detail != "" && lines[r.Detail] == nil {
			details = append(details, r.Detail)
		}
		lines[r.Detail] = append(lines[r.Detail], strconv.Itoa(i+1))
	}
	for i, detail := range details {
		details[i] = fmt.Sprintf("%s %s: %s.", english.PluralWord(len(lines[detail]), "Line", ""), spell.Series(lines[detail], mostLines), detail)
	}
	return details
}

// coreRecords returns the records of the shown operations, with the outcomes that
// core has weakened them to.
//
// In a history that was ordered by time, one process's operations can overlap.
// A file cannot say that, so the later one gets a process of its own.
func (n narrator) coreRecords(core []models.Op, shown []int32) (records []history.Record) {
	last := map[history.Value]history.Record{}
	for _, id := range shown {
		outcome := n.Ops[id].Outcome
		if kept := among(core, []int32{id}); kept != nil && kept[0].Maybe {
			outcome = history.Info
		}
		op := n.RecordsOf(&n.Ops[id], outcome)
		if recorded := n.Ops[id].Outcome; outcome != recorded {
			note(&op[len(op)-1], fmt.Sprintf("weakened from %s to info, since the violation stands whether or not it took effect", recorded))
		}
		call := op[0]
		if before, seen := last[call.Process]; seen && (before.Type == history.Invoke || before.Index > call.Index) {
			for i := range op {
				op[i].Process = history.String(fmt.Sprintf("%s at %d", call.Process.Text(), call.Index))
				note(&op[i], "given a process of its own, since it overlaps another operation of its client")
			}
		}
		last[op[0].Process], records = op[len(op)-1], append(records, op...)
	}
	slices.SortFunc(records, func(a, b history.Record) int { return cmp.Compare(a.Index, b.Index) })
	return records
}

// opening returns the records that run each group of calls concurrently and
// successfully, ahead of rest. Their processes are numbers that rest does not use.
func opening(rest []history.Record, groups [][]history.Record) (records []history.Record) {
	used, process := map[history.Value]bool{}, 0
	for _, r := range rest {
		used[r.Process] = true
	}
	for _, calls := range groups {
		for i := range calls {
			for used[history.Int(process)] {
				process++
			}
			calls[i].Time, calls[i].Process = rest[0].Time, history.Int(process)
			process++
		}
		records = append(records, calls...)
		for _, r := range calls {
			r.Type = history.OK
			records = append(records, r)
		}
	}
	return records
}

// promising returns compile with the promise that a core was rejected under. A
// file that starts later no longer shows how far its reads can lag, so it gets none.
func promising[S trusted.Spec](core trusted.Weakening[S], compile func(*history.History) trusted.Original[S]) func(*history.History) trusted.Original[S] {
	reads := core.Reads()
	if len(core.Spelled()) > len(core.Ops()) {
		return compile
	}
	return func(h *history.History) trusted.Original[S] { return compile(h).Promising(reads) }
}

// renumber makes records a file of their own. Its times never go back, since a
// few operations from both sides of a clock's step would look like joined files.
func renumber(records []history.Record) []history.Record {
	for i := range records {
		records[i].Index, records[i].Time = i, max(records[i].Time, records[max(i-1, 0)].Time)
	}
	return records
}

// setFile makes records the file of a's core, which compile must be able to read.
func setFile[S trusted.Spec](a *Anomaly, records []history.Record, compile func(*history.History) trusted.Original[S]) {
	a.Proof.Records = renumber(records)
	if len(a.Core) <= mostVisualized {
		a.Proof.page = func(w io.Writer) error { return page(w, records, compile) }
	}
}
