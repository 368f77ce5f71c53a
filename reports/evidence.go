package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"faultline/evidence"
)

// tested answers "did it test anything?" in a line for each kind of evidence.
func tested(e *evidence.Evidence) []fact {
	if e == nil {
		return nil
	}
	reads, writes := e.Succeeded()
	facts := []fact{
		{"Succeeded", fmt.Sprintf("%s in %v: %s", count(reads+writes), e.Load, successes(e.Operations))},
		{"By node", successes(e.Nodes)},
		{"Faults", faultsPlayed(e)},
		{"Leader", "not known, as the system has no status call"},
		{"Outages", outages(e.Outages)},
	}
	if e.LeaderChanges != nil {
		facts[3].Value = "changed " + plural(*e.LeaderChanges, "time")
	}
	if len(e.Faults) > 0 {
		facts = append(facts, fact{"Scenarios", scenarios(e.Scenarios)})
	}
	if e.Upgrade != nil {
		facts = append(facts, fact{"Upgrade", e.Upgrade.String()})
	}
	if e.Lost > 0 {
		facts = append(facts, fact{"Lost", lost(e)})
	}
	if len(e.Peers.Bypasses) > 0 {
		facts = append(facts, fact{"Bypasses", e.Bypasses()})
	}
	return facts
}

func successes(counts []evidence.Count) string {
	var parts []string
	for _, c := range counts {
		parts = append(parts, c.Name+" "+count(c.Succeeded))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func faultsPlayed(e *evidence.Evidence) string {
	if len(e.Faults) == 0 {
		return "none"
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(e.Faults)) {
		parts = append(parts, kind+" "+count(e.Faults[kind]))
	}
	text, succeeded := strings.Join(parts, ", "), 0
	for _, op := range e.Operations {
		succeeded += op.UnderFault
	}
	if succeeded > 0 {
		text += "; " + plural(succeeded, "request") + " succeeded under them"
	}
	return text
}

func scenarios(s evidence.Scenarios) string {
	text := fmt.Sprintf("%s finished, %s timed out", count(s.Finished), count(s.TimedOut))
	if len(s.Missed) > 0 {
		text += " (" + s.Misses() + ")"
	}
	return fmt.Sprintf("%s; %v of waiting for a whole cluster", text, s.Idle)
}

func outages(o evidence.Outages) string {
	if o.Longest == nil {
		return "none"
	}
	var causes []string
	for _, kind := range slices.Sorted(maps.Keys(o.ByFault)) {
		causes = append(causes, fmt.Sprint(kind, " ", o.ByFault[kind]))
	}
	return fmt.Sprintf("%s, %v in all (%s); the longest %v, at %.1f s (%s)",
		count(o.Count), o.Total, strings.Join(causes, ", "), o.Longest.Length, o.Longest.At, cmp.Or(o.Longest.Detail, o.Longest.Fault))
}

func lost(e *evidence.Evidence) string {
	var causes []string
	add := func(time evidence.Seconds, cause string) {
		if time > 0 {
			causes = append(causes, fmt.Sprint(cause, " ", time))
		}
	}
	add(e.Stalled, "stalls of loadgen")
	add(e.Outages.Unexplained, "unexplained outages")
	add(e.Scenarios.Overdue, "waits that timed out")
	for _, a := range e.Absences {
		causes = append(causes, a.Node+" staying out")
	}
	return fmt.Sprintf("%v (%s)", e.Lost, strings.Join(causes, ", "))
}
