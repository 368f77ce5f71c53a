package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/runtest"
	"faultline/systems/spec"
)

func build(t *testing.T, dir, out, packages string) {
	t.Helper()
	if output, err := exec.Command("go", "build", "-C", dir, "-o", out, packages).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// builtCopy builds an example that is a module of its own, away from the source tree.
func builtCopy(t *testing.T, example string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(example)); err != nil {
		t.Fatal(err)
	}
	build(t, dir, "bin/", "./...")
	return dir
}

func load(t *testing.T, path, bin string) cluster.System {
	t.Helper()
	sys, err := spec.Read(path, bin)
	if err != nil {
		t.Fatal(err)
	}
	return sys
}

func TestExamples(t *testing.T) {
	t.Parallel()
	dir := builtCopy(t, "hashicorp-raft")
	ownLoadgen := filepath.Join(dir, "go-system")
	build(t, ".", ownLoadgen, "./go-system")

	t.Run("hashicorp-raft is valid", func(t *testing.T) {
		t.Parallel()
		runtest.Run(t, load(t, filepath.Join(dir, "spec.yaml"), ""), check.Valid, 7*time.Second, "partition", "pause", "kill", "membership")
	})
	t.Run("its local reads are caught", func(t *testing.T) {
		t.Parallel()
		runtest.Run(t, load(t, filepath.Join(dir, "local-reads.yaml"), ""), check.Invalid, time.Minute)
	})
	t.Run("its VerifyLeader reads are caught", func(t *testing.T) {
		t.Parallel()
		if os.Getenv("CI") == "" {
			t.Skip("it takes about 20 s; set CI to run it")
		}
		runtest.Run(t, load(t, filepath.Join(dir, "verify-leader.yaml"), ""), check.Invalid, 5*time.Minute, "partition")
	})
	t.Run("go-system runs its own system by default", func(t *testing.T) {
		t.Parallel()
		run := filepath.Join(dir, "run")
		cmd := exec.Command(ownLoadgen, "run", "--faults=none", "--duration=2s", "--rate=600", "--out", run)
		cmd.Env = append(os.Environ(), "KV_SERVER="+filepath.Join(dir, "bin", "server"))
		output, err := cmd.CombinedOutput()
		// On a starved machine too little traffic is the one other true answer.
		if err != nil && (cmd.ProcessState.ExitCode() != check.Unknown.ExitCode() || !strings.Contains(string(output), "only ")) {
			t.Fatalf("%v: %s", err, output)
		}
		if settings, err := os.ReadFile(filepath.Join(run, "run.json")); !strings.Contains(string(settings), `"system":"mine"`) {
			t.Errorf("run.json: %s, %v", settings, err)
		}
	})
	t.Run("a spec drives the HTTP API", func(t *testing.T) {
		t.Parallel()
		runtest.Run(t, load(t, "raftkv.yaml", ownLoadgen), check.Valid, 2*time.Second, "membership")
	})
}

func TestEtcdSpec(t *testing.T) {
	t.Parallel()
	runtest.Run(t, load(t, "etcd.yaml", runtest.Etcd(t)), check.Valid, 8*time.Second, "membership")
}

func TestAProgramAddsAFaultAndAWorkload(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "extras")
	build(t, ".", program, "./extras")
	run := func(args ...string) (int, string) {
		cmd := exec.Command(program, append([]string{"run", "--clients=6", "--rate=1500", "--out", t.TempDir()}, args...)...)
		output, _ := cmd.CombinedOutput()
		return cmd.ProcessState.ExitCode(), string(output)
	}
	code, output := check.Unknown.ExitCode(), ""
	// A starved machine needs longer for a pass.
	for duration := 3 * time.Second; code == check.Unknown.ExitCode() && duration < time.Minute; duration *= 2 {
		code, output = run("--faults=stutter,kill", "--duration", duration.String())
	}
	if code != 0 || !strings.Contains(output, "custom model") || !strings.Contains(output, "increment") || !strings.Contains(output, ", stutter ") {
		t.Errorf("the correct cluster exits with %d:\n%s", code, output)
	}
	plan := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(plan, []byte("steps: [scenario: chase-leader, settle, scenario: kill-stutterer]"), 0o600); err != nil {
		t.Fatal(err)
	}
	if code, output := run("--plan", plan, "--duration=2s"); code != 0 && code != check.Unknown.ExitCode() || !strings.Contains(output, " pause ") {
		t.Errorf("its scenarios exit with %d:\n%s", code, output)
	}
	// The run is far too long for this test, unless the model is checked during it.
	if code, output := run("--faults=stutter", "--bug=local-read", "--duration=1h"); code != 1 || !strings.Contains(output, "count") {
		t.Errorf("a planted bug exits with %d:\n%s", code, output)
	}
}
