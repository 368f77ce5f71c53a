package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestExitCodes(t *testing.T) {
	for _, c := range []struct {
		run    func() error
		code   int
		stderr string
	}{
		{func() error { return Exit(0) }, 0, ""},
		{func() error { return fmt.Errorf("wrapped: %w", Exit(2)) }, 2, ""},
		{func() error { return errors.New("no disk") }, 3, "tool: no disk"},
		{func() error { panic("a bug") }, 3, "tool: internal error: a bug"},
	} {
		var stderr strings.Builder
		root := &cobra.Command{Use: "tool", RunE: func(*cobra.Command, []string) error { return c.run() }}
		root.SetArgs([]string{})
		root.SetErr(&stderr)
		code := Run(root)
		if first, _, _ := strings.Cut(stderr.String(), "\n"); code != c.code || first != c.stderr {
			t.Errorf("got %d and %q, want %d and %q", code, first, c.code, c.stderr)
		}
	}
}
