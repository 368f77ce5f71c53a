package reports

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"faultline/history"
)

const (
	maxBuckets = 1024 // points in a chart

	// Successes are also counted in much finer slots, because a fault may last
	// only 50 ms. Slots stay within a millisecond for the first 36 minutes.
	fewSlots  = 1 << 16
	maxSlots  = 1 << 21
	slotShift = 20

	maxLatency = int64(24 * time.Hour)
)

// Activity sums up any number of operations in about 10 MB at most. It is not
// safe for concurrent use.
type Activity struct {
	origin int64  // the start of the first operation
	span   uint64 // from there to the latest end

	reads, writes tally
	buckets       series[bucket]
	successes     series[uint32]
}

// Totals counts operations by outcome.
type Totals struct{ OK, Failed, Unknown int }

// Sum returns the number of operations.
func (t Totals) Sum() int { return t.OK + t.Failed + t.Unknown }

type tally struct {
	Totals
	latency *hdrhistogram.Histogram // of the successful operations
}

func newTally() tally { return tally{latency: hdrhistogram.New(1, maxLatency, 3)} }

// A bucket holds the operations that ended in a stretch of time: ok, failed
// and unknown, in that order.
type bucket [3]struct{ count, total, slowest int64 }

func (b bucket) plus(other bucket) bucket {
	for i, o := range other {
		b[i].count += o.count
		b[i].total += o.total
		b[i].slowest = max(b[i].slowest, o.slowest)
	}
	return b
}

// A series divides time into cells of equal width, which doubles when there
// would be too many.
type series[T bucket | uint32] struct {
	cells []T
	shift uint // a cell is 1<<shift wide
	merge func(a, b T) T
}

// at returns the cell at an offset from the origin, among at most limit cells.
func (s *series[T]) at(offset, limit uint64) *T {
	for offset>>s.shift >= limit {
		s.coarsen()
	}
	i := int(offset >> s.shift)
	if i >= len(s.cells) {
		s.cells = append(s.cells, make([]T, i+1-len(s.cells))...)
	}
	return &s.cells[i]
}

func (s *series[T]) coarsen() {
	for i, cell := range s.cells {
		if i%2 == 1 {
			cell = s.merge(s.cells[i/2], cell)
		}
		s.cells[i/2] = cell
	}
	s.cells = s.cells[:(len(s.cells)+1)/2]
	s.shift++
}

// NewActivity returns an Activity with no operations.
func NewActivity() *Activity {
	return &Activity{
		reads:     newTally(),
		writes:    newTally(),
		buckets:   series[bucket]{merge: bucket.plus},
		successes: series[uint32]{merge: func(a, b uint32) uint32 { return a + b }},
	}
}

// Add counts an operation. Calls should come roughly in order of time. For an
// operation that never completed, end is start.
func (a *Activity) Add(start, end int64, outcome history.Type, write bool) {
	if len(a.buckets.cells) == 0 {
		a.origin = start
	}
	offset := a.offset(end)
	a.span = max(a.span, offset)
	latency := min(max(end-start, 0), maxLatency)

	t := &a.reads
	if write {
		t = &a.writes
	}
	switch outcome {
	case history.OK:
		t.OK++
		_ = t.latency.RecordValue(latency) // fails only out of range
		a.addSuccess(offset)
	case history.Fail:
		t.Failed++
	default:
		outcome = history.Info
		t.Unknown++
	}
	cell := &a.buckets.at(offset, maxBuckets)[outcome-history.OK]
	cell.count++
	cell.total += latency
	cell.slowest = max(cell.slowest, latency)
}

func (a *Activity) addSuccess(offset uint64) {
	s := &a.successes
	for s.shift < slotShift && offset>>s.shift >= fewSlots {
		s.coarsen()
	}
	*s.at(offset, maxSlots)++
}

func (a *Activity) offset(time int64) uint64 { return uint64(max(time, a.origin) - a.origin) }

// Reads counts the operations that only read.
func (a *Activity) Reads() Totals { return a.reads.Totals }

// Writes counts the operations that may change a value.
func (a *Activity) Writes() Totals { return a.writes.Totals }

// Totals counts all operations.
func (a *Activity) Totals() Totals {
	r, w := a.reads, a.writes
	return Totals{r.OK + w.OK, r.Failed + w.Failed, r.Unknown + w.Unknown}
}

// Succeeded counts the operations that completed successfully between two
// times. It leaves out a slot that is only partly between them, so that a
// fault is never credited with what happened before or after it.
func (a *Activity) Succeeded(from, to int64) int {
	s := &a.successes
	first, last := a.offset(from)>>s.shift, a.offset(to)>>s.shift
	if first<<s.shift < a.offset(from) {
		first++
	}
	if a.offset(to) > a.span {
		last = uint64(len(s.cells))
	}
	n := 0
	for i := first; i < min(last, uint64(len(s.cells))); i++ {
		n += int(s.cells[i])
	}
	return n
}

// A table is text that the terminal and the page both show. Its first column
// names the rows, and the others are numbers.
type table struct {
	Header []string
	Rows   [][]string
}

// operationsTable gives the outcomes, and the latency of what succeeded.
func (r *Report) operationsTable() table {
	a := r.Activity
	if a == nil {
		return table{}
	}
	all := newTally()
	all.Totals = a.Totals()
	all.latency.Merge(a.reads.latency)
	all.latency.Merge(a.writes.latency)

	t := table{Header: []string{"operations", "ok", "failed", "unknown"}}
	if r.Timed {
		t.Header = append(t.Header, "median", "p99", "slowest")
	}
	t.Rows = [][]string{a.reads.row("reads"), a.writes.row("writes"), all.row("all")}
	for i, row := range t.Rows {
		t.Rows[i] = row[:len(t.Header)]
	}
	return t
}

func (t tally) row(name string) []string {
	row := []string{name, count(t.OK), count(t.Failed), count(t.Unknown)}
	if t.OK == 0 {
		return append(row, "-", "-", "-")
	}
	h := t.latency
	return append(row, duration(h.ValueAtPercentile(50)), duration(h.ValueAtPercentile(99)), duration(h.Max()))
}
