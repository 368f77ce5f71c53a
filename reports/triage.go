package reports

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"faultline/audit"
	"faultline/check"
	"faultline/evidence"
	"faultline/runfolder"
)

// Entry is one run or history among many, or a gap where some are missing. It
// is small, so that a soak can keep thousands.
type Entry struct {
	Gap     bool   // it has only a folder, a verdict and a summary
	Dir     string // where its report is
	Path    string // the history that was checked
	Verdict check.Verdict
	Ops     int

	// Kind and Faults describe the first violation.
	Kind   string
	Faults []string
	// Signature tells crashes apart, and ways in which data was destroyed.
	Signature string
	// Summary is that violation's paragraph, or else the reason for the verdict.
	Summary string
	Keys    int // how many keys have a violation

	Run      *runfolder.Run     // without roles and log marks; nil for an imported history
	Evidence *evidence.Evidence // nil if the result has none
}

// crashKind is the Kind of an entry whose run ended in a crash.
const crashKind = "crash"

// NewEntry returns the entry for a report that was written to dir.
func NewEntry(dir string, r *Report) Entry {
	e := Entry{
		Dir: dir, Path: r.Result.Path, Verdict: r.Result.Verdict, Ops: r.Result.Ops,
		Summary: r.Result.Reason, Keys: len(r.Result.Anomalies), Evidence: r.evidence(),
	}
	if findings := r.findings(); len(findings) > 0 {
		e.Kind, e.Faults, e.Summary = findings[0].Kind, findings[0].Faults, findings[0].Summary
	}
	if r.Run != nil {
		e.Run = r.Run.Brief()
		if crash := r.crash(); crash != nil {
			e.Kind, e.Signature = crashKind, crash.Signature
		} else if e.Kind == evidence.DestroyedData && r.Run.Destroyed != nil {
			e.Signature, e.Keys = r.Run.Destroyed.Signature, 0
		}
	}
	return e
}

// GapEntries returns an entry for each gap, so that gaps count towards the
// verdict and show wherever runs do.
func GapEntries(gaps ...audit.Gap) []Entry {
	var entries []Entry
	for _, gap := range gaps {
		entries = append(entries, Entry{Gap: true, Dir: gap.Dir, Verdict: gap.Verdict, Summary: gap.Reason})
	}
	return entries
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
			f.addGaps(audit.Gap{Dir: dir, Verdict: check.Unknown, Reason: dir + " holds no run or report"})
		}
		total += n
	}
	if total > 0 {
		return append(GapEntries(audit.Shards(f.soaks)...), f.entries...), nil
	}
	problems := []string{"no " + runfolder.ResultFile + " or " + runfolder.RunFile + " was found"}
	for _, e := range f.entries {
		problems = append(problems, e.Summary)
	}
	return nil, errors.New(strings.Join(problems, "; "))
}

type finder struct {
	entries []Entry
	soaks   []audit.Soak
	seen    map[string]bool // folders, by their real paths
}

func (f *finder) addGaps(gaps ...audit.Gap) { f.entries = append(f.entries, GapEntries(gaps...)...) }

// walk adds the entries in and below dir, and returns how many runs and soaks are there.
func (f *finder) walk(dir string) (found int) {
	target, err := realPath(dir)
	if err == nil && f.seen[target] {
		return 1
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		f.addGaps(audit.Gap{Dir: dir, Verdict: check.Error, Reason: err.Error()})
		return 0
	}
	if holds(dir, runfolder.SoakFile) {
		f.addSoak(dir)
		found++
	}
	isRun := holdsRun(dir)
	if isRun {
		f.entries = append(f.entries, readEntry(dir))
		found++
	}
	f.seen[target] = true
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() && (!isRun || file.Name() != runfolder.NodesDir) {
			found += f.walk(path)
		}
	}
	return found
}

func (f *finder) addSoak(dir string) {
	record, err := runfolder.ReadSoak(dir)
	if err != nil {
		f.addGaps(audit.Gap{Dir: dir, Verdict: check.Error, Reason: err.Error()})
		return
	}
	soak := audit.Soak{Dir: dir, Soak: record}
	f.soaks = append(f.soaks, soak)
	f.addGaps(soak.Ending()...)
	f.addGaps(soak.LostRuns(func(run string) bool { return holdsRun(filepath.Join(dir, run)) })...)
}

// holdsRun also knows a run that was killed before it described itself.
func holdsRun(dir string) bool {
	return holds(dir, runfolder.ResultFile) || holds(dir, runfolder.RunFile) ||
		holds(dir, runfolder.HistoryFile) && holds(dir, runfolder.NodesDir)
}

// holds counts a file that cannot be reached as there, so that reading it reports why.
func holds(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func readEntry(dir string) Entry {
	saved, err := runfolder.ReadResult(dir)
	if errors.Is(err, fs.ErrNotExist) {
		saved = runfolder.NewResult(check.Result{Verdict: check.Unknown, Reason: "the run left no result; histcheck check, given its folder, decides what it recorded"}, nil)
	} else if err != nil {
		saved = runfolder.NewResult(check.Result{Verdict: check.Error, Reason: err.Error()}, nil)
	}
	result := saved.Result
	run, err := runfolder.Read(dir)
	switch {
	case result.Verdict == check.Invalid, errors.Is(err, fs.ErrNotExist):
	case err != nil:
		result.Verdict, result.Reason = check.Error, err.Error()
	case result.Verdict == check.Valid, run.Failure != "":
		result = run.Qualify(result)
	}
	entry := NewEntry(dir, &Report{Result: result, Run: run})
	entry.Evidence = saved.Evidence
	return entry
}
