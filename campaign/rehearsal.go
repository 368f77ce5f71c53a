package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"faultline/check"
	"faultline/testbed"
)

// another returns the soak's options with a System of their own, where that can be had.
func (s Soak) another() (run testbed.Options, err error) {
	if run = s.Options; s.Renew != nil {
		err = s.Renew(&run)
	}
	return run, err
}

// rehearse does two brief runs at once, without faults. Clusters that share a
// port, a socket or a file fail here, and not later as a false violation.
func (s Soak) rehearse(ctx context.Context, election time.Duration) error {
	// In the soak's own folder, what a kill leaves behind would count as runs.
	dir, err := os.MkdirTemp("", "faultline-rehearsal-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	runs, ctx := errgroup.WithContext(ctx)
	for i := range 2 {
		run, err := s.another()
		if err != nil {
			return errors.Join(err, runs.Wait())
		}
		run.Dir, run.Progress, run.Publish = filepath.Join(dir, fmt.Sprint(i)), nil, nil
		run.Settings.Faults, run.Settings.Plan, run.Settings.Seed = []string{}, "", uint64(i)
		run.Upgrade, run.Settings.UpgradeTo = nil, ""
		run.Settings.Clients, run.Settings.Rate, run.Settings.Duration.Duration = 3, 200, max(2*time.Second, election)
		runs.Go(func() error {
			folder, err := testbed.Run(ctx, run)
			if err == nil && (folder.Result.Verdict.Rank() >= check.Error.Rank() || folder.Run.Unrecovered) {
				line, _, _ := strings.Cut(folder.Result.String(), "\n")
				err = errors.New(line)
			}
			return err
		})
	}
	return runs.Wait()
}
