package machine

import (
	"math"
	"os/exec"
	"testing"
	"testing/fstest"
)

func TestTheTightestCgroupCounts(t *testing.T) {
	for name, tc := range map[string]struct {
		files map[string]string
		want  limits
	}{
		"none": {nil, limits{math.Inf(1), math.Inf(1)}},
		"version 2, set by a parent": {map[string]string{
			"proc/self/cgroup":              "0::/pod/app\n",
			"sys/fs/cgroup/pod/app/cpu.max": "max 100000\n", "sys/fs/cgroup/pod/app/memory.max": "max\n",
			"sys/fs/cgroup/pod/cpu.max": "50000 100000\n", "sys/fs/cgroup/pod/memory.max": "1000\n", "sys/fs/cgroup/pod/memory.stat": "anon 300\nfile 600\n",
		}, limits{0.5, 700}},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/docker/a\n1:cpu,cpuacct:/docker/a\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300000\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n", "sys/fs/cgroup/memory/memory.stat": "rss 1\ntotal_rss 100\n",
		}, limits{3, 900}},
	} {
		root := fstest.MapFS{}
		for path, text := range tc.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := readLimits(root); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestAChildThatHasEndedStillCounts(t *testing.T) {
	before, _ := Read()
	child := exec.Command("sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done")
	if err := child.Run(); err != nil {
		t.Fatal(err)
	}
	spent := (child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds()
	if after, err := Read(); err != nil || after.Used-before.Used < spent-0.04 || after.Cores <= 0 || after.Memory <= 0 {
		t.Errorf("the child took %.2f s, between %+v and %+v (%v)", spent, before, after, err)
	}
}
