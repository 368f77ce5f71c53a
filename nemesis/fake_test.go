package nemesis

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/wait"
)

// fake is a runtime with no processes, the system that runs on it, and its
// clients. A leader commits while it reaches a majority of the voters. Once it
// has not for a while, the first node that does takes over.
type fake struct {
	traits cluster.Traits
	// timing is how long a request takes, and how long a leader may be out of reach.
	latency, failover time.Duration

	mu               sync.Mutex
	links            *cluster.Links
	nodes            []cluster.Node
	lives            map[string]*life
	leader           string
	term             uint64
	heard            time.Time // when the leader last reached a majority
	voters, learners []string
	succeeded        int
	filled           int // how many writes of a fill were sent
	files
}

// life is a cluster.Process.
type life struct {
	*fake
	name   string
	paused bool
	ended  chan struct{}
}

func (f *fake) Name() string                    { return "fake" }
func (f *fake) Obstacle(cluster.Traits) error   { return nil }
func (f *fake) SwitchesPackets()                {}
func (f *fake) Nodes() []cluster.Node           { return f.nodes }
func (f *fake) Close() error                    { return nil }
func (f *fake) Traits() (cluster.Traits, error) { return f.traits, nil }
func (f *fake) Command(cluster.Launch) []string { return []string{"/fake"} }
func (f *fake) Client(cluster.Node) (cluster.Client, error) {
	return nil, errors.New("the fake is its own clients")
}

func (f *fake) Open(site cluster.Site) (cluster.Hosts, error) {
	f.links, f.lives = site.Links, map[string]*life{}
	for _, name := range site.Names {
		f.nodes = append(f.nodes, cluster.Node{Name: name, Dir: filepath.Join(site.DataDir, name)})
	}
	return f, nil
}

func (f *fake) Start(node cluster.Node, _ *exec.Cmd) (cluster.Process, error) {
	defer f.lock()()
	f.lives[node.Name] = &life{fake: f, name: node.Name, ended: make(chan struct{})}
	started := f.lives[node.Name]
	if !f.open(node) {
		delete(f.lives, node.Name)
		close(started.ended)
	}
	return started, nil
}

func (f *fake) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

func (l *life) Pause()                          { defer l.lock()(); l.paused = true }
func (l *life) Resume()                         { defer l.lock()(); l.paused = false }
func (l *life) AwaitPaused(time.Duration) error { return nil }
func (l *life) Wait() string                    { <-l.ended; return "killed" }
func (l *life) Kill() {
	defer l.lock()()
	if l.lives[l.name] != l {
		return
	}
	if delete(l.lives, l.name); l.leader == l.name {
		l.leader, l.heard = "", time.Now()
	}
	close(l.ended)
}

// talk reports whether two nodes can exchange messages.
func (f *fake) talk(a, b string) bool {
	for _, link := range []cluster.Link{{From: a, To: b}, {From: b, To: a}} {
		if gate, _ := f.links.Gate(link); f.lives[link.From] == nil || f.lives[link.From].paused || a != b && gate.Mode >= cluster.Paced {
			return false
		}
	}
	return true
}

func (f *fake) quorate(node string) bool {
	reached := slices.DeleteFunc(slices.Clone(f.voters), func(voter string) bool { return !f.talk(node, voter) })
	return slices.Contains(f.voters, node) && len(reached) >= majority(len(f.voters))
}

func (f *fake) run(ctx context.Context) {
	for ; ctx.Err() == nil; wait.For(ctx, f.traits.Election/20) {
		unlock := f.lock()
		if f.quorate(f.leader) {
			f.heard = time.Now()
			f.succeeded += int(f.traits.Election / f.latency)
		} else if i := slices.IndexFunc(f.voters, f.quorate); i >= 0 && time.Since(f.heard) > f.failover {
			f.leader, f.term = f.voters[i], f.term+1
		}
		unlock()
	}
}

func (f *fake) Status(_ context.Context, node cluster.Node) (cluster.Status, error) {
	defer f.lock()()
	return cluster.Status{Leading: node.Name == f.leader, Term: f.term, Voters: f.voters, Learners: f.learners}, nil
}

func (f *fake) Reconfigure(ctx context.Context, via cluster.Node, change cluster.Change) error {
	if !f.Write(ctx, via.Name) {
		return errors.New("no quorum")
	}
	defer f.lock()()
	names := func(nodes []cluster.Node) (names []string) {
		for _, node := range nodes {
			names = append(names, node.Name)
		}
		return names
	}
	promoted, learning, removed := names(change.Promote), names(change.Add), names(change.Remove)
	if !f.traits.Learners {
		promoted, learning = learning, nil
	}
	f.voters = slices.Compact(slices.Sorted(slices.Values(without(slices.Concat(f.voters, promoted), removed...))))
	f.learners = without(slices.Concat(f.learners, learning), slices.Concat(promoted, removed)...)
	return nil
}

func (f *fake) Write(ctx context.Context, node string) bool {
	wait.For(ctx, f.latency)
	defer f.lock()()
	return f.quorate(f.leader) && f.talk(node, f.leader)
}

func (f *fake) Read(ctx context.Context, node string) bool { return f.Write(ctx, node) }
func (f *fake) Burst(ctx context.Context, node string)     { f.Write(ctx, node) }
func (f *fake) ReadBack(ctx context.Context, node string)  { f.Write(ctx, node) }
func (f *fake) Steer(Traffic)                              {}
func (f *fake) Succeeded() int                             { defer f.lock()(); return f.succeeded }

func (f *fake) Fill(ctx context.Context, node string, _ bool) bool {
	taken := f.Write(ctx, node)
	defer f.lock()()
	f.filled++
	return taken
}

// stage is a nemesis before a fake cluster, and all that it has recorded.
type stage struct {
	*Nemesis
	fake    *fake
	records []history.Record
	played  []Step
	// check, if set, is called before each record is added.
	check func()
}

// newStage must run in a synctest bubble, where waits take no real time.
func newStage(t *testing.T, f *fake, system cluster.System, nodes int, config Config) *stage {
	dir, began := t.TempDir(), time.Now()
	c, err := cluster.Start(cluster.Config{
		System: system, Traits: f.traits, Runtime: f, Disks: true, Nodes: nodes, Spares: spareNodes, DataDir: filepath.Join(dir, "data"),
		LogPath: func(node string) string { return filepath.Join(dir, node) }, Fail: func(err error) { t.Error(err) },
	})
	if err != nil {
		t.Fatal(err)
	}
	f.voters = c.Founders()
	s := &stage{fake: f}
	config.Cluster, config.Clients, config.Duration = c, f, cmp.Or(config.Duration, time.Hour)
	config.Log = evidence.NewLog(evidence.Config{Election: f.traits.Election, Now: func() int64 { return int64(time.Since(began)) }})
	config.Watcher = NewWatcher(c, config.Log)
	config.Record = func(r history.Record) {
		if s.check != nil {
			s.check()
		}
		s.records = append(s.records, r)
	}
	config.Played = func(step Step) { s.played = append(s.played, step) }
	s.Nemesis = New(config)
	stop := wait.Background(context.Background(), f.run, func(ctx context.Context) { config.Watcher.Run(ctx, f.traits.Election/10) })
	t.Cleanup(func() {
		stop()
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
