package trusted

import (
	"context"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
	"pgregory.net/rapid"

	"faultline/models"
)

func register(ops ...models.Op) Problem {
	return New(&Values{Domain: models.Domain{Initial: []models.Value{0}}, Count: 3}, ops)
}

func TestAcceptsOnlyWhatFits(t *testing.T) {
	p := register(
		models.Op{Kind: models.Write, To: 1, Call: 0, Return: 1},
		models.Op{Kind: models.Write, To: 2, Call: 2, Return: Forever, Maybe: true},
		models.Op{Kind: models.Read, From: 1, Call: 3, Return: 5},
		models.Op{Kind: models.Read, From: 1, Call: 4, Return: 6},
		models.Op{Kind: models.Write, To: 1, Call: 7, Return: 8},
	)
	for _, c := range []struct {
		name  string
		order []int32
		want  bool
	}{
		{"without the optional write", []int32{0, 2, 3, 4}, true},
		{"with it late, and the reads swapped", []int32{0, 3, 2, 4, 1}, true},
		{"against the model", []int32{0, 1, 2, 3, 4}, false},
		{"against real time", []int32{0, 1, 4, 2, 3}, false},
		{"with it before its call", []int32{1, 0, 2, 3, 4}, false},
		{"without a read", []int32{0, 2, 4}, false},
		{"with a read twice", []int32{0, 2, 2, 3, 4}, false},
		{"with a stranger", []int32{0, 2, 3, 4, 5}, false},
		{"empty", nil, false},
	} {
		if got, err := p.Accepts(t.Context(), c.order); got != c.want || err != nil {
			t.Errorf("%s: %v, %v", c.name, got, err)
		}
	}
}

// The containment check is the definition: nobody is ordered before an
// operation that had returned when it was called.
func TestNarrowMatchesRealTimeOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		positions := rapid.Permutation([]int32{0, 1, 2, 3, 4, 5, 6, 7}).Draw(t, "positions")
		var ops []models.Op
		for pair := range slices.Chunk(positions, 2) {
			ops = append(ops, models.Op{Call: slices.Min(pair), Return: slices.Max(pair), Maybe: rapid.Bool().Draw(t, "maybe")})
		}
		order, want := rapid.Permutation([]int32{0, 1, 2, 3}).Draw(t, "order"), true
		for n, i := range order {
			for _, j := range order[n+1:] {
				want = want && (ops[j].Maybe || ops[j].Return > ops[i].Call)
			}
		}
		if _, got := narrow(ops, order); got != want {
			t.Fatalf("got %v", got)
		}
	})
}

// A wrong read is caught wherever it falls among the runs that Porcupine gets.
func TestAcceptsCarriesStateAcrossRuns(t *testing.T) {
	const n = 600
	for wrong := -1; wrong < n; wrong++ {
		ops, order := make([]models.Op, n), make([]int32, n)
		for i := range int32(n) {
			ops[i], order[i] = models.Op{Kind: models.CAS, From: models.Value(i), To: models.Value(i + 1), Call: 2 * i, Return: 2*i + 1}, i
		}
		if wrong >= 0 {
			ops[wrong].From = n + 1
		}
		if got, _ := register(ops...).Accepts(t.Context(), order); got != (wrong < 0) {
			t.Fatalf("with operation %d wrong: %v", wrong, got)
		}
	}
}

// A search that is stopped unwinds like one that fails, and must not pass for it.
func TestStoppedSearchIsUnknown(t *testing.T) {
	p := register(models.Op{Kind: models.Write, To: 1, Call: 0, Return: 1}, models.Op{Kind: models.Read, From: 1, Call: 2, Return: 3})
	for steps, want := range []porcupine.CheckResult{porcupine.Unknown, porcupine.Unknown, porcupine.Ok} {
		if got, _ := p.Search(t.Context(), steps); got != want {
			t.Errorf("in %d steps: %s", steps, got)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, _ := p.Search(ctx, 100); got != porcupine.Unknown {
		t.Errorf("when cancelled: %s", got)
	}
}
