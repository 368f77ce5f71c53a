// Package runtest helps the tests that put real servers through a run.
package runtest

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/cli"
	"faultline/internal/userns/usernstest"
	"faultline/runfolder"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

// Etcd returns $ETCD_BIN, or etcd from PATH. Without one the test is skipped,
// or fails if it runs in CI or named a binary.
func Etcd(t testing.TB) string {
	t.Helper()
	return server(t, "etcd", "ETCD_BIN", "etcd")
}

// NATS is Etcd for $NATS_BIN and nats-server.
func NATS(t testing.TB) string {
	t.Helper()
	return server(t, "nats-server", "NATS_BIN", "nats")
}

func server(t testing.TB, name, variable, target string) string {
	t.Helper()
	bin, err := exec.LookPath(cmp.Or(os.Getenv(variable), name))
	switch {
	case err != nil && os.Getenv("CI")+os.Getenv(variable) != "":
		t.Fatalf("this test needs %s: %v", name, err)
	case err != nil:
		t.Skipf("no %s: install one, or run `make %s` and set %s", name, target, variable)
	}
	return bin
}

// NeedFaults skips a test if this machine cannot give a system these faults. In CI it fails instead.
func NeedFaults(t *testing.T, system cluster.System, faults ...string) {
	t.Helper()
	settings := testbed.Defaults()
	settings.Faults = faults
	switch _, err := (testbed.Options{System: system, Parts: testbed.BuiltIn(), Settings: settings}).Resolve(); {
	case err != nil && os.Getenv("CI") != "":
		t.Fatal(err)
	case err != nil:
		t.Skip(err)
	}
}

// Run does a light run with these faults, or all if none is named, and requires
// a verdict. A starved machine may get too little done for any, so an unknown
// run is repeated, for longer.
func Run(t *testing.T, system cluster.System, want check.Verdict, duration time.Duration, faults ...string) *runfolder.Folder {
	t.Helper()
	return RunWorkload(t, system, "", want, duration, faults...)
}

// RunWorkload is Run with a workload other than the system's default.
func RunWorkload(t *testing.T, system cluster.System, workload string, want check.Verdict, duration time.Duration, faults ...string) *runfolder.Folder {
	t.Helper()
	settings := testbed.Defaults()
	settings.Workload = workload
	settings.Clients, settings.Rate, settings.Seed, settings.Faults = 9, 600, 1, faults
	for attempt := 1; ; attempt++ {
		settings.Duration.Duration = duration
		report, err := testbed.Run(t.Context(), testbed.Options{System: system, Parts: testbed.BuiltIn(), Settings: settings, Dir: t.TempDir(), Patience: time.Minute})
		switch {
		case err != nil:
			t.Fatal(err)
		case report.Result.Verdict == want:
			return report
		case report.Result.Verdict != check.Unknown || attempt == 5:
			t.Fatalf("want %s, got %+v", want, report.Result)
		}
		t.Logf("unknown after %v: %s", duration, report.Result.Reason)
		duration *= 2
	}
}

// Main is the TestMain of a package that runs the built-in cluster, whose nodes
// start from the running program. Its runs use the namespaces runtime where they can.
func Main(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "raftkv" {
		os.Args = os.Args[1:]
		cli.Main(raftkv.Command())
	}
	usernstest.Main(m)
}
