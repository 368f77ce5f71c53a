package explain

import (
	"cmp"
	"fmt"
	"slices"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/spell"
)

// Violation is a core of a counter, a collection or a lock that Porcupine has rejected.
type Violation[S trusted.Spec] struct {
	Whole, Core trusted.Weakening[S]
	Culprit     int32 // an ID
	// Compile reads the core's own file under the same model, for Porcupine's page.
	Compile func(*history.History) trusted.Original[S]
}

// account is a story about a Violation while it is being worked out.
type account[S trusted.Spec] struct {
	Violation[S]
	narrator
	story
	x   *history.Op // the culprit
	ran []models.Op // the core's operations that clients ran
	// Further evidence to show. filed also goes in the core's file, where it changes nothing.
	beside, filed []int32
	lost          int
}

func newAccount[S trusted.Spec](v Violation[S]) *account[S] {
	n := narrator{History: v.Core.Part().History()}
	x := &n.Ops[v.Culprit]
	ran := slices.DeleteFunc(slices.Clone(v.Core.Ops()), func(op models.Op) bool { return op.ID == models.Synthetic })
	n = n.about(v.Culprit).about(ids(ran)...)
	return &account[S]{Violation: v, narrator: n, story: story{kind: NonLinearizable, key: n.Value(x.Key), culprit: v.Culprit}, x: x, ran: ran}
}

// titled returns the general kind under a title that says more.
func titled(title string) Kind { return Kind{NonLinearizable.Name, title} }

// say gives the story its kind and a sentence.
func (a *account[S]) say(kind Kind, format string, args ...any) {
	a.kind, a.reasons = kind, append(a.reasons, fmt.Sprintf(format, args...))
}

// inCore returns the core's operation with an ID, or nil.
func (a *account[S]) inCore(id int32) *models.Op {
	if i := slices.IndexFunc(a.ran, func(op models.Op) bool { return op.ID == id }); i >= 0 {
		return &a.ran[i]
	}
	return nil
}

// first returns the ID of the key's first operation that matches, as recorded.
func (a *account[S]) first(matches func(*history.Op) bool) (int32, bool) {
	members := a.Whole.Part().Members()
	if i := slices.IndexFunc(members, func(id int32) bool { return matches(&a.Ops[id]) }); i >= 0 {
		return members[i], true
	}
	return 0, false
}

// acknowledged says where op was acknowledged, and how long before the culprit began.
func (a *account[S]) acknowledged(op *history.Op) string {
	return "acknowledged" + a.node("on", op) + a.beforeCulprit(op)
}

func (a *account[S]) beforeCulprit(op *history.Op) string {
	return " " + a.gap(op.End, a.x.Start) + "before that " + a.noun(a.x) + " began"
}

// countGone adds the sentence that says how many acknowledged operations f are gone.
func (a *account[S]) countGone(prefix string, gone int, f history.Sym, suffix string) {
	acknowledged := 0
	for _, id := range a.Whole.Part().Members() {
		if op := &a.Ops[id]; op.F == f && op.Outcome == history.OK {
			acknowledged++
		}
	}
	if a.key != "" {
		suffix = " from this key" + suffix
	}
	a.lost, a.reasons = gone, append(a.reasons, prefix+Gone(gone, acknowledged, a.Value(f).Text())+suffix+".")
}

// finish tells the story. recorded returns the name of one of the core's operations
// and its value: what it returned, or for a synthetic one its argument. An empty
// value leaves the one in the history.
func (a *account[S]) finish(recorded func(*models.Op) (history.Sym, history.Value)) *Anomaly {
	if len(a.reasons) == 0 {
		a.reasons = []string{a.noOrder(a.culprit, a.ran)}
	}
	inFile := slices.Compact(slices.Sorted(slices.Values(append(ids(a.ran), a.filed...))))
	a.story.shown = slices.Compact(slices.Sorted(slices.Values(slices.Concat(inFile, a.beside, []int32{a.culprit}))))
	anomaly, records := a.tell(a.narrator, a.Core.Part()), a.coreRecords(a.ran, inFile)
	start := records[0].Time
	for i, op := range a.Core.Ops() {
		f, value := recorded(&op)
		if op.ID == models.Synthetic {
			records = append(records, a.synthetic(op, history.Record{
				Time: start, Process: history.String("stand-in " + spell.Count(i+1)), F: a.Value(f).Text(), Key: a.key, Value: value, Detail: standsIn,
			})...)
		} else if value != "" && !op.Maybe {
			cutDown(recordAt(records, op.Return), value)
		}
	}
	slices.SortFunc(records, func(a, b history.Record) int { return cmp.Compare(a.Index, b.Index) })
	anomaly.Lost = a.lost
	setFile(anomaly, a.withWrite(records), a.Compile)
	return anomaly
}

// synthetic returns the records of an operation that stands for others.
func (a *account[S]) synthetic(op models.Op, call history.Record) []history.Record {
	if op.Kind == models.Acquire {
		call.Process = a.Value(a.x.Process) // which goes on to release it
	}
	call.Index = int(op.Call)
	end := call
	if end.Index, end.Type = int(op.Return), history.OK; op.Maybe {
		end.Type = history.Info
	}
	if op.Return == models.Forever {
		return []history.Record{call}
	}
	return []history.Record{call, end}
}

// withWrite opens a file that only observes with a write that failed. Without any,
// it would not show its model, and would count as proving nothing.
func (a *account[S]) withWrite(records []history.Record) []history.Record {
	if slices.ContainsFunc(records, func(r history.Record) bool { return !slices.Contains([]string{"read", "dequeue", "drain"}, r.F) }) {
		return records
	}
	call := history.Record{Time: records[0].Time, Process: history.String("stand-in"), F: "enqueue", Key: a.key, Value: "0", Detail: showsModel}
	if a.x.F == history.Read {
		call.F = "add"
	}
	end := call
	end.Type = history.Fail
	return append([]history.Record{call, end}, records...)
}
