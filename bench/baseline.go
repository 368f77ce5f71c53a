package main

import (
	"bufio"
	"encoding/json"
	"hash/maphash"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"faultline/check"
)

// The baseline is what a careful user of Porcupine writes: encoding/json, a
// partition per key, Hash, and neither failed operations nor timed-out writes
// that nobody observed.

// plainOp is an operation. Null is the empty string.
type plainOp struct {
	key, f    string // f is read, write, append or cas
	from, to  string
	outcome   string
	call, end int64
}

type plainValue []string

var _ json.Unmarshaler = (*plainValue)(nil)

func (v *plainValue) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		*v = plainValue{unquote(string(text))}
		return nil
	}
	// The simulator's values hold no brackets, and only its registers have cas.
	for part := range strings.SplitSeq(string(text[1:len(text)-1]), ",") {
		*v = append(*v, unquote(part))
	}
	return nil
}

func unquote(text string) string {
	if text == "null" {
		return ""
	}
	return strings.Trim(text, `"`)
}

var plainNames = map[string]string{"read": "read", "get": "read", "write": "write", "put": "write", "delete": "write", "append": "append", "cas": "cas"}

func readPlainly(path string) ([]plainOp, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var ops []plainOp
	open := map[int]int{}
	lines := bufio.NewScanner(file)
	for at := int64(0); lines.Scan(); at++ {
		var r struct {
			Process      int
			Type, F, Key string
			Value, Found plainValue
		}
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return nil, err
		}
		if r.Value == nil {
			r.Value = plainValue{""}
		}
		if r.Type == "invoke" {
			open[r.Process] = len(ops)
			ops = append(ops, plainOp{key: r.Key, f: plainNames[r.F], from: r.Value[0], to: r.Value[len(r.Value)-1], outcome: "info", call: at})
			continue
		}
		op := &ops[open[r.Process]]
		op.outcome, op.end = r.Type, at
		if r.Found != nil {
			op.f, op.outcome, r.Value = "read", "ok", r.Found
		}
		if op.f == "read" {
			op.from = r.Value[0]
		}
	}
	return ops, lines.Err()
}

var seed = maphash.MakeSeed()

var plainModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		switch op := input.(*plainOp); {
		case op.f == "read":
			return state.(string) == op.from, state
		case op.f == "append":
			return true, state.(string) + op.to
		case op.f == "write" || state.(string) == op.from:
			return true, op.to
		default:
			return op.outcome == "info", state
		}
	},
	Hash: func(state any) uint64 { return maphash.String(seed, state.(string)) },
}

func checkPlainly(ops []plainOp) check.Verdict {
	byKey := map[string][]porcupine.Operation{}
	for i := range ops {
		op := &ops[i]
		if op.outcome == "ok" {
			byKey[op.key] = append(byKey[op.key], porcupine.Operation{Input: op, Call: op.call, Return: op.end})
		} else if op.outcome == "info" && op.f != "read" {
			byKey[op.key] = append(byKey[op.key], porcupine.Operation{Input: op, Call: op.call, Return: math.MaxInt64})
		}
	}
	model := plainModel
	model.Partition = func([]porcupine.Operation) (parts [][]porcupine.Operation) {
		for _, part := range byKey {
			parts = append(parts, withoutUnobserved(part))
		}
		return parts
	}
	switch porcupine.CheckOperationsTimeout(model, nil, *timeout) {
	case porcupine.Ok:
		return check.Valid
	case porcupine.Illegal:
		return check.Invalid
	default:
		return check.Unknown
	}
}

func withoutUnobserved(part []porcupine.Operation) []porcupine.Operation {
	if !slices.ContainsFunc(part, func(o porcupine.Operation) bool { return o.Return == math.MaxInt64 }) {
		return part
	}
	observed, appends := map[string]bool{}, false
	for _, o := range part {
		op := o.Input.(*plainOp)
		if op.f == "read" || op.f == "cas" {
			observed[op.from] = true
		}
		appends = appends || op.f == "append"
	}
	return slices.DeleteFunc(part, func(o porcupine.Operation) bool {
		op := o.Input.(*plainOp)
		if op.outcome == "ok" || observed[op.to] {
			return false
		}
		if appends {
			for seen := range observed {
				if strings.Contains(seen, op.to) {
					return false
				}
			}
		}
		return true
	})
}
