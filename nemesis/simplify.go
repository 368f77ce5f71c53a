package nemesis

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"faultline/cluster"
)

// Split returns a plan's scenarios: the steps from each settle to the next. Some may be empty.
func Split(steps []Step) (scenarios [][]Step) {
	for i, step := range steps {
		settles := step.Do == "settle" && len(step.With) == 0
		if settles || i == 0 {
			scenarios = append(scenarios, nil)
		}
		if !settles {
			scenarios[len(scenarios)-1] = append(scenarios[len(scenarios)-1], step)
		}
	}
	return scenarios
}

// Join returns the plan that plays these scenarios.
func Join(scenarios [][]Step) (steps []Step) {
	for _, scenario := range scenarios {
		if len(steps) > 0 && len(scenario) > 0 {
			steps = append(steps, Step{Do: "settle"})
		}
		steps = append(steps, scenario...)
	}
	return steps
}

// Without returns drawn steps less those from one index up to another, and less
// what has no use without them: a heal of a fault that is gone, a name that nothing
// uses, or a partition of learners where none are added.
func Without(steps []Step, from, to int) []Step {
	var gone []string
	for _, step := range steps[from:to] {
		gone = append(gone, labelOf(step))
	}
	steps = slices.Concat(steps[:from], steps[to:])
	if !slices.ContainsFunc(steps, func(step Step) bool { return step.Do == "membership" || step.Do == "scenario" }) {
		steps = slices.DeleteFunc(steps, func(step Step) bool { return step.Do == "partition" && step.Arg == "learners" && labelOf(step) == "" })
	}
	scenarios := Split(steps)
	for i, scenario := range scenarios {
		scenarios[i] = tidy(scenario, gone)
	}
	return Join(scenarios)
}

func labelOf(step Step) string { return strings.ToLower(step.With["as"]) }

func mentions(step Step, label string) bool {
	for name, value := range step.With {
		if name != "as" && slices.Contains(terms(value), label) {
			return true
		}
	}
	return slices.Contains(terms(step.Arg), label)
}

func tidy(scenario []Step, gone []string) (kept []Step) {
	plain := plainVerbs()
	var healable []string
	for _, step := range scenario {
		_, isPlain := plain[step.Do]
		orphan := slices.ContainsFunc(gone, func(label string) bool { return mentions(step, label) && !slices.Contains(healable, label) })
		if orphan || step.Do == "heal" && !slices.Contains(healable, strings.ToLower(step.Arg)) {
			gone = append(gone, labelOf(step))
			continue
		}
		if !isPlain || step.Do == "scenario" {
			healable = append(healable, "", "all", step.Do, labelOf(step))
		}
		kept = append(kept, step)
	}
	// The end of a scenario heals everything anyway.
	if n := len(kept) - 1; n >= 0 && kept[n].Do == "heal" && len(kept[n].With) == 0 && (kept[n].Arg == "" || strings.EqualFold(kept[n].Arg, "all")) {
		kept = kept[:n]
	}
	for i, step := range kept {
		if !slices.ContainsFunc(kept[i+1:], func(later Step) bool { return mentions(later, labelOf(step)) }) {
			kept[i] = unset(step, "as")
		}
	}
	return kept
}

func unset(step Step, names ...string) Step {
	step.With = maps.Clone(step.With)
	for _, name := range names {
		delete(step.With, name)
	}
	return step
}

// Plain returns drawn steps without the values that say what is usual anyway. The
// seed of a corruption goes too: in other files it would hit other data, and the same again in each pass.
func Plain(steps []Step, faults []Fault) []Step {
	verbs, steps := vocabulary(faults), slices.Clone(steps)
	for i, step := range steps {
		for name, value := range step.With {
			if strings.EqualFold(value, verbs[step.Do].params[name].otherwise) || step.Do == "corrupt" && name == "seed" {
				steps[i] = unset(steps[i], name)
			}
		}
	}
	return Without(steps, 0, 0)
}

// Incidental reports whether a step only sets the scene or passes time, so that a failure can often do without it.
func Incidental(step Step) bool {
	return slices.Contains([]string{"load", "fill", "sleep", "resize", "burst", "heal"}, step.Do) || step.Do == "await" && step.Arg == "traffic"
}

// refinements are the options that make a step harder to follow by hand, and
// that it can do without. Those in one list go together.
var refinements = [][]string{{"gap", "last"}, {"drip"}, {"gate"}, {"pace"}, {"loss"}, {"delay"}, {"links"}, {"keys"}, {"reads"}, {"writes"}}

// Plainer returns the plans in which one step has an option less, or one action in place of all.
func Plainer(steps []Step, i int, traits cluster.Traits) (plans [][]Step) {
	add := func(step Step) { plans = append(plans, slices.Replace(slices.Clone(steps), i, i+1, step)) }
	if steps[i].Do == "action" && steps[i].Arg == "each" {
		for _, name := range actionNames(traits) {
			add(set(steps[i], "", name))
		}
	}
	// Two partitions that overlap are harder to follow than two that go one way each.
	stacked := slices.ContainsFunc(slices.Concat(steps[:i], steps[i+1:]), func(step Step) bool { return step.Do == "partition" })
	for _, names := range refinements {
		if given(steps[i], names[0]) != "" && (names[0] != "links" || !stacked) {
			add(unset(steps[i], names...))
		}
	}
	return plans
}

// Rounded returns drawn steps whose spans of time have one digit, as a person would have chosen them.
func Rounded(steps []Step, election time.Duration) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		for _, name := range append(slices.Collect(maps.Keys(step.With)), "") {
			switch s, err := parseSpan(given(step, name)); {
			case err != nil || s == (span{}) || name == "match":
			case s.leases > 0:
				steps[i] = set(steps[i], name, fmt.Sprint(oneDigit(s.leases), " leases"))
			default:
				steps[i] = set(steps[i], name, time.Duration(oneDigit(float64(s.at(election)))).String())
			}
		}
	}
	return steps
}

func oneDigit(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 1, 64), 64)
	return rounded
}
