package cluster

import (
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
)

// forker runs functions on one thread that never ends. The kernel sends the
// parent-death signal when the thread that forked ends, not the process.
var forker = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// StartChild starts cmd so that it cannot outlive this process. It gets a
// process group of its own, so that Ctrl-C reaches the harness alone.
func StartChild(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	forker() <- func() { started <- cmd.Start() }
	return <-started
}

// guardGroup kills a process group if this process dies before it calls
// dismiss. The parent-death signal alone would miss a server that a wrapper
// script started.
func guardGroup(group int) (dismiss func(), err error) {
	guard := exec.Command("/bin/sh", "-c", `read -r _ || kill -9 "-$0"`, strconv.Itoa(group))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	return func() {
		_, _ = io.WriteString(lifeline, "\n")
		_ = guard.Wait()
	}, nil
}
