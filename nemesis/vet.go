package nemesis

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"faultline/cluster"
)

// A vetter says which steps can be played in a run.
type vetter struct {
	cluster.Config
	verbs     map[string]verb
	scenarios []Scenario // those that a step can name
	// labels are the names that earlier steps gave to their faults.
	labels labelSet
	// absent says why the run lacks some other kinds of fault.
	absent map[string]error
	// unused are verbs that the run would have if its plan used them.
	unused []string
}

// A labelSet holds names of faults. A plan may give a new one in every step.
type labelSet map[string]bool

func (s *labelSet) add(labels ...string) {
	if *s == nil {
		*s = labelSet{}
	}
	for _, label := range labels {
		(*s)[label] = true
	}
}

func newVetter(c cluster.Config, faults []Fault, own []Scenario) *vetter {
	return &vetter{Config: c, verbs: vocabulary(faults), scenarios: library(faults, own)}
}

// mistakes returns what is wrong with one step, apart from its branches.
func (v *vetter) mistakes(step Step) (all []error) {
	// Even a step that is wrong gives its name, so that one mistake is not reported as several.
	defer v.labels.add(terms(step.With["as"])...)
	verb, known := v.verbs[step.Do]
	switch {
	case v.absent[step.Do] != nil:
		return []error{fmt.Errorf("%s: %w", step.Do, v.absent[step.Do])}
	case !known && step.OneOf == nil:
		verbs := slices.Concat(without(slices.Collect(maps.Keys(v.verbs)), v.unused...), v.unused, []string{"one-of"})
		return []error{fmt.Errorf("unknown step %q; choose from: %s", step.Do, list(verbs))}
	}
	params := map[string]param{"chance": {valueType: valueType{verbatim: true, vet: shareType.vet}}}
	maps.Copy(params, verb.params)
	names := slices.Concat(slices.Collect(maps.Keys(params)), slices.Collect(maps.Keys(step.With)), []string{""})
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if err := v.vetValue(step, name, params); err != nil {
			all = append(all, err)
		}
	}
	if len(all) == 0 && verb.vet != nil {
		if err := verb.vet(v.Config, step); err != nil {
			all = append(all, fmt.Errorf("%s: %w", step.Do, err))
		}
	}
	return all
}

func (v *vetter) vetValue(step Step, name string, params map[string]param) error {
	p, known := params[name]
	text, what := given(step, name), strings.TrimSpace(step.Do+" "+name)
	_, written := step.With[name]
	_, isStep := v.verbs[name]
	switch {
	case !known && isStep:
		return fmt.Errorf(`%s is a step of its own, so it needs a "- " before it`, name)
	case !known && name != "":
		return fmt.Errorf("unknown option %q; this step has: %s", name, list(without(slices.Collect(maps.Keys(params)), "")))
	case !known && text != "":
		return fmt.Errorf("%s takes no value", step.Do)
	case text == "" && (p.required || written):
		return fmt.Errorf("%s needs a value: %w", what, p.vet(v, "?"))
	case text == "":
		return nil
	}
	for _, ends := range p.alternatives(text) {
		for _, value := range ends {
			if err := p.vet(v, value); err != nil {
				return fmt.Errorf("%s: %q: %w", what, value, err)
			}
		}
		if inLeases(ends[0]) != inLeases(ends[len(ends)-1]) {
			return fmt.Errorf("%s: if one end of a range is in leases, the other must be too", what)
		}
	}
	return nil
}

// fit leaves out the steps with a chance, and the branches, that the run cannot
// play. The error says why it cannot play one of the others.
func (v *vetter) fit(steps []Step) (fitted []Step, err error) {
	for _, step := range steps {
		err := errors.Join(v.mistakes(step)...)
		if branches := step.OneOf; branches != nil && err == nil {
			step.OneOf = nil
			for _, branch := range branches {
				if branch, err = v.fit(branch); err == nil {
					step.OneOf = append(step.OneOf, branch)
				}
			}
			if step.OneOf != nil {
				err = nil
			}
		}
		switch {
		case err == nil:
			fitted = append(fitted, step)
		case step.With["chance"] == "":
			return nil, err
		}
	}
	return fitted, nil
}
