// Package machine measures what this process and all that it started use of the
// processors and the memory, and how much is left for them.
package machine

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"faultline/internal/supervise"
)

// Reading is the machine's state at one moment.
type Reading struct {
	At time.Time
	// Used and Idle are running totals, in seconds of a processor: ours, and
	// what nobody used of the processors that we may run on.
	Used, Idle float64
	// Cores is how many processors we may use, within any cgroup's quota.
	Cores float64
	// Memory is what we hold, and FreeMemory what more we could take, in bytes.
	Memory, FreeMemory float64
}

// Read takes a reading.
func Read() (Reading, error) {
	r := Reading{At: time.Now()}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return r, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return r, err
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return r, err
	}
	for id, cpu := range stat.CPU {
		if allowed.IsSet(int(id)) {
			r.Idle += cpu.Idle
		}
	}
	for _, pid := range append(supervise.Descendants(os.Getpid()), os.Getpid()) {
		r.add(proc, pid)
	}
	limits := readLimits(os.DirFS("/"))
	r.Cores, r.FreeMemory = min(float64(allowed.Count()), limits.cores), limits.freeMemory
	if info, err := proc.Meminfo(); err == nil && info.MemAvailableBytes != nil {
		r.FreeMemory = min(r.FreeMemory, float64(*info.MemAvailableBytes))
	}
	return r, nil
}

// add counts a process, and the children that it has reaped, such as a killed node.
func (r *Reading) add(proc procfs.FS, pid int) {
	const ticksPerSecond = 100
	p, err := proc.Proc(pid)
	if err != nil {
		return // it has just ended
	}
	if stat, err := p.Stat(); err == nil {
		r.Used += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		r.Memory += float64(stat.ResidentMemory())
	}
}

// FreeDisk returns how many more bytes can be written in a folder, or 0 if that cannot be told.
func FreeDisk(dir string) float64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0
	}
	return float64(disk.Bavail) * float64(disk.Bsize)
}
