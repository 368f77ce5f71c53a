// Package supervise runs a command so that nothing it starts can outlive it or
// this process, whether it forks, calls setsid or daemonizes.
//
// Each command gets a supervisor: this program, started again under another
// name. The kernel hands every orphan below the supervisor to it, so the
// command's processes are exactly the supervisor's descendants.
package supervise

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// Process is a command with all that it has started.
type Process struct {
	PID int // of the command, which leads a process group

	supervisor *exec.Cmd
	lifeline   *os.File // the supervisor ends everything once this is closed
	reports    *os.File
	decoder    *json.Decoder
}

// Start takes the place of cmd.Start. The caller must call Wait in place of cmd.Wait.
func Start(cmd *exec.Cmd) (*Process, error) {
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirLifeline.Close(), lifeline.Close())
	}
	// The supervisor enters cmd.Dir. This process may be serving that folder's
	// file system, and could deadlock if its own fork had to wait for it.
	cmd.Args = slices.Concat([]string{supervisorName, cmd.Dir, cmd.Path}, cmd.Args)
	cmd.Path, cmd.Dir = "/proc/self/exe", ""
	cmd.ExtraFiles = []*os.File{theirLifeline, theirReports}
	// In a group of its own, it survives a Ctrl-C or a SIGKILL that is sent to ours.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err = cmd.Start()
	theirLifeline.Close()
	theirReports.Close()
	if err != nil {
		return nil, errors.Join(err, reports.Close(), lifeline.Close())
	}

	p := &Process{supervisor: cmd, lifeline: lifeline, reports: reports, decoder: json.NewDecoder(reports)}
	var started report
	if err := p.decoder.Decode(&started); err != nil || started.PID == 0 {
		return nil, errors.New(p.finish(started))
	}
	p.PID = started.PID
	return p, nil
}

// Wait waits until the command has exited and all that it started has been
// killed. It returns how the command ended, such as "exit status 2".
func (p *Process) Wait() string {
	var ended report
	if err := p.decoder.Decode(&ended); err != nil {
		p.signalGroup(syscall.SIGKILL) // with the supervisor gone, this is all that can be reached
	}
	return p.finish(ended)
}

func (p *Process) finish(last report) string {
	_ = p.supervisor.Wait() // ProcessState tells the same
	p.lifeline.Close()
	p.reports.Close()
	if last.Outcome == "" {
		return fmt.Sprintf("its supervisor ended with %v", p.supervisor.ProcessState)
	}
	return last.Outcome
}

// PIDs returns the command and all that it has started.
func (p *Process) PIDs() []int { return Descendants(p.supervisor.Process.Pid) }

// Kill has every process killed. Wait returns when they are gone.
func (p *Process) Kill() {
	p.signalGroup(syscall.SIGKILL)
	p.lifeline.Close()
}

// Pause sends SIGSTOP to every process.
func (p *Process) Pause() {
	p.signalGroup(syscall.SIGSTOP)
	p.signalStrays(syscall.SIGSTOP)
}

// Resume sends SIGCONT to every process.
func (p *Process) Resume() {
	p.signalStrays(syscall.SIGCONT) // first, since a list of running processes may have gaps
	p.signalGroup(syscall.SIGCONT)
}

// AwaitPaused waits for a Pause to land.
func (p *Process) AwaitPaused(patience time.Duration) error {
	for deadline := time.Now().Add(patience); slices.ContainsFunc(p.PIDs(), runnable); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("SIGSTOP had no effect within %v", patience)
		}
		p.Pause() // one may have forked just before it stopped
	}
	return nil
}

// signalStrays reaches the processes that have left the command's group.
func (p *Process) signalStrays(sig syscall.Signal) {
	var strays []*os.Process
	for _, pid := range p.PIDs() {
		if group, err := syscall.Getpgid(pid); err == nil && group != p.PID {
			stray, _ := os.FindProcess(pid) // it never fails on Linux
			strays = append(strays, stray)
		}
	}
	if len(strays) == 0 {
		return
	}
	// A handle stays with its process, but an id may have been reused before
	// the handle was taken. So the ids are confirmed afterwards.
	confirmed := p.PIDs()
	for _, stray := range strays {
		if slices.Contains(confirmed, stray.Pid) {
			_ = stray.Signal(sig) // it may have exited
		}
		_ = stray.Release()
	}
}

func (p *Process) signalGroup(sig syscall.Signal) {
	_ = syscall.Kill(-p.PID, sig) // it may be gone; a signal with no effect shows in the wait for it
}
