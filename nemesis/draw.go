package nemesis

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// A dealer turns steps into the plain ones that will be played. It does so
// before the first is played, so timing cannot change them.
type dealer struct {
	*vetter
	rand *rand.Rand
	// named are the labels of the steps that have been dealt.
	named labelSet
	// drew says that some step had a chance, a choice or a range.
	drew bool
}

func (d *dealer) number() float64 {
	d.drew = true
	return d.rand.Float64()
}

func (d *dealer) deal(steps []Step) (plain []Step) {
	for _, step := range steps {
		if text, ok := step.With["chance"]; ok {
			if chance, _ := parseShare(text); d.number() >= chance {
				continue
			}
			step.With = maps.Clone(step.With)
			delete(step.With, "chance")
		}
		if step.OneOf != nil {
			branch := int(d.number() * float64(len(step.OneOf)))
			plain = append(plain, d.deal(step.OneOf[branch])...)
			continue
		}
		switch step = d.values(step); {
		case step.Do == "scenario":
			plain = append(plain, d.include(step)...)
		case !d.dangles(step):
			plain = append(plain, step)
			d.named.add(terms(step.With["as"])...)
		}
	}
	return plain
}

// dangles reports whether a step uses the label of a fault that was not drawn, as in
// "heal: inbound". A heal whose word is also a kind of fault means that kind.
func (d *dealer) dangles(step Step) bool {
	undrawn := func(word string) bool {
		healsKind := step.Do == "heal" && d.verbs[word].fault != nil
		return d.labels[word] && !d.named[word] && !healsKind
	}
	for name, p := range d.verbs[step.Do].params {
		if p.labelled && slices.ContainsFunc(possibleWords(step, name), undrawn) {
			return true
		}
	}
	return false
}

func (d *dealer) values(step Step) Step {
	params := d.verbs[step.Do].params
	for _, name := range slices.Sorted(maps.Keys(params)) {
		p := params[name]
		text := cmp.Or(given(step, name), p.otherwise)
		if step.Do == "action" && name == "" {
			text = spellOutAny(text, d.Traits)
		}
		if all := p.alternatives(text); len(all) > 1 || len(all[0]) > 1 || text != cmp.Or(given(step, name), p.otherwise) {
			step = set(step, name, p.draw(text, d.number(), d.Traits.Election))
		}
	}
	return step
}

// include returns the steps of the scenario that a step names. One that is
// written in Go stays a single step, with the seed of its choices.
func (d *dealer) include(step Step) []Step {
	scenario, _ := named(d.scenarios, step.Arg)
	if scenario.Play != nil {
		return []Step{step}
	}
	steps, _ := d.fit(scenario.Steps) // the step has been vetted
	return d.deal(steps)
}
