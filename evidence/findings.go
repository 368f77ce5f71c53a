package evidence

import (
	"faultline/check"
	"faultline/history"
)

// Crash is a server's panic, failed assertion, fatal error or signal.
type Crash struct {
	Node    string `json:"node"`
	Message string `json:"message"`
	// Signature is the message without its numbers and addresses, and the
	// function that crashed. One bug gives the same signature in every run.
	Signature string `json:"signature"`
}

// DestroyedData is the kind of anomaly that a Destruction is.
const DestroyedData = "destroyed-data"

// Destruction is a loss of data that no read can show, since none is answered any more.
type Destruction struct {
	Summary string `json:"summary"`
	// Signature is what the system said, without its numbers and addresses.
	Signature string `json:"signature"`
	// Record is the index in the history of the last fault before it, or 0.
	Record int `json:"record"`
	// Faults are the kinds of fault that Summary names, sorted.
	Faults []string `json:"faults,omitempty"`
}

func (d *Destruction) anomaly() check.Anomaly {
	return check.Anomaly{Key: history.Null, Kind: DestroyedData, Summary: d.Summary, Culprit: d.Record, Core: []int{}, Faults: d.Faults}
}
