package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/visible"
)

var watchKinds = map[trusted.BreachKind]Kind{
	trusted.Disorder:  {"event-out-of-order", "Event out of order"},
	trusted.Unwritten: {"garbage-event", "Garbage event"},
	trusted.Conflict:  {"conflicting-events", "Conflicting events"},
	trusted.Gap:       {"missed-event", "Missed event"},
	trusted.Backward:  {"event-out-of-order", "Event out of order"},
}

// Watch explains a breach. Its file has the one or two operations that disagree,
// with only the events that matter, and the commits of those.
func Watch(r *trusted.Revisions, b trusted.Breach) *Anomaly {
	n := narrator{History: r.History()}.comparing(b.Seen.Value, b.Other.Value)
	streams := map[int32]models.Stream{b.Other.Op: {From: b.Other.Revision, Events: []models.Event{b.Other.Event}}}
	own := models.Stream{From: b.From, Events: []models.Event{b.Seen.Event}}
	if b.Other.Op == b.Seen.Op && b.Other.Value != "" && b.Kind != trusted.Unwritten {
		own = models.Stream{From: b.Other.Revision, Events: []models.Event{b.Other.Event, b.Seen.Event}}
	}
	streams[b.Seen.Op] = own
	shown := []int32{b.Seen.Op, b.Other.Op}
	for _, value := range []history.Value{b.Seen.Value, b.Other.Value} {
		shown = append(shown, r.Commits[value][:min(1, len(r.Commits[value]))]...)
	}
	slices.Sort(shown)
	shown = slices.Compact(shown)

	a := story{watchKinds[b.Kind], n.Value(n.Ops[b.Seen.Op].Key), b.Seen.Op, []string{n.breach(b)}, shown}.tell(n, r.Part)
	records := n.coreRecords(nil, shown)
	for id, stream := range streams {
		if op := &n.Ops[id]; n.Value(op.F).Text() == "watch" {
			cut, _ := json.Marshal(stream) // its values are JSON already
			recordAt(records, op.Call).Value = history.Int(stream.From)
			cutDown(recordAt(records, op.Return), history.Value(cut))
			n.showEvents(a.Proof.Ops, op, stream.Events)
		}
	}
	a.Proof.Records, a.Proof.Direct = renumber(records), true
	return a
}

// showEvents labels a watch's row with the events that matter.
func (n narrator) showEvents(rows []Shown, watch *history.Op, events []models.Event) {
	var got []string
	for _, event := range events {
		got = append(got, n.event(trusted.Sighting{Event: event}))
	}
	if i := slices.IndexFunc(rows, func(row Shown) bool { return row.Call == int(watch.Call) }); i >= 0 {
		rows[i].Label, rows[i].Whole = visible.Text("watch got "+strings.Join(got, ", ")), "watch → "+string(n.Value(watch.Result))
	}
}

func (n narrator) breach(b trusted.Breach) string {
	seen, other, witness := n.event(b.Seen), n.event(b.Other), n.whose(&n.Ops[b.Other.Op])
	switch {
	case b.Kind == trusted.Gap:
		return fmt.Sprintf("The next event that it got from revision %d on was %s. It skipped %s, which %s shows.", b.From, seen, other, witness)
	case b.Kind == trusted.Unwritten:
		return "It got " + seen + ", but no commit that could have happened by then made that event."
	case b.Kind == trusted.Backward:
		return fmt.Sprintf("It got revision %d, but %s had completed with revision %d before it began.", b.Seen.Revision, witness, b.Other.Revision)
	case b.Kind == trusted.Conflict:
		return fmt.Sprintf("It shows %s, but %s shows %s.", seen, witness, other)
	case b.Other.Value == "":
		return "It got " + seen + ", which is before its start."
	case b.Other.Event == b.Seen.Event:
		return "It got " + seen + " twice."
	}
	return "It got " + seen + " after " + other + "."
}

func (n narrator) event(s trusted.Sighting) string {
	if s.Value == history.Null {
		return fmt.Sprint("a delete at revision ", s.Revision)
	}
	return fmt.Sprint(n.show(s.Value), " at revision ", s.Revision)
}

// watchLabel leaves a watch's events to the paragraph.
func (n narrator) watchLabel(op *history.Op) string {
	if stream, err := models.ParseStream(n.Value(op.Result)); err == nil {
		return fmt.Sprint("watch from revision ", stream.From)
	}
	return "watch"
}
