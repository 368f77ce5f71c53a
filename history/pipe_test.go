//go:build unix

package history

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestLoadGivesUpOnAPipeWithNoWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Load(ctx, path, Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}
