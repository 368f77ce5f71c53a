package testbed

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"faultline/cluster"
	"faultline/evidence"
	"faultline/nemesis"
)

func TestARoleIsKnownOnlyBetweenAnswersThatAgree(t *testing.T) {
	answer := func(at int64, leading bool, term uint64) nemesis.Sample {
		return nemesis.Sample{Node: "n1", Call: evidence.Span{From: at, To: at + 1}, Status: cluster.Status{Leading: leading, Term: term}}
	}
	down := nemesis.Sample{Node: "n1", Call: evidence.Span{From: 20, To: 20}, Down: true}
	for name, c := range map[string]struct {
		samples []nemesis.Sample
		want    string
	}{
		"an election":             {[]nemesis.Sample{answer(0, false, 1), answer(10, false, 1), answer(20, true, 2), answer(30, true, 2)}, "follower 1, unknown 10, leader 21, unknown 30"},
		"a silence in one term":   {[]nemesis.Sample{answer(0, true, 1), answer(900, true, 1)}, "leader 1, unknown 900"},
		"a silence across terms":  {[]nemesis.Sample{answer(0, true, 1), answer(900, true, 3)}, "leader 1, unknown 1, leader 901, unknown 901"},
		"a silence without terms": {[]nemesis.Sample{answer(0, true, 0), answer(10, true, 0), answer(900, true, 0)}, "leader 1, unknown 10, leader 901, unknown 901"},
		"a term that lags":        {[]nemesis.Sample{answer(0, true, 1), answer(10, true, 2)}, "leader 1, unknown 10"},
		"a kill":                  {[]nemesis.Sample{answer(0, true, 1), answer(10, true, 1), down}, "leader 1, unknown 10, down 20, unknown 20"},
		"an overtaken call":       {[]nemesis.Sample{answer(10, true, 2), answer(5, false, 1), answer(20, true, 2)}, "leader 11, unknown 20"},
	} {
		notes := newRoleNotes([]string{"n1"}, 10*time.Nanosecond)
		for _, s := range c.samples {
			notes.add(s)
		}
		var got []string
		for _, change := range notes.finish() {
			got = append(got, fmt.Sprint(change.Role, " ", change.Time))
		}
		if strings.Join(got, ", ") != "unknown 0, "+c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
