package check

import (
	"cmp"
	"context"
	"slices"

	"faultline/check/internal/explain"
	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
)

// Watch is the model of registers whose changes have revisions, and can be watched.
// Porcupine decides its commits and reads as a register's. Its watches are decided directly.
const Watch = "watch"

var watchModel = model{
	name:       Watch,
	operations: []string{"commit", "read", "watch"},
	exercised: func(h *history.History) (observed, wrote bool) {
		for _, op := range h.Ops {
			if f := h.Value(op.F).Text(); f == "watch" && !observed {
				stream, _ := models.ParseStream(h.Value(op.Result))
				observed = len(stream.Events) > 0
			} else if f == "commit" {
				wrote = true
			}
		}
		return observed, wrote || observed // an event tells of a write
	},
	parts: func(h *history.History, opts Options) ([]part, error) {
		registers, err := asRegisters(h)
		if err != nil {
			return nil, err
		}
		parts, err := registerModel.parts(registers, opts)
		for _, p := range trusted.ByKey(h) {
			revisions, err := trusted.CompileRevisions(p)
			if err != nil {
				return nil, err
			}
			parts = append(parts, watchPart{revisions})
		}
		return parts, err
	},
}

// asRegisters returns h without its watches, and with a write for each commit. Positions stay.
func asRegisters(h *history.History) (*history.History, error) {
	var records []history.Record
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, r := range h.RecordsOf(op, op.Outcome) {
			if r.F == "commit" {
				r.F, r.Value = "write", cmp.Or(h.Value(op.Arg), history.Null)
			}
			if r.F != "watch" {
				records = append(records, r)
			}
		}
	}
	slices.SortFunc(records, func(a, b history.Record) int { return a.Index - b.Index })
	builder := history.NewBuilder()
	for _, r := range records {
		if err := builder.Add(r); err != nil {
			return nil, err
		}
	}
	registers := builder.History()
	registers.TakeFaults(h)
	registers.Timed = h.Timed
	return registers, nil
}

type watchPart struct{ *trusted.Revisions }

func (p watchPart) name() string { return partName(p.Part) }

func (p watchPart) attempt(context.Context, int) (finding, error) {
	ruling, breach := p.Decide()
	if ruling.Rejected() {
		return finding{ruling, explain.Watch(p.Revisions, breach), true}, nil
	}
	return finding{ruling: ruling}, nil
}
