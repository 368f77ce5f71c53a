package nemesis

import "context"

// Kill ends nodes with SIGKILL, and restarts them on their data.
type Kill struct{}

// Kind implements Fault.
func (Kill) Kind() Kind {
	killMost := builtIn("kill-most")
	killMost.Unless = Power{}
	return Kind{Name: "kill", State: "down", Deposes: true, Scenarios: []Scenario{builtIn("kill-some"), killMost}}
}

// Strike implements Fault.
func (f Kill) Strike(s *Scene, nodes []string) (restart func()) {
	return s.Inject(Effect{
		Kind: f.Kind(), Nodes: nodes, Detail: s.Describe(nodes) + " killed",
		Apply: func() (func() error, error) { return s.Cluster.Kill(nodes...) },
	})
}

// Preflight is that of a pause, which shows that signals reach the server without the cost of a restart.
func (Kill) Preflight(ctx context.Context, p *Preflight) error { return Pause{}.Preflight(ctx, p) }
