package spell

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTextsThatDifferNeverLookAlike(t *testing.T) {
	alike := func(string) string { return "…" }
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.StringOfN(rapid.RuneFrom([]rune("ab,é世界")), 0, 30, -1)
		head, tail := "{"+part.Draw(t, "head"), part.Draw(t, "tail")+"}"
		texts := []string{head + part.Draw(t, "a") + tail, head + part.Draw(t, "b") + tail}
		a, b := Difference(texts[0], texts, alike), Difference(texts[1], texts, alike)
		if (a == b) != (texts[0] == texts[1]) || strings.ToValidUTF8(a, "") != a {
			t.Fatalf("%q became %q and %q", texts, a, b)
		}
	})
}
