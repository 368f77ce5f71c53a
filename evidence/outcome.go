package evidence

import (
	"slices"
	"strings"

	"faultline/check"
)

// Outcome is how a run went, apart from what its history says.
type Outcome struct {
	// Finished says that the run got as far as its verdict.
	Finished bool `json:"finished"`
	// Doubts are the reasons why a linearizable history is still no pass.
	Doubts []string `json:"doubts,omitempty"`
	// Unrecovered says that one doubt is that the cluster did not serve again.
	Unrecovered bool `json:"unrecovered,omitempty"`
	// Failure is how the harness failed, or which node exited unasked.
	Failure string `json:"failure,omitempty"`
	// Untrusted says that the Failure was the adapter's, so that the history may be false.
	Untrusted bool `json:"untrusted,omitempty"`
	// Crash is set if the Failure is the crash of a server that had served.
	Crash *Crash `json:"crash,omitempty"`
	// Destroyed is a violation, although the history may be linearizable.
	Destroyed *Destruction `json:"destroyed,omitempty"`
	// Evidence is nil if the load never began, and in a folder of the first release.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Finish notes that the run has come to its verdict, and how it failed, if it did.
func (o *Outcome) Finish(failure error, untrusted bool) {
	o.Finished = true
	if failure != nil {
		o.Failure, o.Untrusted = failure.Error(), untrusted
	}
}

// Qualify turns the result of checking a run's history into the result of the
// run. A pass needs a run that ended in order and tested enough. A violation
// stands whatever else went wrong, as long as the history is true.
func (o Outcome) Qualify(result check.Result) check.Result {
	doubts := o.Doubts
	if !o.Finished {
		doubts = []string{"the run was cut short before its final reads"}
	}
	result.Notices = slices.Clip(result.Notices)
	if o.Evidence != nil {
		for _, a := range o.Evidence.Absences {
			log := a.Log
			if len(doubts) == 0 {
				log = "The end of its log at the time is in result.json."
			}
			result.Notices = append(result.Notices, a.String()+". "+log)
		}
	}
	if o.Destroyed != nil && !o.Untrusted && result.Verdict != check.Error {
		result.Verdict, result.Reason, result.Anomalies = check.Invalid, "", append(slices.Clip(result.Anomalies), o.Destroyed.anomaly())
	}
	switch {
	case result.Verdict == check.Invalid && o.Untrusted:
		result.Verdict, result.Reason, result.Anomalies = check.Error, o.Failure, []check.Anomaly{}
		result.Notices = append(result.Notices, "The history is not linearizable, but that may be the adapter's doing. Mend it, and run again.")
	case result.Verdict == check.Invalid:
		if o.Failure != "" {
			result.Notices = append(result.Notices, o.Failure)
		}
	case o.Failure != "":
		result.Verdict, result.Reason = check.Error, o.Failure
	case len(doubts) == 0:
	case result.Verdict == check.Valid:
		result.Verdict = check.Unknown
		shown := "linearizable"
		if result.Reads != "" {
			shown = "valid with --reads " + result.Reads
		}
		result.Reason = "the recorded history is " + shown + ", but " + strings.Join(doubts, "; ")
	default:
		result.Reason += "; " + strings.Join(doubts, "; ")
	}
	return result
}
