package reports

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"faultline/evidence"
	"faultline/runfolder"
)

const (
	// Paths are drawn in a box of this size, which the page stretches.
	plotWidth, plotHeight = 100_000, 100

	overviewNodes = 32
	overviewMarks = 50 // for each violation and its group
)

// An overview is the drawing of the whole run.
type overview struct {
	Clock  clock
	Marks  []mark
	Charts []plot
	Kinds  []plot // a lane for each kind of fault
	Nodes  []plot
	Hover  hover
	// Absences says that some node is drawn as absent.
	Absences bool
}

// A mark shows where a violation is, and leads to it.
type mark struct {
	span
	Target, Title string
	First         bool
}

// A plot is one row of the overview.
type plot struct {
	Name, Unit string
	Class      string
	Levels     []level
	Paths      []path
}

// A level is a labelled line across a chart.
type level struct {
	Y     int
	Label string
}

type path struct{ Class, Data string }

// hover is the data for the details under the pointer. Places are between 0 and 1.
type hover struct {
	Start   float64    `json:"start"`
	Step    float64    `json:"step"`
	Buckets []string   `json:"buckets"`
	Roles   []roleNote `json:"roles"`
}

type roleNote struct {
	Text string  `json:"text"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// place puts a part of w between 0 and 1.
func place(w, part window) span {
	at := func(t int64) float64 {
		return math.Round(1e7*min(max(float64(t-w.From)/float64(max(w.Length(), 1)), 0), 1)) / 1e7
	}
	return span{at(part.From), at(part.To)}
}

func (r *Report) newOverview(violations []violation) *overview {
	all := r.extent()
	o := &overview{Clock: r.clock(all)}
	for _, v := range violations {
		for i, a := range slices.Insert(slices.Clone(v.Others[:min(len(v.Others), overviewMarks)]), 0, v.Anomaly) {
			if op, found := culprit(a); found {
				at := r.opWindow(op).To
				o.Marks = append(o.Marks, mark{place(all, window{From: at, To: at}), v.ID, tip([]string{a.Summary}), i == 0})
			}
		}
	}
	r.addCharts(o, all)
	r.addLanes(o, all)
	return o
}

// strip draws windows as boxes at one height.
func strip(class string, all window, windows []window, y, height int) path {
	var b strings.Builder
	for _, w := range evidence.Union(windows) {
		s := place(all, w)
		from, to := s.From*plotWidth, s.To*plotWidth
		fmt.Fprintf(&b, "M%.2f %dH%.2fv%dH%.2fz", from, y, max(to, from+0.05), height, from)
	}
	return path{class, b.String()}
}

func (r *Report) addLanes(o *overview, all window) {
	type target struct{ kind, node string }
	byKind, byTarget, nodes := map[string][]window{}, map[target][]window{}, map[string]bool{}
	for _, f := range r.Faults {
		byKind[f.Kind] = append(byKind[f.Kind], r.window(f))
		for _, node := range f.Nodes {
			byTarget[target{f.Kind, node}] = append(byTarget[target{f.Kind, node}], r.window(f))
			nodes[node] = true
		}
	}
	kinds := r.kinds()
	for _, kind := range kinds {
		o.Kinds = append(o.Kinds, plot{Name: kind, Class: "kind", Paths: []path{strip(r.faultClass(kind), all, byKind[kind], 20, 60)}})
	}
	roles := map[string]map[runfolder.Role][]window{}
	for _, s := range r.roleSpells(all) {
		if roles[s.node] == nil {
			roles[s.node], nodes[s.node] = map[runfolder.Role][]window{}, true
		}
		s.To = max(s.To, s.From+1) // a single answer shows too
		roles[s.node][s.role] = append(roles[s.node][s.role], s.window)
		if at := place(all, s.window); s.words() != "" {
			o.Hover.Roles = append(o.Hover.Roles, roleNote{Printable(s.words()), at.From, at.To})
		}
	}
	absent := r.absentWindows()
	for node := range absent {
		nodes[node], o.Absences = true, true
	}
	for _, node := range slices.Sorted(maps.Keys(nodes))[:min(len(nodes), overviewNodes)] {
		p := plot{Name: node, Class: "node", Paths: []path{
			strip("role-unknown", all, roles[node][runfolder.Unknown], 18, 14),
			strip("may-lead", all, roles[node][mayLead], 10, 30),
			strip("leader", all, roles[node][runfolder.Leader], 10, 30),
			strip("follower", all, roles[node][runfolder.Follower], 23, 4),
			strip("learner", all, roles[node][runfolder.Learner], 14, 22),
			strip("absent", all, absent[node], 17, 16),
		}}
		// Each kind has its own height, so that it can be told without colour.
		height := min(48/max(len(kinds), 1), 16)
		for i, kind := range kinds {
			p.Paths = append(p.Paths, strip(r.faultClass(kind), all, byTarget[target{kind, node}], 46+i*height, height-1))
		}
		o.Nodes = append(o.Nodes, p)
	}
}

// absentWindows says when each node stayed out.
func (r *Report) absentWindows() map[string][]window {
	windows := map[string][]window{}
	if e := r.evidence(); e != nil {
		for _, a := range e.Absences {
			for _, p := range a.Periods {
				windows[a.Node] = append(windows[a.Node], window{From: int64(p.At.Duration()), To: int64((p.At + p.Length).Duration())})
			}
		}
	}
	return windows
}
