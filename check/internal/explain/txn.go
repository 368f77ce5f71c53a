package explain

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"faultline/check/internal/models"
	"faultline/check/internal/propose/graph"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/visible"
)

// Account is one way to explain a violation among transactions. It holds if
// Porcupine rejects the excerpt of its Accesses.
type Account struct {
	Accesses []trusted.Access

	c        *registers
	culprit  int32
	kind     Kind
	key      history.Sym
	reasons  []string
	aside    []trusted.Access // shown with the core: a write that failed or came later
	named    []int32          // the operations that reasons call T1, T2 and so on
	arrows   []Arrow
	cycle    []Link
	timeless bool
	lost     int
}

// Accounts yields the accounts of a violation of whole, the clearest first.
func (r Registers) Accounts(whole problem, v graph.Violation) iter.Seq[Account] {
	c := r.of(whole)
	c.narrator = c.about(v.Culprit.ID)
	for _, access := range v.Accesses[:min(len(v.Accesses), mostWithArrows)] {
		c.narrator = c.about(access.ID)
	}
	general := Account{Accesses: v.Accesses, c: c, culprit: v.Culprit.ID, kind: NonLinearizable}
	return func(yield func(Account) bool) {
		const mostKeys = 8 // each costs a pass over the history, and a shrunk flaw has only one
		own := slices.DeleteFunc(slices.Clone(v.Accesses), func(a trusted.Access) bool { return a.ID != v.Culprit.ID })
		for _, access := range slices.Backward(own[:min(len(own), mostKeys)]) {
			general.key = access.Key
			if a, ok := c.flaw(general, &v.Culprit); ok && !yield(a) {
				return
			}
		}
		if cycle, ok := graph.ShortestCycle(v); ok && !yield(c.cycle(general, cycle)) {
			return
		}
		yield(general)
	}
}

// Explain tells the account, whose core Porcupine has rejected.
func (a Account) Explain(core problem) *Anomaly {
	c := a.c
	s := story{kind: a.kind, key: c.Value(a.key), culprit: a.culprit, reasons: a.reasons, shown: ids(core.Ops())}
	for _, access := range a.aside {
		s.shown = append(s.shown, access.ID)
	}
	slices.Sort(s.shown)
	s.shown = slices.Compact(s.shown)
	if a.kind == NonLinearizable {
		s.reasons = []string{c.noOrder(a.culprit, core.Ops())}
	}
	x := &c.Ops[a.culprit]
	deed := fmt.Sprintf("C%s completed%s%s.", a.whose(a.culprit)[1:], c.node("on", x), c.whenDone(x))
	if a.named != nil {
		deed = a.introductions()
	} else if x.F != history.Txn {
		deed = c.deed(x)
	}
	anomaly := s.tellAfter(c.narrator, deed, core.Part())
	p, excerpt := &anomaly.Proof, c.of(core)
	for i, id := range s.shown {
		p.Ops[i].Label, p.Ops[i].Name = visible.Text(a.label(id)), a.name(id)
	}
	anomaly.Lost, p.Cycle, p.Timeless, p.ZeroMayExcuse = a.lost, a.cycle, a.timeless, excerpt.zeroMayExcuse(core)
	if a.cycle != nil {
		p.Arrows = a.arrows // those of real time that the cycle does not use would only distract
	} else {
		p.Arrows = append(p.Arrows, append(a.arrows, excerpt.soleSources(core)...)...)
	}
	records := excerpt.excerptRecords(core, s.shown)
	setFile(anomaly, slices.Concat(opening(records, excerpt.starts(core, records)), records), promising(core, compileCore(history.Null, false)))
	return anomaly
}

// label is an operation in short, with only the steps that the account is about.
func (a *Account) label(id int32) string {
	op := &a.c.Ops[id]
	if op.F != history.Txn {
		return a.c.label(op)
	}
	all := a.c.Steps(op)
	steps := slices.DeleteFunc(slices.Clone(all), func(s history.TxnStep) bool {
		access := trusted.Access{ID: id, Key: s.Key}
		_, kept := slices.BinarySearchFunc(a.Accesses, access, trusted.Access.Compare)
		return !kept && !slices.Contains(a.aside, access)
	})
	label := "txn " + a.c.steps(op, steps)
	if len(steps) < len(all) && !strings.HasSuffix(label, "…") {
		label += ", …"
	}
	return label
}

func (a *Account) whose(id int32) string {
	label := a.label(id)
	if steps, isTxn := strings.CutPrefix(label, "txn "); isTxn {
		label = "txn (" + steps + ")"
	}
	return a.c.client(&a.c.Ops[id]) + "'s " + label
}

func (a *Account) name(id int32) string {
	if i := slices.Index(a.named, id); i >= 0 {
		return fmt.Sprint("T", i+1)
	}
	return ""
}

// introductions says which operation has which name, and when the culprit completed.
func (a *Account) introductions() string {
	var sentences []string
	for i, id := range a.named {
		op, sentence := &a.c.Ops[id], a.name(id)+" is "+a.whose(id)
		switch {
		case id == a.culprit:
			sentence += ", which completed" + a.c.node("on", op) + a.c.whenDone(op)
		case i >= mostNamed:
			continue
		case op.Outcome == history.Info:
			sentence += ", whose outcome is unknown"
		}
		sentences = append(sentences, sentence+".")
	}
	return strings.Join(sentences, " ")
}

// soleSources is readFrom for an excerpt, which knows no lists.
func (c *registers) soleSources(core problem) []Arrow {
	if c.values.Lists != nil {
		return nil
	}
	return c.readFrom(ids(core.Ops()))
}

// excerptRecords is coreRecords with only the steps and elements that core has kept.
func (c *registers) excerptRecords(core problem, shown []int32) []history.Record {
	byPosition := map[int]*models.Op{}
	for i := range core.Ops() {
		op := &core.Ops()[i]
		byPosition[int(c.Ops[op.ID].Call)], byPosition[int(c.Ops[op.ID].Return)] = op, op
	}
	records := c.coreRecords(core.Ops(), shown)
	for i := range records {
		r := &records[i]
		op := byPosition[r.Index]
		if op == nil {
			continue
		}
		recorded := *r
		if r.Type == history.Fail { // a cas, of which only what it found counts
			r.Type, r.Found = history.OK, ""
		}
		// A txn that has lost its writes must not become a read that may lag.
		r.Final = r.Final || core.Reads() != trusted.Linearizable && !op.Lags && !op.Maybe && op.Kind != models.Write && op.Kind != models.CAS
		switch op.Kind {
		case models.Txn:
			r.Value = c.stepsJSON(op, r.Type == history.OK)
		case models.CAS:
			r.Value = history.List(c.values.JSON(op.From), c.values.JSON(op.To))
		case models.Write:
			r.F, r.Value = "write", c.values.JSON(op.To)
		default:
			if r.F, r.Value = "read", ""; r.Type == history.OK {
				r.Value = c.values.JSON(op.From)
			}
		}
		if r.F != recorded.F {
			note(r, "rewritten as the "+r.F+" that it amounts to")
		} else if string(r.Value) != strings.ReplaceAll(string(recorded.Value), ",[]]", ",null]") { // an empty list is written as null
			note(r, cut)
		}
		if r.Final != recorded.Final {
			note(r, "marked final, since it may not lag")
		}
	}
	return records
}

func (c *registers) stepsJSON(op *models.Op, withReads bool) history.Value {
	names := [...]history.Sym{models.Read: history.Read, models.Write: history.Write, models.Append: history.Append}
	var steps []history.Value
	for _, s := range c.values.Steps(op) {
		value := history.Null
		if withReads || s.Kind != models.Read {
			value = c.values.JSON(s.Value)
		}
		steps = append(steps, history.List(c.Value(names[s.Kind]), c.values.KeyOf(s.Value), value))
	}
	return history.List(steps...)
}

// held puts a key's value into words. A long list keeps its end, where lists differ.
func (c *registers) held(v models.Value) string {
	const most = 6
	elements := c.values.Lists.Elements(v)
	switch json := c.values.JSON(v); {
	case json == history.Null && c.values.Appended(c.values.KeySym(v)):
		return "[]"
	case len(elements) <= most:
		return c.show(json)
	}
	var words []string
	for _, e := range elements[len(elements)-most+1:] {
		words = append(words, c.written(e))
	}
	return "[…," + strings.Join(words, ",") + "]"
}

func (c *registers) written(v models.Value) string { return c.show(c.values.JSON(v)) }

func (c *registers) keyOf(v models.Value) string { return KeyName(c.values.KeyOf(v)) }
