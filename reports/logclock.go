package reports

import (
	"io"
	"regexp"
	"sort"
	"time"

	"faultline/internal/nodelog"
	"faultline/runfolder"
)

// A logClock puts the lines of one node's log on the run's clock. The run's marks
// bound the time of any line, and a line's own timestamp is believed within them.
type logClock struct {
	marks   []runfolder.LogMark // with offsets into the file for sizes
	started time.Time
}

// certainty says what a line's time means.
type certainty int

const (
	undated certainty = iota
	exactly
	atLatest
	atEarliest
)

func newLogClock(run *runfolder.Run, node string, log io.ReaderAt) *logClock {
	c := &logClock{started: run.Started}
	for _, mark := range run.LogMarks {
		if mark.Node != node {
			continue
		}
		mark.Size, _ = nodelog.Locate(log, mark.Size)
		if len(c.marks) > 0 {
			mark.Since = max(mark.Since, c.marks[len(c.marks)-1].Time)
		}
		c.marks = append(c.marks, mark)
	}
	return c
}

// bytesAround returns the part of the log that may have been written during w.
func (c *logClock) bytesAround(w window) (from, to int64) {
	for _, mark := range c.marks {
		if to = mark.Size; mark.Time <= w.From {
			from = mark.Size
		} else if mark.Time >= w.To {
			break
		}
	}
	return from, to
}

// markSlack allows for the time between stamping a line and writing it.
const markSlack = int64(50 * time.Millisecond)

// date returns the time of the line at an offset.
func (c *logClock) date(offset int64, line string) (int64, certainty) {
	i := sort.Search(len(c.marks), func(i int) bool { return c.marks[i].Size > offset })
	if len(c.marks) == 0 {
		return 0, undated
	} else if i == len(c.marks) { // the node was being stopped
		return c.marks[i-1].Time, atEarliest
	}
	mark := c.marks[i]
	if at, ok := c.stamp(line, mark.Time); ok && at >= mark.Since-markSlack {
		return at, exactly
	}
	return mark.Time, atLatest
}

var timestamp = regexp.MustCompile(`\d\d:(\d\d):(\d\d)[.,](\d{3,9})`)

// stamp reads a line's time of day as the last such moment up to a limit. It goes
// by the minutes and seconds alone, since time zones differ by quarters of an hour.
func (c *logClock) stamp(line string, limit int64) (int64, bool) {
	const quarter = 15 * time.Minute
	m := timestamp.FindStringSubmatch(line[:min(len(line), 120)])
	if m == nil || c.started.IsZero() {
		return 0, false
	}
	intoHour, _ := time.ParseDuration(m[1] + "m" + m[2] + "." + m[3] + "s") // they are digits
	wall := c.started.Add(time.Duration(limit))
	return limit - int64(wall.Sub(wall.Truncate(quarter).Add(intoHour-time.Hour))%quarter), true
}
