package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// intake takes a file's entries in order and hands them to a Builder. It refuses
// what can be read in two ways, since the wrong way would be a false alarm.
type intake struct {
	name    string
	builder *Builder
	keys    map[Value]bool // nil keeps all
	tuples  tupleReader

	size, taken int64 // bytes in the file if known, and so far
	position    int
	time        int64
	index       int // the file's own index of the previous record

	// The first line on which each of these was seen, or 0.
	keyed, unkeyed      int
	bareRead, validRead int // an ok read without a value, and with one
	strayFound          int // "found": null on an invocation
	backwards           int // an index below the one before

	strict     bool  // the next line of text must be a record
	notHistory error // about the first line of text that is no record
}

func newIntake(name string, opts Options) *intake {
	in := &intake{name: name, builder: NewBuilder(), tuples: newTupleReader(opts.Tuples)}
	if len(opts.Keys) > 0 {
		in.keys = map[Value]bool{}
	}
	for _, key := range opts.Keys {
		in.keys[key] = true
	}
	return in
}

func (in *intake) errorAt(line int, err error) error {
	return fmt.Errorf("%s:%d: %w", in.name, line, err)
}

func (in *intake) notice(line int, text string) {
	in.builder.h.Notices = append(in.builder.h.Notices, fmt.Sprintf("%s:%d: %s", in.name, line, text))
}

func (in *intake) takeChunk(ctx context.Context, c *chunk) error {
	in.reserve(len(c.entries))
	in.taken += int64(len(c.data))
	for i := range c.entries {
		if err := in.take(ctx, &c.entries[i]); err != nil {
			return err
		}
	}
	if errors.Is(c.err, errTorn) {
		in.notice(c.errLine, "dropped the last line, which is cut short")
	} else if c.err != nil {
		return in.errorAt(c.errLine, c.err)
	}
	return nil
}

// reserve makes room for n more operations. Growing in a few large steps, to
// what the file's size suggests, saves copying them over and over.
func (in *intake) reserve(n int) {
	ops := in.builder.h.Ops
	if len(ops)+n <= cap(ops) {
		return
	}
	more := len(ops)
	if in.taken > 0 && in.size > in.taken {
		expected := int(1.05 * float64(len(ops)) * float64(in.size-in.taken) / float64(in.taken))
		more = max(expected, len(ops)/4)
		for more > 16*len(ops) {
			more /= 16
		}
	}
	// Not slices.Grow, which writes to all the room that it adds.
	in.builder.h.Ops = append(make([]Op, 0, len(ops)+more+n), ops...)
}

func (in *intake) take(ctx context.Context, e *entry) error {
	if e.noise {
		return in.takeNoise(e)
	}
	// The text of an error may run over several lines.
	in.strict = !e.prefixed && e.Error == ""
	if e.Index >= 0 {
		if e.Index < in.index {
			in.backwards = cmp.Or(in.backwards, e.line)
		}
		in.index = e.Index
	}
	if e.Time == noTime {
		e.Time = in.time
	}
	e.Index, in.time = in.position, e.Time
	in.position++
	if in.tuples.hold(e) {
		return nil
	}
	if err := in.release(ctx); err != nil {
		return err
	}
	return in.add(e)
}

func (in *intake) takeNoise(e *entry) error {
	if in.strict {
		return in.errorAt(e.line, notOperation(e.Detail))
	}
	if in.notHistory == nil {
		in.notHistory = in.errorAt(e.line, fmt.Errorf("not a history: %q starts no JSON Lines, JSON array or EDN, and no line is one of Jepsen's operations",
			shorten(e.Detail, 40)))
	}
	return nil
}

// release adds the entries that waited to learn whether values are tuples.
func (in *intake) release(ctx context.Context) error {
	for i := range in.tuples.held {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := in.add(&in.tuples.held[i]); err != nil {
			return err
		}
	}
	in.tuples.held = nil
	return nil
}

func (in *intake) add(e *entry) error {
	var err error
	if e.Process == Nemesis {
		err = in.builder.add(&e.Record)
	} else {
		err = in.addClient(e)
	}
	if err != nil {
		return in.errorAt(e.line, fmt.Errorf("record %d: %w", e.Index, err))
	}
	return nil
}

func (in *intake) addClient(e *entry) error {
	f := operationSym(e.F)
	if e.Key == Null {
		e.Key = ""
	}
	if err := in.tuples.split(e, f); err != nil {
		return err
	}
	if e.unsure && in.mayBeCut(e.Value) {
		return fmt.Errorf("the file ends without a newline, so the value %s may be cut short; add the newline, or remove the line", e.Value.brief())
	}
	in.watchNulls(e, f)
	if in.keys != nil {
		if f == Txn {
			return errors.New("a history with a txn cannot be read key by key")
		}
		if !in.keys[e.Key] && (e.Type == Invoke || e.Key != "" || !in.builder.isOpen(e.Process)) {
			in.builder.pass(&e.Record)
			return nil
		}
	}
	if err := in.builder.add(&e.Record); err != nil {
		return err
	}
	return in.watchKeys(e, f)
}

// mayBeCut reports whether v is the start of a longer value in the history.
func (in *intake) mayBeCut(v Value) bool {
	start := strings.TrimSuffix(string(v), `"`)
	return slices.ContainsFunc(in.builder.h.symbols.values, func(other Value) bool {
		return other != v && strings.HasPrefix(string(other), start)
	})
}

// watchNulls looks out for writers that leave out nulls, or that put them in.
func (in *intake) watchNulls(e *entry, f Sym) {
	switch {
	case e.Type == OK && observes(f) && e.Value == "":
		in.bareRead = cmp.Or(in.bareRead, e.line)
	case e.Type == OK && observes(f):
		in.validRead = cmp.Or(in.validRead, e.line)
	case e.Type == Invoke && e.Found == Null && in.strayFound == 0:
		in.strayFound = e.line
	case e.Found == Null && in.strayFound != 0:
		e.Found = ""
	}
}

// watchKeys refuses a history in which only some operations name their key.
func (in *intake) watchKeys(e *entry, f Sym) error {
	if f == Absent || observes(f) && e.Type != OK {
		return nil
	}
	if f == Txn || in.builder.h.Ops[in.builder.last].Key != Absent {
		in.keyed = cmp.Or(in.keyed, e.line)
	} else {
		in.unkeyed = cmp.Or(in.unkeyed, e.line)
	}
	if in.keyed != 0 && in.unkeyed != 0 {
		return fmt.Errorf("the operation on line %d has no key, but the one on line %d has; give every operation a key, or none", in.unkeyed, in.keyed)
	}
	return nil
}

func (in *intake) finish(ctx context.Context) (*History, error) {
	if line, err := in.tuples.settle(); err != nil {
		return nil, in.errorAt(line, err)
	}
	if err := in.release(ctx); err != nil {
		return nil, err
	}
	h := in.builder.finish()
	if in.position == 0 && in.notHistory != nil {
		return nil, in.notHistory
	}
	if in.bareRead != 0 && in.validRead == 0 && slices.ContainsFunc(h.Ops, isWrite) {
		return nil, in.errorAt(in.bareRead, errors.New(`no ok read has a value; put what it returned in "value", with null for nothing`))
	}
	if in.backwards != 0 {
		in.notice(in.backwards, "the index goes down here; the order of the records is what counts as real time")
	}
	if in.strayFound != 0 {
		in.notice(in.strayFound, `an invocation has "found": null, so that is taken to mean "not recorded" on a failed cas too`)
	}
	return h, nil
}

func isWrite(op Op) bool { return op.F == Write || op.F == Put || op.F == Append || op.F == CAS }
