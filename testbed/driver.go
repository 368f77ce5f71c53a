package testbed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"faultline/check"
	"faultline/cluster"
	"faultline/evidence"
	"faultline/internal/wait"
	"faultline/nemesis"
	"faultline/workload"
)

// errorPause keeps a client of a dead node from filling the history with failures.
const errorPause = 10 * time.Millisecond

var errIdle = errors.New("the plan has no work for this client")

// burstPadding makes a few writes as heavy on a log as hundreds.
var burstPadding = strings.Repeat("x", 4<<10)

// driver keeps the clients busy with the workload. It implements nemesis.Clients.
type driver struct {
	Setup
	kind    workload.Kind
	journal *journal
	log     *evidence.Log
	pool    *clientPool
	watcher *nemesis.Watcher
	timeout time.Duration
	fail    func(error)
	traffic atomic.Pointer[nemesis.Traffic]
	written atomic.Int64
	answers answers
}

func newDriver(setup Setup, c *cluster.Cluster, j *journal, log *evidence.Log, watcher *nemesis.Watcher) *driver {
	d := &driver{
		Setup: setup, kind: setup.workload.Kind(), journal: j, log: log, watcher: watcher, fail: c.Fail, pool: &clientPool{cluster: c, idle: map[string][]*client{}},
		// Some stale reads take half a second to be answered.
		timeout: max(time.Second, 2*c.Traits.Election),
		answers: answers{gone: map[string]error{}},
	}
	d.Steer(nemesis.Traffic{Readers: c.Founders(), Writers: c.Founders()})
	return d
}

// run keeps the clients busy until stop ends. Their last requests go on until ctx ends.
func (d *driver) run(ctx, stop context.Context) {
	limiter := rate.NewLimiter(rate.Limit(d.Settings.Rate), 1+d.Settings.Rate/100)
	until, _ := stop.Deadline()
	var workers sync.WaitGroup
	for id := range d.Settings.Clients {
		workers.Go(func() {
			rand := rand.New(rand.NewPCG(d.Settings.Seed, ^uint64(id)))
			for stop.Err() == nil && (d.Settings.Rate == 0 || limiter.Wait(stop) == nil) {
				if d.step(ctx, until, id, rand) != nil {
					wait.For(stop, errorPause)
				}
			}
		})
	}
	workers.Wait()
}

// step does one worker's next operation.
func (d *driver) step(ctx context.Context, until time.Time, id int, rand *rand.Rand) error {
	traffic := d.traffic.Load()
	// The last third only read, so that writes that hang don't silence a node.
	reader := id >= d.Settings.Clients-d.Settings.Clients/3
	reads, nodes := reader || rand.Float64() >= 0.75, traffic.Writers
	if reads {
		nodes = traffic.Readers
	}
	if len(nodes) == 0 {
		if len(traffic.Readers)+len(traffic.Writers) == 0 || reader {
			return errIdle
		}
		return nil
	}
	c := call{home: nodes[id%len(nodes)], rand: rand, until: until, write: !reads, patient: reader, counts: true}
	if reads {
		c.access = d.journal.takeRetired()
	}
	if c.key == nil {
		c.access = d.journal.take(d.drawSlot(rand, traffic), c.write)
	}
	return d.do(ctx, c)
}

// drawSlot favours low slots. Hot keys show a stale read at once, and cold
// ones keep the evidence of a lost write until somebody looks.
func (d *driver) drawSlot(rand *rand.Rand, traffic *nemesis.Traffic) int {
	keys := d.Settings.Keys
	if traffic.FewKeys {
		keys = min(keys, 2)
	}
	return int(math.Pow(rand.Float64(), 3) * float64(keys))
}

func (d *driver) Steer(traffic nemesis.Traffic) { d.traffic.Store(&traffic) }

func (d *driver) Write(ctx context.Context, node string) bool {
	return d.do(ctx, call{home: node, access: d.journal.take(probeSlot, true), write: true}) == nil
}

func (d *driver) Read(ctx context.Context, node string) bool {
	return d.do(ctx, call{home: node, access: d.journal.take(probeSlot, false)}) == nil
}

func (d *driver) Burst(ctx context.Context, node string) {
	const writes = 8
	var burst sync.WaitGroup
	for range writes {
		burst.Go(func() { d.Fill(ctx, node, true) })
	}
	burst.Wait()
}

func (d *driver) Fill(ctx context.Context, node string, large bool) bool {
	c := call{home: node, access: d.journal.take(burstSlot, true), write: true}
	if large {
		c.padding = burstPadding
	}
	return d.do(ctx, c) == nil
}

// ReadBack reads only keys that are sealed. Nobody writes those any more, so
// even a client without a barrier is current once its node has caught up.
func (d *driver) ReadBack(ctx context.Context, node string) {
	const most = 200
	if d.kind.NoReads || d.catchUp(ctx, []string{node}, d.timeout) != nil {
		return
	}
	keys := d.journal.sealedKeys(most)
	var readers errgroup.Group
	readers.SetLimit(8)
	for _, k := range keys {
		readers.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			return d.do(ctx, call{home: node, access: d.journal.takeKey(k), final: true})
		})
	}
	_ = readers.Wait() // the history has each outcome
	d.journal.hurry(keys)
}

func (d *driver) Succeeded() int { return d.journal.succeeded() }

// readAll reads every key at each of these nodes. It gives up on a node that
// answers nothing for as long as patience.
func (d *driver) readAll(ctx context.Context, nodes []string, patience time.Duration) error {
	if d.kind.NoReads {
		return nil
	}
	if err := d.catchUp(ctx, nodes, patience); err != nil {
		return err
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(max(d.Settings.Clients, 16))
	for _, k := range d.journal.keys() {
		for _, node := range nodes {
			readers.Go(func() error {
				err := wait.Retry(ctx, patience, func(ctx context.Context) error {
					return d.do(ctx, call{home: node, access: d.journal.takeKey(k), final: true})
				})
				if server := d.watcher.Server(node); err != nil {
					return fmt.Errorf("%s answers no reads: %w. %s", server, err, d.log.LogTail(server))
				}
				return nil
			})
		}
	}
	return readers.Wait()
}

// catchUp waits until each node shows a new write, where reads may be stale. A
// final read is the client's to make current. This guards against a client that does not.
func (d *driver) catchUp(ctx context.Context, nodes []string, patience time.Duration) error {
	if d.Settings.Reads == check.Linearizable {
		return nil
	}
	p := newPreflight(d, d.watcher, patience)
	mark := cluster.Request{F: cluster.Put, Key: "caught-up", Value: strconv.FormatInt(d.written.Add(1), 10)}
	err := wait.Retry(ctx, patience, func(ctx context.Context) error {
		_, err := p.ask(ctx, nodes[0], mark)
		return err
	})
	for _, node := range nodes {
		if err == nil {
			err = wait.Retry(ctx, patience, func(ctx context.Context) error { return p.Expect(ctx, node, mark.Key, mark.Value, "the last heal") })
		}
	}
	return err
}
