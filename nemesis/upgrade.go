package nemesis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"faultline/cluster"
	"faultline/evidence"
)

// Upgrade kills nodes and starts them again at once, on their data and on the
// system's new version. They keep that version.
type Upgrade struct{}

// Kind implements Fault.
func (Upgrade) Kind() Kind {
	return Kind{Name: "upgrade", State: "being upgraded", OptIn: true, Scenarios: []Scenario{builtIn("upgrade-one")}}
}

// Obstacle implements Demanding.
func (Upgrade) Obstacle(c cluster.Config) error {
	if c.NewVersion == nil {
		return errors.New("it needs a second binary, from --upgrade-to")
	}
	return nil
}

// Strike leaves out the nodes that have the new version already. There is nothing to heal.
func (f Upgrade) Strike(s *Scene, nodes []string) (heal func()) {
	if nodes = slices.DeleteFunc(slices.Clone(nodes), s.Cluster.Upgraded); len(nodes) == 0 {
		return func() {}
	}
	restart := s.Inject(Effect{
		Kind: f.Kind(), Nodes: nodes, Detail: fmt.Sprintf("%s upgraded to %s", s.Describe(nodes), s.Cluster.NewVersion.To),
		Apply: func() (func() error, error) {
			s.Cluster.Upgrade(nodes...)
			for _, node := range nodes {
				s.Cluster.Remark(node, "its upgrade to "+s.Cluster.NewVersion.To)
			}
			return s.Cluster.Kill(nodes...)
		},
	})
	restart()
	s.noteVersions()
	return func() {}
}

// Preflight is that of a kill.
func (Upgrade) Preflight(ctx context.Context, p *Preflight) error { return Kill{}.Preflight(ctx, p) }

// outdated returns the nodes that run the old version, in the order in which
// operators take them: the followers, those without a vote, and last the leader.
func (s *Scene) outdated() []string {
	others := s.Cluster.RunningAmong(without(s.cast.mixed, s.voters...))
	return slices.DeleteFunc(slices.Concat(s.following(), others, []string{s.leading()}), s.Cluster.Upgraded)
}

// noteVersions tells the evidence which members have which version.
func (n *Nemesis) noteVersions() {
	if n.Cluster.NewVersion == nil {
		return
	}
	members := slices.Concat(n.voters, n.learners)
	old := slices.DeleteFunc(slices.Clone(members), n.Cluster.Upgraded)
	n.Log.Versions(evidence.Upgrade{From: n.Cluster.NewVersion.From, To: n.Cluster.NewVersion.To, Old: old, New: without(members, old...)})
}

// The first node is upgraded after this share of a run, and the last after that.
// So the old version has written something first, and the new one also runs alone.
const firstUpgrade, lastUpgrade = 0.15, 0.7

// upgradeWhatIsDue comes between the scenarios of any plan but a written one.
// An upgrade cannot be repeated, so it goes by the clock and not by rounds.
func (n *Nemesis) upgradeWhatIsDue(ctx context.Context, began time.Time) {
	if _, written := n.Plan.(*Written); written || !has(n.Faults, Upgrade{}) {
		return
	}
	for range n.Cluster.Names() {
		nodes := n.Cluster.RunningAmong(n.Cluster.Names())
		done := len(slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !n.Cluster.Upgraded(node) }))
		due := firstUpgrade + (lastUpgrade-firstUpgrade)*float64(done)/float64(max(1, len(nodes)-1))
		if done == len(nodes) || time.Since(began).Seconds() < due*n.Duration.Seconds() || ctx.Err() != nil {
			return
		}
		// It has a random stream of its own, so a seed gives the same scenarios with and without an upgrade.
		n.play(&Scene{Nemesis: n, ctx: ctx, rand: rand.New(rand.NewPCG(n.Seed, ^uint64(done)>>1))}, builtIn("upgrade-one"))
	}
}

// repeatable returns the faults that a plan's rounds may deal.
func repeatable(faults []Fault) []Fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return has([]Fault{f}, Upgrade{}) })
}
