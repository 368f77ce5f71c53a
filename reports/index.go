package reports

import (
	"os"
	"path/filepath"

	"faultline/runfolder"
)

// An index is what index.html shows.
type index struct {
	digest
	outDir string
}

// WriteIndex writes index.html: failures first, grouped by their kind and the
// faults around them. Its links are relative, so they survive a move of the
// whole tree.
func WriteIndex(outDir string, entries []Entry) error {
	return render(outDir, IndexFile, &index{newDigest(entries), outDir})
}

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
