package history

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestRecorderKeepsEveryRecordInOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	r, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	const clients, each = 8, 2000
	var wg sync.WaitGroup
	calls := make([]Value, 2*clients*each)
	for p := range clients {
		wg.Go(func() {
			for i := range each {
				record := Record{Process: Int(p), F: "write", Key: String("k"), Value: Int(p*each + i), Node: "n\"1"}
				calls[r.Append(record).Index] = record.Value
				record.Type = OK
				r.Append(record)
				if i%500 == 0 {
					_ = r.Flush()
				}
			}
		})
	}
	wg.Wait()
	if err := errors.Join(r.Close(), r.Close()); err != nil {
		t.Fatal(err)
	}
	h, err := Load(t.Context(), path, Options{})
	if err != nil || len(h.Ops) != clients*each || !h.Timed {
		t.Fatal(err)
	}
	for i, op := range h.Ops {
		if h.Value(op.Arg) != calls[op.Call] || h.Value(op.Node).Text() != "n\"1" || op.Outcome != OK || i > 0 && op.Start < h.Ops[i-1].Start {
			t.Fatalf("operation %d is %+v", i, op)
		}
	}
	if _, err := Create(path); !errors.Is(err, os.ErrExist) {
		t.Errorf("creating it again: %v", err)
	}
}

func TestRecorderFlushesUnasked(t *testing.T) {
	out, in := io.Pipe()
	r := NewRecorder(in)
	for range 2 {
		r.Append(Record{Process: "0", F: "read"})
		line := make([]byte, 200)
		if n, _ := out.Read(line); !bytes.HasSuffix(line[:n], []byte(`"f":"read"}`+"\n")) {
			t.Errorf("got %q", line[:n])
		}
	}
}

type fullDisk struct{ writes int }

func (d *fullDisk) Write([]byte) (int, error) {
	d.writes++
	return 0, io.ErrShortWrite
}

func TestRecorderLeavesNoGap(t *testing.T) {
	var disk fullDisk
	r := NewRecorder(&disk)
	r.Append(Record{Process: "0", F: "read"})
	_ = r.Flush()
	r.Append(Record{Process: "1", F: "read"})
	if !errors.Is(r.Close(), io.ErrShortWrite) || !errors.Is(r.Err(), io.ErrShortWrite) || disk.writes != 1 {
		t.Errorf("%d writes, error %v", disk.writes, r.Err())
	}
}

func TestLogSurvivesAFile(t *testing.T) {
	var log Log
	log.Invoke(0, "write", nil, []int{1, 2}).OK(nil)
	log.Invoke(0, "read", nil, nil).OK([]int{1, 2})
	log.Invoke(1, "write", nil, []int{3, 4}).Info(errors.New("timeout"))
	log.Invoke(1, "write", nil, []int{5, 6}).Fail(nil)
	const want = "0-1 p0 ok write [1,2] →[1,2]\n2-3 p0 ok read →[1,2]\n4-5 p1 info write [3,4]\n6-7 p1 fail write [5,6]"
	if h, err := log.History(); err != nil || describe(h) != want {
		t.Fatal(err)
	}
	var file strings.Builder
	if err := WriteRecords(&file, log.Records()); err != nil {
		t.Fatal(err)
	}
	if h, err := read(t, file.String(), Options{}); err != nil || describe(h) != want {
		t.Fatalf("%v, from\n%s", err, &file)
	}
	log.Invoke(0, "cas", nil, []any{nil, 1}).Mismatch(7)
	if h, err := log.History(); err != nil || !strings.HasSuffix(describe(h), "fail cas from=null 1 →7") {
		t.Fatal(err)
	}
	log.Invoke(0, "write", nil, make(chan int))
	if _, err := log.History(); err == nil {
		t.Error("a value that JSON cannot hold was taken")
	}
}
