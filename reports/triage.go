package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"faultline/check"
	"faultline/runfolder"
)

// Entry is one run or history among many. It is small, so that a soak can keep thousands.
type Entry struct {
	Dir     string // where its report is
	Path    string // the history that was checked
	Verdict check.Verdict
	Ops     int

	// Kind and Faults describe the first violation.
	Kind   string
	Faults []string
	// Summary is that violation's paragraph, or else the reason for the verdict.
	Summary string
	Keys    int // how many keys have a violation

	Run *runfolder.Run // without roles and log marks; nil for an imported history
}

// NewEntry returns the entry for a report that was written to dir.
func NewEntry(dir string, r *Report) Entry {
	e := Entry{
		Dir: dir, Path: r.Result.Path, Verdict: r.Result.Verdict, Ops: r.Result.Ops,
		Summary: r.Result.Reason, Keys: len(r.Result.Anomalies),
	}
	if findings := r.findings(); len(findings) > 0 {
		e.Kind, e.Faults, e.Summary = findings[0].Kind, findings[0].Faults, findings[0].Summary
	}
	if r.Run != nil {
		e.Run = brief(r.Run)
	}
	return e
}

// brief returns a run without the parts that grow with its length.
func brief(run *runfolder.Run) *runfolder.Run {
	short := *run
	short.Roles, short.LogMarks = nil, nil
	return &short
}

// Worst returns the verdict that speaks for all entries. With none, nothing
// was tested, which is no pass.
func Worst(entries []Entry) check.Verdict {
	if len(entries) == 0 {
		return check.Unknown
	}
	worst := check.Valid
	for _, e := range entries {
		worst = check.Worst(worst, e.Verdict)
	}
	return worst
}

// Find returns the runs and reports in and below dirs, each once. What is
// damaged, unfinished or missing becomes an entry that is no pass, and hides
// nothing else. The error says that there was nothing to find at all.
func Find(dirs ...string) ([]Entry, error) {
	f := finder{seen: map[string]bool{}}
	total := 0
	for _, dir := range dirs {
		before := len(f.entries)
		n := f.walk(dir)
		if n == 0 && len(f.entries) == before {
			// A shard that left nothing must not pass unnoticed.
			f.entries = append(f.entries, Entry{Dir: dir, Verdict: check.Unknown, Summary: dir + " holds no run or report"})
		}
		total += n
	}
	if total > 0 {
		return f.entries, nil
	}
	problems := []string{"no " + runfolder.ResultFile + " or " + runfolder.RunFile + " was found"}
	for _, e := range f.entries {
		problems = append(problems, e.Summary)
	}
	return nil, errors.New(strings.Join(problems, "; "))
}

type finder struct {
	entries []Entry
	seen    map[string]bool // folders, by their real paths
}

// walk adds the entries in and below dir, and returns how many runs are there.
func (f *finder) walk(dir string) (runs int) {
	target, err := realPath(dir)
	if err == nil && f.seen[target] {
		return 1
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		f.entries = append(f.entries, Entry{Dir: dir, Verdict: check.Error, Summary: err.Error()})
		return 0
	}
	isRun := slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return file.Name() == runfolder.ResultFile || file.Name() == runfolder.RunFile
	})
	if isRun {
		f.entries = append(f.entries, readEntry(dir))
		runs++
	}
	f.seen[target] = true
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() && (!isRun || file.Name() != runfolder.NodesDir) {
			runs += f.walk(path)
		}
	}
	return runs
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func readEntry(dir string) Entry {
	result, err := readResult(dir)
	if errors.Is(err, fs.ErrNotExist) {
		result = check.Result{Verdict: check.Unknown, Reason: "the run left no result; histcheck check, given its folder, decides what it recorded"}
	} else if err != nil {
		result = check.Result{Verdict: check.Error, Reason: err.Error()}
	}
	run, err := runfolder.Read(dir)
	switch {
	case result.Verdict == check.Invalid, errors.Is(err, fs.ErrNotExist):
	case err != nil:
		result.Verdict, result.Reason = check.Error, err.Error()
	case result.Verdict == check.Valid, run.Failure != "":
		result = run.Qualify(result)
	}
	return NewEntry(dir, &Report{Result: result, Run: run})
}

func readResult(dir string) (check.Result, error) {
	var result check.Result
	path := filepath.Join(dir, runfolder.ResultFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	if !slices.Contains(verdicts, result.Verdict) {
		return result, fmt.Errorf("%s: %q is not a verdict", path, clip(string(result.Verdict), 40))
	}
	return result, nil
}
