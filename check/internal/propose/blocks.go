package propose

import (
	"math"
	"slices"

	"faultline/check/internal/trusted"
	"faultline/models"
)

// When every value that is seen can be made in only one way, each read names
// its write and no search is needed. A block is a blind write, the chain of cas
// and appends built on it, and the reads of each link. Blocks cannot
// interleave, and if any order of them works, then so does the order by
// min(earliest return, latest call). These are Gibbons and Korach's zones.

// What a link's maker can be, besides an operation or none.
const (
	several = -2
	start   = -3
)

// link is a value's place in its block.
type link struct {
	maker  int32        // the operation that makes the value
	next   models.Value // the value made from this one
	reader int32        // its first read
	needed bool
}

type blocks struct {
	*trusted.Values
	ops        []models.Op
	links      []link
	nextReader []int32
	chained    []bool  // by operation: it makes a needed value from another
	appender   []int32 // by value: the operation that appends it
	makeable   []bool
}

func byBlocks(vs *trusted.Values, ops []models.Op) Proposal {
	b := newBlocks(vs, ops)
	suspect := int32(trusted.Forever)
	for i := range ops {
		op := &ops[i]
		if op.Call > suspect {
			break
		}
		if op.Maybe || !op.Sees() {
			continue
		}
		outcome := b.need(op.From)
		if outcome == Ordered && op.Kind == models.CAS {
			outcome = b.need(op.To)
		}
		if outcome == GaveUp {
			return Proposal{}
		}
		if outcome == Refuted {
			suspect = min(suspect, op.Return)
		}
	}
	if suspect != trusted.Forever {
		return Proposal{Outcome: Refuted, Suspect: suspect}
	}
	return b.judge(b.order())
}

func newBlocks(vs *trusted.Values, ops []models.Op) *blocks {
	b := &blocks{Values: vs, ops: ops, links: make([]link, vs.Count), nextReader: make([]int32, len(ops)), chained: make([]bool, len(ops))}
	for v := range b.links {
		b.links[v] = link{maker: none, next: none, reader: none}
	}
	b.links[vs.Initial[0]].maker = start
	if vs.Text != nil {
		b.appender, b.makeable = filled[int32](vs.Count, none), Makeable(vs, ops)
	}
	for i := int32(len(ops)) - 1; i >= 0; i-- {
		switch op := &ops[i]; op.Kind {
		case models.Read:
			b.nextReader[i], b.links[op.From].reader = b.links[op.From].reader, i
		case models.Append:
			b.appender[op.To] = sole(b.appender[op.To], i)
		default:
			b.links[op.To].maker = sole(b.links[op.To].maker, i)
		}
	}
	return b
}

func sole(old, i int32) int32 {
	if old == none {
		return i
	}
	return several
}

// need links v to the values that it was made from, back to a blind write.
func (b *blocks) need(v models.Value) Outcome {
	for !b.links[v].needed {
		l, from := &b.links[v], models.Value(none)
		if l.maker >= 0 && b.ops[l.maker].Kind == models.CAS {
			from = b.ops[l.maker].From
		}
		for _, s := range b.Splits(v) {
			if i := b.appender[s.Token]; i != none && b.makeable[s.Prefix] {
				l.maker, from = sole(l.maker, i), s.Prefix
			}
		}
		l.needed = true
		switch {
		case l.maker == several:
			return GaveUp
		case l.maker == none:
			return Refuted
		case from == none:
			return Ordered
		case b.chained[l.maker] || b.links[from].next != none:
			return Refuted // one append in two places, or a fork
		}
		b.chained[l.maker], b.links[from].next = true, v
		v = from
	}
	return Ordered
}

// chain appends the block that continues from v to order.
func (b *blocks) chain(order []int32, v models.Value) []int32 {
	for {
		for i := b.links[v].reader; i != none; i = b.nextReader[i] {
			order = append(order, i)
		}
		if v = b.links[v].next; v == none {
			return order
		}
		order = append(order, b.links[v].maker)
	}
}

func (b *blocks) order() []int32 {
	members := b.chain(make([]int32, 0, len(b.ops)), b.Initial[0])
	bounds := []int32{int32(len(members))}
	var keys []int64 // a block's place in time, then its number
	for i := range b.ops {
		op := &b.ops[i]
		needed := op.Kind == models.Write && b.links[op.To].needed
		if op.Sees() || b.chained[i] || op.Maybe && !needed {
			continue
		}
		first := len(members)
		members = append(members, int32(i))
		if needed {
			members = b.chain(members, op.To)
		}
		earliestReturn, latestCall := int32(trusted.Forever), int32(math.MinInt32)
		for _, m := range members[first:] {
			earliestReturn = min(earliestReturn, trusted.Deadline(&b.ops[m]))
			latestCall = max(latestCall, b.ops[m].Call)
		}
		keys = append(keys, int64(min(earliestReturn, latestCall))<<32|int64(len(keys)))
		bounds = append(bounds, int32(len(members)))
	}
	slices.Sort(keys)
	order := append(make([]int32, 0, len(members)), members[:bounds[0]]...)
	for _, key := range keys {
		n := uint32(key)
		order = append(order, members[bounds[n]:bounds[n+1]]...)
	}
	return order
}

// judge refutes an order that goes against real time, or that misses a cycle
// of cas, which no block reaches.
func (b *blocks) judge(order []int32) Proposal {
	suspect, refuted := int32(trusted.Forever), false
	placed := make([]bool, len(b.ops))
	deadline := int32(trusted.Forever) // the earliest among the later operations
	for _, i := range slices.Backward(order) {
		op := &b.ops[i]
		placed[i] = true
		if op.Call > deadline {
			refuted = true
			if op.Sees() && !op.Maybe {
				suspect = min(suspect, op.Return)
			} else {
				suspect = min(suspect, op.Call)
			}
		}
		deadline = min(deadline, trusted.Deadline(op))
	}
	for i := range b.ops {
		if op := &b.ops[i]; !placed[i] && !op.Maybe {
			suspect, refuted = min(suspect, op.Return), true
		}
	}
	if !refuted {
		return Proposal{Outcome: Ordered, Order: order}
	}
	// An empty append changes nothing, so it need not be a block of its own.
	if slices.ContainsFunc(b.ops, func(op models.Op) bool { return op.Kind == models.Append && b.Text[op.To] == "" }) {
		return Proposal{}
	}
	return Proposal{Outcome: Refuted, Suspect: suspect}
}
