package loadgen_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"faultline/check"
	"faultline/history"
	"faultline/runfolder"
)

// live is a loadgen process in the middle of a run.
type live struct {
	*exec.Cmd
	dir    string
	stdout bytes.Buffer
}

// startPaused starts a run whose plan holds a pause for seconds, and waits for that pause.
func startPaused(t *testing.T, args ...string) *live {
	t.Helper()
	run := &live{dir: filepath.Join(t.TempDir(), "run")}
	args = append(args, "--duration", "5m", "--plan", "classic", "--faults", "pause", "--rate", "1000", "--out", run.dir)
	run.Cmd = exec.Command("loadgen", append([]string{"run"}, args...)...)
	run.Stdout = &run.stdout
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = run.Process.Kill() })
	await(t, "a paused node", func() bool {
		recorded, _ := os.ReadFile(filepath.Join(run.dir, runfolder.HistoryFile))
		return bytes.Contains(recorded, []byte(`"pause"`)) && slices.Contains(run.nodeStates(), "T")
	})
	return run
}

// nodeStates returns the state of each process that has the run's folder on its command line.
func (run *live) nodeStates() []string {
	var states []string
	procs, _ := procfs.AllProcs()
	for _, proc := range procs {
		args, _ := proc.CmdLine()
		if stat, err := proc.Stat(); err == nil && strings.Contains(strings.Join(args, " "), filepath.Join(run.dir, "data")) {
			states = append(states, stat.State)
		}
	}
	return states
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func TestInterruptHealsChecksAndCleansUp(t *testing.T) {
	// Both run at once, which also shows that two runs do not collide.
	runs := map[syscall.Signal]*live{syscall.SIGINT: startPaused(t), syscall.SIGTERM: startPaused(t)}
	for signal, run := range runs {
		_ = run.Process.Signal(signal)
		_ = run.Wait()
		if code, out := run.ProcessState.ExitCode(), run.stdout.String(); code != 2 || !strings.Contains(out, "interrupted") {
			t.Errorf("%v: exit %d after\n%s", signal, code, out)
		}
		if states := run.nodeStates(); len(states) > 0 {
			t.Errorf("%v: %d nodes are left", signal, len(states))
		}
		h, err := history.Load(t.Context(), run.dir, history.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Return == history.Never }) {
			t.Errorf("%v: a fault was not healed: %+v", signal, h.Faults)
		}
		if _, err := os.Stat(filepath.Join(run.dir, runfolder.ReportFile)); err != nil {
			t.Error(err)
		}
	}
}

func TestHangupUnderNohupIsIgnored(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	run := exec.Command("nohup", "loadgen", "run", "--duration", "2s", "--faults", "none", "--rate", "500", "--json", "--out", dir)
	var stdout bytes.Buffer
	run.Stdout = &stdout
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = run.Process.Kill() })
	await(t, "the run to start", func() bool {
		_, err := runfolder.Read(dir)
		return err == nil
	})
	_ = run.Process.Signal(syscall.SIGHUP)
	_ = run.Wait()
	if out := stdout.String(); !strings.Contains(out, "verdict") || strings.Contains(out, "interrupted") {
		t.Errorf("%v after\n%s", run.ProcessState, out)
	}
}

func TestSoakOutlivesTheReaderOfItsOutput(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	dir := t.TempDir()
	soak := exec.Command("loadgen", "soak", "--budget", "5s", "--rate", "500", "--out", dir)
	soak.Stdout, soak.Stderr = writer, writer
	_ = soak.Run()
	junit, _ := os.ReadFile(filepath.Join(dir, "junit.xml"))
	if !soak.ProcessState.Exited() || !bytes.Contains(junit, []byte("seed-")) {
		t.Errorf("%v, leaving\n%s", soak.ProcessState, junit)
	}
}

func TestNoNodeSurvivesSIGKILL(t *testing.T) {
	loadgen, _ := exec.LookPath("loadgen")
	wrapper := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\ntrap '' HUP\n'"+loadgen+"' \"$@\" &\nwait\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, args := range map[string][]string{"started directly": nil, "started by a script": {"--bin", wrapper}} {
		t.Run(name, func(t *testing.T) {
			run := startPaused(t, args...)
			_ = run.Process.Kill()
			_ = run.Wait()
			await(t, "the nodes to die", func() bool { return len(run.nodeStates()) == 0 })

			h, err := history.Load(t.Context(), run.dir, history.Options{})
			if err != nil {
				t.Fatal(err)
			}
			saved, err := runfolder.Read(run.dir)
			if err != nil {
				t.Fatal(err)
			}
			result := saved.Qualify(check.Check(t.Context(), h, check.Options{}))
			if result.Verdict != check.Unknown || result.Ops == 0 || !strings.Contains(result.Reason, "cut short") {
				t.Errorf("what the killed run left is judged %+v", result)
			}
		})
	}
}
