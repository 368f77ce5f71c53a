package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"faultline/history"
)

// The built-in models.
const (
	Register = "register"
	KV       = "kv"
	Mutex    = "mutex"
)

// Options says how to check a history. The zero Options suit most.
type Options struct {
	// Model is Register, KV or Mutex. Empty or "auto" goes by the operations' names.
	Model string
	// Initial is every key's starting value, if not the model's own.
	Initial history.Value
	// Engine is empty, "auto", or "porcupine" for the unassisted search.
	Engine string
	// Custom, if set, takes the place of Model, Initial and Engine.
	Custom *Custom
}

// Check decides whether h is linearizable. It keeps to the Budget that ctx was
// started with, or else to the default one. It does not change h.
func Check(ctx context.Context, h *history.History, opts Options) (result Result) {
	result = Result{Ops: len(h.Ops), Anomalies: []Anomaly{}, Notices: slices.Clone(h.Notices)}
	defer func() {
		if r := recover(); r != nil {
			result.Verdict, result.Reason = Error, fmt.Sprint("the checker panicked: ", r)
		}
	}()
	ctx, cancel := ensureBudget(ctx)
	defer cancel()

	tasks, err := plan(h, opts, &result)
	switch {
	case err != nil:
		result.Verdict, result.Reason = Error, printable(err.Error())
		return result
	case len(h.Ops) == 0:
		result.Verdict, result.Reason = Unknown, "the history has no operations"
		return result
	}
	schedule(ctx, tasks)
	result.gather(tasks)
	if result.Verdict == Valid && !slices.ContainsFunc(h.Ops, func(op history.Op) bool { return op.Outcome == history.OK }) {
		result.Verdict, result.Reason = Unknown, "no operation succeeded, so the history proves nothing"
	}
	return result
}

// plan names the model in result, and returns a task for each part of h that
// can be decided by itself.
func plan(h *history.History, opts Options, result *Result) ([]task, error) {
	if opts.Custom != nil {
		result.Model = "custom"
		return opts.Custom.tasks(h), nil
	}
	if !slices.Contains([]string{"", "auto", "porcupine"}, opts.Engine) {
		return nil, fmt.Errorf("unknown engine %q: use auto or porcupine", opts.Engine)
	}
	model, err := chooseModel(h, opts.Model)
	if err != nil {
		return nil, err
	}
	result.Model = model
	if err := refuseLists(h); err != nil {
		return nil, err
	}
	initial := history.Null
	if opts.Initial != "" {
		if initial, err = history.ParseValue(string(opts.Initial)); err != nil {
			return nil, fmt.Errorf("the initial value is not JSON: %w", err)
		}
		if model == Mutex {
			result.Notices = append(result.Notices, "a mutex starts free, so the initial value was not used")
		}
	}
	return split(newSubject(h, model, initial, opts.Engine == "porcupine")), nil
}

var modelOps = []struct {
	name string
	ops  []history.Sym
}{
	{Register, []history.Sym{history.Read, history.Write, history.CAS, history.Txn}},
	{KV, []history.Sym{history.Get, history.Put, history.Append, history.Delete, history.CAS}},
	{Mutex, []history.Sym{history.Acquire, history.Release}},
}

func chooseModel(h *history.History, name string) (string, error) {
	const most = 12 // more than any model has
	var used []history.Sym
	for i := range h.Ops {
		if f := h.Ops[i].F; !slices.Contains(used, f) && len(used) < most {
			used = append(used, f)
		}
	}
	auto := name == "" || name == "auto"
	var offers []string
	for _, m := range modelOps {
		if !auto && m.name != name {
			continue
		}
		if !slices.ContainsFunc(used, func(f history.Sym) bool { return !slices.Contains(m.ops, f) }) {
			return m.name, nil
		}
		offers = append(offers, m.name+" has "+opNames(h, m.ops))
	}
	switch {
	case offers == nil:
		return "", fmt.Errorf("unknown model %q: use auto, register, kv or mutex", name)
	case auto:
		return "", fmt.Errorf("no model has the operations %s (%s)", opNames(h, used), strings.Join(offers, "; "))
	default:
		return "", fmt.Errorf("the history has the operations %s, but %s", opNames(h, used), offers[0])
	}
}

// refuseLists refuses a store that appends to lists. Taken for strings, all
// that it returns would look like garbage.
func refuseLists(h *history.History) error {
	if !slices.ContainsFunc(h.Ops, func(op history.Op) bool { return op.F == history.Append }) {
		return nil
	}
	for i := range h.Ops {
		if op := &h.Ops[i]; op.F == history.Get && strings.HasPrefix(string(h.Value(op.Result)), "[") {
			return fmt.Errorf("the get at record %d returned the list %s, but the kv model appends to strings; record the elements joined into one",
				op.Return, clip(string(h.Value(op.Result))))
		}
	}
	return nil
}

func opNames(h *history.History, ops []history.Sym) string {
	names := make([]string, len(ops))
	for i, f := range ops {
		names[i] = clip(h.Value(f).Text())
	}
	return strings.Join(names, ", ")
}

// gather sums up the tasks.
func (r *Result) gather(tasks []task) {
	r.Verdict = Valid
	var open []*task
	for i := range tasks {
		t := &tasks[i]
		r.Verdict = Worst(r.Verdict, t.verdict)
		if t.anomaly != nil {
			r.Anomalies = append(r.Anomalies, *t.anomaly)
			if !t.done {
				r.Notices = append(r.Notices, t.name()+" may have a violation earlier than the one reported")
			}
		} else if t.verdict != Valid {
			open = append(open, t)
		}
	}
	slices.SortFunc(r.Anomalies, clearestFirst)
	if len(open) == 0 {
		return
	}
	worst := slices.MaxFunc(open, func(a, b *task) int { return cmp.Compare(a.verdict.Rank(), b.verdict.Rank()) })
	reason := fmt.Sprintf("%s is undecided: %v", worst.name(), worst.cause)
	if len(open) > 1 {
		reason = fmt.Sprintf("%s and %d more are undecided: %v", worst.name(), len(open)-1, worst.cause)
	}
	if r.Verdict == Invalid {
		r.Notices = append(r.Notices, printable(reason))
	} else {
		r.Reason = printable(reason)
	}
}
