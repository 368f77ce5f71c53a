package nemesis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"faultline/cluster"
	"faultline/planfile"
)

// Step is one step of a plan. docs/plans.md lists them.
type Step = planfile.Step

// A verb is one kind of step.
type verb struct {
	// params has the argument under the name "", and the options.
	params map[string]param
	// vet, if set, says why a step whose values are each right cannot be played on a cluster.
	vet func(cluster.Config, Step) error
	// say words a step for a recipe.
	say func(wording) string

	// A step either strikes with a fault, or plays something else.
	fault  Fault
	strike func(*Scene, args) (heal func())
	play   func(*Scene, args)
}

type param struct {
	valueType
	// otherwise is the value when none is written. If it is a choice, the played step says what was drawn.
	otherwise string
	required  bool
}

// stepper is a built-in Fault whose step takes more than some nodes.
type stepper interface{ verb() verb }

// plainVerbs are the steps that are no fault.
func plainVerbs() map[string]verb {
	return map[string]verb{
		"sleep": sleepVerb(), "await": awaitVerb(), "heal": healVerb(), "settle": settleVerb(),
		"load": loadVerb(), "probe": probeVerb(), "burst": burstVerb(), "fill": fillVerb(), "read-back": readBackVerb(), "scenario": scenarioVerb(),
	}
}

// StepName is a fault's word in a plan. It is the name of its kind, with
// "-fault" added if another step has that name.
func StepName(fault Fault) string {
	name := fault.Kind().Name
	_, taken := plainVerbs()[name]
	return name + when(taken || name == "resize" || name == "one-of", "-fault")
}

// vocabulary returns the verbs of a run with these faults.
func vocabulary(faults []Fault) map[string]verb {
	verbs := plainVerbs()
	for _, fault := range faults {
		v := faultVerb(fault)
		v.params["as"], v.params["for"] = param{valueType: labelType}, param{valueType: spanType}
		verbs[StepName(fault)] = v
	}
	if has(faults, Membership{}) {
		verbs["resize"] = resizeVerb()
	}
	return verbs
}

// faultVerb is the fault's own verb, or else one that strikes some nodes.
func faultVerb(fault Fault) verb {
	if own, ok := fault.(stepper); ok && has(Faults, fault) {
		v := own.verb()
		v.fault = fault
		return v
	}
	return verb{
		fault:  fault,
		params: map[string]param{"": {valueType: nodesType(), required: true}},
		strike: onNodes(func(s *Scene, a args) func() { return fault.Strike(s, a.nodes) }),
		say: func(w wording) string {
			switch name := fault.Kind().Name; name {
			case "kill":
				return "Kill " + w.nodes("") + " with SIGKILL"
			case "pause":
				return "Pause " + w.nodes("") + " with SIGSTOP"
			case "upgrade":
				return "Restart " + w.nodes("") + " on the new version"
			default:
				return "Apply the " + name + " fault to " + w.nodes("")
			}
		},
	}
}

// onNodes leaves out a strike at a role that no node has.
func onNodes(strike func(*Scene, args) (heal func())) func(*Scene, args) func() {
	return func(s *Scene, a args) func() {
		if len(a.nodes) == 0 {
			return nil
		}
		return strike(s, a)
	}
}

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
	words := strings.FieldsFunc(strings.ToLower(given(step, name)), func(r rune) bool { return strings.ContainsRune("|, ", r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(values, word) })
}
