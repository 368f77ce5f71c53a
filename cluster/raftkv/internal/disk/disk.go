// Package disk keeps a node's snapshot, ballot and log in one file. The file is
// a snapshot record followed by log records, each with a length and a checksum.
// Compaction writes a new file and renames it into place, so a crash at any
// instant leaves one whole state, with at most a torn last record.
package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"faultline/cluster/raftkv/internal/raft"
	"faultline/cluster/raftkv/internal/wire"
)

const (
	fileName   = "raft.log"
	headerSize = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Log is an open data folder.
type Log struct {
	dir  *os.File
	lock *flock.Flock
	file *os.File
	buf  []byte
}

// Open locks a folder and returns what it holds. The first write must be a
// Rewrite, which is also what cuts off a torn record.
func Open(dir string) (*Log, raft.Stored, error) {
	l := &Log{lock: flock.New(filepath.Join(dir, "lock"))}
	stored, err := l.open(dir)
	if err != nil {
		return nil, stored, errors.Join(err, l.Close())
	}
	return l, stored, nil
}

func (l *Log) open(dir string) (s raft.Stored, err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return s, err
	}
	if locked, err := l.lock.TryLock(); err != nil {
		return s, err
	} else if !locked {
		return s, fmt.Errorf("another node is using %s", dir)
	}
	if l.dir, err = os.Open(dir); err != nil {
		return s, err
	}
	data, err := os.ReadFile(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if s, err = parse(data); err != nil {
		return s, fmt.Errorf("%s: %w", l.path(), err)
	}
	return s, nil
}

func (l *Log) path() string { return filepath.Join(l.dir.Name(), fileName) }

// Append buffers a ballot, and entries that replace any at or after their place.
func (l *Log) Append(b raft.Ballot, entries []raft.Entry) {
	l.record(func(buf []byte) []byte {
		return wire.AppendEntries(wire.AppendText(wire.AppendUints(buf, b.Term), b.Vote), entries)
	})
}

func (l *Log) record(fill func([]byte) []byte) {
	start := len(l.buf)
	l.buf = fill(append(l.buf, make([]byte, headerSize)...))
	body := l.buf[start+headerSize:]
	binary.LittleEndian.PutUint32(l.buf[start:], uint32(len(body)))
	binary.LittleEndian.PutUint32(l.buf[start+4:], crc32.Checksum(body, castagnoli))
}

// Sync makes what was appended durable.
func (l *Log) Sync() error {
	if _, err := l.file.Write(l.buf); err != nil {
		return err
	}
	l.buf = l.buf[:0]
	return l.file.Sync()
}

// Rewrite replaces everything, atomically and durably.
func (l *Log) Rewrite(s raft.Stored) error {
	// One fixed name, so that kills leave no litter.
	file, err := os.Create(l.path() + ".new")
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close() // all that it holds is being replaced
	}
	l.file, l.buf = file, l.buf[:0]
	l.record(func(buf []byte) []byte {
		buf = wire.AppendUints(buf, s.Snapshot.Index, s.Snapshot.Term)
		return wire.AppendText(wire.AppendConfig(buf, &s.Snapshot.Config), s.Snapshot.Data)
	})
	l.Append(s.Ballot, s.Entries)
	if err := l.Sync(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), l.path()); err != nil {
		return err
	}
	return l.dir.Sync()
}

// Close releases the folder. What was not synced is lost.
func (l *Log) Close() error {
	for _, f := range []*os.File{l.file, l.dir} {
		if f != nil {
			_ = f.Close() // Sync has reported on all that counts
		}
	}
	return l.lock.Unlock()
}
