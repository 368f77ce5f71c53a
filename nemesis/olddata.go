package nemesis

import (
	"context"

	"faultline/internal/spell"
)

// The load writes little and soon forgets a key. These steps reach the data
// that a server has moved out of its newest file, and out of its log.

func fillVerb() verb {
	return verb{
		params: map[string]param{"": {valueType: countType, required: true}},
		play: func(s *Scene, a args) {
			bursts := 0
			s.Await(s.patience(5), func(ctx context.Context) bool {
				s.Clients.Burst(ctx, s.leading())
				bursts++
				return bursts >= a.count("")
			})
		},
		say: func(w wording) string {
			return "Send the leader " + spell.Plural(w.count(""), "burst") + " of large writes, one after another"
		},
	}
}

func readBackVerb() verb {
	return verb{
		params: map[string]param{"": {valueType: nodesType(), otherwise: "leader"}},
		play: func(s *Scene, a args) {
			ctx, cancel := context.WithTimeout(s.ctx, s.patience(3))
			defer cancel()
			for _, node := range s.nodes(a.text("")) {
				s.Clients.ReadBack(ctx, node)
			}
		},
		say: func(w wording) string {
			return "Read old keys from " + w.nodes("") + ", with reads that must be current"
		},
	}
}
