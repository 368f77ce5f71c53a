package reports

import (
	"context"
	"errors"
	"slices"

	"faultline/audit"
	"faultline/runfolder"
)

// Publish writes a finished run's report into its folder.
func Publish(f *runfolder.Folder) error { return Write(context.Background(), f.Dir, FromRun(f)) }

// Series gathers runs as they finish, and keeps their summaries in a folder.
type Series struct {
	Dir        string
	gaps, runs []Entry
}

// Publish writes a finished run's report, with a link to the index. It is safe for concurrent use.
func (s *Series) Publish(f *runfolder.Folder) error {
	r := FromRun(f)
	r.IndexDir = s.Dir
	return Write(context.Background(), f.Dir, r)
}

// Add adds a finished run, and returns its entry.
func (s *Series) Add(f *runfolder.Folder) Entry {
	s.runs = append(s.runs, NewEntry(f.Dir, FromRun(f)))
	return s.runs[len(s.runs)-1]
}

// Entries returns the latest gaps, and the runs.
func (s *Series) Entries() []Entry { return slices.Concat(s.gaps, s.runs) }

// Summarise writes the index, the JUnit file and the summary, with what is missing as of now.
func (s *Series) Summarise(gaps []audit.Gap) error {
	s.gaps = GapEntries(gaps...)
	entries := s.Entries()
	return errors.Join(WriteIndex(s.Dir, entries), WriteJUnit(s.Dir, entries), WriteSummary(s.Dir, entries))
}
