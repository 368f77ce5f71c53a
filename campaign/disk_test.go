package campaign

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"faultline/check"
	"faultline/reports"
	"faultline/runfolder"
)

func TestQuotaKeepsViolationsFirst(t *testing.T) {
	// Each run has a history of 100 KB, unless it is huge, and a report of 10 KB.
	for name, test := range map[string]struct {
		kilobytes  int64
		runs, want string
	}{
		"a pass keeps its verdict":              {500, "valid unknown", "verdict whole"},
		"the earlier of equals stays":           {125, "unknown error unknown", "whole report verdict"},
		"a late violation takes what it needs":  {250, "unknown error invalid", "whole report whole"},
		"histories go before any report":        {250, "unknown error invalid invalid", "report report whole whole"},
		"and then reports go":                   {125, "error unknown invalid", "report verdict whole"},
		"no run takes from a violation":         {125, "invalid invalid unknown", "whole report verdict"},
		"nothing goes for what could never fit": {125, "unknown huge", "whole report"},
	} {
		t.Run(name, func(t *testing.T) {
			root, disk := t.TempDir(), quota{bytes: test.kilobytes * 1000}
			var runs []reports.Entry
			for i, verdict := range strings.Fields(test.runs) {
				dir, history := filepath.Join(root, fmt.Sprint(i)), 100_000
				if verdict == "huge" {
					verdict, history = "invalid", 200_000
				}
				writeRunFolder(t, dir, history)
				runs = append(runs, reports.Entry{Dir: dir, Verdict: check.Verdict(verdict)})
				if err := errors.Join(disk.admit(dir, check.Verdict(verdict)), reports.WriteIndex(root, runs)); err != nil {
					t.Fatal(err)
				}
			}
			index, _ := os.ReadFile(filepath.Join(root, reports.IndexFile))
			var got []string
			for i, run := range runs {
				files, _ := os.ReadDir(run.Dir)
				got = append(got, map[int]string{5: "whole", 4: "report", 3: "verdict", 2: "verdict"}[len(files)])
				if _, err := os.Stat(filepath.Join(run.Dir, runfolder.PlanFile)); (err == nil) == (run.Verdict == check.Valid) {
					t.Errorf("run %d is %s, and of its plan: %v", i, run.Verdict, err)
				}
				if linked := strings.Contains(string(index), fmt.Sprintf(`"%d/report.html"`, i)); linked == (got[i] == "verdict") {
					t.Errorf("run %d keeps: %s; the index links to it: %v", i, got[i], linked)
				}
			}
			if got := strings.Join(got, " "); got != test.want {
				t.Errorf("runs that were %s keep %s, want %s", test.runs, got, test.want)
			}
		})
	}
}

func writeRunFolder(t *testing.T, dir string, historyBytes int) {
	t.Helper()
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		runfolder.HistoryFile: strings.Repeat("h", historyBytes), runfolder.ReportFile: strings.Repeat("r", 10_000),
		runfolder.RunFile: "{}", runfolder.ResultFile: "{}", runfolder.PlanFile: "steps:",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
