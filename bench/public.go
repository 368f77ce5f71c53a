package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"faultline/check"
	"faultline/history"
)

// publicHistories times checking alone, on each public history that has a
// verdict and that the baseline has a model for.
func publicHistories(string) error {
	table, err := os.ReadFile(filepath.Join(*public, "verdicts.tsv"))
	if errors.Is(err, fs.ErrNotExist) {
		fmt.Println("Public histories: none in", *public)
		return nil
	} else if err != nil {
		return err
	}
	var (
		ours, plain, worstOurs, worstPlain time.Duration
		worst                              string
		count, undecided                   int
	)
	for line := range strings.Lines(string(table)) {
		row := strings.Fields(line)
		if len(row) != 2 || row[1] != string(check.Valid) && row[1] != string(check.Invalid) {
			continue
		}
		a, b, err := timePublic(row[0], check.Verdict(row[1]))
		if err != nil {
			return err
		}
		if b >= *timeout {
			undecided++
			continue
		}
		if count++; count == 1 || a-b > worstOurs-worstPlain {
			worst, worstOurs, worstPlain = row[0], a, b
		}
		ours, plain = ours+a, plain+b
	}
	fmt.Printf("Public histories, checking only: %d in %s\n", count, seconds(ours))
	if !*noBaseline {
		fmt.Printf("  plain Porcupine: %s, %.1f times as long, leaving out %d that it did not decide\n", seconds(plain), float64(plain)/float64(ours), undecided)
		fmt.Printf("  our worst: %s, %v with its explanation against %v without\n", worst, worstOurs.Round(time.Microsecond), worstPlain.Round(time.Microsecond))
	}
	return nil
}

func timePublic(name string, want check.Verdict) (ours, plain time.Duration, err error) {
	h, err := history.Load(context.Background(), filepath.Join(*public, name), history.Options{})
	if err != nil {
		return 0, 0, err
	}
	ours, got := fastest(func() check.Verdict { return check.Check(context.Background(), h, check.Options{}).Verdict })
	if got != want {
		return 0, 0, fmt.Errorf("%s is %s, not %s", name, got, want)
	}
	if *noBaseline {
		return ours, 0, nil
	}
	ops := plainOps(h)
	if plain, got = fastest(func() check.Verdict { return checkPlainly(ops) }); got != want && got != check.Unknown {
		return 0, 0, fmt.Errorf("plain Porcupine finds %s %s, not %s", name, got, want)
	}
	return ours, plain, nil
}

func fastest(run func() check.Verdict) (best time.Duration, verdict check.Verdict) {
	for i := 0; i == 0 || i < *runs && verdict != check.Unknown; i++ {
		runtime.GC()
		start := time.Now()
		verdict = run()
		if took := time.Since(start); i == 0 || took < best {
			best = took
		}
	}
	return best, verdict
}

func plainOps(h *history.History) []plainOp {
	text := func(s history.Sym) string {
		if s == history.SymNull {
			return ""
		}
		return h.Value(s).Text()
	}
	ops := make([]plainOp, len(h.Ops))
	for i, op := range h.Ops {
		p := plainOp{text(op.Key), plainNames[text(op.F)], text(op.From), text(op.Arg), op.Outcome.String(), int64(op.Call), int64(op.Return)}
		switch {
		case op.F == history.Acquire:
			p.f, p.from, p.to = "cas", "", "held"
		case op.F == history.Release:
			p.f, p.from, p.to = "cas", "held", ""
		case p.f == "read":
			p.from = text(op.Result)
		}
		ops[i] = p
	}
	return ops
}
