package nemesis

import (
	"context"
	"slices"
	"sync"
	"time"

	"faultline/internal/wait"
)

// poll is how often a wait looks at its condition.
const poll = 2 * time.Millisecond

// Await reports whether done became true within limit.
func (s *Scene) Await(limit time.Duration, done func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	for ctx.Err() == nil {
		if done(ctx) {
			return true
		}
		wait.For(ctx, poll)
	}
	return false
}

// patience is the limit of a long wait: some elections, but no more than a fifth of the run.
func (s *Scene) patience(elections float64) time.Duration {
	return min(s.Elections(elections), max(s.Duration/5, s.Elections(3)))
}

// expect awaits something that a healthy system does within some elections. If
// it does not, the run's evidence gets the words in otherwise.
func (s *Scene) expect(otherwise string, elections float64, done func(context.Context) bool) bool {
	began := s.Log.Now()
	if s.Await(s.patience(elections), done) {
		return true
	}
	s.miss(otherwise, began)
	return false
}

func (s *Scene) miss(what string, since int64) {
	if s.ctx.Err() == nil {
		s.timedOut = true
		s.Log.Missed(what, since)
	}
}

// AwaitWrite waits for one of these nodes to lead and acknowledge a write, and
// returns it, or "". Without a status call any node that acknowledges will do.
func (s *Scene) AwaitWrite(nodes []string, limit time.Duration) (leader string) {
	return s.awaitLeader(nodes, s.Watcher.Blind(), limit, s.Clients.Write)
}

// awaitAnswer waits for an answer from the leader among some nodes, or from the only one.
func (s *Scene) awaitAnswer(nodes []string, limit time.Duration, ask func(context.Context, string) bool) string {
	return s.awaitLeader(nodes, s.Watcher.Blind() || len(nodes) == 1, limit, ask)
}

// awaitLeader asks the leader among some nodes until it answers. With guess, it asks each in turn.
func (s *Scene) awaitLeader(nodes []string, guess bool, limit time.Duration, ask func(context.Context, string) bool) (leader string) {
	s.Await(limit, func(ctx context.Context) bool {
		candidate, _ := s.Watcher.Leader(nodes)
		if guess && len(nodes) > 0 {
			candidate = nodes[s.guesses%len(nodes)]
			s.guesses++
		}
		// A node may sit on a request that it forwarded to a leader that is gone.
		ctx, cancel := context.WithTimeout(ctx, max(s.Elections(2), limit/4))
		defer cancel()
		if candidate != "" && ask(ctx, candidate) {
			leader = candidate
		}
		return leader != ""
	})
	return leader
}

// AwaitFailover waits until the remaining voters commit a write, and returns
// their leader. If they are no majority, it waits for an election's time and returns "".
func (s *Scene) AwaitFailover(gone ...string) string {
	rest, began := without(s.voters, gone...), s.Log.Now()
	if len(rest) < majority(len(s.voters)) {
		s.Sleep(s.Elections(1))
		return ""
	}
	successor := s.AwaitWrite(rest, s.patience(10))
	if successor == "" {
		s.miss("a majority took no write without the other nodes", began)
	}
	return successor
}

// AwaitProgressWithout waits for a write and some traffic while nodes are struck.
func (s *Scene) AwaitProgressWithout(nodes []string) {
	if slices.Contains(nodes, s.leader) {
		s.AwaitFailover(nodes...)
	} else {
		s.AwaitWrite([]string{s.leader}, s.Elections(1))
	}
	s.AwaitTraffic(100)
}

// AwaitTraffic reports whether the clients did some operations within an election.
func (s *Scene) AwaitTraffic(ops int) bool { return s.awaitOps(ops, s.Elections(1)) }

func (s *Scene) awaitOps(ops int, limit time.Duration) bool {
	goal := s.Clients.Succeeded() + ops
	return s.Await(limit, func(context.Context) bool { return s.Clients.Succeeded() >= goal })
}

// awaitServing waits until each of these nodes is back and has answered a read,
// and returns those that did not.
func (s *Scene) awaitServing(nodes []string, limit time.Duration) (silent []string) {
	silent = slices.Clone(nodes)
	var reads sync.WaitGroup
	for i, node := range nodes {
		reads.Go(func() {
			if s.Await(limit, func(ctx context.Context) bool {
				return s.Watcher.AwaitReady(ctx, node, limit) == nil && s.Clients.Read(ctx, node)
			}) {
				silent[i] = ""
			}
		})
	}
	reads.Wait()
	return without(silent, "")
}

// AwaitWhole reports whether the healed cluster found a leader and agreed on
// its members. It also waits for each voter to serve, but goes on without one
// that stays out, and from then on gives that one an election only.
func (s *Scene) AwaitWhole() bool {
	defer s.Log.Idled(s.Log.Now())
	if !s.expect("no leader with settled members took a write after a heal", 30, func(context.Context) bool { return s.refresh() }) {
		return false
	}
	s.spread()
	began := s.Log.Now()
	silent := s.awaitServing(without(s.voters, s.out...), s.patience(10))
	for _, node := range silent {
		s.miss(node+" did not serve after a heal", began)
	}
	s.out = slices.Concat(silent, s.awaitServing(among(s.out, s.voters), s.Elections(1)))
	return s.ctx.Err() == nil
}
