package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"faultline/check"
	"faultline/history"
	"faultline/runfolder"
)

// These keep a page small whatever the history.
const (
	pageFaults = 4000
	pageValue  = 100_000 // characters of one operation
	pageOthers = 100     // paragraphs for the other keys of a group
)

// A page is what report.html shows.
type page struct {
	Result     check.Result
	Title      string
	Scope      string
	Lead       string // the first paragraph, unless there is a violation
	Reason     string
	Output     string // the reason's further lines
	Caveats    []string
	Tested     []fact
	Command    string
	IsRun      bool
	Index      string // a link
	Violations []violation
	Overview   *overview
	Operations table
	FaultKinds table
	Faults     []faultRow
	FaultCount int
	Logs       []nodeLog
	Settings   []fact
	Recipe     *recipe
}

// A violation is a finding as the page shows it.
type violation struct {
	finding
	ID        string
	Title     string          // the paragraph's first sentence, which names the kind and the key
	Text      string          // the rest of it
	Listed    []check.Anomaly // some of Others
	Cycle     *cycle
	Timelines []timeline
	Whole     []fact // the operations whose labels leave something out
	Hidden    int    // operations of the core that have no row
	Summed    bool   // the core may also have sums of a counter's adds

	CoreFile, CoreCommand, PorcupineFile string
}

// A faultRow is one fault in the page's full list.
type faultRow struct {
	history.Fault
	Began, Lasted, OK string
	Length            int64
	Culprit           bool // the first violation's culprit ran during it
	Nearest           bool // of all, to that culprit
	Span              span // in the whole run
}

func (r *Report) newPage(outDir string) *page {
	p := &page{
		Result: r.Result, Scope: r.scope(), Caveats: r.caveats(), Tested: tested(r.evidence()), Command: r.command(), IsRun: r.Run != nil,
		Operations: r.operationsTable(), FaultKinds: r.faultsTable(), FaultCount: len(r.Faults),
	}
	for i, f := range r.findings() {
		p.Violations = append(p.Violations, r.newViolation(f, i+1))
	}
	p.Title, p.Lead = r.heading()
	p.Reason, p.Output = headline(r.Result.Reason), afterHeadline(r.Result.Reason)
	if r.crash() != nil && strings.HasSuffix(p.Reason, p.Title) {
		p.Reason = "" // the heading says it
	} else if r.Result.Verdict == check.Unknown {
		p.Reason = strings.ReplaceAll(p.Reason, "); ", ");\n") // a line for each doubt, which ends with its advice
	}
	var first check.Anomaly
	if len(p.Violations) > 0 {
		first, p.Title = p.Violations[0].Anomaly, p.Violations[0].Title
	}
	if r.Activity != nil && r.Activity.All().Sum() > 0 {
		p.Overview, p.Faults = r.newOverview(p.Violations), r.faultRows(first)
	}
	if r.Run != nil {
		p.Logs, p.Settings = r.logs(first, outDir), settings(r.Run)
		p.Recipe = r.newRecipe()
	}
	return p
}

// HasCores is false if nothing is wrong, or only that data was destroyed.
func (p *page) HasCores() bool {
	return slices.ContainsFunc(p.Violations, func(v violation) bool { return len(v.Proof.Ops) > 0 })
}

func (r *Report) heading() (title, lead string) {
	switch r.Result.Verdict {
	case check.Valid:
		title, lead = accepted(r.Result)
		if r.Run == nil && len(r.Faults) == 0 {
			lead += " The history records no faults."
		} else if r.Run == nil {
			lead += " The only kinds of fault that the history records are: " + strings.Join(r.kinds(), ", ") + "."
		}
		return title, lead
	case check.Invalid:
		return "Not linearizable", ""
	case check.Unknown:
		return "Nothing was proved", ""
	default:
		if crash := r.crash(); crash != nil {
			return crash.Node + " crashed: " + crash.Message, ""
		}
		return "The test could not be completed", ""
	}
}

// accepted says what a valid result has shown, and no more.
func accepted(result check.Result) (title, lead string) {
	title, ordered := "Linearizable", "all operations"
	if result.Model == check.Watch {
		title, ordered = "Linearizable, and no watch went wrong", "the commits and reads"
	}
	lead = "Porcupine accepted an order of " + ordered + " that agrees with real time and with everything that clients saw."
	if result.Reads != "" {
		title = "Valid with " + result.Reads + " reads"
		lead += " Only final reads had to be current: any other could take effect before it began, so this does not show linearizability."
	}
	if result.Model == check.Watch {
		lead += " The watches were checked directly: their events came in order, once each and with no gap."
	}
	return title, lead
}

func (r *Report) newViolation(f finding, n int) violation {
	v := violation{finding: f, ID: fmt.Sprintf("violation-%d", n), Listed: f.Others[:min(len(f.Others), pageOthers)]}
	v.Title, v.Text = f.Proof.Title, strings.TrimPrefix(f.Summary, f.Proof.Title+". ")
	if v.Title == "" { // it is not from the checker, so it names no key
		v.Title, v.Text, _ = strings.Cut(f.Summary, ". ")
	}
	v.Cycle, v.Summed = newCycle(f.Anomaly), r.Result.Model == check.Counter
	ops := coreOps(f.Anomaly)
	v.Whole = wholeValues(ops)
	v.Hidden = len(f.Proof.Ops) - len(ops)
	switch {
	case len(ops) == 0:
	case r.Timed:
		v.Timelines = []timeline{r.newTimeline(f.Anomaly, ops, stretched), r.newTimeline(f.Anomaly, ops, toScale)}
		v.Timelines[1].ToScale = true
	default:
		v.Timelines = []timeline{r.newTimeline(f.Anomaly, ops, evenly)}
	}
	return v
}

func wholeValues(ops []shown) (whole []fact) {
	for _, op := range ops {
		if Printable(op.Whole) != shortLabel(op, ops) && op.Whole != "" {
			whole = append(whole, fact{rowName(op), clip(op.Whole, pageValue)})
		}
	}
	return whole
}

func (r *Report) faultRows(first check.Anomaly) []faultRow {
	op, found := culprit(first)
	all := r.extent()
	closest := faultsNear(r.Faults, check.Anomaly{Culprit: first.Culprit}, 1)
	var rows []faultRow
	for _, f := range faultsNear(r.Faults, first, pageFaults) {
		w := r.window(f)
		f.Detail = withOutcome(f.Detail, f)
		row := faultRow{
			Fault: f, Began: r.moment(w.From, 3), Lasted: r.length(w.Length()), OK: count(r.Activity.Succeeded(w.From, w.To)),
			Culprit: found && int(f.Call) <= first.Culprit && (f.Return == history.Never || op.Call <= int(f.Return)),
			Span:    place(all, w), Length: w.Length(), Nearest: found && f.Call == closest[0].Call,
		}
		if f.Return == history.Never {
			row.Lasted = "never ended"
		}
		rows = append(rows, row)
	}
	return rows
}

// settings lists those that a run had, under the names of their flags.
func settings(run *runfolder.Run) []fact {
	var facts []fact
	for _, flag := range run.Settings.Flags() {
		facts = append(facts, fact(flag))
	}
	if !run.Started.IsZero() {
		facts = append(facts, fact{"time 0", run.Started.UTC().Format("2006-01-02 15:04:05.000 MST")})
	}
	if run.Evidence == nil && run.Elections > 0 { // the first release
		facts = append(facts, fact{"elections", count(run.Elections)}, fact{"membership changes", count(run.Changes)})
	}
	for _, name := range slices.Sorted(maps.Keys(run.Versions)) {
		if version := run.Versions[name]; version != "" {
			facts = append(facts, fact{name + " version", version})
		}
	}
	return facts
}
