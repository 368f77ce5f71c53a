package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Options says how to read a history. The zero Options suits most.
type Options struct {
	// Tuples says whether a value with no key beside it is Jepsen's [key value].
	Tuples Tuples
	// Keys, if not empty, keeps only these keys' operations, and all faults.
	// Positions stay those of the whole history.
	Keys []Value
}

// fileNames are the names of a folder's history, the most exact first.
var fileNames = []string{"history.jsonl", "history.edn", "history.json", "history.txt", "jepsen.log"}

// Find returns the file that Load reads for path: path itself, or the history
// in a run folder or a Jepsen store folder.
func Find(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return path, errorAt(path, err)
	}
	for _, dir := range []string{path, filepath.Join(path, "latest")} {
		for _, name := range fileNames {
			for _, file := range []string{filepath.Join(dir, name), filepath.Join(dir, name+".gz")} {
				if _, err := os.Stat(file); err == nil || errors.Is(err, os.ErrPermission) {
					return file, errorAt(file, err)
				}
			}
		}
	}
	return "", fmt.Errorf("%s: the folder holds none of %s", path, strings.Join(fileNames, ", "))
}

// errorAt words a file's error as every other: the path, then the cause.
func errorAt(path string, err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, failed.Err)
	}
	return err
}

// Load reads the history in a file, a run folder or a Jepsen store folder. See Parse.
func Load(ctx context.Context, path string, opts Options) (*History, error) {
	name, err := Find(path)
	if err != nil {
		return nil, err
	}
	file, err := open(ctx, name)
	if err != nil {
		return nil, errorAt(name, err)
	}
	defer file.Close()
	h, err := Parse(ctx, file, name, opts)
	if err == nil && name != path && filepath.Dir(name) != filepath.Clean(path) {
		h.Notices = append(h.Notices, fmt.Sprintf("read only the latest test in the store, %s", name))
	}
	return h, err
}

// open is os.Open that ends with ctx, since a named pipe waits for its writer.
func open(ctx context.Context, name string) (*os.File, error) {
	var (
		file *os.File // if it opens too late, the garbage collector closes it
		err  error
	)
	opened := make(chan struct{})
	go func() {
		file, err = os.Open(name)
		close(opened)
	}()
	select {
	case <-opened:
		return file, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Parse reads a history in any of the formats, which it tells by their content.
// Its errors start with name and the line.
//
// When ctx ends, Parse returns context.Cause(ctx) at once. A Read that is
// blocked then, or after any other error, is left to finish by itself.
func Parse(ctx context.Context, r io.Reader, name string, opts Options) (*History, error) {
	return parse(ctx, r, name, opts, chunkSize)
}

func parse(ctx context.Context, r io.Reader, name string, opts Options, size int) (*History, error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	chunks, in := newChunker(size), newIntake(name, opts)
	in.size = sizeOf(r)
	go chunks.run(reading, r)
	for {
		var c *chunk
		select {
		case c = <-chunks.ready:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if c == nil {
			return in.finish(ctx)
		}
		<-c.decoded
		if err := in.takeChunk(ctx, c); err != nil {
			return nil, err
		}
		select {
		case chunks.free <- c:
		default:
		}
	}
}

// sizeOf returns the size of a file, or 0 for any other stream.
func sizeOf(r io.Reader) int64 {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info.Size()
		}
	}
	return 0
}
