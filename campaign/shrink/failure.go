package shrink

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"faultline/check"
	"faultline/evidence"
	"faultline/runfolder"
)

// Read returns the failed run in dir.
func Read(dir string) (*runfolder.Folder, error) {
	run, err := runfolder.Read(dir)
	if err != nil {
		return nil, fmt.Errorf("%s is not a run folder: %w", dir, err)
	}
	saved, err := runfolder.ReadResult(dir)
	if err != nil {
		return nil, fmt.Errorf("%s has no verdict: %w", dir, err)
	}
	folder := &runfolder.Folder{Dir: dir, Run: run, Result: saved.Result}
	if len(symptoms(folder)) == 0 {
		return nil, fmt.Errorf("%s has nothing to shrink: its verdict is %s, with no violation and no crash", dir, saved.Verdict)
	}
	return folder, nil
}

// unnamed is the kind of a violation that no other kind describes.
const unnamed = "non-linearizable"

// symptoms returns the ways in which a run failed, the clearest first.
func symptoms(f *runfolder.Folder) (all []string) {
	for _, a := range f.Result.Anomalies {
		if s := symptom(f, a); !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	if f.Run.Crash != nil {
		all = append(all, "crash: "+f.Run.Crash.Signature)
	}
	return all
}

func symptom(f *runfolder.Folder, a check.Anomaly) string {
	if a.Kind == evidence.DestroyedData && f.Run.Destroyed != nil {
		return a.Kind + ": " + f.Run.Destroyed.Signature
	}
	return a.Kind
}

// sought returns the symptoms, any of which shows that another run has met the same bug.
// A run stops at its first violation, so its violations have one cause, unless it
// was told to keep going. A crash beside them may have another.
func sought(f *runfolder.Folder) []string {
	all := symptoms(f)[:1]
	for _, a := range f.Result.Anomalies {
		if s := symptom(f, a); !f.Run.Settings.KeepGoing && s != unnamed && !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}

// clarified adds the name that a repeat of the first run has for a violation that had none.
func clarified(sought []string, repeat *runfolder.Folder) []string {
	all := repeat.Result.Anomalies
	if !slices.Equal(sought, []string{unnamed}) || len(all) == 0 || all[0].Kind == unnamed || all[0].Kind == evidence.DestroyedData {
		return sought
	}
	return []string{all[0].Kind, unnamed}
}

func shows(f *runfolder.Folder, sought []string) bool {
	return slices.ContainsFunc(symptoms(f), func(s string) bool { return slices.Contains(sought, s) })
}

// firstRecord returns where in the history one of some symptoms first showed, or math.MaxInt for a crash.
func firstRecord(f *runfolder.Folder, sought []string) int {
	record := math.MaxInt
	for _, a := range f.Result.Anomalies {
		if slices.Contains(sought, symptom(f, a)) {
			record = min(record, a.Culprit)
		}
	}
	return record
}

// showedLate reports whether only the final reads showed a violation. In a folder that does not say, they may have.
func showedLate(f *runfolder.Folder, sought []string) bool {
	record := firstRecord(f, sought)
	return record >= f.Run.LoadEnd && record != math.MaxInt
}

// scenariosUntil returns how many scenarios had begun when one of some symptoms
// first showed. It is all of them if the run does not say.
func scenariosUntil(f *runfolder.Folder, sought []string) int {
	if len(f.Run.Settles) == 0 {
		return math.MaxInt
	}
	record := firstRecord(f, sought)
	return max(1, sort.Search(len(f.Run.Settles), func(i int) bool { return f.Run.Settles[i].Record > record }))
}

// mishap says how a run went wrong, or is empty.
func mishap(f *runfolder.Folder) string {
	if all := symptoms(f); len(all) > 0 {
		return all[0]
	}
	if f.Result.Verdict != check.Error {
		return ""
	}
	line, _, _ := strings.Cut(f.Result.Reason, "\n")
	return "error: " + line
}
