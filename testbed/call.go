package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/wait"
	"faultline/workload"
)

// call is a read or a write of the workload, on a key that the journal has opened for it.
type call struct {
	access
	home    string     // the node whose client sends it
	rand    *rand.Rand // nil for a probe or a final read
	until   time.Time  // when the load ends, or zero for a call that is no part of it
	padding string
	write   bool
	patient bool
	final   bool
	counts  bool // as evidence, which the nemesis's probes and the final reads do not
}

// within shortens a wait so that it ends with the load.
func (c call) within(span time.Duration) time.Duration {
	if c.until.IsZero() {
		return span
	}
	return max(0, min(span, time.Until(c.until)))
}

// draw has the workload make the request.
func (d *driver) draw(c call) (workload.Draw, cluster.Request) {
	draw, req := workload.Draw{
		Rand: c.rand, Key: c.name, Seen: c.seen, Revisions: c.revisions, Writes: d.writes, Patient: c.patient, Election: d.Cluster.Traits.Election,
	}, cluster.Request{F: cluster.Get}
	if c.sealing {
		draw.Rand = nil
	}
	if reader, ok := d.workload.(workload.Reader); c.write || d.kind.NoReads {
		draw.Fresh = c.padding + strconv.FormatInt(d.written.Add(1), 10)
		req = d.workload.Write(draw)
	} else if ok {
		req = reader.Read(draw)
	}
	req.Key, req.Workload, req.Final = c.name, d.kind.Name, c.final && d.Settings.Reads != check.Linearizable
	return draw, req
}

// do makes a call, and the requests that follow from it, until one fails.
func (d *driver) do(ctx context.Context, c call) (err error) {
	defer func() {
		if errors.Is(err, cluster.ErrAdapter) {
			d.fail(fmt.Errorf("client of %s: %w", c.home, err))
		}
	}()
	defer cluster.Rescue(&err)
	client, err := d.pool.borrow(d.watcher.Server(c.home))
	if err != nil {
		d.fail(err)
		return err
	}
	defer d.pool.giveBack(client)
	draw, req := d.draw(c)
	follower, follows := d.workload.(workload.Follower)
	if follows {
		defer d.journal.pin(c.key)()
	}
	reply, err := d.exchange(ctx, client, c, req)
	for follows && err == nil && !reply.Mismatch {
		next, after := follower.Follow(draw, req, reply)
		// After the load's end a lock is still released, but no watch resumes.
		if next.F == "" || next.ReadOnly() && !c.until.IsZero() && time.Now().After(c.until) {
			break
		}
		wait.For(ctx, c.within(after))
		next.Key, next.Workload = req.Key, req.Workload
		req, c.access = next, d.journal.takeKey(c.key)
		reply, err = d.exchange(ctx, client, c, req)
	}
	return err
}

// exchange sends one request and records it.
func (d *driver) exchange(ctx context.Context, client *client, c call, req cluster.Request) (cluster.Reply, error) {
	req.Wait, req.Lag = c.within(req.Wait), c.within(req.Lag)
	limited, cancel := context.WithTimeout(ctx, d.timeout+req.Wait)
	defer cancel()
	record := d.journal.invoke(c.access, d.invocation(client, req))
	began := record.Time
	reply, err := client.Do(limited, req)
	record, err = d.completion(record, req, reply, err)
	record = d.journal.complete(c.access, record, c.write || d.kind.NoReads, learned(req, reply, err))
	d.answers.note(c.home, !req.ReadOnly(), err)
	if record.Type == history.Info {
		client.process = d.pool.newProcess()
	}
	if c.counts && ctx.Err() == nil { // else the run has stopped, and the node is not to blame
		d.log.Request(evidence.Request{
			Span: evidence.Span{From: min(began+int64(req.Wait), record.Time), To: record.Time}, Operation: operation(record.F, req), Node: client.node,
			Write: c.write || d.kind.NoReads, Answered: err == nil, Succeeded: record.Type == history.OK && (req.F != cluster.Watch || len(reply.Events) > 0),
		})
	}
	return reply, err
}

// operation keeps apart the two kinds of request that the history calls txn.
func operation(f string, req cluster.Request) string {
	if req.F == cluster.Txn && req.ReadOnly() {
		return "read-only " + f
	}
	return f
}

func (d *driver) invocation(client *client, req cluster.Request) history.Record {
	record := history.Record{Process: client.process, Node: client.node, Key: history.String(req.Key), Final: req.Final}
	record.F, record.Value = d.workload.Invocation(req)
	return record
}

// completion turns an invocation into the record of how it ended. It returns
// err, or the adapter's fault if the reply makes no sense.
func (d *driver) completion(record history.Record, req cluster.Request, reply cluster.Reply, err error) (history.Record, error) {
	var result history.Value
	if err == nil {
		if result, err = d.workload.Result(req, reply); err != nil {
			err = fmt.Errorf("%w: %w", cluster.ErrAdapter, err)
		}
	}
	switch {
	case err != nil && (req.ReadOnly() || errors.Is(err, cluster.ErrNotApplied)):
		record.Type, record.Error = history.Fail, err.Error()
	case err != nil:
		record.Type, record.Error = history.Info, err.Error()
	case reply.Mismatch && conditional(req.F):
		record.Type, record.Found = history.Fail, result
	default:
		record.Type, record.Value = history.OK, cmp.Or(result, record.Value)
	}
	return record, err
}

// conditional reports whether a request can mismatch. A workload's own requests can.
func conditional(f cluster.Func) bool {
	return f != cluster.Get && f != cluster.Put && f != cluster.Append && f != cluster.Delete
}

// learned returns what a reply shows of its key.
func learned(req cluster.Request, reply cluster.Reply, err error) (event cluster.Event) {
	switch {
	case err != nil, req.F == cluster.Watch:
		return event
	case req.F == cluster.Get, req.F == cluster.CAS && reply.Mismatch:
		event.Value = reply.Value
	case req.F == cluster.Put, req.F == cluster.CAS:
		event.Value = req.Value
	}
	event.Revision = reply.Revision
	return event
}
