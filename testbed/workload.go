package testbed

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"faultline/cluster"
	"faultline/history"
)

// longChain is the length at which a value built by appends is overwritten.
// Until then each read shows every append since the last put.
const longChain = 200

// workload makes requests, and spells them as records of its model.
type workload struct {
	kv      bool
	cas     bool
	deletes bool
	written atomic.Int64
}

// fresh returns a value that was never written before, so that every read
// names the write that it saw. The comma keeps appended values apart.
func (w *workload) fresh() string {
	value := strconv.FormatInt(w.written.Add(1), 10)
	if w.kv {
		return value + ","
	}
	return value
}

// write draws a write to a key that was last seen to hold seen.
func (w *workload) write(rand *rand.Rand, seen string) cluster.Request {
	put := cluster.Request{F: cluster.Put, Value: w.fresh()}
	cas := put
	if w.cas {
		cas.F, cas.From = cluster.CAS, seen
	}
	switch draw := rand.Float64(); {
	case !w.kv && draw < 0.4:
		return cas
	case !w.kv:
		return put
	case w.deletes && draw < 0.05:
		return cluster.Request{F: cluster.Delete}
	case len(seen) >= longChain && draw < 0.5:
		return put
	case len(seen) >= longChain || draw > 0.97:
		return cas
	default:
		return cluster.Request{F: cluster.Append, Value: put.Value}
	}
}

// value spells what a key holds. A register that was never written holds null.
func (w *workload) value(text string) history.Value {
	if text == "" && !w.kv {
		return history.Null
	}
	return history.String(text)
}

// invocation returns the record of a request that is about to be sent.
func (w *workload) invocation(req cluster.Request) history.Record {
	record := history.Record{Type: history.Invoke, F: string(req.F), Value: history.Null}
	switch req.F {
	case cluster.Put, cluster.Append:
		record.Value = w.value(req.Value)
	case cluster.CAS:
		record.Value = history.List(w.value(req.From), w.value(req.Value))
	}
	switch {
	case !w.kv && req.F == cluster.Get:
		record.F = "read"
	case !w.kv && req.F == cluster.Put:
		record.F = "write"
	}
	return record
}

// completion turns an invocation into the record of how it ended.
func (w *workload) completion(record history.Record, req cluster.Request, reply cluster.Reply, err error) history.Record {
	switch {
	case err != nil && (req.F == cluster.Get || errors.Is(err, cluster.ErrNotApplied)):
		record.Type, record.Error = history.Fail, err.Error()
	case err != nil:
		record.Type, record.Error = history.Info, err.Error()
	case req.F == cluster.CAS && reply.Mismatch:
		record.Type = history.Fail
		if reply.Found {
			record.Found = w.value(reply.Value)
		}
	case req.F == cluster.Get:
		record.Type, record.Value = history.OK, w.value(reply.Value)
	default:
		record.Type = history.OK
	}
	return record
}
