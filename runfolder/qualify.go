package runfolder

import (
	"strings"

	"faultline/check"
)

// Qualify turns the result of checking the run's history into the result of
// the run. A violation stands whatever else went wrong; a pass needs a run
// that ended in order and tested enough.
func (r *Run) Qualify(result check.Result) check.Result {
	doubts := r.Doubts
	if !r.Finished {
		doubts = []string{"the run was cut short before its final reads"}
	}
	switch {
	case result.Verdict == check.Invalid:
		if r.Failure != "" {
			result.Notices = append(result.Notices, r.Failure)
		}
	case r.Failure != "":
		result.Verdict, result.Reason = check.Error, r.Failure
	case len(doubts) == 0:
	case result.Verdict == check.Valid:
		result.Verdict = check.Unknown
		result.Reason = "the recorded history is linearizable, but " + strings.Join(doubts, "; ")
	default:
		result.Reason += "; " + strings.Join(doubts, "; ")
	}
	return result
}
