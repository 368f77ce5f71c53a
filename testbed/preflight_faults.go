package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"faultline/cluster"
	"faultline/nemesis"
)

// tryPause makes sure that signals reach the server, and that a client copes
// with an answer that comes after it has given up.
func (p *preflight) tryPause(ctx context.Context) error {
	if !slices.Contains(p.settings.Faults, nemesis.Pause) && !slices.Contains(p.settings.Faults, nemesis.Kill) {
		return nil
	}
	nodes := p.cluster.Founders()
	node, known := nodes[len(nodes)-1], nodes[0]
	if err := p.cluster.Pause(node); err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, p.cluster.Traits.Election/5)
	defer cancel()
	_, unanswered := p.send(brief, node, cluster.Request{F: cluster.Get, Key: "preflight-" + known})
	if err := p.cluster.Resume(node); err != nil || errors.Is(unanswered, cluster.ErrAdapter) {
		return errors.Join(err, unanswered)
	}
	if unanswered == nil {
		return fmt.Errorf("a get at %s succeeded while it was paused. The server must stay in the process group of its "+
			"command (no daemon or container), and a client must talk to its own node only and report a timeout as one", node)
	}
	// The pool lends out the same client again.
	var reply cluster.Reply
	err := retry(ctx, p.patience, func(ctx context.Context) (err error) {
		reply, err = p.send(ctx, node, cluster.Request{F: cluster.Get, Key: "preflight-unwritten"})
		return err
	})
	if err == nil && reply.Value != "" {
		return fmt.Errorf("a get at %s returned %q, the late answer to a request that had timed out. "+
			"A client must not reuse a connection after a timeout", node, reply.Value)
	}
	return err
}

// tryCut makes sure that peers talk through their proxies only. It holds the
// links where a run would also cut them, as that costs the cluster no redial.
func (p *preflight) tryCut(ctx context.Context) error {
	if !slices.Contains(p.settings.Faults, nemesis.Partition) {
		return nil
	}
	const advice = "so a partition would not touch it. Peers must dial each other's proxy address, not the one that they listen on"
	nodes, key := p.cluster.Founders(), p.freshKey()
	for _, node := range nodes {
		if !p.cluster.Links.Used(node) {
			return fmt.Errorf("no traffic between %s and its peers has passed a proxy, %s", node, advice)
		}
	}
	links := cluster.Between(p.cluster.Names(), p.cluster.Names())
	p.cluster.Links.Set(cluster.Gate{Mode: cluster.Held}, links...)
	defer p.cluster.Links.Set(cluster.Gate{}, links...)

	// A store may acknowledge a write alone, which the run will judge. Only a
	// value that turns up at another node proves a way around the proxies.
	ctx, cancel := context.WithTimeout(ctx, p.cluster.Traits.Election/3)
	defer cancel()
	var tries errgroup.Group
	for _, from := range nodes {
		tries.Go(func() error {
			_, err := p.send(ctx, from, cluster.Request{F: cluster.Put, Key: key + from, Value: from})
			for _, to := range nodes {
				if err == nil && to != from && p.expect(ctx, to, key+from, from, "") == nil {
					return fmt.Errorf("a write went from %s to %s while all links were blocked: some traffic passes no proxy, %s", from, to, advice)
				}
			}
			return nil
		})
	}
	return tries.Wait()
}
