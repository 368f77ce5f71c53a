package nemesis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// args are the values of a step that has been vetted and drawn.
type args struct {
	step     Step
	params   map[string]param
	election time.Duration
	lease    time.Duration // 0 if it has not been measured
	// nodes are those that a fault is aimed at.
	nodes []string
}

// given returns a value as it is written, or "".
func given(step Step, name string) string {
	if name == "" {
		return step.Arg
	}
	return step.With[name]
}

// set returns a step with one value changed.
func set(step Step, name, value string) Step {
	if name == "" {
		step.Arg = value
		return step
	}
	with := map[string]string{}
	maps.Copy(with, step.With)
	with[name], step.With = value, with
	return step
}

func (a args) has(name string) bool { return given(a.step, name) != "" }

func (a args) text(name string) string {
	text := cmp.Or(given(a.step, name), a.params[name].otherwise)
	if a.params[name].verbatim {
		return text
	}
	return strings.ToLower(text)
}

func (a args) is(name string) bool { return a.text(name) == "true" }

func (a args) span(name string) time.Duration {
	s, _ := parseSpan(a.text(name))
	if s.leases > 0 && a.lease > 0 {
		return time.Duration(s.leases * float64(a.lease))
	}
	return s.at(a.election)
}

func (a args) count(name string) int {
	n, _ := strconv.Atoi(a.text(name))
	return n
}

func (a args) share(name string) float64 {
	share, _ := parseShare(a.text(name))
	return share
}

// mayBe reports whether a step that has not been drawn can have one of some values.
func mayBe(step Step, name string, values ...string) bool {
	return slices.ContainsFunc(possibleWords(step, name), func(word string) bool { return slices.Contains(values, word) })
}

// possibleWords returns the words in all the choices for one of a step's values.
func possibleWords(step Step, name string) []string {
	return strings.FieldsFunc(strings.ToLower(given(step, name)), func(r rune) bool { return strings.ContainsRune("|, ", r) })
}
