// Loadgen tests a replicated store for linearizability under faults.
package main

import "faultline/loadgen"

func main() { loadgen.Main(nil) }
