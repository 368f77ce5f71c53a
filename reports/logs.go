package reports

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"faultline/check"
	"faultline/runfolder"
)

const (
	linesBefore, linesDuring, linesAfter = 25, 60, 10

	logBytes = 32 << 10 // read on either side
	logWidth = 2000
	// A silence of this length is pointed out, so that an old line is not taken for news.
	longSilence = int64(time.Second)
)

// A nodeLog is an excerpt of one node's output.
type nodeLog struct {
	Node   string
	Link   string // to the whole log
	Served bool   // the node answered the culprit
	Lines  []logLine
}

// A logLine is a line of a log, or a remark between two.
type logLine struct {
	Time  string // "" if it is not known
	Text  string
	Class string // "" for the log's own

	at int64
}

// logs returns each node's lines around an anomaly, or with none its last lines, for a page in outDir.
func (r *Report) logs(a check.Anomaly, outDir string) []nodeLog {
	if r.Dir == "" {
		return nil
	}
	op, found := culprit(a)
	var during *window
	if found {
		during = new(r.opWindow(op))
	}
	files, _ := os.ReadDir(filepath.Join(r.Dir, runfolder.NodesDir)) // a pruned run has none
	var logs []nodeLog
	for _, file := range files {
		node, isLog := strings.CutSuffix(file.Name(), ".log")
		if !isLog || !file.Type().IsRegular() || len(logs) == overviewNodes {
			continue
		}
		lines, err := r.excerpt(node, during)
		if err != nil {
			lines = []logLine{{Text: err.Error(), Class: "remark"}}
		}
		if len(lines) > 0 {
			logs = append(logs, nodeLog{node, linkTo(outDir, runfolder.LogPath(r.Dir, node)), found && op.Node == node, lines})
		}
	}
	return logs
}

// linkTo returns the relative URL of a file, for a page in dir.
func linkTo(dir, path string) string {
	dir, _ = filepath.Abs(dir) // Rel fails if these do
	path, _ = filepath.Abs(path)
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return ""
	}
	return (&url.URL{Path: filepath.ToSlash(relative)}).String()
}

// excerpt returns a node's lines around the culprit's window, or its last lines
// if there is none, or if nothing places the log in time.
func (r *Report) excerpt(node string, during *window) ([]logLine, error) {
	f, err := os.Open(runfolder.LogPath(r.Dir, node))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	clock := newLogClock(r.Run, node, f)
	if during == nil || len(clock.marks) == 0 {
		lines, err := r.readLines(f, size-logBytes, size, clock)
		return r.withSilences(lastOf(lines, linesBefore)), err
	}
	from, to := clock.bytesAround(*during)
	lines, err := r.readLines(f, from-logBytes, to+logBytes, clock)
	if len(lines) == 0 {
		return nil, err
	}
	began, ended := linesUntil(lines, during.From), linesUntil(lines, during.To)
	inside := lines[began:ended]
	if more := len(inside) - linesDuring; more > 0 {
		gap := logLine{Text: plural(more, "line") + " left out", Class: "remark"}
		inside = slices.Concat(inside[:linesDuring/2], []logLine{gap}, lastOf(inside, linesDuring/2))
	}
	mark := func(at int64, text string) []logLine { return []logLine{{r.moment(at, 3), text, "culprit-edge", at}} }
	return r.withSilences(slices.Concat(lastOf(lines[:began], linesBefore), mark(during.From, "the culprit began"), inside,
		mark(during.To, "the culprit ended"), lines[ended:min(len(lines), ended+linesAfter)])), nil
}

// readLines returns the lines between two offsets, but not one that may lack its beginning.
func (r *Report) readLines(log io.ReaderAt, from, to int64, clock *logClock) ([]logLine, error) {
	from = max(from, 0)
	data, err := io.ReadAll(io.NewSectionReader(log, from, to-from))
	var lines []logLine
	offset := from
	for text := range strings.Lines(string(data)) {
		at, known := clock.date(offset, text)
		line := logLine{Text: clip(printableLines(text)[0], logWidth), at: at}
		switch known {
		case exactly:
			line.Time = r.moment(at, 3)
		case atLatest:
			line.Time = "by " + r.moment(at, 3)
		case atEarliest:
			line.Time = "after " + r.moment(at, 3)
		}
		lines, offset = append(lines, line), offset+int64(len(text))
	}
	if from > 0 && len(lines) > 1 {
		lines = lines[1:]
	}
	return lines, err
}

func lastOf(lines []logLine, n int) []logLine { return lines[max(len(lines)-n, 0):] }

// linesUntil counts the lines that were written before a time.
func linesUntil(lines []logLine, at int64) int {
	for i, line := range slices.Backward(lines) {
		if line.at < at {
			return i + 1 // a line without a stamp of its own may have been put later than this one
		}
	}
	return 0
}

func (r *Report) withSilences(lines []logLine) (all []logLine) {
	for i, line := range lines {
		if i > 0 && lines[i-1].Time != "" && line.Time != "" && line.at-lines[i-1].at >= longSilence {
			all = append(all, logLine{Text: duration(line.at-lines[i-1].at) + " later", Class: "remark"})
		}
		all = append(all, line)
	}
	return all
}
