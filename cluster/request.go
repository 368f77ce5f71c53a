package cluster

import (
	"slices"
	"time"
)

// Func names what a request does.
type Func string

// The requests on strings. Every system has Get and Put, and Traits tell of the others.
const (
	Get    Func = "get"
	Put    Func = "put"
	Append Func = "append"
	Delete Func = "delete"
	CAS    Func = "cas"
)

// The requests of the workloads that a system offers in Traits.Workloads. A
// missing key is an empty set or queue, a counter at 0 or a free lock.
const (
	// Add puts Value into a set, or adds that decimal number to a counter.
	Add Func = "add"
	// Read returns a set's elements as Values, or a counter's number as Value.
	Read Func = "read"

	// Enqueue puts Value at the back of a queue.
	Enqueue Func = "enqueue"
	// Dequeue takes the front off a queue and returns it as Value, which is "" if there is none.
	Dequeue Func = "dequeue"
	// Drain empties a queue in one step, and returns its Values, front first.
	Drain Func = "drain"

	// Acquire takes a lock for the owner in Value. It does not wait: if the lock is held, it is a Mismatch.
	Acquire Func = "acquire"
	// Release frees a lock. If the owner in Value does not hold it, it is a Mismatch.
	Release Func = "release"

	// Txn does its Steps in order and as one. It returns a Value for each: what a Get read, and "" for a Put.
	Txn Func = "txn"

	// Watch follows a key from a Revision, or with 0 from now, and returns its
	// Events. It ends after Wait, after EnoughEvents, or when its stream breaks or
	// falls behind a compaction. It never resumes by itself.
	Watch Func = "watch"
)

// EnoughEvents is when a watch may end early.
const EnoughEvents = 100

// Request is one operation on one key. The empty string stands for a missing
// key throughout, so a CAS from "" succeeds when the key is missing.
type Request struct {
	F     Func
	Key   string
	Value string // what it writes
	From  string // what a CAS expects
	Steps []Step // of a Txn, whose own Key only names the group that their keys are in

	// Revision, Wait and Lag are a Watch's. A slow watcher sleeps for Lag before each batch of events.
	Revision  int64
	Wait, Lag time.Duration

	// Workload tells a set's Add and Read from a counter's.
	Workload string
	// Final says that a read must be current, even if the system's reads may be
	// stale. The client puts a barrier before it, such as a sync or a write.
	Final bool
}

// Step is a Get or a Put in a transaction. No key has two Puts.
type Step struct {
	F          Func
	Key, Value string
}

// ReadOnly reports whether a request changes nothing, so that its failure leaves no doubt.
func (r Request) ReadOnly() bool {
	return r.F == Get || r.F == Read || r.F == Watch || r.F == Txn && !slices.ContainsFunc(r.Steps, func(s Step) bool { return s.F != Get })
}

// Reply is the answer to a request.
type Reply struct {
	// Value is what a Get read, or what a mismatched CAS found.
	Value string
	// Values is the result of a request that has several.
	Values []string
	// Mismatch says that a CAS did not find From, or a lock was another's, and so nothing was written.
	Mismatch bool
	// Found says that Value is what the mismatched CAS found, read atomically
	// with the comparison.
	Found bool

	// Revision is where a Watch started. In its workload, it is also that of a
	// Put's or a Delete's event, and 0 for a Delete of a missing key.
	Revision int64
	Events   []Event
	// Compacted is set if a compaction ended a Watch. It is the first revision that can still be watched.
	Compacted int64
}

// Event is a change of a key. Its Value is "" for a delete.
type Event struct {
	Revision int64
	Value    string
}
