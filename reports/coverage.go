package reports

import (
	"fmt"
	"slices"
	"time"

	"faultline/evidence"
)

// totals add up the evidence of runs.
type totals struct {
	runs, succeeded     int
	load, outages, lost evidence.Seconds
	leaderChanges       int
	leaderKnown         bool // some run's system says who leads
}

func (t *totals) add(e *evidence.Evidence) {
	reads, writes := e.Succeeded()
	t.runs++
	t.succeeded += reads + writes
	t.load += e.Load
	t.outages += e.Outages.Total
	t.lost += e.Lost
	if e.LeaderChanges != nil {
		t.leaderChanges, t.leaderKnown = t.leaderChanges+*e.LeaderChanges, true
	}
}

func (t totals) facts() []fact {
	changes := "not known"
	if t.leaderKnown {
		changes = count(t.leaderChanges)
	}
	return []fact{
		{"successful operations", count(t.succeeded)}, {"time under load", longTime(t.load)},
		{"time in outages", longTime(t.outages)}, {"time that tested nothing", longTime(t.lost)}, {"changes of leader", changes},
	}
}

// longTime spells a time that may be hours.
func longTime(s evidence.Seconds) string {
	switch {
	case s == 0:
		return "none"
	case s < 60:
		return s.String()
	default:
		return s.Duration().Round(time.Second).String()
	}
}

// cover adds up what the runs put the system through.
func (d *digest) cover(entries []Entry) {
	var sum totals
	var ops, bare, elections int // bare runs have no evidence
	faults := map[string]int{}
	var known []string
	for _, e := range entries {
		ops += e.Ops
		var played map[string]int
		if e.Evidence != nil {
			sum.add(e.Evidence)
			played = e.Evidence.Faults
		} else if e.Run != nil {
			bare, elections, played = bare+1, elections+e.Run.Elections, e.Run.Faults
		}
		for kind, n := range played {
			faults[kind] += n
		}
		if e.Run != nil {
			known = appendNew(known, knownKinds(e.Run))
		}
	}
	if sum.runs+bare == 0 {
		d.Coverage = []fact{{"histories", count(len(entries))}, {"operations", count(ops)}}
		return
	}
	d.Coverage = []fact{{"runs", count(len(entries))}, {"operations", count(ops)}}
	if sum.runs == 0 {
		d.Coverage = append(d.Coverage, fact{"elections", count(elections)})
	} else {
		d.Coverage = append(d.Coverage, sum.facts()...)
	}
	for _, kind := range kindsIn(known, faults) {
		d.Coverage = append(d.Coverage, fact{kind + " faults", count(faults[kind])})
	}
	d.Caveats = append(leftOut(entries), untried(known, faults)...)
	if sum.runs > 0 && sum.runs < len(entries) {
		d.Caveats = append(d.Caveats, fmt.Sprintf("Successes, times and changes of leader are those of the %s with evidence.", plural(sum.runs, "run")))
	}
}

// leftOut gathers what the runs could not test. What holds for only some says for how many.
func leftOut(entries []Entry) (notes []string) {
	runs := map[string]int{}
	for _, e := range entries {
		if e.Run == nil {
			continue
		}
		notes = appendNew(notes, e.Run.LeftOut)
		for _, note := range e.Run.LeftOut {
			runs[note]++
		}
	}
	for i, note := range notes {
		if runs[note] < len(entries) {
			notes[i] = fmt.Sprintf("In %s of %s: %s", count(runs[note]), plural(len(entries), "run"), note)
		}
	}
	return notes
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Tested says in one line what a run tested, or "" if it has no evidence.
func (e Entry) Tested() string {
	if e.Evidence == nil {
		return ""
	}
	reads, writes := e.Evidence.Succeeded()
	line := plural(reads+writes, "successful operation") + ", " + plural(e.Evidence.FaultCount(), "fault")
	if changes := e.Evidence.LeaderChanges; changes != nil {
		line += ", " + plural(*changes, "change") + " of leader"
	}
	if e.Evidence.Outages.Count == 0 {
		return line + ", no outage"
	}
	return fmt.Sprintf("%s, %v in outages", line, e.Evidence.Outages.Total)
}
