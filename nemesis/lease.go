package nemesis

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"faultline/cluster"
)

// usualLease stands in, in elections, for a lease that cannot be measured.
const usualLease = 0.5

func inLeases(text string) bool {
	return strings.Contains(inOwnUnit.FindString(strings.ToLower(text)), "lease")
}

// usesLeases reports whether a step that has been drawn has a time in leases.
func usesLeases(step Step) bool {
	return inLeases(step.Arg) || slices.ContainsFunc(slices.Collect(maps.Values(step.With)), inLeases)
}

// measureLease finds out, once in a run, how long a leader that hears nothing
// stays in office. Systems differ in that far more than in their elections. It
// reports whether the cluster is whole again.
func (s *Scene) measureLease() bool {
	if s.lease > 0 {
		return true
	}
	s.lease = s.Elections(usualLease)
	if s.Watcher.Blind() || !s.Can(Partition{}) {
		return true
	}
	leader := s.leader
	heal := s.Partition("into "+s.Describe([]string{leader})+", to time its lease", []string{leader}, held, cluster.Between(s.Cluster.Names(), []string{leader}))
	// The lease ran out after the last call that found it leading had begun, which is the safe side.
	began := time.Now()
	var lasted time.Duration
	steppedDown := s.Await(s.Elections(2), func(ctx context.Context) bool {
		s.Sleep(s.Elections(0.005))
		asked := time.Since(began)
		status, err := s.Watcher.Ask(ctx, leader)
		if status.Leading {
			lasted = asked
		}
		return err == nil && !status.Leading
	})
	// A leader that goes at once was on its way out already.
	if heal(); steppedDown && lasted > s.Elections(0.02) {
		s.lease = lasted
	}
	return s.AwaitWhole()
}
