// Package evidence says what a run tested, and whether that is enough for a
// pass. A Log records what happens during the run, and Derive sums it up.
package evidence

import (
	"fmt"
	"math"
	"time"

	"faultline/internal/spell"
)

// Evidence is what a run tested. It stays small however long the run was.
type Evidence struct {
	// Load is how long the clients worked.
	Load Seconds `json:"load_seconds"`
	// Operations and Nodes count the clients' requests. The nemesis's probes and
	// the final reads are left out.
	Operations []Count `json:"operations"`
	Nodes      []Count `json:"nodes"`

	// Faults counts the faults that took effect, for each kind that was asked for.
	Faults    map[string]int `json:"faults"`
	Scenarios Scenarios      `json:"scenarios"`
	// LeaderChanges is nil if the system does not say who leads.
	LeaderChanges *int     `json:"leader_changes"`
	Upgrade       *Upgrade `json:"upgrade,omitempty"`

	Outages  Outages   `json:"outages"`
	Absences []Absence `json:"absences,omitempty"`
	// Stalled is how long loadgen itself did not run.
	Stalled Seconds `json:"stalled_seconds"`
	// Lost is the time that tested nothing: stalls, unexplained outages, waits
	// that timed out, and absences past a recovery's time. Where these overlap, the time counts once.
	Lost Seconds `json:"lost_seconds"`

	Peers PeerTraffic `json:"peers"`
}

// Count is how the requests of one operation, or to one node, ended.
type Count struct {
	Name  string `json:"name"`
	Write bool   `json:"write,omitempty"`
	Sent  int    `json:"sent"`
	// Answered includes definite answers that are no success, such as a cas mismatch.
	Answered  int `json:"answered"`
	Succeeded int `json:"succeeded"`
	// UnderFault counts the successes that began and ended with a fault in force.
	UnderFault int `json:"succeeded_under_fault"`
}

// Scenarios is how the plan went. A scenario that the end of the run cut short
// counts as neither finished nor timed out.
type Scenarios struct {
	Finished int `json:"finished"`
	TimedOut int `json:"timed_out"`
	// Missed counts the waits that timed out, by what did not happen.
	Missed map[string]int `json:"missed,omitempty"`
	// Overdue is how long those waits took.
	Overdue Seconds `json:"overdue_seconds"`
	// Idle is how long the nemesis waited for a whole cluster, between scenarios.
	Idle Seconds `json:"idle_seconds"`
}

// Outages are the stretches in which no node answered the clients' reads, or
// none their writes.
type Outages struct {
	Count int     `json:"count"`
	Total Seconds `json:"seconds"`
	// ByFault divides Total by the kind of fault that began each outage.
	ByFault map[string]Seconds `json:"by_fault,omitempty"`
	// Unexplained is the part of Total that began with no fault, or that
	// outlasted its fault by more than a recovery takes.
	Unexplained Seconds `json:"unexplained_seconds"`
	Longest     *Outage `json:"longest,omitempty"`
}

// NoFault stands in Outages.ByFault for the outages that no fault began.
const NoFault = "no fault"

// Outage is one of them.
type Outage struct {
	Period
	Fault  string `json:"fault"` // its kind, or NoFault
	Detail string `json:"detail,omitempty"`
}

// Absence is a node that answered nothing for longer than a recovery takes,
// while no fault was in force and other nodes served.
type Absence struct {
	Node  string  `json:"node"`
	Total Seconds `json:"seconds"`
	// Periods are when its requests went unanswered, faults included.
	Periods []Period `json:"periods"`
	// Log quotes the end of its log at the time.
	Log string `json:"log"`
}

// PeerTraffic says how far partitions could reach the traffic between nodes.
type PeerTraffic struct {
	Connections int `json:"connections"`
	// Unattributed counts those that no node was found to own. They got the
	// strictest gate, so a partition also cut them on its healthy side.
	Unattributed int      `json:"unattributed"`
	Bypasses     []Bypass `json:"bypasses,omitempty"`
}

// Bypass is a way from one node to a port of another that no partition closes.
type Bypass struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Protocol string `json:"protocol"` // tcp or udp
	Port     int    `json:"port"`
}

func (b Bypass) String() string {
	return fmt.Sprintf("%s to %s on %s port %d", b.From, b.To, b.Protocol, b.Port)
}

// Period is a stretch of the history's time.
type Period struct {
	At     Seconds `json:"at"`
	Length Seconds `json:"seconds"`
}

// Seconds is a time to the millisecond.
type Seconds float64

func seconds(nanoseconds int64) Seconds { return Seconds(math.Round(float64(nanoseconds)/1e6) / 1e3) }

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * 1e9) }

func (s Seconds) String() string { return spell.Duration(s.Duration()) }

// Succeeded counts the clients' successful reads and writes.
func (e *Evidence) Succeeded() (reads, writes int) {
	for _, op := range e.Operations {
		if op.Write {
			writes += op.Succeeded
		} else {
			reads += op.Succeeded
		}
	}
	return reads, writes
}

// FaultCount adds up the faults of all kinds.
func (e *Evidence) FaultCount() (total int) {
	for _, count := range e.Faults {
		total += count
	}
	return total
}
