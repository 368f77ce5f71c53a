package history

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"faultline/history/internal/record"
)

const (
	flushEvery = 50 * time.Millisecond
	// maxUnwritten is how far Append may get ahead of a slow disk before it waits.
	maxUnwritten = 32 << 20
)

// Recorder streams a history as JSON Lines, so that a crash loses only its last
// moments. It is safe for concurrent use.
//
// Append an invocation before the request is sent, and its completion after the
// reply is in: the order of the calls is the history's real-time order.
type Recorder struct {
	started time.Time
	file    *os.File // set if the Recorder opened it

	mu        sync.Mutex
	next      int
	unwritten []byte
	err       error
	closed    bool

	writing sync.Mutex // held while writing, so that Append does not wait for the disk
	w       io.Writer
	spare   []byte
}

// Create returns a Recorder that writes to a new file. It never overwrites one.
func Create(path string) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	r := NewRecorder(file)
	r.file = file
	return r, nil
}

// NewRecorder returns a Recorder that writes to w. Closing it leaves w open.
func NewRecorder(w io.Writer) *Recorder { return &Recorder{started: time.Now(), w: w} }

// Started returns the moment at which the history's time was 0.
func (r *Recorder) Started() time.Time { return r.started }

// Now returns the history's time.
func (r *Recorder) Now() int64 { return int64(time.Since(r.started)) }

// Next returns the index that the next record will get.
func (r *Recorder) Next() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.next
}

// Append gives entry the next index and the present time, and returns it.
// After a write error or Close it still does so, but writes nothing.
func (r *Recorder) Append(entry Record) Record {
	r.mu.Lock()
	entry.Index, entry.Time = r.next, r.Now()
	r.next++
	if r.err == nil && !r.closed {
		if len(r.unwritten) == 0 {
			time.AfterFunc(flushEvery, func() { _ = r.Flush() }) // Err reports a failure
		}
		r.unwritten = appendRecord(r.unwritten, &entry)
	}
	behind := len(r.unwritten) > maxUnwritten
	r.mu.Unlock()
	if behind {
		_ = r.Flush()
	}
	return entry
}

// Flush writes every record appended so far, and returns Err.
func (r *Recorder) Flush() error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	lines, err := r.unwritten, r.err
	r.unwritten, r.spare = r.spare[:0], lines
	r.mu.Unlock()
	// Nothing follows a failed write: a history may be cut short, but a gap in
	// it would look like a violation.
	if err != nil || len(lines) == 0 {
		return err
	}
	_, err = r.w.Write(lines)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
	return err
}

// Err returns the first write error, such as a full disk.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close flushes, and closes the file that Create opened. It may be called twice.
func (r *Recorder) Close() error {
	r.mu.Lock()
	again := r.closed
	r.closed = true
	r.mu.Unlock()
	err := r.Flush()
	if r.file != nil && !again {
		err = errors.Join(err, r.file.Close())
	}
	return err
}

// WriteRecords writes records as JSON Lines, with their own indexes and times.
func WriteRecords(w io.Writer, records []Record) error {
	out := bufio.NewWriter(w)
	for i := range records {
		if _, err := out.Write(appendRecord(out.AvailableBuffer(), &records[i])); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendRecord appends one line. Values are JSON already, so they are copied.
func appendRecord(line []byte, r *Record) []byte {
	value := func(name string, v Value) {
		if v != "" {
			line = append(append(line, name...), v...)
		}
	}
	text := func(name, s string) {
		if s != "" {
			line = record.AppendString(append(line, name...), s)
		}
	}
	line = strconv.AppendInt(append(line, `{"index":`...), int64(r.Index), 10)
	line = strconv.AppendInt(append(line, `,"time":`...), r.Time, 10)
	value(`,"process":`, r.Process)
	text(`,"type":`, r.Type.String())
	text(`,"f":`, r.F)
	value(`,"key":`, r.Key)
	if r.Key == "" && r.Value.IsList() && r.Process != Nemesis && r.F != "txn" {
		value(`,"key":`, Null) // says that a pair here is not [key value]
	}
	if r.Type == OK && record.IsRead(r.F) {
		value(`,"value":`, r.Value.OrNull())
	} else {
		value(`,"value":`, r.Value)
	}
	value(`,"found":`, r.Found)
	if r.Final {
		value(`,"final":`, "true")
	}
	text(`,"node":`, r.Node)
	text(`,"error":`, r.Error)
	if r.Fault != 0 {
		value(`,"fault":`, Int(r.Fault))
	}
	text(`,"detail":`, r.Detail)
	text(`,"state":`, r.State)
	return append(line, "}\n"...)
}
