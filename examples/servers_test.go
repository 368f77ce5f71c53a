package examples_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"faultline/check"
	"faultline/internal/runtest"
	"faultline/internal/userns/usernstest"
)

func TestMain(m *testing.M) { runtest.Main(m) }

var noFaults = []string{}

// needServers leaves these tests to .ci/run, which installs their servers.
func needServers(t *testing.T) {
	t.Helper()
	if os.Getenv("CI") == "" {
		t.Skip("set CI to test the ZooKeeper and Valkey examples")
	}
	usernstest.Need(t)
}

func TestZooKeeper(t *testing.T) {
	needServers(t)
	dir := builtCopy(t, "zookeeper")
	runtest.Run(t, load(t, filepath.Join(dir, "spec.yaml"), ""), check.Valid, 5*time.Second, noFaults...)
	runtest.Run(t, load(t, filepath.Join(dir, "local-reads.yaml"), ""), check.Invalid, 5*time.Minute, "partition")

	// Without a barrier its reads are stale, but each client's never go back.
	promise, err := os.OpenFile(filepath.Join(dir, "local-reads.yaml"), os.O_APPEND|os.O_WRONLY, 0)
	if err == nil {
		_, err = promise.WriteString("reads: monotonic\n")
	}
	if err := errors.Join(err, promise.Close()); err != nil {
		t.Fatal(err)
	}
	runtest.Run(t, load(t, filepath.Join(dir, "local-reads.yaml"), ""), check.Valid, 5*time.Second, noFaults...)

	noFsync := load(t, filepath.Join(dir, "no-fsync.yaml"), "")
	runtest.NeedFaults(t, noFsync, "power")
	runtest.Run(t, noFsync, check.Invalid, 5*time.Minute, "power")
}

func TestValkeyLosesWritesOnlyInAFailover(t *testing.T) {
	needServers(t)
	system := load(t, filepath.Join(builtCopy(t, "valkey"), "spec.yaml"), cmp.Or(os.Getenv("VALKEY_BIN"), "valkey-server"))
	for _, workload := range []string{"kv", "set", "counter", "queue", "lock"} {
		runtest.RunWorkload(t, system, workload, check.Valid, 2*time.Second, noFaults...)
	}
	runtest.Run(t, system, check.Invalid, 5*time.Minute, "partition")
}
