package testbed

import (
	"sync/atomic"
	"time"

	"faultline/internal/progress"
)

// Progress is a glance at a run in flight.
type Progress struct {
	// Checking says that the load is over, and that the check has taken a while.
	// It is through Checked of the Keys that it has in hand.
	Checking      bool
	Checked, Keys int

	Elapsed, Duration time.Duration
	Rate              int      // successful operations in the last second
	Leader            string   // "" if there is none, or the system does not say
	Faults            []string // the kinds in effect
	// Runs is how many a soak has in flight. Rate is then that of all, and the rest is the oldest one's.
	Runs int
}

// tally is how far the judge is through the keys that it has in hand.
type tally struct{ checked, keys atomic.Int64 }

func (t *tally) set(checked, keys int) {
	t.checked.Store(int64(checked))
	t.keys.Store(int64(keys))
}

// report passes on one glance at a time.
func (t *trial) report(p Progress) {
	t.reporting.Lock()
	defer t.reporting.Unlock()
	if t.options.Progress != nil {
		t.options.Progress(p)
	}
}

// awaitJudge runs work that waits for the judge, and reports on it if that takes long.
func (t *trial) awaitJudge(work func()) {
	defer progress.WhenLong(200*time.Millisecond, func(time.Duration) {
		t.report(Progress{
			Elapsed: time.Since(t.recorder.Started()), Duration: t.Settings.Duration.Duration,
			Checking: true, Checked: int(t.judge.tally.checked.Load()), Keys: int(t.judge.tally.keys.Load()),
		})
	})()
	work()
}
