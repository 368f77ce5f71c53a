package spec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"faultline/cluster"
)

// invocation is a line that a client program reads.
type invocation struct {
	Process   int64        `json:"process"`
	Type      string       `json:"type"`
	F         cluster.Func `json:"f"`
	Key       string       `json:"key,omitempty"`
	Value     any          `json:"value"` // null, a string, a number, [from, to], steps or a change
	Workload  string       `json:"workload,omitempty"`
	Final     bool         `json:"final,omitempty"`
	Node      string       `json:"node"`
	TimeoutMS int64        `json:"timeout_ms"`
}

// completion is a line that a client program prints.
type completion struct {
	Process *int64          `json:"process"`
	Type    string          `json:"type"`
	Value   json.RawMessage `json:"value"`
	Found   *string         `json:"found"`
	Error   string          `json:"error"`
	// Destroyed says that the system has answered that the run's data is gone.
	Destroyed bool `json:"destroyed"`

	line string
}

func parseCompletion(line string) (completion, error) {
	done := completion{line: line}
	var mistyped *json.UnmarshalTypeError
	switch err := json.Unmarshal([]byte(line), &done); {
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return done, fmt.Errorf("%s has the wrong type: process is a number, destroyed is true or false, and type, found and error are strings", mistyped.Field)
	case err != nil:
		return done, fmt.Errorf("not a completion (logs belong on standard error): %w", err)
	case done.Process == nil:
		return done, errors.New("it needs the invocation's process")
	case done.Type != "ok" && done.Type != "fail" && done.Type != "info":
		return done, errors.New("type must be ok, fail or info")
	case done.Destroyed && (done.Type == "ok" || done.Error == ""):
		return done, errors.New("destroyed goes with fail or info, and an error that quotes the system")
	}
	return done, nil
}

// err is the outcome in the terms of cluster.Client.
func (c completion) err() (err error) {
	switch c.Type {
	case "fail":
		err = fmt.Errorf("%w: %s", cluster.ErrNotApplied, cmp.Or(c.Error, "failed"))
	case "info":
		err = errors.New(cmp.Or(c.Error, "unknown outcome"))
	}
	if c.Destroyed {
		return fmt.Errorf("%w: %w", cluster.ErrDestroyed, err)
	}
	return err
}

// program is a client of one node, by way of a process that starts on first use.
type program struct {
	node       string
	command    func() cluster.Program
	concurrent bool
	grace      time.Duration

	mu      sync.Mutex
	process *process
	err     error // why there will be no process
}

func (p *program) Close() error {
	p.stop()
	return nil
}

func (p *program) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = errClosed
	if p.process != nil {
		_ = p.process.stop(errClosed) // any fault is for the requests to report
	}
}

func (p *program) call(ctx context.Context, op invocation) (completion, error) {
	p.mu.Lock()
	if p.process == nil && p.err == nil {
		p.process, p.err = startProcess(p.command(), p.concurrent, p.grace)
	}
	process, err := p.process, p.err
	p.mu.Unlock()
	if err != nil {
		return completion{}, err
	}
	op.Type, op.Node = "invoke", p.node
	return process.call(ctx, op)
}

// decode reads the value of a completion. A wrong one is the program's fault, and
// must not reach the history as if the node had said it.
func decode[T any](p *program, done completion, want string) (T, error) {
	var value T
	if json.Unmarshal(done.Value, &value) != nil {
		return value, p.process.stop(badLine(done.line, errors.New(want)))
	}
	return value, nil
}

func (p *program) status(ctx context.Context) (cluster.Status, error) {
	done, err := p.call(ctx, invocation{F: "status"})
	if err := cmp.Or(err, done.err()); err != nil {
		return cluster.Status{}, err
	}
	const want = `a status's value must be like {"leading": true, "term": 3, "voters": ["n1"]}`
	required, err := decode[struct{ Leading *bool }](p, done, want)
	if err == nil && required.Leading == nil {
		return cluster.Status{}, p.process.stop(badLine(done.line, errors.New(want)))
	}
	return decode[cluster.Status](p, done, want)
}

// member is a node as a change names it.
type member struct {
	Name string `json:"name"`
	ID   int    `json:"id"`
	Addr string `json:"addr"` // where its peers dial it
}

func (p *program) reconfigure(ctx context.Context, change cluster.Change, all []cluster.Node) error {
	members := func(nodes []cluster.Node) []member {
		list := []member{}
		for _, node := range nodes {
			list = append(list, member{node.Name, idOf(node, all), node.ProxyAddr})
		}
		return list
	}
	done, err := p.call(ctx, invocation{F: "reconfigure", Value: map[string][]member{
		"add": members(change.Add), "promote": members(change.Promote), "remove": members(change.Remove),
	}})
	return cmp.Or(err, done.err())
}
