package models

import (
	"encoding/binary"
	"strings"
)

// register is one value.
type register struct {
	start Value
	name  func(Value) string
}

func (r register) initial() Value          { return r.start }
func (r register) describe(v Value) string { return r.name(v) }

func (register) run(v Value, ops []Op) (Value, bool) {
	for i := range ops {
		op := &ops[i]
		if op.Sees() && op.From != v {
			return v, false
		}
		if op.Sets() {
			v = op.To
		}
	}
	return v, true
}

// registers is one value per key, packed into a string so that states compare
// with ==.
type registers struct {
	*Domain
	name func(Value) string
}

const valueSize = 4

func (r registers) initial() string {
	s := make([]byte, valueSize*len(r.Initial))
	for _, v := range r.Initial {
		r.set(s, v)
	}
	return string(s)
}

func (r registers) set(s []byte, v Value) {
	binary.LittleEndian.PutUint32(s[valueSize*r.Keys[v]:], uint32(v))
}

func get(s []byte, key int32) Value {
	return Value(binary.LittleEndian.Uint32(s[valueSize*key:]))
}

func (r registers) run(before string, ops []Op) (string, bool) {
	s := []byte(before)
	for i := range ops {
		if !r.step(s, &ops[i]) {
			return "", false
		}
	}
	return string(s), true
}

func (r registers) step(s []byte, op *Op) bool {
	if op.Sees() && get(s, r.Keys[op.From]) != op.From {
		return false
	}
	if op.Sets() {
		r.set(s, op.To)
	}
	if op.Kind == Txn {
		for _, step := range r.Txns[op.To] {
			// Nobody learned what a transaction with an unknown outcome read.
			if step.Write {
				r.set(s, step.Value)
			} else if !op.Maybe && get(s, r.Keys[step.Value]) != step.Value {
				return false
			}
		}
	}
	return true
}

func (r registers) describe(packed string) string {
	s, names := []byte(packed), make([]string, len(r.Initial))
	for key := range names {
		names[key] = r.name(get(s, int32(key)))
	}
	return strings.Join(names, ", ")
}
