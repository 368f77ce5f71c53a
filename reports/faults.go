package reports

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"faultline/check"
	"faultline/evidence"
	"faultline/history"
	"faultline/runfolder"
)

// jepsenKinds are the kinds of fault that an imported history or the first release may have.
var jepsenKinds = []string{"partition", "pause", "kill", "membership"}

// knownKinds are the kinds of fault that a run could have had.
func knownKinds(run *runfolder.Run) []string {
	if run == nil || run.Kinds == nil {
		return jepsenKinds
	}
	return run.Kinds
}

// maxKinds bounds the rows for an imported history, whose kinds are its own words.
const maxKinds = 12

func countKinds(faults []history.Fault) map[string]int {
	counts := map[string]int{}
	for _, f := range faults {
		counts[f.Kind]++
	}
	return counts
}

// kindsIn lists the kinds that were counted, the known ones first.
func kindsIn(known []string, counts map[string]int) []string {
	own := slices.DeleteFunc(slices.Clone(known), func(kind string) bool { return counts[kind] == 0 })
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(counts)), func(kind string) bool { return slices.Contains(known, kind) })
	return append(own, others...)[:min(len(own)+len(others), maxKinds)]
}

// kinds lists the kinds of fault in the report.
func (r *Report) kinds() []string { return kindsIn(knownKinds(r.Run), countKinds(r.Faults)) }

// untried returns a sentence on the known kinds that were not counted, if there are any.
func untried(known []string, counts map[string]int) []string {
	kinds := slices.DeleteFunc(slices.Clone(known), func(kind string) bool { return counts[kind] > 0 })
	if len(kinds) == 0 {
		return nil
	}
	return []string{"Kinds of fault not tried: " + strings.Join(kinds, ", ") + "."}
}

// faultName is a fault's kind and the nodes that it was aimed at.
func faultName(f history.Fault) string {
	return strings.TrimSpace(f.Kind + " " + strings.Join(f.Nodes, ", "))
}

// faultLabel says what a fault did, and to which nodes.
func faultLabel(f history.Fault) string {
	switch {
	case f.Detail == "":
		return strings.Join(f.Nodes, ", ")
	case len(f.Nodes) > 0 && !strings.Contains(f.Detail, f.Nodes[0]):
		return strings.Join(f.Nodes, ", ") + ": " + f.Detail
	default:
		return f.Detail
	}
}

// withOutcome adds what came of a fault to some words on it.
func withOutcome(words string, f history.Fault) string {
	if f.Outcome == "" {
		return words
	}
	return words + ": " + f.Outcome
}

// A window is a stretch of the report's clock.
type window = evidence.Span

func (r *Report) window(f history.Fault) window {
	w := window{From: r.when(int(f.Call), f.Start), To: r.when(int(f.Return), f.End)}
	if f.Return == history.Never && r.Activity != nil {
		_, end := r.Activity.Extent()
		w.To = max(w.To, end)
	}
	w.To = max(w.From, w.To)
	return w
}

// extent is the window in which everything happened.
func (r *Report) extent() window {
	var all window
	all.From, all.To = r.Activity.Extent()
	for _, f := range r.Faults {
		w := r.window(f)
		all = window{From: min(all.From, w.From), To: max(all.To, w.To)}
	}
	return all
}

// faultsTable gives the successful operations under each kind of fault.
func (r *Report) faultsTable() table {
	if r.Activity == nil || len(r.Faults) == 0 {
		return table{}
	}
	var all []window
	byKind := map[string][]window{}
	for _, f := range r.Faults {
		all = append(all, r.window(f))
		byKind[f.Kind] = append(byKind[f.Kind], r.window(f))
	}
	t := table{Header: []string{"fault", "windows", "active", "ok", "ok/s", "median ok/window", "windows with 0 ok"}}
	for _, kind := range r.kinds() {
		windows := byKind[kind]
		if r.evidence() != nil {
			windows = evidence.Union(windows) // one isolation may take several steps
		}
		t.Rows = append(t.Rows, slices.Concat([]string{clip(Printable(kind), 40), count(len(windows))}, r.throughput(evidence.Union(windows)), r.perWindow(windows)))
	}
	t.Rows = append(t.Rows, slices.Concat([]string{"no fault", "-"}, r.throughput(evidence.Spans{r.extent()}.Without(evidence.Union(all))), []string{"-", "-"}))
	return t
}

// throughput gives the length of disjoint windows, their successes and the rate.
func (r *Report) throughput(windows []window) []string {
	var length int64
	ok := 0
	for _, w := range windows {
		length += w.Length()
		ok += r.Activity.Succeeded(w.From, w.To)
	}
	rate := "-"
	if r.Timed && length > 0 {
		rate = amount(float64(ok) * 1e9 / float64(length))
	}
	return []string{r.length(length), count(ok), rate}
}

// perWindow gives the median number of successes, and how many windows had none.
func (r *Report) perWindow(windows []window) []string {
	counts, silent := make([]int, len(windows)), 0
	for i, w := range windows {
		if counts[i] = r.Activity.Succeeded(w.From, w.To); counts[i] == 0 {
			silent++
		}
	}
	slices.Sort(counts)
	return []string{count(counts[(len(counts)-1)/2]), count(silent)}
}

// nearest returns the n items that are least far, in their own order.
func nearest[T history.Fault | shown](items []T, n int, distance func(T) int) []T {
	if len(items) <= n {
		return items
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(distance(items[i]), distance(items[j])) })
	slices.Sort(order[:n])
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[order[i]]
	}
	return kept
}

// distance counts the records between a position and the stretch from call to ret.
func distance(position, call, ret int) int {
	if ret == history.Never {
		return max(call-position, 0)
	}
	return max(call-position, position-ret, 0)
}

// faultsNear returns n faults: those that the paragraph names, then those nearest to the culprit.
func faultsNear(faults []history.Fault, a check.Anomaly, n int) []history.Fault {
	return nearest(faults, n, func(f history.Fault) int {
		if slices.Contains(a.Proof.Faults, int(f.Call)) {
			return -1
		}
		return distance(a.Culprit, int(f.Call), int(f.Return))
	})
}
