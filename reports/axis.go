package reports

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"faultline/check"
	"faultline/history"
)

type shown = check.Shown

// An event is a record: its position, and its time on the report's clock.
type event struct {
	position int
	time     int64
}

// A knot ties an event to a place on the axis.
type knot struct {
	event
	x float64
}

// An axis places events between 0 and 1. Its knots are the starts and ends of
// a core's operations, and a margin on either side. They are in record order,
// which is the real order even where times tie or a clock stepped.
type axis []knot

// A spacing says how much room a stretch between two knots gets. It is busy if
// an operation that completed was in flight.
type spacing func(length int64, busy bool) float64

// evenly shows nothing but the order.
func evenly(int64, bool) float64 { return 1 }

// toScale keeps the proportions.
func toScale(length int64, _ bool) float64 { return float64(length) + 1e-3 }

// stretched keeps microseconds legible beside seconds. Longer still looks
// longer, and operations get more room than the pauses between them.
func stretched(length int64, busy bool) float64 {
	room := 2 + math.Log10(1+float64(length)/1e4)/2
	if busy {
		return room * 1.5
	}
	return room
}

// settled reports whether op is known to have ended. One that timed out may
// still take effect.
func settled(op shown) bool { return op.Return != history.Never && op.Outcome != history.Info }

func (r *Report) event(position int, time int64) event {
	return event{position, r.when(position, time)}
}

// newAxis lays out a core, which must not be empty.
func (r *Report) newAxis(ops []shown, room spacing) axis {
	var a axis
	for _, op := range ops {
		a = append(a, knot{event: r.event(op.Call, op.Start)})
		if settled(op) {
			a = append(a, knot{event: r.event(op.Return, op.End)})
		}
	}
	slices.SortFunc(a, func(p, q knot) int { return cmp.Compare(p.position, q.position) })
	for i := 1; i < len(a); i++ {
		from, to := a[i-1], &a[i]
		to.time = max(to.time, from.time)
		to.x = from.x + room(to.time-from.time, slices.ContainsFunc(ops, func(op shown) bool {
			return settled(op) && op.Call <= from.position && to.position <= op.Return
		}))
	}

	const margin = 0.08
	first, last := a[0], a[len(a)-1]
	for i := range a {
		a[i].x = margin + (1-2*margin)*a[i].x/max(last.x, 1e-9)
	}
	pad := max(int64(float64(last.time-first.time)*margin/(1-2*margin)), 1)
	return slices.Concat(axis{{event{math.MinInt, first.time - pad}, 0}}, a, axis{{event{math.MaxInt, last.time + pad}, 1}})
}

// place returns where e lies, which is an edge if it is beyond the margins.
func (a axis) place(e event) float64 {
	i, found := slices.BinarySearchFunc(a, e.position, func(k knot, position int) int { return cmp.Compare(k.position, position) })
	if found {
		return a[i].x
	}
	return between(a[i-1], a[i], e.time)
}

// placeTime is place for a moment that is no record.
func (a axis) placeTime(t int64) float64 {
	i := sort.Search(len(a), func(i int) bool { return a[i].time > t })
	i = min(max(i, 1), len(a)-1)
	return between(a[i-1], a[i], t)
}

func between(from, to knot, t int64) float64 {
	share := float64(t-from.time) / float64(max(to.time-from.time, 1))
	return from.x + (to.x-from.x)*min(max(share, 0), 1)
}

func (a axis) window() window { return window{From: a[0].time, To: a[len(a)-1].time} }

// A span is a stretch of an axis.
type span struct{ From, To float64 }

func (s span) visible() bool { return s.From < 1 && s.To > 0 }

func (r *Report) opWindow(op shown) window {
	from := r.when(op.Call, op.Start)
	return window{From: from, To: max(from, r.when(op.Return, op.End))}
}

func (r *Report) opSpan(a axis, op shown) span {
	s := span{a.place(r.event(op.Call, op.Start)), 1}
	if settled(op) {
		s.To = max(s.From, a.place(r.event(op.Return, op.End)))
	}
	return s
}

func (r *Report) faultSpan(a axis, f history.Fault) span {
	s := span{a.place(r.event(int(f.Call), f.Start)), 1}
	if f.Return != history.Never {
		s.To = max(s.From, a.place(r.event(int(f.Return), f.End)))
	}
	return s
}

// faultsOn returns at most n of the faults that show on an axis, the nearest to an anomaly.
func (r *Report) faultsOn(a axis, anomaly check.Anomaly, n int) []history.Fault {
	var faults []history.Fault
	for _, f := range r.Faults {
		if r.faultSpan(a, f).visible() {
			faults = append(faults, f)
		}
	}
	return faultsNear(faults, anomaly, n)
}

// A core is drawn whole up to wholeCore operations, and else only chiefOps of them.
const wholeCore, chiefOps = 12, 7

// coreOps returns the operations of a core that are worth a row each. Most of
// a large core only supplies values that were read, such as a string's appends,
// so those that the paragraph names come first, then those nearest to the culprit.
func coreOps(a check.Anomaly) []shown {
	if len(a.Proof.Ops) <= wholeCore {
		return a.Proof.Ops
	}
	return nearest(a.Proof.Ops, chiefOps, func(op shown) int {
		client := "client " + op.Process
		switch {
		case op.Culprit:
			return -2
		case op.Name != "", strings.Contains(a.Summary, client+"'s "+op.Label), strings.Contains(a.Summary, client+" "):
			return -1
		default:
			return distance(a.Culprit, op.Call, op.Return)
		}
	})
}

// outcomeNote says in words that an operation did not succeed.
func outcomeNote(op shown) string {
	switch {
	case !settled(op):
		return "outcome unknown"
	case op.Outcome == history.Fail:
		return "failed"
	default:
		return ""
	}
}
