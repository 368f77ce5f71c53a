package evidence

import (
	"context"
	"sync"
	"time"

	"faultline/internal/wait"
)

// Config is what a Log must know of its run.
type Config struct {
	Election time.Duration
	Kinds    []string // of fault, that were asked for
	// Blind says that the system does not tell who leads.
	Blind bool
	// FollowPrimary says that clients leave the replicas alone.
	FollowPrimary bool
	// Now is the history's clock.
	Now func() int64
	// LogTail quotes the end of a node's log.
	LogTail func(node string) string
}

// Log records what happens during a run's load. Its size follows the number of
// faults, not of operations. It is safe for concurrent use.
type Log struct {
	Config

	mu         sync.Mutex
	operations map[string]*Count
	nodes      map[string]*Count
	silences   map[listener]*silence
	claims     []claim
	stalls     []Span

	faults        map[string]int
	inForce       map[string]int // effects, by kind
	struck        int64          // since when some fault has been in force
	scenarios     Scenarios
	idle, overdue []Span
	upgrading     upgrading
}

// NewLog returns an empty log.
func NewLog(config Config) *Log {
	l := &Log{
		Config: config, operations: map[string]*Count{}, nodes: map[string]*Count{}, silences: map[listener]*silence{},
		faults: map[string]int{}, inForce: map[string]int{}, scenarios: Scenarios{Missed: map[string]int{}},
	}
	for _, kind := range config.Kinds {
		l.faults[kind] = 0
	}
	return l
}

// shortestOutage is longer than a healthy cluster takes to answer.
func (l *Log) shortestOutage() int64 { return int64(max(100*time.Millisecond, l.Election/4)) }

// recovery is how long a healed node or cluster may take to serve again.
func (l *Log) recovery() int64 { return int64(max(3*time.Second, 5*l.Election)) }

// Request is one request of a client, once it has ended.
type Request struct {
	Span
	Operation, Node string
	Write           bool
	// Answered says that the node carried it out, whether or not it Succeeded.
	Answered, Succeeded bool
}

// Request records a client's request.
func (l *Log) Request(r Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count(l.operations, r.Operation, r).Write = r.Write
	l.count(l.nodes, r.Node, r)
	l.silence(listener{anyNode, r.Write}).add(r, l.shortestOutage())
	if !l.FollowPrimary { // else a node that refuses requests may be a healthy replica
		l.listen(listener{r.Node, r.Write}, r)
	}
}

// Heard records a status call. Under FollowPrimary these, and not the clients'
// requests, show whether a node is absent.
func (l *Log) Heard(node string, call Span, answered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.nodes[node] == nil {
		l.nodes[node] = &Count{Name: node}
	}
	l.listen(listener{node, false}, Request{Span: call, Answered: answered})
}

func (l *Log) listen(to listener, r Request) {
	s := l.silence(to)
	if s.open.log == "" && s.open.asked.Length() >= l.recovery() {
		s.open.log = l.LogTail(to.node)
	}
	s.add(r, l.recovery())
}

func (l *Log) count(counts map[string]*Count, name string, r Request) *Count {
	c := counts[name]
	if c == nil {
		c = &Count{Name: name}
		counts[name] = c
	}
	c.Sent++
	if r.Answered {
		c.Answered++
	}
	if r.Succeeded {
		c.Succeeded++
	}
	if r.Succeeded && len(l.inForce) > 0 && r.From >= l.struck {
		c.UnderFault++
	}
	return c
}

func (l *Log) silence(key listener) *silence {
	if l.silences[key] == nil {
		l.silences[key] = new(silence)
	}
	return l.silences[key]
}

// claim is a node's announcement that it leads. term is 0 where there are none.
type claim struct {
	node string
	term uint64
	at   int64
}

// Claim records that a node has begun to say that it leads, or says so in a new term.
func (l *Log) Claim(node string, term uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claims = append(l.claims, claim{node, term, l.Now()})
}

// Fault records that a fault has taken effect, until healed is called. Those of
// one kind that overlap count as one, since an isolation may take several steps.
func (l *Log) Fault(kind string) (healed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.inForce) == 0 {
		l.struck = l.Now()
	}
	if l.inForce[kind]++; l.inForce[kind] == 1 {
		l.faults[kind]++
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.inForce[kind]--; l.inForce[kind] == 0 {
			delete(l.inForce, kind)
		}
	}
}

// FaultsSoFar counts the faults of a kind that have taken effect.
func (l *Log) FaultsSoFar(kind string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.faults[kind]
}

// Scenario records that a scenario reached its end, and whether a wait timed out on the way.
func (l *Log) Scenario(timedOut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if timedOut {
		l.scenarios.TimedOut++
	} else {
		l.scenarios.Finished++
	}
}

// Missed records a wait that has just timed out. what says what did not happen.
func (l *Log) Missed(what string, since int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scenarios.Missed[what]++
	l.overdue = append(l.overdue, Span{since, l.Now()})
}

// Idled records a wait for a whole cluster that has just ended.
func (l *Log) Idled(since int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, Span{since, l.Now()})
}

// WatchStalls records, until ctx ends, when this process does not get to run:
// it is stopped, swapped out or starved.
func (l *Log) WatchStalls(ctx context.Context) {
	const tick, shortest = 50 * time.Millisecond, 500 * time.Millisecond
	for last := l.Now(); ctx.Err() == nil; {
		wait.For(ctx, tick)
		now := l.Now()
		if now-last >= int64(shortest) {
			l.mu.Lock()
			l.stalls = append(l.stalls, Span{last, now})
			l.mu.Unlock()
		}
		last = now
	}
}
