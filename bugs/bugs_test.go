package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"faultline/check"
)

func TestNoRowNamesAPlanOrASeed(t *testing.T) {
	for _, r := range rows {
		if flags := r.flags + r.affected.flags + r.control.flags; strings.Contains(flags, "--plan") || strings.Contains(flags, "--seed") {
			t.Errorf("row %d has %s", r.number, flags)
		}
		if _, err := regexp.Compile(r.anomaly); err != nil || r.anomaly == "" {
			t.Errorf("row %d has the anomaly %q: %v", r.number, r.anomaly, err)
		}
	}
}

func TestOnlyTheRowsAnomalyIsACatch(t *testing.T) {
	anomaly := regexp.MustCompile(`^missed-event:.*skipped a delete`)
	put, deleted := check.Anomaly{Kind: "missed-event", Summary: "It skipped 7"}, check.Anomaly{Kind: "missed-event", Summary: "It skipped a delete"}
	var miss, catch try
	miss.add(check.Result{Verdict: check.Invalid, Anomalies: []check.Anomaly{put}}, anomaly)
	miss.add(check.Result{Verdict: check.Error, Anomalies: []check.Anomaly{deleted}}, anomaly)
	catch.add(check.Result{Verdict: check.Invalid, Anomalies: []check.Anomaly{put, deleted}}, anomaly)
	catch.took = 4 * time.Second

	s := score{limit: time.Minute, tries: []try{catch, miss, catch}, control: &miss}
	const want = "2 of 3|4.0 s|4, miss, 4|missed-event (also error, missed-event)|: no pass (also error, missed-event)"
	if got := strings.Join(s.cells()[3:], "|"); got != want || s.failure() == nil {
		t.Errorf("got %s and %v, want %s and a failure", got, s.failure(), want)
	}
}

func TestQuickBugsAreCaughtAndTheirControlsPass(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("it builds servers, so it runs only when CI is set")
	}
	project, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	h := hunter{project: project, tools: filepath.Join(project, ".tools"), loadgen: filepath.Join(t.TempDir(), "loadgen"), flags: "--rate 1000", log: t.Output()}
	if err := h.build(t.Context(), release{build: "go build -o " + h.loadgen + " ./cmd/loadgen"}); err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if !row.quick {
			continue
		}
		t.Run(fmt.Sprint("row ", row.number), func(t *testing.T) {
			s, err := h.score(t.Context(), row, 1, row.limit, 15*time.Second, t.TempDir())
			// A starved machine may get too little done for a pass.
			if err == nil && s.control.kind == "" && !s.control.passed {
				*s.control, err = h.try(t.Context(), row, row.control, time.Minute, filepath.Join(t.TempDir(), "longer"))
			}
			if err != nil || s.failure() != nil {
				t.Fatal(err, s.failure(), s.cells())
			}
		})
	}
}
