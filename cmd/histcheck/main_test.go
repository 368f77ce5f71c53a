package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"faultline/check"
	"faultline/internal/cli"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"histcheck": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "histories")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command "exits CODE PROGRAM ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

// TestPublicHistories holds histcheck to the verdicts of histories that other
// projects recorded. They are not part of this repository.
func TestPublicHistories(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "histories")
	table, err := os.Open(filepath.Join(dir, "verdicts.tsv"))
	if errors.Is(err, os.ErrNotExist) && os.Getenv("CI") == "" {
		t.Skip("the public histories are not in ../shared/histories, beside the repository")
	} else if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	reader := csv.NewReader(table)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, row := range rows[1:] {
		file, want, flags := row[0], check.Verdict(row[1]), strings.Fields(row[2])
		t.Run(file, func(t *testing.T) {
			var stdout, stderr strings.Builder
			root := newRoot()
			root.SetArgs(append([]string{"check", "--json", filepath.Join(dir, file)}, flags...))
			root.SetOut(&stdout)
			root.SetErr(&stderr)
			code := cli.Run(root)
			var result check.Result
			if err := json.Unmarshal([]byte(stdout.String()), &result); err != nil || result.Verdict != want || code != want.ExitCode() {
				t.Fatalf("want %s, got status %d and %s%s", want, code, &stdout, &stderr)
			}
			if want == check.Error && !strings.Contains(result.Reason, "no model has the operations") {
				t.Errorf("refused for another reason: %s", result.Reason)
			}
		})
	}
}

// Histcheck reads files from anywhere, so it must be able to do nothing else.
func TestLinksNoProcessOrNetworkCode(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
		list.Env = append(os.Environ(), "GOOS="+system)
		out, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, banned := range []string{"os/exec", "net/http", "crypto/tls"} {
			if slices.Contains(strings.Fields(string(out)), banned) {
				t.Errorf("for %s it links %s", system, banned)
			}
		}
	}
}

// A limit of zero would have the collector run without a break.
func TestTheCollectorAimsAtTheDefaultBudget(t *testing.T) {
	root := newRoot()
	root.SetArgs([]string{"check", filepath.Join("testdata", "histories", "good.jsonl")})
	root.SetOut(io.Discard)
	if code, limit := cli.Run(root), debug.SetMemoryLimit(-1); code != 0 || limit != check.DefaultMemory {
		t.Errorf("exit %d with a limit of %d bytes", code, limit)
	}
}
