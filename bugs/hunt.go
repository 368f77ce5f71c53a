package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"faultline/check"
)

// shortestRun is the least time that is worth another run.
const shortestRun = 10 * time.Second

// mostFalseStarts is how often a cluster may fail to form before a try is given up.
// Some releases do so now and then. Such a run tests nothing, so its time does not count.
const mostFalseStarts = 3

// hunter runs loadgen against releases.
type hunter struct {
	project, tools, loadgen string
	flags                   string // for every run
	log                     io.Writer
}

// try is what came of the runs within one limit of time.
type try struct {
	// kind is that of the row's anomaly, or "" if it did not show.
	kind string
	// took runs from before the first nodes start until the last report is written.
	took time.Duration
	// passed says that some run was valid.
	passed bool
	// others are the kinds of the other violations, and the verdicts that proved nothing.
	others []string
}

func (h hunter) words(text string) (words []string) {
	for word := range strings.FieldsSeq(text) {
		words = append(words, strings.ReplaceAll(word, "$TOOLS", h.tools))
	}
	return words
}

// command is interrupted when ctx ends, and not killed, so that it cleans up.
func (h hunter) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Cancel = h.project, func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

func (h hunter) build(ctx context.Context, r release) error {
	if r.build == "" {
		return nil
	}
	if _, err := os.Stat(strings.ReplaceAll(r.makes, "$TOOLS", h.tools)); err == nil {
		return nil
	}
	cmd := h.command(ctx, h.words(r.build)...)
	fmt.Fprintln(h.log, cmd)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// try does runs on fresh seeds until one shows the row's anomaly or the time is
// up, since another violation ends a run early. Their folders start with prefix.
func (h hunter) try(ctx context.Context, row row, r release, limit time.Duration, prefix string) (t try, err error) {
	for run, falseStarts := 1, 0; t.kind == "" && falseStarts < mostFalseStarts && (t.took == 0 || limit-t.took >= shortestRun); run++ {
		dir, began := fmt.Sprint(prefix, "-", run), time.Now()
		result, err := h.run(ctx, dir, (limit - t.took).Round(time.Second), r.flags+" "+row.flags)
		if err != nil {
			return t, err
		}
		if result.Verdict == check.Error && result.Ops == 0 {
			falseStarts++
		} else {
			t.took += time.Since(began)
		}
		fmt.Fprintf(h.log, "%s after %.1f s: %s\n", dir, t.took.Seconds(), t.add(result, regexp.MustCompile(row.anomaly)))
		if result.Verdict == check.Valid {
			if err := os.RemoveAll(dir); err != nil {
				return t, err
			}
		}
	}
	return t, nil
}

// add counts a run, and returns what it showed in a line.
func (t *try) add(result check.Result, anomaly *regexp.Regexp) string {
	for _, a := range result.Anomalies {
		if result.Verdict == check.Invalid && anomaly.MatchString(a.Kind+": "+strings.ReplaceAll(a.Summary, "\n", " ")) {
			t.kind = a.Kind
			return a.Summary
		}
	}
	switch {
	case result.Verdict == check.Valid:
		t.passed = true
	case result.Verdict == check.Invalid && len(result.Anomalies) > 0:
		t.others = append(t.others, result.Anomalies[0].Kind)
		return "another violation: " + result.Anomalies[0].Summary
	default:
		t.others = append(t.others, string(result.Verdict))
	}
	line, _, _ := strings.Cut(result.String(), "\n")
	return line
}

func (h hunter) run(ctx context.Context, dir string, duration time.Duration, flags string) (result check.Result, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return result, err
	}
	cmd := h.command(ctx, slices.Concat([]string{h.loadgen, "run", "--json", "--out", dir, "--duration", duration.String()}, h.words(flags+" "+h.flags))...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output() // its exit status is the verdict
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if json.Unmarshal(output, &result) != nil {
		return result, fmt.Errorf("%s gave no result (%w): %s", cmd, err, &complaints)
	}
	return result, nil
}
