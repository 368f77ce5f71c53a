package workload

import (
	"errors"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
)

// Watch puts and deletes, while watchers follow the keys from past, present and future revisions.
type Watch struct{}

// Kind implements Workload.
func (Watch) Kind() Kind { return Kind{Name: "watch", Model: check.Watch} }

// Writes implements Workload.
func (w Watch) Writes(traits cluster.Traits, _ map[string]string) ([]cluster.Func, error) {
	if traits.Delete {
		return offered(w, traits, cluster.Put, cluster.Delete)
	}
	return offered(w, traits, cluster.Put)
}

// Write deletes often, since a store keeps a delete differently from a put, and drops it sooner.
func (Watch) Write(d Draw) cluster.Request {
	if d.Rand != nil && d.Rand.Float64() < 0.4 && len(d.Writes) > 1 {
		return cluster.Request{F: cluster.Delete}
	}
	return cluster.Request{F: cluster.Put, Value: d.Fresh}
}

// Read starts most watches at a revision that has an event, since that is where one is easily lost.
func (Watch) Read(d Draw) cluster.Request {
	if d.Rand == nil || d.Rand.IntN(2) == 0 {
		return cluster.Request{F: cluster.Get}
	}
	req := watch(d)
	switch known, start := len(d.Revisions), d.Rand.IntN(8); {
	case known == 0 || start == 0: // the present
	case start == 1:
		req.Revision = d.Revisions[known-1] + 1 + d.Rand.Int64N(100)
	case start == 2:
		req.Revision = d.Revisions[d.Rand.IntN(known)]
	default:
		req.Revision = d.Revisions[known-1-d.Rand.IntN(min(known, 20))]
	}
	return req
}

// watch draws how a watcher behaves. Only a client that never writes can afford to stay through a fault.
func watch(d Draw) cluster.Request {
	req := cluster.Request{F: cluster.Watch, Wait: d.Elections(0.02)}
	if d.Patient && d.Rand.IntN(8) == 0 {
		// A few stay for as long as their node may need to fall behind and catch up by a snapshot.
		req.Wait = d.Elections([]float64{4, 4, 4, 60}[d.Rand.IntN(4)] * d.Rand.Float64())
	}
	if d.Rand.IntN(5) == 0 {
		req.Lag = req.Wait / 3
	}
	return req
}

// Follow resumes half of the watches where they ended, be that by a fault. One
// that fell behind a compaction always resumes, from the first revision that is left.
func (Watch) Follow(d Draw, req cluster.Request, reply cluster.Reply) (next cluster.Request, after time.Duration) {
	if req.F != cluster.Watch || reply.Revision == 0 || reply.Compacted == 0 && d.Rand.IntN(2) == 0 {
		return next, 0
	}
	next = watch(d)
	if next.Revision = reply.Revision; len(reply.Events) > 0 {
		next.Revision = reply.Events[len(reply.Events)-1].Revision + 1
	}
	if reply.Compacted != 0 {
		// Only a later event shows that an earlier one was skipped, so this watcher stays for one.
		next.Revision, next.Wait = max(next.Revision, reply.Compacted), max(next.Wait, d.Elections(0.25))
	}
	return next, 0
}

// Invocation implements Workload.
func (Watch) Invocation(req cluster.Request) (string, history.Value) {
	switch req.F {
	case cluster.Get:
		return "read", history.Null
	case cluster.Watch:
		return "watch", history.Int(req.Revision)
	}
	return "commit", orNull(req.Value)
}

// Result implements Workload.
func (Watch) Result(req cluster.Request, reply cluster.Reply) (history.Value, error) {
	switch {
	case req.F == cluster.Get:
		return orNull(reply.Value), nil
	case req.F == cluster.Delete && reply.Revision == 0:
		return history.Null, nil
	case reply.Revision < 1:
		return "", errors.New("in the watch workload, a put and a watch must give their revision")
	case req.F != cluster.Watch:
		return history.Int(reply.Revision), nil
	case req.Revision != 0 && reply.Revision != req.Revision:
		return "", errors.New("a watch must start at the revision that it is given")
	}
	events := make([]history.Value, len(reply.Events))
	for i, e := range reply.Events {
		events[i] = `{"revision":` + history.Int(e.Revision) + `,"value":` + orNull(e.Value) + `}`
	}
	var compacted history.Value
	if reply.Compacted != 0 {
		compacted = `"compacted":` + history.Int(reply.Compacted) + `,`
	}
	return `{` + compacted + `"events":` + history.List(events...) + `,"from":` + history.Int(reply.Revision) + `}`, nil
}
