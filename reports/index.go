package reports

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"faultline/check"
	"faultline/runfolder"
)

// An index is what index.html shows.
type index struct {
	digest
	outDir  string
	entries []Entry
}

// WriteIndex writes index.html: failures first, grouped by their kind and the
// faults around them. Its links are relative, so they survive a move of the
// whole tree.
func WriteIndex(outDir string, entries []Entry) error {
	return render(outDir, IndexFile, &index{newDigest(entries), outDir, entries})
}

// A family is the groups that differ only in the faults around them, which are often one bug.
type family struct {
	Verdict     check.Verdict
	Title       string
	First, Size int // its first group, and how many entries it has
	Parts       []part
}

// A part is one group of a family.
type part struct {
	Name        string
	Group, Size int
}

// Families is the index's table of contents.
func (x *index) Families() (families []family) {
	for i, g := range x.Groups {
		if x.leads(i) {
			families = append(families, family{Verdict: g.Verdict, Title: group{Verdict: g.Verdict, Kind: g.Kind, Signature: g.Signature}.Title(), First: i})
		}
		f := &families[len(families)-1]
		if f.Size += len(g.Entries); g.Kind != "" && g.Signature == "" {
			f.Parts = append(f.Parts, part{cmp.Or(g.Faults, "no fault"), i, len(g.Entries)})
		}
	}
	return families
}

// leads reports whether a group is the first of its family.
func (x *index) leads(i int) bool {
	if i == 0 {
		return true
	}
	g, before := x.Groups[i], x.Groups[i-1]
	return g.Verdict != before.Verdict || g.Kind != before.Kind || g.Signature != before.Signature
}

// shortIndex is the most entries that are all shown at first. A longer index
// starts with a few of each family, so that one common bug does not bury a rare one.
const shortIndex = 30

// Opens reports whether a group starts open.
func (x *index) Opens(i int) bool { return len(x.entries) <= shortIndex || x.leads(i) }

// Shortens reports whether a group starts with only its first three entries.
func (x *index) Shortens(g group) bool { return len(x.entries) > shortIndex && len(g.Entries) > 3 }

// Workloads counts the runs of each.
func (x *index) Workloads() string {
	runs := map[string]int{}
	for _, e := range x.entries {
		if e.Run != nil && e.Run.Settings.Workload != "" {
			runs[e.Run.Settings.Workload]++
		}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		parts = append(parts, name+" "+count(runs[name]))
	}
	return strings.Join(parts, ", ")
}

// Headline is the first line of an entry's summary.
func (e Entry) Headline() string { return headline(e.Summary) }

// Name is what an entry is called.
func (x *index) Name(e Entry) string { return e.name(x.outDir) }

// Link leads to an entry's report, if that was kept.
func (x *index) Link(e Entry) string {
	if !hasReport(e.Dir) {
		return ""
	}
	return linkTo(x.outDir, filepath.Join(e.Dir, runfolder.ReportFile))
}

func hasReport(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, runfolder.ReportFile))
	return dir != "" && err == nil
}
