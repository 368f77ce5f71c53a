package machine

import (
	"io/fs"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// limits are the tightest that this process's cgroups and their parents set. None is +Inf.
type limits struct{ cores, freeMemory float64 }

// anonymous finds the memory that a cgroup cannot give back, as it can its page cache.
var anonymous = regexp.MustCompile(`(?m)^(?:anon|total_rss) (\d+)`)

// readLimits knows both versions of cgroups. In a container only the top of the
// path may exist, which is then the container's own group.
func readLimits(root fs.FS) limits {
	l := limits{math.Inf(1), math.Inf(1)}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			if l.tighten(root, path.Join("sys/fs/cgroup", controllers, group)); group == "/" {
				break
			}
		}
	}
	return l
}

func (l *limits) tighten(root fs.FS, dir string) {
	read := func(name string) string {
		data, _ := fs.ReadFile(root, path.Join(dir, name))
		return string(data)
	}
	if quota := strings.Fields(read("cpu.max") + read("cpu.cfs_quota_us") + read("cpu.cfs_period_us")); len(quota) == 2 {
		l.cores = min(l.cores, limit(quota[0])/limit(quota[1]))
	}
	var held float64
	if match := anonymous.FindStringSubmatch(read("memory.stat")); match != nil {
		held, _ = strconv.ParseFloat(match[1], 64)
	}
	for _, name := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
		l.freeMemory = min(l.freeMemory, limit(read(name))-held)
	}
}

// limit reads a number. No limit is spelled "max" or -1.
func limit(text string) float64 {
	if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && n > 0 {
		return n
	}
	return math.Inf(1)
}
