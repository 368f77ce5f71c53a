package testbed

import (
	"slices"

	"faultline/cluster"
	"faultline/nemesis"
	"faultline/workload"
)

// Parts are the choices that a run's settings can name.
type Parts struct {
	Faults    []nemesis.Fault
	Workloads []workload.Workload
	Plans     []nemesis.Plan
	Runtimes  []cluster.Runtime
	// Scenarios join those of the default plan, and a plan's file can name them.
	Scenarios []nemesis.Scenario
}

// BuiltIn returns the parts that come with the toolkit.
func BuiltIn() Parts {
	return Parts{Faults: nemesis.Faults, Workloads: workload.Workloads, Plans: nemesis.Plans, Runtimes: runtimes}
}

// With adds parts. Of workloads, plans and runtimes the first that fits is the
// default, so the new ones go first. A new part replaces one of the same name,
// so that a program keeps working when a later release takes that name.
func (p Parts) With(more Parts) Parts {
	return Parts{
		Faults:    slices.Concat(except(p.Faults, more.Faults, faultName), more.Faults),
		Workloads: slices.Concat(more.Workloads, except(p.Workloads, more.Workloads, workloadName)),
		Plans:     slices.Concat(more.Plans, except(p.Plans, more.Plans, nemesis.Plan.Name)),
		Runtimes:  slices.Concat(more.Runtimes, except(p.Runtimes, more.Runtimes, cluster.Runtime.Name)),
		Scenarios: slices.Concat(more.Scenarios, p.Scenarios),
	}
}

// except returns the parts whose names none of the others has.
func except[T any](parts, others []T, name func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(parts), func(part T) bool { return slices.Contains(names(others, name), name(part)) })
}

// Names returns the choices for each flag that names a part.
func (p Parts) Names() map[string][]string {
	return map[string][]string{
		"faults": names(p.Faults, faultName), "workload": names(p.Workloads, workloadName),
		"plan": names(p.Plans, nemesis.Plan.Name), "runtime": names(p.Runtimes, cluster.Runtime.Name),
	}
}

func faultName(f nemesis.Fault) string        { return f.Kind().Name }
func workloadName(w workload.Workload) string { return w.Kind().Name }

func names[T any](parts []T, name func(T) string) []string {
	all := []string{}
	for _, part := range parts {
		all = append(all, name(part))
	}
	return all
}
