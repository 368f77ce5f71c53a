package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"faultline/check"
	"faultline/internal/runtest"
	"faultline/runfolder"
)

func TestTheUpgradePlanTakesEtcdToItsNextRelease(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("set CI, and ETCD_OLD_BIN to the release before ETCD_BIN")
	}
	loadgen, from, to := filepath.Join(t.TempDir(), "loadgen"), os.Getenv("ETCD_OLD_BIN"), runtest.Etcd(t)
	build(t, "..", loadgen, "./cmd/loadgen")

	output, _ := exec.Command(loadgen, "run", "--system=etcd", "--bin", to, "--upgrade-to", from, "--out", t.TempDir()).CombinedOutput()
	if !strings.Contains(string(output), "can be followed only by") {
		t.Errorf("a downgrade is not refused: %s", output)
	}
	for duration := 25 * time.Second; ; duration *= 2 {
		dir := t.TempDir()
		cmd := exec.Command(loadgen, "run", "--system=etcd", "--bin", from, "--upgrade-to", to, "--plan=plans/upgrade.yaml",
			"--rate=600", "--duration", duration.String(), "--out", dir)
		output, _ := cmd.CombinedOutput()
		result, err := runfolder.ReadResult(dir)
		if err != nil || result.Verdict != check.Valid && result.Verdict != check.Unknown {
			t.Fatalf("%v: %s", err, output)
		}
		if result.Verdict == check.Valid && len(result.Evidence.Upgrade.Old) == 0 {
			return
		}
		if duration > time.Minute { // less may be too short on a starved machine
			t.Fatalf("%s", output)
		}
	}
}
