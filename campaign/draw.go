package campaign

import (
	"math/rand/v2"
	"slices"

	"faultline/runfolder"
	"faultline/testbed"
)

// workloads returns those that the soak's runs can have, the system's default first.
func (s Soak) workloads(usual string) []string {
	offered := []string{usual}
	for _, name := range s.Parts.Names()["workload"] {
		run := s.Options
		run.Settings.Workload = name
		if s.Pinned("workload") || name == usual {
			continue
		}
		if _, err := run.Resolve(); err == nil {
			offered = append(offered, name)
		}
	}
	return offered
}

// draw returns the settings of the shard's i-th run. Shards differ in their
// seeds' remainders, so they are disjoint whichever seed each starts from.
//
// The first runs take each workload in turn, with every fault and the usual sizes.
func (s Soak) draw(i int, workloads []string) runfolder.Settings {
	run, shards := s.Options, uint64(s.Shards)
	run.Settings.Seed = (s.Settings.Seed/shards+uint64(i))*shards + uint64(s.Shard-1)
	// Shards start at different workloads, so that short ones cover them together.
	turn, later := i+s.Shard-1, i-len(workloads)
	switch {
	case later < 0:
	case later%3 == 2:
		turn = 0 // the default gets an extra share
	default:
		turn -= later / 3
	}
	if run.Settings.Workload = workloads[turn%len(workloads)]; later < 0 {
		return run.Settings
	}
	return s.vary(run)
}

// vary draws the sizes and the faults that the user has not chosen.
func (s Soak) vary(run testbed.Options) runfolder.Settings {
	rand := rand.New(rand.NewPCG(run.Settings.Seed, 0))
	vary := func(name string, change func(*runfolder.Settings)) {
		next := run
		change(&next.Settings)
		if _, err := next.Resolve(); err == nil && !s.Pinned(name) {
			run = next
		}
	}
	vary("nodes", func(next *runfolder.Settings) { next.Nodes = pick(rand, 3, 3, 5) })
	vary("clients", func(next *runfolder.Settings) { next.Clients = pick(rand, 9, 24, 24, 48) })
	vary("keys", func(next *runfolder.Settings) { next.Keys = pick(rand, 1, 4, 16, 16, 128) })
	vary("faults", func(next *runfolder.Settings) {
		// Most runs keep every kind, since many bugs need two or three together.
		setup, _ := run.Resolve()
		if kinds := slices.Clone(setup.Settings.Faults); len(kinds) > 1 && rand.IntN(3) == 0 {
			rand.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
			next.Faults = kinds[:1+rand.IntN(len(kinds)-1)]
		}
	})
	return run.Settings
}

func pick[T any](rand *rand.Rand, choices ...T) T { return choices[rand.IntN(len(choices))] }
