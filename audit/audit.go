// Package audit finds what a soak set out to do and did not. Runs that all
// passed are no pass of the soak if it was killed, or if a shard is missing.
// It reads no files: it judges what the soaks recorded.
package audit

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"faultline/check"
	"faultline/internal/spell"
	"faultline/runfolder"
)

// Soak is a soak's record, and the folder that holds it.
type Soak struct {
	Dir string
	*runfolder.Soak
}

// A Gap is a part of the work that is missing.
type Gap struct {
	Dir     string        // the soak that it is in, or "" for a gap among shards
	Verdict check.Verdict // unknown or error
	Reason  string        // what is missing, and what to do
}

// Ending returns the gap of a soak that stopped early, did no run or missed a
// kind of fault. It does not ask for the other shards, so a soak can apply it to itself.
func (s Soak) Ending() []Gap {
	used := fmt.Sprintf("%v of its %v budget", s.Used.Round(time.Second), s.Budget)
	switch {
	case s.State == runfolder.SoakFinished && len(s.Untried) > 0:
		return s.gap(check.Unknown, "had no %s fault in any run. Run it again with a larger --budget, or ask for fewer --faults", english.WordSeries(s.Untried, "or"))
	case (s.State == runfolder.SoakFinished || s.State == runfolder.SoakStopped) && len(s.Runs) > 0:
		return nil
	case s.State == runfolder.SoakFinished:
		return s.gap(check.Unknown, "did no run in its %v budget. Run it again with a larger --budget", s.Budget)
	case s.State == runfolder.SoakFailed:
		return s.gap(check.Error, "did not finish: it failed after %s: %s", used, s.Failure)
	case s.State == runfolder.SoakInterrupted:
		return s.gap(check.Unknown, "did not finish: it was interrupted after %s. %s", used, runAgain)
	default:
		return s.gap(check.Unknown, "did not finish: it was killed, or is still running. It had used %s when it last wrote its summary. %s", used, runAgain)
	}
}

const runAgain = "If a job's time limit stopped it, run it again with a --budget below that limit"

// LostRuns returns the gap of a soak whose folder lacks runs that it began.
// Any of them may have been a violation.
func (s Soak) LostRuns(found func(run string) bool) []Gap {
	var lost []string
	for _, run := range s.Runs {
		if !found(run) {
			lost = append(lost, run)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return s.gap(check.Unknown, "began %s, and its folder lacks %s. Copy the whole folder, or run it again",
		english.Plural(len(s.Runs), "run", ""), series(lost))
}

func (s Soak) gap(verdict check.Verdict, format string, args ...any) []Gap {
	subject := "the soak"
	if s.Shards > 1 {
		subject = fmt.Sprintf("shard %d of %d", s.Shard, s.Shards)
	}
	return []Gap{{Dir: s.Dir, Verdict: verdict, Reason: subject + " " + fmt.Sprintf(format, args...)}}
}

func series(names []string) string { return spell.Series(names, 8) }
