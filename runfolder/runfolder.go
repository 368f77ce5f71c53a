// Package runfolder names the files that a run leaves, and reads and writes
// the description of the run among them.
package runfolder

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"faultline/check"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/activity"
)

// The files of a run folder.
const (
	RunFile     = "run.json"
	HistoryFile = "history.jsonl"
	ResultFile  = "result.json"
	PlanFile    = "plan.yaml"
	ReportFile  = "report.html"
	NodesDir    = "nodes"
)

// Format is the version of the run folder that this program writes.
const Format = 1

// OwnModel is the Model of a run whose program brought its own.
const OwnModel = "custom"

// LogPath returns where a node's output is kept.
func LogPath(dir, node string) string { return filepath.Join(dir, NodesDir, node+".log") }

// Folder is a finished run, with what its report needs from the history.
type Folder struct {
	Dir      string
	Run      *Run
	Result   check.Result
	Faults   []history.Fault
	Activity *activity.Activity
	// Thin says that nothing is amiss but what a lack of processor time explains: the run
	// tested too little, or its nodes, which did not exit, were too slow for the preflight.
	Thin bool
	// Server has the command lines of one node. They are not saved.
	Server [][]string
}

// Run is run.json. It is written before the nodes start, and again at the end.
type Run struct {
	Format   int               `json:"format"`
	Settings Settings          `json:"settings"`
	Versions map[string]string `json:"versions"`
	// Command repeats the run, ready for a shell.
	Command string `json:"command"`
	// Started is the wall-clock time at which the history's time was 0.
	Started time.Time `json:"started"`
	// Seconds is how long the run took, up to its verdict.
	Seconds float64 `json:"seconds,omitempty"`
	// Model checks the history. Where it is empty, it has the workload's name.
	Model string `json:"model,omitempty"`
	// Kinds are all the kinds of fault that loadgen had, whether or not the run used them.
	Kinds []string `json:"kinds,omitempty"`
	// LeftOut says, in sentences, what the system could not be tested for.
	LeftOut []string `json:"left_out,omitempty"`
	// KeyPrefix stands before each of the history's keys, in a cluster that was already running.
	KeyPrefix string `json:"key_prefix,omitempty"`

	evidence.Outcome

	// The first release recorded these three in place of the evidence.
	Faults    map[string]int `json:"faults,omitempty"`
	Elections int            `json:"elections,omitempty"`
	Changes   int            `json:"membership_changes,omitempty"`

	Roles    []RoleChange `json:"roles,omitempty"`
	LogMarks []LogMark    `json:"log_marks,omitempty"`
	// Settles has an entry for each settle step that was played, and so for each scenario.
	Settles []Settle `json:"settles,omitempty"`
	// LoadEnd is the index of the first record after the load. The final reads follow it.
	LoadEnd int `json:"load_end,omitempty"`

	// Recipe is set in a run that was shrunk.
	Recipe *Recipe `json:"recipe,omitempty"`
}

// Result is result.json, and what --json prints.
type Result struct {
	check.Result
	Crash    *evidence.Crash    `json:"crash,omitempty"`
	Evidence *evidence.Evidence `json:"evidence,omitempty"`
}

// RoleChange says what a node was from this time on.
type RoleChange struct {
	Time int64  `json:"time"`
	Node string `json:"node"`
	Role Role   `json:"role"`
}

// Role is a node's part in the cluster, as the harness saw it.
type Role string

// The roles. Leaders and followers are the voters.
const (
	Leader   Role = "leader"
	Follower Role = "follower"
	Learner  Role = "learner"
	Outside  Role = "outside" // not a member
	Down     Role = "down"    // not running
	// Unknown lies between two answers that differ, and covers a silence that may hide a change.
	Unknown Role = "unknown"
)

// LogMark says how many bytes a node had logged by a time, those that the cap
// dropped included. It places log lines in time whatever their format.
type LogMark struct {
	Time int64  `json:"time"`
	Node string `json:"node"`
	Size int64  `json:"size"`
	// Since is a time at which the log had not grown past the mark before.
	Since int64 `json:"since,omitempty"`
}

// Settle is where in the history a scenario began.
type Settle struct {
	Time   int64 `json:"time"`
	Record int   `json:"record"`
}

// Recipe tells, in sentences, how to bring a failure about without faultline.
type Recipe struct {
	Setup []string `json:"setup"`
	// Server has the command lines of one node, ready for a shell.
	Server []string `json:"server,omitempty"`
	Steps  []string `json:"steps"`
	// Outcome is what went wrong in this run.
	Outcome string `json:"outcome"`
	// Rate says how often. Failed of so many Runs, which had no part in choosing the plan, failed in the same way.
	Rate   string `json:"rate"`
	Runs   int    `json:"runs"`
	Failed int    `json:"failed"`
}

// Read returns the description of the run in dir.
func Read(dir string) (*Run, error) {
	return read(filepath.Join(dir, RunFile), func(r *Run) error { return vetFormat(r.Format, Format) })
}

// Write saves r in dir.
func (r *Run) Write(dir string) error { return write(filepath.Join(dir, RunFile), r) }

// Brief returns r without the parts that grow with the run's length.
func (r Run) Brief() *Run {
	r.Roles, r.LogMarks, r.Settles = nil, nil, nil
	return &r
}

// NewResult adds a run's evidence to its result. run is nil for an imported history.
func NewResult(result check.Result, run *Run) *Result {
	if run == nil {
		return &Result{Result: result}
	}
	return &Result{result, run.Crash, run.Evidence}
}

// ReadResult returns the result in dir.
func ReadResult(dir string) (*Result, error) {
	return read(filepath.Join(dir, ResultFile), func(r *Result) error {
		if !slices.Contains([]check.Verdict{check.Valid, check.Invalid, check.Unknown, check.Error}, r.Verdict) {
			return fmt.Errorf("%.40q is not a verdict", r.Verdict)
		}
		return nil
	})
}

// Write saves r in dir.
func (r *Result) Write(dir string) error { return write(filepath.Join(dir, ResultFile), r) }
