package loadgen

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"faultline/testbed"
)

// meter shows progress: as a live bar on a terminal, and as a line now and then in a log.
type meter struct {
	out      io.Writer
	live     bool
	terminal int // out's file descriptor, if live
	bar      *progressbar.ProgressBar
	printed  time.Duration
	checking bool // the last line was about the check
}

func newMeter(out io.Writer) *meter {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &meter{out: out, live: true, terminal: int(file.Fd())}
	}
	return &meter{out: out}
}

func (m *meter) show(p testbed.Progress) {
	line := fmt.Sprintf("%3.0fs %6d ops/s  leader %-3s  faults: %s",
		p.Elapsed.Seconds(), p.Rate, cmp.Or(p.Leader, "-"), cmp.Or(strings.Join(p.Faults, " "), "none"))
	if p.Checking {
		line = fmt.Sprintf("%3.0fs checking the history: through %d of %d keys", p.Elapsed.Seconds(), p.Checked, p.Keys)
	}
	if p.Runs > 1 {
		line = fmt.Sprintf("%d runs %s", p.Runs, line)
	}
	if !m.live {
		if p.Elapsed >= m.printed+10*time.Second || p.Checking && !m.checking {
			m.printed, m.checking = p.Elapsed, p.Checking
			fmt.Fprintln(m.out, line)
		}
		return
	}
	if m.bar == nil {
		m.bar = progressbar.NewOptions64(int64(p.Duration)+1,
			progressbar.OptionSetWriter(m.out), progressbar.OptionSetWidth(10), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	// A line that wraps cannot be redrawn in place.
	const barColumns = 22
	if columns, _, err := term.GetSize(m.terminal); err == nil && columns > 0 {
		line = line[:min(len(line), max(0, columns-barColumns))]
	}
	m.bar.Describe(line)
	_ = m.bar.Set64(int64(min(p.Elapsed, p.Duration)))
}

// clear makes room for a run's result, and starts afresh for the next run.
func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	m.bar, m.printed, m.checking = nil, 0, false
}
