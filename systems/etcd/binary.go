package etcd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// binary is what a server's program says of itself.
type binary struct {
	version string
	// catchUpFlag sets how many entries a leader keeps for a slow follower. Where
	// a release has no such flag, it keeps 5,000.
	catchUpFlag string
}

func inspect(bin string) (b binary, err error) {
	if _, err := exec.LookPath(bin); err != nil {
		return b, fmt.Errorf("no etcd server: %w\n"+
			"Install one (Debian: apt install etcd-server), or build one with `make etcd` and pass it with --bin", err)
	}
	out, err := output(bin, "--version")
	if err != nil {
		return b, fmt.Errorf("%s --version failed (%w) and printed %.300q", bin, err, out)
	}
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return b, fmt.Errorf("%s is not an etcd server: --version printed %.300q", bin, out)
	}
	if b.version = string(match[1]); minor(b.version) < 4 || minor(b.version) > 7 {
		return b, fmt.Errorf("%s is etcd %s; releases 3.4 to 3.7 are supported", bin, b.version)
	}
	// Some releases have the flag and leave it out of --help, so each name is tried.
	for _, flag := range []string{"--snapshot-catchup-entries", "--experimental-snapshot-catchup-entries"} {
		var refused *exec.ExitError
		if _, err := output(bin, flag+"=1", "--version"); err == nil {
			b.catchUpFlag = flag
			break
		} else if !errors.As(err, &refused) {
			return b, fmt.Errorf("%s %s=1 --version: %w", bin, flag, err)
		}
	}
	return b, nil
}

var (
	versionLine  = regexp.MustCompile(`(?m)^etcd Version: (\d+\.\d+\.\S+)`)
	minorVersion = regexp.MustCompile(`^3\.(\d+)\.`)
)

// minor returns the 6 of 3.6.12, or 0 if the version is not one of etcd 3.
func minor(version string) (number int) {
	if match := minorVersion.FindStringSubmatch(version); match != nil {
		number, _ = strconv.Atoi(match[1])
	}
	return number
}

func output(bin string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, args...)
	cmd.WaitDelay = time.Second
	return cmd.CombinedOutput()
}
