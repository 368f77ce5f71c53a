package campaign

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"faultline/check"
	"faultline/runfolder"
)

// A quota shares a number of bytes among the folders of failed runs. Violations
// come before unknown and error runs, and among equals the earlier run does.
type quota struct {
	bytes      int64
	violations int64  // the bytes that they hold
	others     []kept // oldest first
}

// kept is a run folder, and the bytes that it holds. A folder with only its
// verdict counts as none, since that is never removed.
type kept struct {
	dir   string
	bytes int64
	// passed says that nobody will want to replay it.
	passed bool
}

// admit prunes a finished run to the room that it is due, and takes that room
// from the runs that it outranks.
func (q *quota) admit(dir string, verdict check.Verdict) error {
	if verdict != check.Invalid {
		run, err := prune(dir, verdict, q.free())
		if run.bytes > 0 {
			q.others = append(q.others, run)
		}
		return err
	}
	run, err := prune(dir, verdict, q.bytes-q.violations)
	q.violations += run.bytes
	for _, cut := range cuts {
		for i := len(q.others) - 1; i >= 0 && q.free() < 0 && err == nil; i-- {
			if other := &q.others[i]; other.bytes > 0 {
				err = cut(other)
			}
		}
	}
	return err
}

func (q *quota) free() int64 {
	free := q.bytes - q.violations
	for _, run := range q.others {
		free -= run.bytes
	}
	return free
}

// prune cuts a pass down to its verdict, and a failure until it fits the room.
func prune(dir string, verdict check.Verdict, room int64) (kept, error) {
	run := kept{dir, diskUse(dir), verdict == check.Valid}
	for _, cut := range cuts {
		if !run.passed && run.bytes <= room {
			break
		}
		if err := cut(&run); err != nil {
			return run, err
		}
	}
	return run, nil
}

// cuts are the steps by which a run folder shrinks, in order.
var cuts = []func(*kept) error{(*kept).dropHistoryAndLogs, (*kept).dropAllButVerdict}

func (k *kept) dropHistoryAndLogs() error {
	err := removeWhere(k.dir, func(name string) bool { return name == runfolder.HistoryFile || name == runfolder.NodesDir })
	k.bytes = diskUse(k.dir)
	return err
}

func (k *kept) dropAllButVerdict() error {
	verdict := []string{runfolder.RunFile, runfolder.ResultFile}
	if !k.passed { // the seed alone does not repeat a soak's run
		verdict = append(verdict, runfolder.PlanFile)
	}
	if err := removeWhere(k.dir, func(name string) bool { return !slices.Contains(verdict, name) }); err != nil {
		return err
	}
	k.bytes = 0
	run, err := runfolder.Read(k.dir)
	if errors.Is(err, fs.ErrNotExist) { // the disk was full, as the run's verdict says
		return nil
	} else if err != nil {
		return err
	}
	return run.Brief().Write(k.dir)
}

func removeWhere(dir string, unwanted func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && unwanted(entry.Name()) {
			err = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}

func diskUse(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
