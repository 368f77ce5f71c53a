// Package trusted is the code that a verdict rests on, together with the
// models: the weakenings that lead from a history to a core, the check that a
// proposed order fits the history, and the calls to Porcupine. A mistake in any
// other part of the checker can cost time, but cannot change a verdict.
package trusted

import (
	"context"
	"math"
	"slices"

	"faultline/models"
)

// Forever is the Return of an operation that never completed as ok.
const Forever = math.MaxInt32

// Synthetic is the ID of an operation that no client ran.
const Synthetic = -1

// Problem is the history of one key, or of the keys that transactions join, or
// a weakening of it. It never changes.
type Problem struct {
	*Values
	ops      []models.Op // in order of Call
	wildcard bool        // it may start in any state
}

// New returns the problem made of ops, which are in order of Call and leave
// out what certainly did not happen.
func New(values *Values, ops []models.Op) Problem { return Problem{Values: values, ops: ops} }

// Ops returns the clients' operations. The caller must not change them.
func (p Problem) Ops() []models.Op { return p.ops }

// Deadline returns the position by which op must have taken effect.
func Deadline(op *models.Op) int32 {
	if op.Maybe {
		return Forever
	}
	return op.Return
}

// Values is a Domain that can take its strings apart. It is not safe for
// concurrent use.
type Values struct {
	models.Domain
	Count int // every Value is below it

	byText  map[string]models.Value
	tokens  map[string]models.Value // what is appended
	lengths []int                   // of tokens
	splits  [][]Split
}

// Split is a way to get a string: by appending Token to Prefix.
type Split struct{ Prefix, Token models.Value }

// Intern returns the Value of a string.
func (vs *Values) Intern(text string) models.Value {
	v, ok := vs.byText[text]
	if !ok {
		if vs.byText == nil {
			vs.byText = map[string]models.Value{}
		}
		v = models.Value(vs.Count)
		vs.Count++
		vs.byText[text] = v
		vs.Text = append(vs.Text, text)
	}
	return v
}

// Appends declares that v is appended. Every call must come before Close.
func (vs *Values) Appends(v models.Value) {
	text := vs.Text[v]
	if vs.tokens == nil {
		vs.tokens = map[string]models.Value{}
	}
	vs.tokens[text] = v
	if text != "" && !slices.Contains(vs.lengths, len(text)) {
		vs.lengths = append(vs.lengths, len(text))
	}
}

// Close finds the splits of the strings that were seen, and of their prefixes
// in turn. If ctx ends first, it reports false and vs must not be used.
func (vs *Values) Close(ctx context.Context, seen []models.Value) bool {
	for len(seen) > 0 {
		if ctx.Err() != nil {
			return false
		}
		v := seen[len(seen)-1]
		seen = seen[:len(seen)-1]
		vs.splits = append(vs.splits, make([][]Split, vs.Count-len(vs.splits))...)
		if vs.splits[v] != nil {
			continue
		}
		vs.splits[v] = []Split{}
		text := vs.Text[v]
		for _, n := range vs.lengths {
			if n > len(text) {
				continue
			}
			if token, ok := vs.tokens[text[len(text)-n:]]; ok {
				prefix := vs.Intern(text[:len(text)-n])
				vs.splits[v] = append(vs.splits[v], Split{prefix, token})
				seen = append(seen, prefix)
			}
		}
	}
	return true
}

// Splits returns every way to get v by a non-empty append.
func (vs *Values) Splits(v models.Value) []Split {
	if int(v) >= len(vs.splits) {
		return nil
	}
	return vs.splits[v]
}
