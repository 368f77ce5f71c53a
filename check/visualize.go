package check

import (
	"errors"
	"html"
	"io"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"faultline/check/internal/trusted"
	"faultline/models"
)

// replay is a core as Porcupine takes it. It refers to no History.
type replay struct {
	model porcupine.Model
	ops   []porcupine.Operation
}

const (
	mostVisualized = 500 // the page grows with the square of the operations
	visualizeTime  = 5 * time.Second
)

// Visualize writes Porcupine's own page about the core of a, which must come
// from Check and not from JSON. It refuses a core of more than 500 operations.
func Visualize(w io.Writer, a Anomaly) error {
	r := a.Proof.replay
	if r == nil {
		return errors.New("the anomaly has no core small enough to visualize")
	}
	model := r.model
	if describe := model.DescribeState; describe != nil {
		// The page sets a state as markup, and an operation as text.
		model.DescribeState = func(state any) string { return html.EscapeString(describe(state)) }
	}
	_, info := porcupine.CheckOperationsVerbose(model, r.ops, visualizeTime)
	return porcupine.Visualize(model, info, w)
}

func (c *compiled) replay(core trusted.Problem) *replay {
	if len(core.Ops()) > mostVisualized {
		return nil
	}
	domain, ops, names := c.excerpt(core.Spelled())
	r := &replay{domain.Model(ops, func(v models.Value) string { return names[v] }), trusted.Operations(ops)}
	labels, lanes := map[int32]string{}, map[int64]int{}
	for i := range r.ops {
		op := r.ops[i].Input.([]models.Op)[0]
		lane := -int64(i) - 1 // one of its own, unless a client's is free
		switch {
		case op.Kind == models.End:
		case op.ID == trusted.Synthetic:
			labels[op.Call] = "start as " + names[op.To]
		case op.Maybe:
			labels[op.Call] = "maybe " + narrator{c.History}.label(&c.Ops[op.ID])
		default:
			labels[op.Call], lane = narrator{c.History}.label(&c.Ops[op.ID]), int64(c.Ops[op.ID].Process)
		}
		if _, ok := lanes[lane]; !ok {
			lanes[lane] = len(lanes)
		}
		r.ops[i].ClientId = lanes[lane]
		if op.Maybe {
			r.ops[i].Return = r.ops[len(r.ops)-1].Return + 1
		}
	}
	r.model.DescribeOperation = func(input, _ any) string {
		if op := input.([]models.Op)[0]; op.Kind != models.End {
			return printable(labels[op.Call])
		}
		return "end"
	}
	return r
}

// excerpt renumbers ops into a Domain of only their own values, and names those.
func (c *compiled) excerpt(ops []models.Op) (*models.Domain, []models.Op, []string) {
	d, names := &models.Domain{}, []string{}
	values, keys := map[models.Value]models.Value{}, map[int32]int32{}
	var renumber func(v models.Value) models.Value
	renumber = func(v models.Value) models.Value {
		key := c.values.Key(v)
		if _, ok := keys[key]; !ok {
			keys[key] = int32(len(keys))
			d.Initial = append(d.Initial, renumber(c.values.Initial[key]))
		}
		if _, ok := values[v]; !ok {
			values[v], names = models.Value(len(names)), append(names, show(c.json(v)))
			if c.values.Keys != nil {
				d.Keys, names[values[v]] = append(d.Keys, keys[key]), word(c.key(v))+" = "+names[values[v]]
			} else if c.values.Text != nil {
				d.Text = append(d.Text, c.texts[v])
			}
		}
		return values[v]
	}
	ops = slices.Clone(ops)
	for i := range ops {
		op := &ops[i]
		if op.Sees() {
			op.From = renumber(op.From)
		}
		if op.Kind == models.Txn {
			steps := slices.Clone(c.values.Txns[op.To])
			for j := range steps {
				steps[j].Value = renumber(steps[j].Value)
			}
			op.To, d.Txns = models.Value(len(d.Txns)), append(d.Txns, steps)
		} else if op.Kind != models.Read {
			op.To = renumber(op.To)
		}
	}
	return d, ops, names
}
