package supervise

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
)

// Descendants returns all the processes below one.
func Descendants(pid int) []int {
	found := children(pid)
	for i := 0; i < len(found); i++ {
		found = append(found, children(found[i])...)
	}
	return found
}

// kernelListsChildren is false for a kernel built without CONFIG_PROC_CHILDREN.
var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

func children(pid int) []int {
	if !kernelListsChildren() {
		return searchChildren(pid)
	}
	var found []int
	threads, _ := procfs.AllThreads(pid) // a process that is gone has none
	for _, thread := range threads {
		list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, thread.PID))
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}

// searchChildren reads every process of the machine, which takes milliseconds.
func searchChildren(pid int) []int {
	var found []int
	procs, _ := procfs.AllProcs()
	for _, proc := range procs {
		if stat, err := proc.Stat(); err == nil && stat.PPID == pid {
			found = append(found, proc.PID)
		}
	}
	return found
}

// runnable reports whether a process has neither stopped nor exited.
func runnable(pid int) bool {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := proc.Stat()
	switch {
	case err != nil, strings.ContainsAny(stat.State, "TtZX"):
		return false
	case stat.State == "D":
		// A process that is in vfork cannot stop until its child goes on, and
		// that child is stopped too.
		return len(children(pid)) == 0
	}
	return true
}
