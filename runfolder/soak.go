package runfolder

import (
	"fmt"
	"path/filepath"
	"time"
)

// SoakFile describes a soak. It lies beside the soak's run folders.
const SoakFile = "soak.json"

// SoakFormat is the version of SoakFile that this program writes.
const SoakFormat = 1

// Soak is soak.json. It is written before and after each run, and at the end.
type Soak struct {
	Format int `json:"format"`
	// Settings are those that the runs vary from.
	Settings Settings          `json:"settings"`
	Versions map[string]string `json:"versions"`
	Shard    int               `json:"shard"` // from 1
	Shards   int               `json:"shards"`

	Started time.Time `json:"started"`
	Budget  Duration  `json:"budget"`
	// Used is how much of the budget had passed when this was written.
	Used Duration `json:"used"`
	// Runs names the folder of each run that was begun.
	Runs []string `json:"runs"`

	// Untried are the kinds of fault that a run passed without, and that no other run had.
	Untried []string `json:"untried,omitempty"`
	// Parallel is the most runs that there were at once.
	Parallel int `json:"parallel,omitempty"`
	// SetAside counts the runs that tested too little on a full machine, and are not among Runs.
	SetAside int `json:"set_aside,omitempty"`

	State SoakState `json:"state"`
	// Failure is the error that ended a soak in the state SoakFailed.
	Failure string `json:"failure,omitempty"`
}

// SoakState says whether a soak has ended, and how.
type SoakState string

// The states. A soak that is killed cannot say so, and stays SoakRunning.
const (
	SoakRunning     SoakState = "running"
	SoakFinished    SoakState = "finished"
	SoakStopped     SoakState = "stopped" // as asked, at a number of failures
	SoakInterrupted SoakState = "interrupted"
	SoakFailed      SoakState = "failed"
)

// ReadSoak returns the description of the soak in dir.
func ReadSoak(dir string) (*Soak, error) {
	return read(filepath.Join(dir, SoakFile), func(s *Soak) error {
		if s.Format <= SoakFormat && (s.Shard < 1 || s.Shard > s.Shards) {
			return fmt.Errorf("there is no shard %d of %d", s.Shard, s.Shards)
		}
		return vetFormat(s.Format, SoakFormat)
	})
}

// Write saves s in dir.
func (s *Soak) Write(dir string) error { return write(filepath.Join(dir, SoakFile), s) }
