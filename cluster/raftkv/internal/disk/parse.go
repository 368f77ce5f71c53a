package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"faultline/cluster/raftkv/internal/raft"
	"faultline/cluster/raftkv/internal/wire"
)

// parse reads a log file, leaving out a torn last record.
func parse(data []byte) (s raft.Stored, err error) {
	for n, offset := 0, 0; ; n++ {
		body, size := nextRecord(data[offset:])
		switch {
		case body == nil && n >= 2 && !intactRecordAt(data, offset+size):
			return s, nil // the first two records were synced before the rename, and cannot be torn
		case body == nil:
			err = errors.New("damaged record")
		case n == 0:
			s.Snapshot, err = parseSnapshot(body)
		default:
			err = parseAppend(body, &s)
		}
		if err != nil {
			return s, fmt.Errorf("byte %d: %w", offset, err)
		}
		offset += size
	}
}

// nextRecord returns the first record's body, or nil if it is not intact, and
// the size that it takes up.
func nextRecord(data []byte) (body []byte, size int) {
	if len(data) < headerSize {
		return nil, len(data)
	}
	length := int(binary.LittleEndian.Uint32(data))
	if length > len(data)-headerSize {
		return nil, len(data)
	}
	body = data[headerSize : headerSize+length]
	if length == 0 || crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(data[4:]) {
		body = nil
	}
	return body, headerSize + length
}

func intactRecordAt(data []byte, offset int) bool {
	body, _ := nextRecord(data[offset:])
	return body != nil
}

func parseSnapshot(body []byte) (raft.Snapshot, error) {
	r := wire.NewReader(body)
	s := raft.Snapshot{Index: r.Uint(), Term: r.Uint()}
	config := r.Config()
	if config == nil || len(config.Voters) == 0 {
		return s, errors.New("the snapshot has no configuration")
	}
	s.Config, s.Data = *config, r.Bytes()
	return s, r.Err()
}

func parseAppend(body []byte, s *raft.Stored) error {
	r := wire.NewReader(body)
	s.Ballot = raft.Ballot{Term: r.Uint(), Vote: r.Text()}
	entries := r.Entries()
	if len(entries) > 0 {
		if first := entries[0].Index; first <= s.Snapshot.Index || first-s.Snapshot.Index-1 > uint64(len(s.Entries)) {
			return fmt.Errorf("entry %d does not follow the log", first)
		}
	}
	s.Append(entries)
	return r.Err()
}
