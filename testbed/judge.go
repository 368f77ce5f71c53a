package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"faultline/check"
	"faultline/history"
	"faultline/internal/wait"
	"faultline/runfolder"
	"faultline/workload"
)

// Budgets of the checks during a run and after it.
var (
	keyBudget   = check.Budget{Timeout: 5 * time.Second, Memory: 4 << 30}
	finalBudget = check.Budget{Timeout: 5 * time.Minute, Memory: 4 << 30}
)

// maxSuspects bounds how many keys are read back from the file at once.
const maxSuspects = 200

// withGrace returns a context that ends a little after ctx does. An interrupted
// run is still checked, but a hard key cannot hold up the exit.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	late, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		wait.For(late, grace)
		cancel(errors.New("the check was interrupted"))
	})
	return late, func() { stop(); cancel(nil) }
}

// judge checks a journal's keys as the run goes on.
type judge struct {
	// ctx bounds every check. It outlasts the run's own by a grace.
	ctx     context.Context
	journal *journal
	dir     string // the run folder
	options check.Options
	// anomalies are the first violations that were seen in memory.
	anomalies []check.Anomaly
	guilty    []*key
	tally     tally
}

// checkOptions are for some keys of a run, of which there is only one reading.
func checkOptions(kind workload.Kind, reads string) check.Options {
	options := check.Options{Model: kind.Model, Reads: reads, Initial: history.Null, Order: check.ByRecords, TxnKeys: check.Shared, Partial: true}
	if kind.Custom != nil {
		perKey := *kind.Custom
		perKey.PerKey, options.Model, options.Custom = true, runfolder.OwnModel, &perKey
	}
	return options
}

// watch checks the keys that have news, again and again, until ctx ends.
func (j *judge) watch(ctx context.Context, violated func()) {
	const minPause = 150 * time.Millisecond
	for pause := minPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		j.checkNews()
		j.checkUrgent()
		if len(j.anomalies) > 0 {
			violated()
		}
		// The nodes need the processors more than the checker does.
		pause = min(max(minPause, 15*time.Since(began)), time.Second)
	}
}

func (j *judge) checkNews() {
	dirty := j.journal.takeDirty()
	for i, k := range dirty {
		j.tally.set(i, len(dirty))
		h, stricter := j.journal.snapshot(k)
		if slices.Contains(j.guilty, k) || !slices.ContainsFunc(h.Ops, observes) {
			continue
		}
		ctx, cancel := keyBudget.Start(j.ctx)
		result := check.Check(ctx, h, j.options)
		cancel()
		if result.Verdict != check.Valid {
			j.journal.setSuspect(k)
		}
		if result.Verdict == check.Invalid && !stricter && len(j.guilty) < maxSuspects {
			j.anomalies, j.guilty = append(j.anomalies, result.Anomalies...), append(j.guilty, k)
		}
	}
}

// checkUrgent reads keys that have left memory back from the file, while it is still being written.
func (j *judge) checkUrgent() {
	keys := j.journal.takeUrgent()
	if len(keys) == 0 || len(j.guilty) > 0 || j.journal.recorder.Flush() != nil {
		return
	}
	if result := j.recheck(keys); result.Verdict == check.Invalid {
		j.anomalies, j.guilty = result.Anomalies, keys
	}
}

// observes reports whether an operation says anything about its key. Until one
// does, any order fits.
func observes(op history.Op) bool { return op.Outcome == history.OK || op.Result != history.Absent }

// conclude returns the result for the whole history, once the clients have
// stopped. Suspect keys are read back from the file, where the faults that
// explain them are too, so that histcheck says the same about them.
func (j *judge) conclude() check.Result {
	j.checkNews()
	result := check.Result{Path: j.dir, Verdict: check.Valid, Ops: j.journal.ops, Model: j.options.Model, Anomalies: []check.Anomaly{}}
	if j.options.Reads != check.Linearizable {
		result.Reads = j.options.Reads
	}
	if j.journal.succeeded() == 0 {
		result.Verdict, result.Reason = check.Unknown, "no operation succeeded"
	}
	suspects := slices.Clone(j.guilty)
	for _, k := range j.journal.keys() {
		if k.suspect && !slices.Contains(j.guilty, k) {
			suspects = append(suspects, k)
		}
	}
	left := len(suspects)
	for batch := range slices.Chunk(suspects, maxSuspects) {
		again := j.recheck(batch)
		if again.Verdict.Rank() > result.Verdict.Rank() {
			result.Verdict, result.Reason, result.Anomalies = again.Verdict, again.Reason, again.Anomalies
		}
		if left -= len(batch); result.Verdict == check.Invalid {
			break
		}
	}
	if left > 0 {
		result.Notices = append(result.Notices, fmt.Sprintf("%d more keys look wrong; histcheck check lists them all", left))
	}
	// A full disk may have lost records. Either way nobody could check the claim.
	if result.Verdict != check.Invalid && len(j.anomalies) > 0 {
		result.Verdict, result.Reason = check.Error, fmt.Sprintf("a violation was seen during the run, but %s does not confirm it (%s): %s",
			runfolder.HistoryFile, cmp.Or(result.Reason, "it is linearizable"), j.anomalies[0].Summary)
	}
	return result
}

func (j *judge) recheck(keys []*key) check.Result {
	ctx, cancel := finalBudget.Start(j.ctx)
	defer cancel()
	var options history.Options
	for _, k := range keys {
		options.Keys = append(options.Keys, history.String(k.name))
	}
	h, err := history.Load(ctx, j.dir, options)
	switch {
	case err == nil:
		watched := j.options
		watched.Progress = j.tally.set
		return check.Check(ctx, h, watched)
	case ctx.Err() != nil:
		return check.Result{Verdict: check.Unknown, Reason: err.Error(), Anomalies: []check.Anomaly{}}
	default:
		return check.Result{Verdict: check.Error, Reason: err.Error(), Anomalies: []check.Anomaly{}}
	}
}
