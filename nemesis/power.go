package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"faultline/cluster"
	"faultline/internal/spell"
)

// Power kills nodes, takes back what they had not synced, and restarts them.
type Power struct{}

// Kind implements Fault.
func (Power) Kind() Kind {
	return Kind{Name: "power", State: "without power", Disks: true, Scenarios: []Scenario{builtIn("cut-the-power")}}
}

// Obstacle implements Demanding.
func (Power) Obstacle(c cluster.Config) error { return diskObstacle(c) }

// gentleCuts is how many of a run's first cuts leave no file empty. A server
// that never syncs may refuse to start on an empty log, which would end the
// run before any client had read what is lost.
const gentleCuts = 3

// Strike implements Fault.
func (f Power) Strike(s *Scene, nodes []string) (restart func()) {
	return f.cut(s, nodes, s.Chance(0.3))
}

func (f Power) verb() verb {
	return verb{
		params: map[string]param{"": {valueType: nodesType(), required: true}, "lose": {valueType: wordType("all", "some"), otherwise: "all | all | some"}},
		strike: onNodes(func(s *Scene, a args) func() { return f.cut(s, a.nodes, a.text("lose") == "some") }),
		say: func(w wording) string {
			return "Cut the power of " + w.nodes("") + ", so that " + w.text("lose") + " of the file writes that were not synced are lost"
		},
	}
}

func (f Power) cut(s *Scene, nodes []string, partial bool) (restart func()) {
	cut := cluster.PowerCut{Partial: partial, KeepHeaders: s.Log.FaultsSoFar(f.Kind().Name) < gentleCuts, Seed: s.rand.Uint64()}
	var lost []string
	return s.Inject(Effect{
		Kind: f.Kind(), Nodes: nodes, Outcome: func() string { return cmp.Or(strings.Join(lost, "; "), "nothing was unsynced") },
		Apply: func() (func() error, error) {
			restart, err := s.Cluster.Kill(nodes...)
			for _, node := range slices.Sorted(slices.Values(nodes)) {
				losses, failed := s.Cluster.Disk(node).CutPower(cut)
				if err = errors.Join(err, failed); len(losses) > 0 {
					lost = append(lost, node+" lost "+describeLosses(losses))
					s.Cluster.Remark(node, "a power cut in which it lost "+describeLosses(losses))
				}
				cut.Seed++
			}
			return restart, err
		},
	})
}

// describeLosses names the files that lost the most.
func describeLosses(losses []cluster.Loss) string {
	slices.SortStableFunc(losses, func(a, b cluster.Loss) int { return cmp.Compare(b.Bytes, a.Bytes) })
	var parts []string
	for _, loss := range losses {
		parts = append(parts, fmt.Sprintf("%s of %s", spell.Plural(int(loss.Bytes), "byte"), loss.File))
	}
	const named = 8
	return spell.Series(parts, named)
}

// Preflight makes sure that signals reach the server, and that its writes pass
// through the file system that can take them back.
func (f Power) Preflight(ctx context.Context, p *Preflight) error {
	if err := (Kill{}).Preflight(ctx, p); err != nil {
		return err
	}
	writes, err := p.writeUntilDisksCount(ctx, func(u cluster.DiskUsage) int64 { return u.Writes })
	if err == nil && !writes {
		p.Blunt(f, "the nodes wrote nothing to their folders when they took writes, so a power cut was only a kill (have them keep their data there)")
	}
	return err
}
