package reports

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"faultline/check"
	"faultline/history"
)

const (
	timelineFaults = 40
	timelineOthers = 60
	timelineLanes  = 4 // of neighbours
)

// A timeline is one drawing of a core. Each operation has a row to itself.
type timeline struct {
	ToScale    bool
	Clock      clock
	Gaps       []bar // the stretches between knots, labelled with their lengths
	Faults     []lane
	Leaders    []lane
	Ops        []lane
	Arrows     []arrow
	Neighbours []lane
}

// A clock gives the ends of an even axis, from which the page makes its ticks.
type clock struct {
	From, To float64 // seconds or positions
	Timed    bool
}

func (r *Report) clock(w window) clock {
	if r.Timed {
		return clock{float64(w.From) / 1e9, float64(w.To) / 1e9, true}
	}
	return clock{float64(w.From), float64(w.To), false}
}

// A lane is a row of bars that do not overlap.
type lane struct {
	Name, Note string
	Bars       []bar
}

type bar struct {
	span
	Class       string
	Label, Node string
	Note        string
	Culprit     bool
	Details     string
}

// Style places a span in its row.
func (s span) Style() template.CSS {
	return template.CSS(fmt.Sprintf("left:%.5f%%;width:%.5f%%", 100*s.From, 100*(s.To-s.From)))
}

// An arrow leaves one row vertically, and turns if it must to reach a bar in another.
type arrow struct {
	span
	Row, Rows int // the upper row, and how many rows further the lower one is
	Class     string
	Label     check.ArrowKind
}

func (r *Report) newTimeline(a check.Anomaly, ops []shown, room spacing) timeline {
	ax := r.newAxis(ops, room)
	t := timeline{Clock: r.clock(ax.window()), Gaps: r.gaps(ax), Leaders: r.leaderLanes(ax)}
	for _, op := range ops {
		t.Ops = append(t.Ops, lane{rowName(op), r.period(r.opWindow(op), settled(op)), []bar{r.opBar(ax, op, ops)}})
	}
	for _, link := range a.Proof.Arrows {
		from := slices.IndexFunc(ops, func(op shown) bool { return op.Call == link.From })
		to := slices.IndexFunc(ops, func(op shown) bool { return op.Call == link.To })
		if from >= 0 && to >= 0 && from != to {
			t.Arrows = append(t.Arrows, newArrow(link.Kind, from, to, t.Ops[from].Bars[0].span, t.Ops[to].Bars[0].span))
		}
	}
	t.Neighbours = r.neighbours(ax, a, ops)
	for _, f := range r.faultsOn(ax, a, timelineFaults) {
		t.Faults = pack(t.Faults, f.Kind, r.faultBar(ax, f))
	}
	slices.SortStableFunc(t.Faults, func(p, q lane) int { return strings.Compare(p.Name, q.Name) })
	return t
}

// neighbours draws the key's operations that have no row, as far as there is room.
func (r *Report) neighbours(ax axis, a check.Anomaly, rows []shown) []lane {
	others := slices.DeleteFunc(slices.Concat(a.Proof.Neighbours, a.Proof.Ops), func(op shown) bool {
		return slices.Contains(rows, op) || !r.opSpan(ax, op).visible()
	})
	slices.SortFunc(others, func(p, q shown) int { return p.Call - q.Call })
	var lanes []lane
	for _, op := range nearest(others, timelineOthers, func(op shown) int { return distance(a.Culprit, op.Call, op.Return) }) {
		lanes = pack(lanes, "", r.opBar(ax, op, rows))
	}
	return lanes[:min(len(lanes), timelineLanes)]
}

// gaps labels the stretches between a core's events.
func (r *Report) gaps(ax axis) []bar {
	if !r.Timed {
		return nil
	}
	inner := ax[1 : len(ax)-1]
	var gaps []bar
	for i, to := range inner[1:] {
		gaps = append(gaps, bar{span: span{inner[i].x, to.x}, Label: duration(to.time - inner[i].time)})
	}
	return gaps
}

// pack puts b, which starts no earlier than the others, into the first lane of that name with room for it.
func pack(lanes []lane, name string, b bar) []lane {
	i := slices.IndexFunc(lanes, func(l lane) bool { return l.Name == name && l.Bars[len(l.Bars)-1].To <= b.From })
	if i < 0 {
		return append(lanes, lane{Name: name, Bars: []bar{b}})
	}
	lanes[i].Bars = append(lanes[i].Bars, b)
	return lanes
}

func (r *Report) opBar(ax axis, op shown, rows []shown) bar {
	b := bar{span: r.opSpan(ax, op), Class: op.Outcome.String(), Label: shortLabel(op, rows), Node: clip(op.Node, 24), Note: outcomeNote(op), Culprit: op.Culprit}
	who := "client " + op.Process
	if op.Node != "" {
		who += " on " + op.Node
	}
	details := []string{op.Label, who, "invoked at " + r.record(op.Call, op.Start)}
	if op.Return == history.Never {
		details = append(details, "never completed")
	} else {
		details = append(details, op.Outcome.String()+" at "+r.record(op.Return, op.End))
	}
	if r.Timed && op.Return != history.Never {
		details = append(details, "took "+duration(max(op.End-op.Start, 0)))
	}
	if op.Error != "" {
		details = append(details, "error: "+op.Error)
	}
	if !settled(op) {
		details = append(details, "It may take effect at any later time, or never.")
	}
	b.Details = tip(details)
	return b
}

func (r *Report) faultBar(ax axis, f history.Fault) bar {
	details := []string{faultName(f), withOutcome(f.Detail, f), "began at " + r.record(int(f.Call), f.Start), "never ended"}
	if f.Return != history.Never {
		details[3] = "ended at " + r.record(int(f.Return), f.End) + ", after " + r.length(r.window(f).Length())
	}
	return bar{span: r.faultSpan(ax, f), Class: r.faultClass(f.Kind), Label: clip(withOutcome(faultLabel(f), f), 120), Details: tip(details)}
}

// faultClass picks a kind's colour, which is the same in every run of one loadgen.
func (r *Report) faultClass(kind string) string {
	const colours = 12 // in drawings.css
	if i := slices.Index(knownKinds(r.Run), kind); i >= 0 {
		return fmt.Sprint("colour-", i%colours)
	}
	return "other"
}

// record says when a record was made and where it is in the history.
func (r *Report) record(position int, time int64) string {
	if r.Timed {
		return fmt.Sprintf("%s (record %d)", r.moment(r.when(position, time), 6), position)
	}
	return r.moment(int64(position), 0)
}

// tip joins the lines that are shown on hover or focus.
func tip(lines []string) string {
	var kept []string
	for _, line := range lines {
		if line != "" {
			kept = append(kept, clip(Printable(line), 300))
		}
	}
	return strings.Join(kept, "\n")
}

func newArrow(kind check.ArrowKind, fromRow, toRow int, from, to span) arrow {
	a := arrow{Row: min(fromRow, toRow), Rows: max(fromRow-toRow, toRow-fromRow), Label: kind}
	class, x := arrowClass(kind), from.From+min((from.To-from.From)/3, 0.03)
	if kind == check.FinishedBefore {
		x = from.To
	}
	if toRow < fromRow {
		class += " up"
	}
	switch {
	case x <= to.From:
		a.span, a.Class = span{x, to.From}, class+" right"
	case from.From > to.To:
		a.span, a.Class = span{to.To, x}, class+" left"
	default:
		x = (max(from.From, to.From) + min(from.To, to.To)) / 2
		a.span, a.Class = span{x, x}, class+" straight"
	}
	return a
}
