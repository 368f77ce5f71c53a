package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"faultline/history"
)

// maxPeriods bounds the periods that are listed for an absent node.
const maxPeriods = 20

// Derive sums up a log, given when the load ran, the history's faults in their
// order, and the traffic between nodes. Nothing may be added to the log afterwards.
func (l *Log) Derive(load Span, faults []history.Fault, peers PeerTraffic) *Evidence {
	l.mu.Lock()
	defer l.mu.Unlock()
	outside := Spans{{math.MinInt64, load.From}, {load.To, math.MaxInt64}}
	stalls := Union(l.stalls).Without(outside)
	// What goes unanswered while loadgen stands still is not the cluster's doing.
	unseen := Union(outside, stalls)
	var inForce []Span
	for _, f := range faults {
		inForce = append(inForce, Span{f.Start, f.End})
	}

	e := &Evidence{
		Load: seconds(load.Length()), Operations: sorted(l.operations), Nodes: sorted(l.nodes),
		Faults: l.faults, Scenarios: l.scenarios, LeaderChanges: l.leaderChanges(load.From), Stalled: seconds(stalls.Length()), Peers: peers,
		Upgrade: l.upgrading.derive(outside),
	}
	overdue := Union(l.overdue).Without(unseen)
	e.Scenarios.Overdue, e.Scenarios.Idle = seconds(overdue.Length()), seconds(Union(l.idle).Without(unseen).Length())

	outages := l.outages(unseen)
	var unexplained, absent Spans
	e.Outages, unexplained = l.book(outages, faults, Union(inForce))
	e.Absences, absent = l.absences(Union(unseen, inForce, outages))
	e.Lost = seconds(Union(stalls, overdue, unexplained, absent.Without(unseen)).Length())
	return e
}

func sorted(counts map[string]*Count) []Count {
	list := []Count{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, *counts[name])
	}
	return list
}

// leaderChanges counts the times that another node took over, once the load had
// begun. A node that is elected again is no change, and nor is a late word from an earlier term.
func (l *Log) leaderChanges(loadBegan int64) *int {
	if l.Blind {
		return nil
	}
	changes, latest := 0, claim{}
	for _, c := range l.claims {
		if c.term < latest.term {
			continue
		}
		if latest.node != "" && c.node != latest.node && c.at >= loadBegan {
			changes++
		}
		latest = c
	}
	return &changes
}

func (l *Log) gaps(node string, shortest int64) []gap {
	return slices.Concat(l.silence(listener{node, false}).gaps(shortest), l.silence(listener{node, true}).gaps(shortest))
}

func (l *Log) outages(unseen Spans) Spans {
	var asked []Span
	for _, s := range l.gaps(anyNode, l.shortestOutage()) {
		asked = append(asked, s.asked...)
	}
	return slices.DeleteFunc(Union(asked).Without(unseen), func(s Span) bool { return s.Length() < l.shortestOutage() })
}

// book puts each outage down to its cause, and returns the time that no fault explains.
func (l *Log) book(outages Spans, faults []history.Fault, inForce Spans) (sum Outages, unexplained Spans) {
	byFault := map[string]int64{}
	var recent []history.Fault
	for _, outage := range outages {
		// The last answer may have come a little before the fault did.
		for len(faults) > 0 && faults[0].Start < outage.From+l.shortestOutage() {
			recent, faults = append(recent, faults[0]), faults[1:]
		}
		recent = slices.DeleteFunc(recent, func(f history.Fault) bool { return outage.From-f.End >= l.recovery() })
		cause := l.cause(outage, recent)
		byFault[cause.Kind] += outage.Length()
		if calm := (Spans{outage}).Without(inForce); cause.Kind == NoFault || calm.Length() >= l.recovery() {
			unexplained = append(unexplained, calm...)
		}
		if period := outage.period(); sum.Longest == nil || period.Length > sum.Longest.Length {
			sum.Longest = &Outage{Period: period, Fault: cause.Kind, Detail: cause.Detail}
		}
	}
	sum.Count, sum.Total, sum.Unexplained = len(outages), seconds(outages.Length()), seconds(unexplained.Length())
	sum.ByFault = map[string]Seconds{}
	for kind, length := range byFault {
		sum.ByFault[kind] = seconds(length)
	}
	return sum, unexplained
}

// cause returns the fault to blame for an outage: of those in force, the one that
// began nearest to its start. If several began about then, such as a stall of syncs
// and the power cut that follows it, it is the one that ended last. With none in force
// it is the latest to have ended, since a node that comes back may depose the leader.
func (l *Log) cause(outage Span, recent []history.Fault) history.Fault {
	if len(recent) == 0 {
		return history.Fault{Kind: NoFault}
	}
	sinceEnd := func(f history.Fault) int64 { return max(outage.From-f.End, 0) }
	fromStart := func(f history.Fault) int64 { return max(outage.From-f.Start, l.shortestOutage()) }
	return slices.MinFunc(recent, func(a, b history.Fault) int {
		return cmp.Or(cmp.Compare(sinceEnd(a), sinceEnd(b)), cmp.Compare(fromStart(a), fromStart(b)), cmp.Compare(b.End, a.End))
	})
}

// absences finds the nodes that were silent for longer than a recovery, not
// counting the time that is excused. What comes after that recovery is overdue,
// faults or not, since they then hit a cluster that is not whole.
func (l *Log) absences(excused Spans) (absences []Absence, overdue Spans) {
	for _, node := range slices.Sorted(maps.Keys(l.nodes)) {
		var silent, whole Spans
		log := ""
		for _, g := range l.gaps(node, l.recovery()) {
			unexcused := g.asked.Without(excused)
			if due, reached := unexcused.reach(l.recovery()); reached {
				silent, log = Union(silent, unexcused), cmp.Or(log, g.log)
				whole, overdue = Union(whole, g.asked), Union(overdue, g.asked.Without(Spans{{math.MinInt64, due}}))
			}
		}
		if len(silent) == 0 {
			continue
		}
		absence := Absence{Node: node, Total: seconds(silent.Length()), Log: cmp.Or(log, l.LogTail(node))}
		for _, s := range whole[:min(len(whole), maxPeriods)] {
			absence.Periods = append(absence.Periods, s.period())
		}
		absences = append(absences, absence)
	}
	return absences, overdue
}
