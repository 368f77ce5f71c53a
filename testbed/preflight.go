package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"faultline/cluster"
	"faultline/internal/wait"
	"faultline/nemesis"
)

// preflight makes sure, before any fault, that the adapter does what the
// history will say it did. A wrong one would otherwise end as a false
// violation or an empty pass. Stale answers are waited out, not reported:
// finding those is the run's job.
type preflight struct {
	*driver
	nemesis.Preflight
	nodes  []string
	served bool // every founder has taken a write
}

func newPreflight(d *driver, watcher *nemesis.Watcher, patience time.Duration) *preflight {
	p := &preflight{driver: d, nodes: d.pool.cluster.Founders()}
	p.Preflight = nemesis.Preflight{
		Cluster: d.pool.cluster, Watcher: watcher, Send: p.ask, Timeout: d.timeout, Patience: patience, WrittenKey: "preflight-" + p.nodes[0],
	}
	return p
}

func (p *preflight) run(ctx context.Context) (err error) {
	defer cluster.Rescue(&err)
	if err := p.setUp(ctx); err != nil {
		return err
	}
	if traits := p.pool.cluster.Traits; traits.FollowPrimary {
		defer wait.Background(ctx, func(ctx context.Context) { p.Watcher.Run(ctx, traits.Election/10) })()
	}
	if err := p.awaitWrites(ctx); err != nil {
		return err
	}
	p.served = true
	steps := []func(context.Context) error{p.tryOperations, p.tryWorkload, p.tryStatus, p.tryReplicas}
	for _, fault := range p.faults {
		if f, ok := fault.(nemesis.Preflighter); ok {
			steps = append(steps, func(ctx context.Context) error {
				_ = p.pool.close() // so that a client's mistake shows in the step that provokes it
				return f.Preflight(ctx, &p.Preflight)
			})
		}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return fmt.Errorf("preflight: %w", err)
		}
	}
	return nil
}

// ask does one request of a node's clients, which stays out of the history.
func (p *preflight) ask(ctx context.Context, node string, req cluster.Request) (cluster.Reply, error) {
	return p.askAt(ctx, p.Watcher.Server(node), req)
}

func (p *preflight) askAt(ctx context.Context, node string, req cluster.Request) (reply cluster.Reply, err error) {
	defer func() {
		if errors.Is(err, cluster.ErrAdapter) {
			p.fail(fmt.Errorf("preflight: %w", err))
		}
	}()
	c, err := p.pool.borrow(node)
	if err != nil {
		return reply, fmt.Errorf("%w: %w", cluster.ErrAdapter, err)
	}
	defer p.pool.giveBack(c)
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	if reply, err = c.Do(ctx, req); err != nil {
		err = fmt.Errorf("%s at %s: %w", req.F, node, err)
	}
	return reply, err
}

// sample is one write of the preflight, and what must come of it.
type sample struct {
	what     string
	req      cluster.Request
	mismatch bool
	leaves   string
}

func (p *preflight) samples() []sample {
	var samples []sample
	if slices.Contains(p.writes, cluster.CAS) {
		samples = append(samples,
			sample{"a cas from a missing key", cluster.Request{F: cluster.CAS, Value: "1"}, false, "1"},
			sample{"a cas from the wrong value", cluster.Request{F: cluster.CAS, From: "7", Value: "8"}, true, "1"},
			sample{"a cas from a missing key, on one that exists", cluster.Request{F: cluster.CAS, Value: "9"}, true, "1"},
			sample{"a cas from the right value", cluster.Request{F: cluster.CAS, From: "1", Value: "2"}, false, "2"})
	}
	samples = append(samples, sample{"a put", cluster.Request{F: cluster.Put, Value: "3,"}, false, "3,"})
	if slices.Contains(p.writes, cluster.Append) {
		samples = append(samples, sample{"an append", cluster.Request{F: cluster.Append, Value: "4,"}, false, "3,4,"})
	}
	if slices.Contains(p.writes, cluster.Delete) {
		samples = append(samples, sample{"a delete", cluster.Request{F: cluster.Delete}, false, ""})
	}
	large := burstPadding + "5,"
	return append(samples, sample{"a put of 4 KiB", cluster.Request{F: cluster.Put, Value: large}, false, large})
}

// tryOperations sends each kind of request. An election may spoil an attempt,
// so it starts again on a fresh key.
func (p *preflight) tryOperations(ctx context.Context) error {
	nodes := p.nodes
	if err := p.Expect(ctx, nodes[0], "preflight-leftover", "", "no write"); err != nil {
		return suggest(err, "does each node start on the empty folder that it is given, and is a missing key read as empty?")
	}
	err := wait.Retry(ctx, 5*p.timeout, func(ctx context.Context) error {
		key := p.FreshKey()
		for _, t := range p.samples() {
			if err := p.try(ctx, nodes[0], key, t); err != nil {
				return err
			}
		}
		_, err := p.ask(ctx, nodes[0], cluster.Request{F: cluster.Put, Key: "preflight-leftover", Value: "1"})
		return err
	})
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if err := p.Expect(ctx, node, p.WrittenKey, nodes[0], "a put at "+nodes[0]); err != nil {
			return suggest(err, "do the nodes form one cluster?")
		}
	}
	return nil
}

// suggest adds the likely cause of a wrong value. It does not apply to a read that failed.
func suggest(err error, cause string) error {
	if _, wrong := errors.AsType[nemesis.WrongValueError](err); wrong {
		return fmt.Errorf("%w; %s", err, cause)
	}
	return err
}

func (p *preflight) try(ctx context.Context, node, key string, t sample) error {
	t.req.Key = key
	switch reply, err := p.ask(ctx, node, t.req); {
	case err != nil && t.mismatch:
		return fmt.Errorf("%s is reported as an error, not as a mismatch: %w", t.what, err)
	case err != nil:
		return fmt.Errorf("%s: %w", t.what, err)
	case reply.Mismatch && !t.mismatch:
		return fmt.Errorf("%s is reported as a mismatch", t.what)
	case !reply.Mismatch && t.mismatch:
		return fmt.Errorf("%s is reported as a success", t.what)
	case reply.Mismatch && reply.Found && reply.Value != t.leaves:
		return fmt.Errorf("%s reports that it found %q, not %q", t.what, reply.Value, t.leaves)
	}
	return p.Expect(ctx, node, key, t.leaves, t.what)
}

// tryStatus makes sure that plans will find the leader.
func (p *preflight) tryStatus(ctx context.Context) error {
	if p.Watcher.Blind() {
		return nil
	}
	return wait.Retry(ctx, p.Patience, func(ctx context.Context) error {
		_, _, err := p.Watcher.FindLeader(ctx, p.nodes)
		return err
	})
}

// tryReplicas makes sure that replicas refuse reads. A request may reach a
// primary just after it was demoted, and a replica's old value would then be
// blamed on the system.
func (p *preflight) tryReplicas(ctx context.Context) error {
	if !p.pool.cluster.Traits.FollowPrimary {
		return nil
	}
	return wait.Retry(ctx, 2*p.timeout, func(ctx context.Context) error {
		for _, node := range p.nodes {
			primary := p.Watcher.Server(node)
			if node == primary {
				continue
			}
			if _, err := p.askAt(ctx, node, cluster.Request{F: cluster.Get, Key: p.WrittenKey}); err == nil {
				return fmt.Errorf("a get at %s succeeded, though the primary is %s. Where clients follow the primary, "+
					"a client must talk to its own node only, and fail a request unless that node is the primary", node, primary)
			}
		}
		return ctx.Err() // a get that was cut short shows nothing
	})
}
