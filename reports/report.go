// Package reports shows results: in a terminal, as a page that works offline,
// and, over many runs, as an index, JUnit XML and a Markdown summary.
package reports

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"faultline/check"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/activity"
	"faultline/internal/spell"
	"faultline/runfolder"
)

// Report is everything that is shown about one history or run.
type Report struct {
	Result   check.Result
	Activity *activity.Activity // nil if the history could not be read
	Faults   []history.Fault
	Timed    bool           // false if times are only positions in the history
	Run      *runfolder.Run // nil for an imported history
	Dir      string         // the run folder, which has the nodes' logs
	Command  string         // repeats the check, when Run is nil
	IndexDir string         // has an index that lists this report, if set

	epoch int64 // the time that is shown as 0
}

// FromHistory returns the report on a checked history. h is nil if it could
// not be read.
func FromHistory(result check.Result, h *history.History) *Report {
	r := &Report{Result: result}
	if h == nil {
		return r
	}
	r.Activity, r.Faults, r.Timed = activity.New(), h.Faults, h.Timed
	if len(h.Ops) > 0 && (h.Ops[0].Start < 0 || h.Ops[0].Start > int64(365*24*time.Hour)) {
		r.epoch = h.Ops[0].Start // these times count from a date, not from the start
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		start, end := r.when(int(op.Call), op.Start), r.when(int(op.Return), op.End)
		if op.Return == history.Never {
			end = start
		}
		r.Activity.Add(start, end, op.Outcome, writes(h, op))
	}
	return r
}

// FromRun returns the report on a run that has just finished.
func FromRun(f *runfolder.Folder) *Report {
	return &Report{Result: f.Result, Activity: f.Activity, Faults: f.Faults, Timed: true, Run: f.Run, Dir: f.Dir}
}

func writes(h *history.History, op *history.Op) bool {
	if op.F == history.Txn {
		return slices.ContainsFunc(h.Steps(op), func(s history.TxnStep) bool { return s.F != history.Read })
	}
	return op.F != history.Read && op.F != history.Get
}

// when places a record on the report's clock, which counts records if the
// history has no times.
func (r *Report) when(position int, at int64) int64 {
	if r.Timed {
		return at - r.epoch
	}
	return int64(position)
}

// evidence is nil for an imported history, and for a run whose load never began.
func (r *Report) evidence() *evidence.Evidence {
	if r.Run == nil {
		return nil
	}
	return r.Run.Evidence
}

// crash returns the crash that is the reason for the verdict, or nil.
func (r *Report) crash() *evidence.Crash {
	if r.Run == nil || r.Result.Verdict != check.Error {
		return nil
	}
	return r.Run.Crash
}

// command repeats the run, or else the check.
func (r *Report) command() string {
	if r.Run != nil {
		return r.Run.Command
	}
	return r.Command
}

// caveats says what the verdict does not cover.
func (r *Report) caveats() []string {
	var caveats []string
	if r.Run != nil {
		if r.Result.Verdict == check.Valid {
			caveats = untried(knownKinds(r.Run), countKinds(r.Faults))
		}
		if r.Result.Verdict != check.Invalid { // a violation stands, whatever was left out
			caveats = append(caveats, r.Run.LeftOut...)
		}
		if prefix := r.Run.KeyPrefix; prefix != "" {
			caveats = append(caveats, "The run's keys are still in the cluster, under the prefix "+prefix)
		}
	}
	return append(caveats, r.Result.Notices...)
}

// A finding is an anomaly that is shown in full, and those that it stands for.
type finding struct {
	check.Anomaly
	Others []check.Anomaly
}

const (
	ungrouped = 3  // so many anomalies are each shown in full
	namedKeys = 12 // so many of a group's other keys are named in a sentence
)

// findings keeps the anomalies' order, in which the clearest leads. One event often
// breaks many keys in the same way, so beyond a few the first of each kind speaks for it.
func (r *Report) findings() []finding {
	anomalies := r.Result.Anomalies
	var findings []finding
	for _, a := range anomalies {
		i := slices.IndexFunc(findings, func(f finding) bool { return f.Kind == a.Kind })
		if i < 0 || len(anomalies) <= ungrouped {
			findings = append(findings, finding{Anomaly: a})
		} else {
			findings[i].Others = append(findings[i].Others, a)
		}
	}
	return findings
}

// Also names the other keys that broke in the same way.
func (f finding) Also() string {
	if len(f.Others) == 0 {
		return ""
	}
	var keys []string
	for _, a := range f.Others {
		keys = append(keys, a.Key.Text())
	}
	named := append(slices.Clone(keys[:min(len(keys), namedKeys)]), f.Key.Text())
	for i, key := range named[:len(named)-1] {
		keys[i] = cmp.Or(spell.Difference(key, named, clipKey), clipKey(key))
	}
	return fmt.Sprintf("The same kind of violation is on %s: %s.", plural(len(f.Others), "other key"), spell.Series(keys, namedKeys))
}

// culprit returns the operation that no order can explain.
func culprit(a check.Anomaly) (check.Shown, bool) {
	i := slices.IndexFunc(a.Proof.Ops, func(op check.Shown) bool { return op.Culprit })
	if i < 0 {
		return check.Shown{}, false
	}
	return a.Proof.Ops[i], true
}
