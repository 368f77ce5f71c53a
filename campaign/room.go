package campaign

import (
	"math"
	"time"

	"faultline/internal/machine"
)

// How much of the machine a soak takes.
const (
	// cpuShare leaves a margin for bursts, since a cluster is idle during an election and busy after it.
	cpuShare = 0.85
	// maxPerCore bounds the runs of a system that hardly uses the processors.
	maxPerCore = 4
	// diskPerRun holds a run's history, logs and data.
	diskPerRun = 1 << 30
)

// A room decides from measurements whether the machine can take one more run.
type room struct {
	// settle is how long a new run takes to show what it needs.
	settle time.Duration
	last   machine.Reading

	// used is processor time and runs is run time, both in seconds and with older
	// readings fading out. Their ratio is how many processors one run needs.
	used, runs float64
	// spare is a moving average of the idle processors that we may use.
	spare float64
	// memory is the most bytes that a run has held.
	memory float64
	// spareSum adds up all idle processor time, so two marks give the average between them.
	spareSum float64
}

func newRoom(election time.Duration) *room { return &room{settle: max(2*time.Second, 3*election)} }

// note takes a reading, given how many runs there were since the last one.
func (r *room) note(now machine.Reading, runs int) {
	last := r.last
	if r.last = now; last.At.IsZero() {
		return
	}
	seconds := now.At.Sub(last.At).Seconds()
	fade := func(settles float64) float64 { return math.Exp(-seconds / (settles * r.settle.Seconds())) }
	used := now.Used - last.Used
	spare := min(now.Idle-last.Idle, now.Cores*seconds-used)
	r.used, r.runs = r.used*fade(10)+used, r.runs*fade(10)+float64(runs)*seconds
	r.spare, r.spareSum = r.spare*fade(1)+spare/seconds*(1-fade(1)), r.spareSum+spare
	r.memory = max(r.memory, now.Memory/float64(max(runs, 1)))
}

// fits reports whether one more run would leave enough for all, given when the latest began.
func (r *room) fits(runs int, latest time.Time, freeDisk float64) bool {
	if r.runs == 0 {
		return false
	}
	need := r.used / r.runs
	margin := (1 - cpuShare) * r.last.Cores
	// With room for many more, the next need not wait as long for the last to settle.
	more := (min(r.spare, r.last.Cores-need*float64(runs)) - margin) / need
	return more >= 1 && r.last.At.Sub(latest).Seconds() >= r.settle.Seconds()/min(more, float64(runs)) &&
		float64(runs) < maxPerCore*r.last.Cores && r.last.FreeMemory >= 2*r.memory && freeDisk >= float64(runs+1)*diskPerRun
}

// A mark is a moment from which to judge whether the machine was full.
type mark struct {
	at       time.Time
	spareSum float64
}

func (r *room) mark() mark { return mark{r.last.At, r.spareSum} }

// fullSince reports whether the processors have had less than the margin to spare.
func (r *room) fullSince(m mark) bool {
	return r.spareSum-m.spareSum < (1-cpuShare)*r.last.Cores*r.last.At.Sub(m.at).Seconds()
}
