// Command extras is loadgen with a fault, a workload and two scenarios of your own.
// All are on by default, and work with any system:
//
//	go run ./examples/extras run --clients 9
package main

import (
	"faultline/loadgen"
	"faultline/nemesis"
	"faultline/workload"
)

func main() {
	loadgen.Main(nil, loadgen.Extras{
		Faults: []nemesis.Fault{stutter{}}, Workloads: []workload.Workload{tally{}},
		Scenarios: []nemesis.Scenario{killStutterer, chaseLeader},
	})
}
