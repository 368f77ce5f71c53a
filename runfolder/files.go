package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"faultline/internal/visible"
)

// RequireEmpty refuses a folder for results unless it is new or empty.
func RequireEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and results are never overwritten: name a new folder with --out", dir)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

// Replace writes a file in one step, so that a killed job or a full disk
// leaves the old contents and not half of the new.
func Replace(path string, data []byte) error {
	next := path + ".new"
	if err := os.WriteFile(next, data, 0o644); err != nil {
		_ = os.Remove(next)
		return err
	}
	return os.Rename(next, path)
}

func write[T Run | Result | Soak](path string, contents *T) error {
	data, err := visible.JSON(contents)
	if err != nil {
		return err
	}
	return Replace(path, data)
}

// read decodes a file, and has vet say what is wrong with it, if anything.
func read[T Run | Result | Soak](path string, vet func(*T) error) (*T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	contents := new(T)
	if err = json.Unmarshal(data, contents); err == nil {
		err = vet(contents)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return contents, nil
}

func vetFormat(format, latest int) error {
	if format > latest {
		return fmt.Errorf("format %d is from a newer release; this one reads up to %d", format, latest)
	}
	return nil
}
