// Package explain puts a violation that Porcupine has proved into words, and
// into what a report draws. Nothing here can change a verdict.
package explain

import (
	"cmp"
	"io"

	"faultline/history"
)

// Anomaly is one key's violation. It refers to no History, so it outlives one.
type Anomaly struct {
	Key     history.Value `json:"key"`
	Kind    string        `json:"kind"`
	Summary string        `json:"summary"`
	Culprit int           `json:"culprit"`
	Core    []int         `json:"core"`
	// Faults are the kinds of fault that Summary names, sorted.
	Faults []string `json:"faults,omitempty"`
	// Lost is how many of the key's acknowledged writes are proved to be gone.
	Lost int `json:"lost,omitempty"`

	Proof Proof `json:"-"`
}

// ClearestFirst puts certain kinds before an undecided and the general one, then
// small cores before large ones, and then goes by time. One event often breaks many keys, and the
// first anomaly is the one that people read.
func ClearestFirst(a, b Anomaly) int {
	const small = 4
	obscurity := func(a Anomaly) int {
		if a.Kind == NonLinearizable.Name {
			return 2
		} else if a.Proof.undecided {
			return 1
		}
		return 0
	}
	return cmp.Or(obscurity(a)-obscurity(b), max(len(a.Core), small)-max(len(b.Core), small), a.Culprit-b.Culprit)
}

// Proof is what a report needs to show an anomaly.
type Proof struct {
	Title      string  // the Summary's first sentence, without its full stop
	Faults     []int   // the positions at which the faults that it names began
	Ops        []Shown // the core, in order of invocation
	Arrows     []Arrow
	Cycle      []Link  // the cycle of dependencies among transactions, if the violation is one
	Neighbours []Shown // a bounded number of the key's other operations near the core
	// Records is the core as a history of its own, which the unassisted
	// engine rejects. The Detail of a record says how it differs from the history.
	Records []history.Record
	// Model is set if Records show the violation only under that model, and
	// their operations could be another's.
	Model string
	// Direct says that Porcupine had no part in it, since it is about watches.
	Direct bool

	// ZeroMayExcuse says that the core might be valid if keys started at 0.
	ZeroMayExcuse bool
	// Timeless says that its cycle stands however far reads may lag.
	Timeless bool

	undecided bool                  // between a stale read and a lost write
	page      func(io.Writer) error // see Visualize
}

// Shown is an operation as a report shows it.
type Shown struct {
	Call, Return int    // positions; Return is history.Never without a completion
	Start, End   int64  // times
	Name         string // what the paragraph calls it, such as "T1", if anything
	Process      string
	Node         string
	Label        string       // such as "read → 41" or "cas 41 → 58"; plain text of bounded length
	Whole        string       // Label with nothing left out, as the history has it; only in a core
	Outcome      history.Type // as recorded
	Error        string
	Culprit      bool
}

// Arrow relates two operations of a core, named by their Call.
type Arrow struct {
	From, To int
	Kind     ArrowKind
}

// ArrowKind says how two operations are related.
type ArrowKind string

// The kinds of arrow.
const (
	FinishedBefore ArrowKind = "finished before"
	ReadFrom       ArrowKind = "read from"    // From wrote what To observed
	Missed         ArrowKind = "missed"       // From observed a state from before To's write
	WroteBefore    ArrowKind = "wrote before" // To's write came after From's
)

// Link is one edge of a cycle.
type Link struct {
	Arrow
	Label  string // in short, such as "wr x"
	Reason string // the paragraph's sentences about it
}
