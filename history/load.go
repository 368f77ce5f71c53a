package history

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Options says how to read a history.
type Options struct {
	// Keys, if not empty, keeps only these keys' operations, and all faults.
	Keys []Value
}

// Load reads the history in a file or a run folder.
func Load(ctx context.Context, path string, opts Options) (*History, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "history.jsonl")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Parse(ctx, file, path, opts)
}

// Parse reads a history from r. Errors call it name.
func Parse(ctx context.Context, r io.Reader, name string, opts Options) (*History, error) {
	b, lines := NewBuilder(), bufio.NewScanner(r)
	lines.Buffer(nil, 64<<20)
	for i := 0; lines.Scan(); i++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var line struct {
			Record
			Type string
		}
		err := json.Unmarshal(lines.Bytes(), &line)
		line.Index, line.Record.Type = i, Type(slices.Index(typeNames[:], word(line.Type)))
		if err == nil && (len(opts.Keys) == 0 || line.Process == Nemesis || slices.Contains(opts.Keys, line.Key)) {
			err = b.Add(line.Record)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return b.finish(), lines.Err()
}

// word returns a name without the differences that carry no meaning.
func word(s string) string { return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(s), ":")) }
