// Package httpkv is the client of a small HTTP API for key-value stores. The
// built-in cluster serves it, and so may a server in any language. The API is
// described in docs/raftkv.md.
package httpkv

import (
	"fmt"
	"net/http"

	"github.com/goccy/go-json"

	"faultline/cluster"
)

// The API's paths.
const (
	KVPath      = "/kv"      // POST a Request, get a Reply
	StatusPath  = "/status"  // GET a NodeStatus
	MembersPath = "/members" // POST a Change
)

// Request is one operation on one key.
type Request struct {
	F     cluster.Func `json:"f"`
	Key   string       `json:"key"`
	Value string       `json:"value"`
	From  string       `json:"from"`
	// Client and Seq name a write that may be sent more than once.
	Client string `json:"client,omitempty"`
	Seq    uint64 `json:"seq,omitempty"`
}

// Reply is the body of a 200 answer to a Request.
type Reply struct {
	// Swapped is set for a cas only.
	Swapped *bool `json:"swapped,omitempty"`
	// Value is what a get read, or what a cas found in place of From.
	Value *string `json:"value,omitempty"`
}

// Failure is the body of any answer but a 200.
type Failure struct {
	Error string `json:"error"`
	// NotApplied promises that this attempt had no effect, and never will.
	NotApplied bool `json:"not_applied"`
}

// NodeStatus is one node's own view of the cluster.
type NodeStatus struct {
	Leading  bool     `json:"leading"`
	Leader   string   `json:"leader"`
	Term     uint64   `json:"term"`
	Voters   []string `json:"voters"`
	Learners []string `json:"learners"`
	Changing bool     `json:"changing"`
}

// Change is a change of members, by name.
type Change struct {
	Add     []string `json:"add,omitempty"`
	Promote []string `json:"promote,omitempty"`
	Remove  []string `json:"remove,omitempty"`
	// Peers says where to dial each added node, for servers that do not know.
	Peers map[string]string `json:"peers,omitempty"`
}

// failure is the error that an answer other than a 200 stands for. No status
// code proves by itself that a write was not applied: only the body can.
func failure(code int, body []byte) error {
	var f Failure
	err := json.Unmarshal(body, &f)
	switch {
	case err == nil && f.NotApplied:
		return fmt.Errorf("%w: %s", cluster.ErrNotApplied, f.Error)
	case err == nil && f.Error != "":
		return fmt.Errorf("HTTP %d: %s", code, f.Error)
	}
	return fmt.Errorf("HTTP %d %s: %.200q", code, http.StatusText(code), body)
}
