package history

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// chunkSize keeps a chunk and its entries within a core's cache.
const chunkSize = 128 << 10

// chunk is a run of whole records. Chunks are cut one after another, decoded in
// parallel, taken in order and then used again.
type chunk struct {
	data    []byte
	spans   []span
	entries []entry // they point into data
	decoded chan struct{}

	err     error // what follows the entries, if anything
	errLine int
}

// view returns data as a string without copying it. The string is good only
// until its chunk is used again, so whatever keeps a part must clone it.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// chunker turns a stream into chunks.
type chunker struct {
	ready, free chan *chunk
	size        int // of a chunk, unless a record needs more
	framer      *framer
	rest        []byte // read, but not yet a whole record
}

func newChunker(size int) *chunker {
	// One goroutine takes the chunks, and more decoders than this outrun it.
	ahead := 4 * min(runtime.GOMAXPROCS(0), 4)
	return &chunker{ready: make(chan *chunk, ahead), free: make(chan *chunk, ahead+2), size: size}
}

// run sends the chunks of r to ready until one has an error, r ends or ctx does.
func (k *chunker) run(ctx context.Context, r io.Reader) {
	defer close(k.ready)
	var decoders errgroup.Group
	defer func() { _ = decoders.Wait() }() // each chunk carries its own error
	r, err := plainText(r)
	for more := true; more && ctx.Err() == nil; {
		c := &chunk{decoded: make(chan struct{}, 1)}
		select {
		case c = <-k.free:
		default:
		}
		if c.err = err; err == nil {
			more, c.err = k.fill(c, r)
		}
		more = more && c.err == nil
		var syntax syntax
		if c.errLine = 1; k.framer != nil {
			syntax, c.errLine = k.framer.syntax, k.framer.line
		}
		decoders.Go(func() error {
			c.decode(syntax)
			return nil
		})
		select {
		case k.ready <- c:
		case <-ctx.Done():
		}
	}
}

// plainText undoes gzip, a byte order mark and UTF-16.
func plainText(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("reading: %w", err)
		}
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// fill reads until c holds a whole record or there is no more to read.
func (k *chunker) fill(c *chunk, r io.Reader) (more bool, err error) {
	c.data, c.spans = c.data[:0], c.spans[:0]
	for {
		// Doubling keeps the rescanning of a long record linear.
		size := min(max(k.size, 2*len(k.rest)), MaxRecordSize+1)
		if len(k.rest) >= size {
			return false, fmt.Errorf("a record is longer than %d MiB, the limit", MaxRecordSize>>20)
		}
		c.data = append(slices.Grow(c.data[:0], size), k.rest...)
		for len(c.data) < size && err == nil {
			var n int
			n, err = r.Read(c.data[len(c.data):size])
			c.data = c.data[:len(c.data)+n]
		}
		// Not io.ReadFull, which would make a truncated gzip file look complete.
		atEOF := errors.Is(err, io.EOF)
		used, cutErr := k.cut(c, atEOF)
		k.rest = append(k.rest[:0], c.data[used:]...)
		switch {
		case cutErr != nil || atEOF:
			return false, cutErr
		case err != nil:
			return false, fmt.Errorf("reading: %w", err)
		case used > 0:
			return true, nil
		}
	}
}

func (k *chunker) cut(c *chunk, atEOF bool) (used int, err error) {
	if k.framer == nil {
		var start int
		if k.framer, start = detect(view(c.data), atEOF); k.framer == nil {
			return 0, nil
		}
		c.data = slices.Delete(c.data, 0, start)
	}
	c.spans, used, err = k.framer.cut(c.spans, view(c.data), atEOF)
	return used, err
}

// decode turns the spans into entries, as far as the first that is damaged.
func (c *chunk) decode(s syntax) {
	c.entries = slices.Grow(c.entries[:0], min(len(c.spans), 4096))
	line := 0
	defer func() {
		// Here a panic would end the program, and with it other files' results.
		if p := recover(); p != nil {
			c.entries = c.entries[:len(c.entries)-1]
			c.err, c.errLine = fmt.Errorf("internal error: %v", p), line
		}
		c.decoded <- struct{}{}
	}()
	d := s.newDecoder()
	for _, at := range c.spans {
		line = at.line
		c.entries = append(c.entries, entry{line: line})
		e, data := &c.entries[len(c.entries)-1], c.data[at.start:at.end]
		err := d.decode(data, e)
		if at.last {
			err = judgeLastLine(s, view(data), e, err)
		}
		if err != nil {
			c.entries = c.entries[:len(c.entries)-1]
			c.err, c.errLine = err, line
			return
		}
	}
}

// judgeLastLine tells a torn line from a damaged one, given how it decoded.
func judgeLastLine(s syntax, line string, e *entry, err error) error {
	if s != textSyntax {
		if errors.Is(err, errCut) {
			return errTorn
		}
		return err
	}
	// A line of text has no closing bracket, so most of its prefixes are lines too.
	switch {
	case err != nil, e.noise && e.line > 1 && (isDigit(line[0]) || strings.HasPrefix(line, ":n") || line == ":"):
		return errTorn
	case e.noise, e.Error != "", endsAtom[line[len(line)-1]]:
		return nil
	case e.Value == `"n"`, e.Value == `"ni"`: // the start of nil
		return errTorn
	}
	e.unsure = e.Type == OK
	return nil
}
