// Package models holds the sequential specifications, as Porcupine models.
//
// There are three kinds of state: one value, one string that can be appended
// to, and one value per key. A mutex is a register whose acquire is a cas from
// free to held, and a kv delete is a write of the empty string.
package models

import (
	"hash/maphash"
	"slices"

	"github.com/anishathalye/porcupine"
)

// Value numbers a value within one Domain.
type Value int32

// Kind is what an operation does.
type Kind uint8

// The kinds of operation.
const (
	Read   Kind = iota // sees From
	Write              // leaves To
	CAS                // sees From and leaves To
	Append             // adds the text of To
	Txn                // runs Domain.Txns[To]
	// End follows every operation that certainly happened. An operation that is
	// ordered after it never took effect.
	End
)

// Op is one operation on a Domain.
type Op struct {
	Kind     Kind
	Maybe    bool // it may take effect at any time after Call, or never
	From, To Value

	Call, Return int32 // positions in the history
	ID           int32 // the caller's name for the operation
}

// Sees reports whether the operation depends on the state being From.
func (op *Op) Sees() bool { return op.Kind == Read || op.Kind == CAS }

// Sets reports whether the operation leaves the state To.
func (op *Op) Sets() bool { return op.Kind == Write || op.Kind == CAS }

// Step is one read or write of a transaction.
type Step struct {
	Write bool
	Value Value
}

// Domain is what the operations on one key, or on the keys that transactions
// join, refer to.
type Domain struct {
	Initial []Value  // each key's starting value
	Keys    []int32  // with transactions: the key that each Value belongs to
	Txns    [][]Step // with transactions: their steps
	Text    []string // with appends: each Value's text, all different
}

// Key returns the key that v belongs to.
func (d *Domain) Key(v Value) int32 {
	if d.Keys == nil {
		return 0
	}
	return d.Keys[v]
}

// Model returns the specification for a history made of ops. The input of a
// Porcupine operation is a []Op, which is run in order and holds End only by
// itself. Its output is unused. name puts a value into words for Porcupine's visualization.
func (d *Domain) Model(ops []Op, name func(Value) string) porcupine.Model {
	switch {
	case d.Keys != nil:
		return model(registers{d, name})
	case d.Text != nil:
		return model(newText(d, ops))
	default:
		return model(register{d.Initial[0], name})
	}
}

// spec is a state machine. run says whether ops can take effect, in order, in a state.
type spec[S comparable] interface {
	initial() S
	run(S, []Op) (S, bool)
	describe(S) string
}

type state[S comparable] struct {
	now   S
	ended bool
}

var seed = maphash.MakeSeed()

func model[S comparable](m spec[S]) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return state[S]{now: m.initial()} },
		Step: func(before, input, _ any) (bool, any) {
			s, ops, ok := before.(state[S]), input.([]Op), true
			switch {
			case ops[0].Kind == End:
				s.ended = true
			case s.ended:
				ok = !slices.ContainsFunc(ops, func(op Op) bool { return !op.Maybe })
			default:
				s.now, ok = m.run(s.now, ops)
			}
			if !ok {
				return false, nil
			}
			return true, s
		},
		Hash:          func(s any) uint64 { return maphash.Comparable(seed, s.(state[S])) },
		DescribeState: func(s any) string { return m.describe(s.(state[S]).now) },
	}
}
