package spec

import (
	"context"
	"encoding/json"
	"errors"

	"faultline/cluster"
)

func (p *program) Do(ctx context.Context, req cluster.Request) (cluster.Reply, error) {
	op := invocation{F: req.F, Key: req.Key, Value: argument(req), Final: req.Final}
	if req.Workload != "register" && req.Workload != "kv" { // whose programs may refuse a field that they do not know
		op.Workload = req.Workload
	}
	done, err := p.call(ctx, op)
	switch {
	case err != nil:
		return cluster.Reply{}, err
	case done.Type == "ok":
		return p.result(req, done)
	case done.Type == "fail" && (req.F == cluster.CAS || req.F == cluster.Acquire || req.F == cluster.Release):
		return p.failedCAS(done)
	}
	return cluster.Reply{}, done.err()
}

// argument returns the value of a request's invocation.
func argument(req cluster.Request) any {
	switch {
	case req.F == cluster.CAS:
		return [2]string{req.From, req.Value}
	case req.F == cluster.Txn:
		steps := make([][3]*string, len(req.Steps))
		for i, step := range req.Steps {
			if steps[i] = [3]*string{new("r"), &step.Key, nil}; step.F == cluster.Put {
				steps[i] = [3]*string{new("w"), &step.Key, &step.Value}
			}
		}
		return steps
	case req.F == cluster.Watch:
		return map[string]int64{"from": req.Revision, "wait_ms": req.Wait.Milliseconds(), "lag_ms": req.Lag.Milliseconds()}
	case req.F == cluster.Add && req.Workload == "counter":
		return json.Number(req.Value)
	case req.Value == "" && req.F != cluster.Put && req.F != cluster.Append:
		return nil
	}
	return req.Value
}

type watched struct {
	From      int64
	Events    []cluster.Event
	Compacted int64
}

// result reads the value of an ok completion.
func (p *program) result(req cluster.Request, done completion) (reply cluster.Reply, err error) {
	switch {
	case req.F == cluster.Get, req.F == cluster.Dequeue:
		reply.Value, err = decode[string](p, done, "a "+string(req.F)+"'s value must be a string or null")
	case req.F == cluster.Read && req.Workload == "counter":
		var count json.Number
		count, err = decode[json.Number](p, done, "a counter's value must be a number")
		reply.Value = count.String()
	case req.F == cluster.Read, req.F == cluster.Drain:
		reply.Values, err = decode[[]string](p, done, "a "+string(req.F)+"'s value must be a list of strings")
	case req.F == cluster.Txn:
		reply.Values, err = p.txnResults(req, done)
	case req.F == cluster.Watch:
		var stream watched
		stream, err = decode[watched](p, done, `a watch's value must be like {"from": 7, "events": [{"revision": 9, "value": "a"}]}`)
		reply.Revision, reply.Events, reply.Compacted = stream.From, stream.Events, stream.Compacted
	case req.Workload == "watch":
		reply.Revision, err = decode[int64](p, done, "in the watch workload, the value of a put or a delete must be its revision, or null if it changed nothing")
	}
	return reply, err
}

func (p *program) txnResults(req cluster.Request, done completion) (values []string, err error) {
	const want = `a txn's value must be its steps, in order, with the reads filled in, like [["r", "k1.0", "4"], ["w", "k1.2", "9"]]`
	steps, err := decode[[][]string](p, done, want)
	for i, step := range steps {
		if len(step) == 3 && i < len(req.Steps) && step[1] == req.Steps[i].Key {
			values = append(values, step[2])
		}
	}
	if err == nil && (len(values) != len(req.Steps) || len(steps) != len(req.Steps)) {
		err = p.process.stop(badLine(done.line, errors.New(want)))
	}
	return values, err
}

// failedCAS tells a mismatch from a refusal. Many encoders print a field that
// was never set as null or "", and that must not pass for a read of the key.
func (p *program) failedCAS(done completion) (cluster.Reply, error) {
	switch {
	case done.Error == "" && done.Found == nil:
		return cluster.Reply{Mismatch: true}, nil
	case done.Error == "":
		return cluster.Reply{Value: *done.Found, Mismatch: true, Found: true}, nil
	case done.Found != nil && *done.Found != "":
		return cluster.Reply{}, p.process.stop(badLine(done.line, errors.New("a mismatch has found, and a refusal has error; give only one")))
	}
	return cluster.Reply{}, done.err()
}
