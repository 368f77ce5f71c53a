package nemesis

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"faultline/cluster"
	"faultline/planfile"
)

// Written is a plan from a file. Its steps repeat until the run ends.
type Written struct {
	file   *planfile.File
	steps  []Step
	vetter *vetter
}

// ReadPlan reads a plan whose steps may use these faults. Vet must follow.
func ReadPlan(path string, faults []Fault) (*Written, error) {
	file, err := planfile.Read(path)
	if err != nil {
		return nil, err
	}
	verbs := vocabulary(faults)
	planfile.Walk(file.Steps, func(step *Step) { *step = verbFirst(*step, verbs) })
	return &Written{file: file, steps: file.Steps}, nil
}

// verbFirst finds the verb of a step that begins with one of its options.
func verbFirst(step Step, verbs map[string]verb) Step {
	if _, known := verbs[step.Do]; known || step.OneOf != nil {
		return step
	}
	for _, name := range slices.Sorted(maps.Keys(step.With)) {
		if _, known := verbs[name]; known {
			step = set(step, step.Do, step.Arg)
			step.Do, step.Arg = name, step.With[name]
			delete(step.With, name)
			break
		}
	}
	return step
}

// Name implements Plan.
func (w *Written) Name() string { return w.file.Path }

// Steps returns the steps as they are written.
func (w *Written) Steps() []Step { return w.steps }

// Round implements Plan. Each settle begins another scenario.
func (w *Written) Round(*rand.Rand, []Fault, cluster.Traits) (round []Scenario) {
	for _, steps := range Split(w.steps) {
		round = append(round, Scenario{Steps: steps})
	}
	return slices.DeleteFunc(round, func(s Scenario) bool { return len(s.Steps) == 0 })
}

// Uses returns those of the faults that the plan may strike with, and those that
// must have taken effect in a run that passes. own are a program's own scenarios.
func (w *Written) Uses(faults []Fault, own []Scenario) (may, must []Fault) {
	verbs, scenarios := vocabulary(faults), library(faults, own)
	included := map[string]bool{}
	var visit func(steps []Step, inPlan bool)
	visit = func(steps []Step, inPlan bool) {
		planfile.Walk(steps, func(step *Step) {
			if fault := verbs[step.Do].fault; fault != nil {
				may = append(may, fault)
				// A resize may have nothing to do, and a request may be meant to stay undecided.
				if inPlan && step.Do != "resize" && step.With["ask"] == "" && !mayBe(*step, "wait", "false") {
					must = append(must, fault)
				}
			}
			for name := range strings.SplitSeq(when(step.Do == "scenario", step.Arg), "|") {
				if scenario, err := named(scenarios, strings.TrimSpace(name)); err == nil && !included[scenario.Name] {
					included[scenario.Name], may = true, append(may, scenario.Needs...)
					visit(scenario.Steps, false)
				}
			}
		})
	}
	visit(w.steps, true)
	only := func(some []Fault) []Fault {
		return slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return !has(some, f) })
	}
	return only(may), only(must)
}

// Vet reports all the plan's mistakes for a cluster. faults are the run's own, and known
// are all that the program has. absent says, by StepName, why the run cannot have a fault.
func (w *Written) Vet(c cluster.Config, faults, known []Fault, absent map[string]error, own []Scenario) error {
	w.vetter = newVetter(c, faults, own)
	w.vetter.scenarios, w.vetter.absent = library(known, own), maps.Clone(absent)
	w.vetter.absent["resize"] = absent[StepName(Membership{})]
	w.vetter.unused = slices.Collect(maps.Keys(vocabulary(known)))
	var labels []string
	planfile.Walk(w.steps, func(step *Step) {
		if step.Do == "settle" { // which heals and forgets all faults
			labels, w.vetter.labels = slices.AppendSeq(labels, maps.Keys(w.vetter.labels)), nil
		}
		for _, err := range w.vetter.mistakes(*step) {
			w.file.Mistakes.Note(step.Line, "%v", err)
		}
	})
	w.vetter.labels.add(labels...)
	return w.file.Err()
}

// Sleeps returns the longest that one pass through the plan may spend in its sleeps.
func (w *Written) Sleeps(election time.Duration) (total time.Duration) {
	planfile.Walk(w.steps, func(step *Step) {
		var longest time.Duration
		for _, text := range slices.Concat(spanType.alternatives(step.With["for"] + when(step.Do == "sleep", step.Arg))...) {
			s, _ := parseSpan(text)
			longest = max(longest, s.at(election))
		}
		total = min(total+longest, longestSpan)
	})
	return total
}

// deposes reports whether the plan aims a fault that deposes at the leader.
func (w *Written) deposes() (aims bool) {
	planfile.Walk(w.steps, func(step *Step) {
		fault := w.vetter.verbs[step.Do].fault
		aimed, _, _ := strings.Cut(strings.ToLower(step.Arg), " but ")
		aims = aims || fault != nil && fault.Kind().Deposes && mayBe(Step{Arg: aimed}, "", "leader", "leader-minority", "a")
	})
	return aims
}

func fixedRand() *rand.Rand { return rand.New(rand.NewPCG(0, 0)) }
