package nemesis

import (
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
