package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"faultline/cluster"
	"faultline/internal/wait"
)

// answers sums up the nodes' recent answers for a vigil.
type answers struct {
	mu            sync.Mutex
	wrote, served bool             // since the last call of news
	gone          map[string]error // by node, its answer that the data is gone
}

func (a *answers) note(node string, write bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wrote, a.served = a.wrote || write && err == nil, a.served || err == nil
	if errors.Is(err, cluster.ErrDestroyed) && (write || a.gone[node] == nil) {
		a.gone[node] = err
	}
}

// news reports whether a write, and whether any request, has succeeded since it was last called.
func (a *answers) news() (wrote, served bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wrote, served, a.wrote, a.served = a.wrote, a.served, false, false
	return wrote, served
}

func (a *answers) denials() map[string]error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.gone)
}

func (a *answers) forgetDenials() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.gone)
}

// A vigil notices a cluster that has stopped for good. It counts only time with no
// fault in force, and has two findings:
//
//   - No request has succeeded for as long as patience, so the cluster is wedged.
//   - No write has succeeded for as long as a recovery takes, and a majority of the
//     members then say that the data is gone.
type vigil struct {
	driver   *driver
	faults   func() []string // the kinds in force
	patience time.Duration

	silent    time.Duration // since a request succeeded
	unwritten time.Duration // since a write succeeded
	nextProbe time.Duration // the value of unwritten at which to probe again

	// wedged is set by either finding, and gone by the second, to each node's answer.
	wedged error
	gone   map[string]error
}

// watch calls giveUp if the cluster is wedged.
func (v *vigil) watch(ctx context.Context, giveUp func()) {
	for ctx.Err() == nil && v.wedged == nil {
		v.tick(ctx)
	}
	if v.wedged != nil {
		giveUp()
	}
}

// finish goes on watching a cluster that took no writes as the run ended, until it has had all its patience.
func (v *vigil) finish(ctx context.Context) {
	for ctx.Err() == nil && v.wedged == nil && v.unwritten > 0 && v.unwritten < v.patience {
		v.tick(ctx)
	}
}

// tick counts its own waits and not the clock, so time in which this process
// was stopped or starved is not held against the cluster.
func (v *vigil) tick(ctx context.Context) {
	const step = 100 * time.Millisecond
	// A node that is still recovering may deny the data, but not for this long.
	recovery := min(v.patience, max(20*time.Second, 5*v.driver.Cluster.Traits.Election))
	wait.For(ctx, step)
	v.silent, v.unwritten = v.silent+step, v.unwritten+step
	due := v.unwritten >= max(recovery, v.nextProbe) || v.silent >= v.patience
	if due {
		v.nextProbe = v.unwritten + recovery/2
		v.probe(ctx)
	}
	wrote, served := v.driver.answers.news()
	gone := v.driver.answers.denials()
	// Only answers from the last tenth of the recovery count, and each only once.
	if due || v.unwritten < recovery*9/10 {
		v.driver.answers.forgetDenials()
	}
	switch {
	case wrote || len(v.faults()) > 0:
		v.silent, v.unwritten, v.nextProbe = 0, 0, 0
	case !due || ctx.Err() != nil:
	case v.mostMembers(len(gone)):
		v.gone, v.wedged = gone, gone[slices.Min(slices.Collect(maps.Keys(gone)))]
	case !served && v.silent >= v.patience:
		v.wedged = fmt.Errorf("no node served a request for %v, with no fault in force", v.patience)
	}
	if served {
		v.silent = 0
	}
}

// mostMembers reports whether so many nodes must include a majority of the members.
// A spare that stands by has no data, and may well say so.
func (v *vigil) mostMembers(nodes int) bool {
	size := v.driver.Cluster.Nodes
	return nodes-max(0, len(v.running())-size) > size/2
}

func (v *vigil) running() []string {
	c := v.driver.pool.cluster
	return c.RunningAmong(c.Names())
}

// probe sends each running node a write and a read, since the plan may have
// steered the clients away from those that serve.
func (v *vigil) probe(ctx context.Context) {
	d := v.driver
	send := func(node string, write bool) {
		_ = d.do(ctx, call{home: node, access: d.journal.take(probeSlot, write), write: write}) // the driver notes the answer
	}
	nodes := v.running()
	var requests sync.WaitGroup
	for _, node := range nodes {
		requests.Go(func() { send(node, true) })
		requests.Go(func() { send(node, false) })
	}
	requests.Wait()
	// Some clients, such as that of NATS, look for the cause of only one failure at a time, so ask the rest in turn.
	for _, node := range nodes {
		if gone := d.answers.denials(); len(gone) > 0 && gone[node] == nil {
			send(node, true)
		}
	}
}
