package nemesis

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"faultline/internal/spell"
)

// The load writes little and soon forgets a key. These steps reach the data
// that a server has moved out of its newest file, and out of its log.

// fillVerb grows the log by a known number of entries, whatever the clients' rate and workload.
func fillVerb() verb {
	return verb{
		params: map[string]param{
			"": {valueType: countType, required: true}, "size": {valueType: wordType("small", "large"), otherwise: "small"},
			"within": {valueType: positiveSpanType},
		},
		play: func(s *Scene, a args) {
			limit := s.patience(30)
			if a.has("within") {
				limit = a.span("within")
			}
			s.fill(a.count(""), a.text("size") == "large", limit)
		},
		say: func(w wording) string {
			return "Send the leader " + spell.Plural(w.count(""), "write") + when(w.text("size") == "large", " of 4 KiB") +
				" as fast as it takes them" + when(w.has("within"), ", but for at most "+w.time("within"))
		},
	}
}

// fill ends early if the leader stops taking writes, since each writer gives up at its first failure.
func (s *Scene) fill(writes int, large bool, limit time.Duration) {
	const writers = 32
	leader, until := s.leading(), time.Now().Add(limit)
	var sent atomic.Int64
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for sent.Add(1) <= int64(writes) && time.Now().Before(until) {
				if !s.Clients.Fill(s.ctx, leader, large) {
					return
				}
			}
		})
	}
	all.Wait()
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
