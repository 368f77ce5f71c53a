package nemesis

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"faultline/internal/wait"
)

// Scene is one playing of one scenario. Steps are played through its
// methods, which a scenario in Go can call too. Every wait is bounded, and ends at once with the run.
type Scene struct {
	*Nemesis
	ctx context.Context
	// rand is for the scenario's choices alone. No wait or retry draws from it,
	// so timing cannot shift them.
	rand *rand.Rand

	cast      cast
	blows     []*blow
	corrupted []string
	acting    atomic.Int32 // actions that have not ended
	// logEnds are the sizes of the logs when this step began, and earlierLogEnds when the one before it did.
	logEnds, earlierLogEnds map[string]int64

	heals  []func()
	asides sync.WaitGroup
	// timedOut says that the cluster did not do something that the scenario waited for.
	timedOut bool
	// abandoned says that something failed which the remaining steps rest on.
	abandoned bool
}

func (s *Scene) over() bool { return s.abandoned || s.ctx.Err() != nil }

// perform plays steps that have been drawn, and heals after them even if one
// panics. It reports whether the run's end cut off more than sleeps.
func (s *Scene) perform(steps []Step) (cutShort bool) {
	defer s.finish()
	for i, step := range steps {
		if s.over() {
			break
		}
		s.Played(step)
		s.do(step)
		if s.ctx.Err() != nil {
			return slices.ContainsFunc(steps[i:], func(step Step) bool { return step.Do != "sleep" })
		}
	}
	return false
}

// healAll heals what is in force, latest first.
func (s *Scene) healAll() {
	for len(s.heals) > 0 {
		heal := s.heals[len(s.heals)-1]
		s.heals = s.heals[:len(s.heals)-1]
		heal()
	}
}

// finish heals what the scenario left, and waits for what it began.
func (s *Scene) finish() {
	s.healAll()
	s.asides.Wait()
	s.blows, s.corrupted = nil, nil
}

// overtime returns a scene whose waits outlast the run's duration, but not an
// interrupt or a violation. It is for a heal that has to wait.
func (s *Scene) overtime() (late *Scene, done func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	stop := context.AfterFunc(s.ctx, func() {
		if errors.Is(s.ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	late = &Scene{Nemesis: s.Nemesis, ctx: ctx}
	return late, func() { stop(); cancel(); s.timedOut = s.timedOut || late.timedOut }
}

// aside runs f while the scenario goes on, for at most limit.
func (s *Scene) aside(limit time.Duration, f func(context.Context)) {
	s.asides.Go(func() {
		ctx, cancel := context.WithTimeout(s.ctx, limit)
		defer cancel()
		f(ctx)
	})
}

// Can reports whether the run has a kind of fault.
func (s *Scene) Can(fault Fault) bool { return has(s.Faults, fault) }

// Chance draws true with probability p.
func (s *Scene) Chance(p float64) bool { return s.rand.Float64() < p }

// Elections returns a span of time in the system's own unit.
func (s *Scene) Elections(count float64) time.Duration {
	return time.Duration(count * float64(s.Cluster.Traits.Election))
}

// Between draws a span of time between two numbers of elections.
func (s *Scene) Between(low, high float64) time.Duration {
	return s.Elections(low + s.rand.Float64()*(high-low))
}

// Shuffled draws an order. It takes one number from the stream however many
// names there are, since a change of members may or may not have gone through.
func (s *Scene) Shuffled(names []string) []string {
	names = slices.Clone(names)
	rand.New(rand.NewPCG(s.rand.Uint64(), 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

// LineUp returns the voters: the leader, then the followers in a drawn order.
// Choosing from it aims by role, whichever node has won the last election.
func (s *Scene) LineUp() []string {
	return append([]string{s.leader}, s.Shuffled(without(s.voters, s.leader))...)
}

// Sleep waits for a time.
func (s *Scene) Sleep(d time.Duration) { wait.For(s.ctx, d) }

// VaryTraffic draws the shape of the load, and lets it run for a moment.
func (s *Scene) VaryTraffic() { s.Do(Step{Do: "scenario", Arg: "vary-load"}) }

// spread sends traffic to every voter.
func (s *Scene) spread() { s.Clients.Steer(Traffic{Readers: s.voters, Writers: s.voters}) }

// Probe sends a read to each of these nodes, and goes on once it is on its way.
func (s *Scene) Probe(nodes ...string) {
	for _, node := range nodes {
		s.aside(s.Elections(5), func(ctx context.Context) {
			// An idle client finds out only now if its connection broke in an earlier fault.
			if !s.Clients.Read(ctx, node) && ctx.Err() == nil {
				s.Clients.Read(ctx, node)
			}
		})
	}
	s.Sleep(poll)
}
