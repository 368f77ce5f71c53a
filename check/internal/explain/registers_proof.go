package explain

import (
	"context"
	"slices"
	"strings"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
)

// readFrom joins each operation that saw a value to the one in the core that
// wrote it, or appended its end, if there is only one.
func (c *registers) readFrom(core []int32) (arrows []Arrow) {
	const mostSteps = 256 // a few transactions can hold any number, and each pair is compared
	if len(core) > mostWithArrows {
		return nil
	}
	reads := c.flatten(among(c.whole.Ops(), core), anyKey)
	if len(reads) > mostSteps {
		return nil
	}
	writes := slices.Concat(reads, c.flatten(among(c.values.Failed, core), anyKey))
	for _, r := range reads {
		if !r.Sees() || r.Maybe {
			continue
		}
		makers := slices.DeleteFunc(slices.Clone(writes), func(w models.Op) bool {
			appended := w.Kind == models.Append && strings.HasSuffix(c.values.Text[r.From], c.values.Text[w.To])
			return w.ID == r.ID || !appended && (!w.Sets() || w.To != r.From)
		})
		if len(makers) == 1 {
			if arrow := (Arrow{int(makers[0].Call), int(r.Call), ReadFrom}); !slices.Contains(arrows, arrow) {
				arrows = append(arrows, arrow)
			}
		}
	}
	return arrows
}

// file returns the shown operations as a history that needs no flags.
func (c *registers) file(core problem, shown []int32) []history.Record {
	// Evidence from before the core's start goes ahead of the writes of that start.
	var early []history.Record
	shown = slices.DeleteFunc(slices.Clone(shown), func(id int32) bool {
		op := &c.Ops[id]
		if among(core.Ops(), []int32{id}) != nil || op.Outcome != history.OK || op.Call > core.Ops()[len(core.Ops())-1].Call {
			return false
		}
		early = c.RecordsOf(op, history.OK)
		return true
	})
	records := c.coreRecords(core.Ops(), shown)
	return slices.Concat(early, opening(records, c.starts(core, records)), records)
}

// starts returns, by key, the writes that a core's file must begin with.
func (c *registers) starts(core problem, rest []history.Record) [][]history.Record {
	starts, touched := make([][]history.Record, len(c.values.Initial)), make([]bool, len(c.values.Initial))
	write := func(v models.Value) {
		r := history.Record{F: "write", Key: c.values.KeyOf(v), Value: c.values.JSON(v), Detail: startsKey}
		if c.values.AsText {
			r.F = "put"
		}
		starts[c.values.Key(v)] = append(starts[c.values.Key(v)], r)
	}
	hasOther := func(names ...string) bool {
		return slices.ContainsFunc(rest, func(r history.Record) bool { return !slices.Contains(names, r.F) })
	}
	writes := hasOther("read", "get", "txn")
	for _, op := range c.flatten(core.Spelled(), anyKey) {
		writes = writes || op.Kind != models.Read
		if op.ID == models.Synthetic {
			write(op.To)
		} else if op.Sees() {
			touched[c.values.Key(op.From)] = true
		}
	}
	// A start of null is left out, unless the file would then be ambiguous: it has
	// no write, may start at 0, or has only operations that two models share.
	ambiguous := !writes || c.zeroMayExcuse(core) || !hasOther("cas", "delete")
	for key, initial := range c.values.Initial {
		if starts[key] == nil && touched[key] && (c.values.Start != history.Null || ambiguous) {
			write(initial)
		}
	}
	return starts
}

// zeroMayExcuse reports whether core might have an order if keys started at 0.
// It cannot if it was rejected from every start, or if nothing in it sees 0.
func (c *registers) zeroMayExcuse(core problem) bool {
	ops := c.flatten(core.Spelled(), anyKey)
	return !slices.ContainsFunc(ops, func(op models.Op) bool { return op.ID == models.Synthetic }) &&
		slices.ContainsFunc(ops, func(op models.Op) bool { return op.Sees() && c.values.JSON(op.From).Text() == "0" })
}

// compileCore returns the function that reads a core's own file.
func compileCore(start history.Value, asText bool) func(*history.History) trusted.Original[trusted.Registers] {
	return func(h *history.History) trusted.Original[trusted.Registers] {
		original, _ := trusted.NewCompiler(h, start, asText).Compile(context.Background(), trusted.Undivided(h)[0]) // fails only if the context ends
		return original
	}
}
