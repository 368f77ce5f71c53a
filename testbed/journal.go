package testbed

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"sync"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
	"faultline/internal/activity"
)

// key is one key of the store. It is live while clients draw it. It then
// retires, and is sealed by a read that overlaps no other operation. After one
// more check only its name and a hash of that read's value stay in memory.
type key struct {
	name string
	knowledge

	records *history.Builder // nil once sealed and checked
	taken   int              // operations so far
	open    int              // those that have not completed
	dirty   bool             // it has completions that no check has seen
	retired int64            // when
	sealed  bool
	digest  uint64 // of what any later read of all of it must return
	// suspect says that its verdict must come from the file: a check did not
	// pass it, or it changed after it was sealed.
	suspect bool
}

// knowledge is what clients have learned of a key, to aim a cas or a watch with.
type knowledge struct {
	seen      string
	revisions []int64
}

// access is the right to do one operation on a key.
type access struct {
	*key
	knowledge // as of when it was taken
	sealing   bool
}

// journal records operations, and keeps in memory only the keys that are still
// being checked. That is what lets a run go on for hours.
type journal struct {
	recorder *history.Recorder
	fail     func(error)
	seed     maphash.Seed
	retirement

	mu        sync.Mutex
	live      map[int]*key // by slot
	retired   []*key       // not sealed yet
	dirty     []*key
	urgent    []*key // suspects whose verdict should not wait for the end of the run
	all       []*key
	activity  *activity.Activity
	ops       int
	successes int
}

// Slots besides the clients' own, which count from 0. Only the nemesis uses
// them, so a counterexample on them is small.
const (
	probeSlot = -1
	burstSlot = -2
)

// burstLifetime keeps a set or a queue of large elements small.
const burstLifetime = 32

// retirement says how keys are taken out of use.
type retirement struct {
	lifetime int // how many operations a key takes first
	// emptied and noReads are those of the workload.Kind.
	emptied history.Value
	noReads bool
	// lag is set where reads may be stale. It is how long a key rests before it
	// is sealed. The sealing read is then checked in memory as if it were final:
	// if that passes, so does a final read that returns the same.
	lag time.Duration
}

// newRetirement bounds memory, and the cost of checking all live keys. Porcupine
// searches a custom model unassisted, which only a short history keeps quick.
func newRetirement(setup Setup) retirement {
	const liveOps, shortest, longest = 100_000, 100, 2000
	kind := setup.workload.Kind()
	r := retirement{lifetime: min(max(liveOps/setup.Settings.Keys, shortest), cmp.Or(kind.Lifetime, longest)), emptied: kind.Emptied, noReads: kind.NoReads}
	if kind.Custom != nil {
		r.lifetime = cmp.Or(kind.Lifetime, shortest)
	}
	if setup.Settings.Reads != check.Linearizable {
		r.lag = 2 * setup.Cluster.Traits.Election
	}
	return r
}

func newJournal(recorder *history.Recorder, r retirement, fail func(error)) *journal {
	return &journal{recorder: recorder, fail: fail, seed: maphash.MakeSeed(), retirement: r, live: map[int]*key{}, activity: activity.New()}
}

// take opens an operation on the live key in a slot. Only a write may retire
// that key, so that a read always has an earlier write to see.
func (j *journal) take(slot int, write bool) access {
	j.mu.Lock()
	defer j.mu.Unlock()
	k := j.live[slot]
	if k != nil && write && (k.taken >= j.lifetime || slot == burstSlot && k.taken >= burstLifetime) {
		k.retired = j.recorder.Now()
		j.retired, k = append(j.retired, k), nil
	}
	if k == nil {
		k = &key{name: "k" + strconv.Itoa(len(j.all)), records: history.NewBuilder()}
		j.live[slot], j.all = k, append(j.all, k)
	}
	k.taken++
	k.open++
	return access{key: k, knowledge: k.knowledge}
}

// takeRetired opens the sealing read of a retired key. Its key is nil if none is ready for that.
func (j *journal) takeRetired() access {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.IndexFunc(j.retired, func(k *key) bool { return k.open == 0 && j.recorder.Now()-k.retired >= int64(j.lag) })
	switch {
	case i < 0:
		return access{}
	case j.noReads:
		j.seal(j.retired[i], history.Null)
		return access{}
	}
	j.retired[i].open++
	return access{key: j.retired[i], sealing: true}
}

func (j *journal) seal(k *key, value history.Value) {
	k.sealed, k.digest = true, maphash.Comparable(j.seed, value)
	j.retired = slices.DeleteFunc(j.retired, func(other *key) bool { return other == k })
	j.markDirty(k)
}

func (j *journal) markDirty(k *key) {
	if k.records != nil && !k.dirty {
		k.dirty, j.dirty = true, append(j.dirty, k)
	}
}

// pin keeps a key from being sealed between two operations that belong together.
func (j *journal) pin(k *key) (unpin func()) {
	j.takeKey(k)
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		k.open--
	}
}

// takeKey opens an operation on any key.
func (j *journal) takeKey(k *key) access {
	j.mu.Lock()
	defer j.mu.Unlock()
	k.open++
	return access{key: k}
}

// invoke records that a request is about to be sent, and returns the record as written.
func (j *journal) invoke(a access, record history.Record) history.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ops++
	return j.add(a, record)
}

// complete records how an operation ended, and returns the record as written.
func (j *journal) complete(a access, record history.Record, write bool, learned cluster.Event) history.Record {
	start := record.Time
	j.mu.Lock()
	defer j.mu.Unlock()
	record = j.add(a, record)
	j.activity.Add(start, record.Time, record.Type, write)
	k := a.key
	k.open--
	if k.records != nil {
		if k.seen = cmp.Or(learned.Value, k.seen); learned.Revision != 0 {
			k.revisions = append(k.revisions, learned.Revision)
		}
	}
	j.markDirty(k)
	switch {
	case record.Type != history.OK:
		return record
	case write:
	case a.sealing:
		j.seal(k, cmp.Or(j.emptied, record.Value))
	case k.sealed && maphash.Comparable(j.seed, record.Value) != k.digest:
		// A timed-out write may have landed late, or an acknowledged one is lost.
		k.suspect = true
	}
	j.successes++
	return record
}

func (j *journal) add(a access, record history.Record) history.Record {
	record = j.recorder.Append(record)
	if a.records != nil {
		kept := record
		kept.Final = record.Final || a.sealing && j.lag > 0
		if err := a.records.Add(kept); err != nil {
			j.fail(err)
		}
	}
	return record
}

// takeDirty returns the keys that have news since it was last called.
func (j *journal) takeDirty() []*key {
	j.mu.Lock()
	defer j.mu.Unlock()
	dirty := j.dirty
	j.dirty = nil
	return dirty
}

// snapshot returns a key's history so far, and frees it if it is sealed. It is
// stricter than the file if its sealing read may be stale.
func (j *journal) snapshot(k *key) (h *history.History, stricter bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	h = k.records.History()
	k.dirty = false
	if k.sealed {
		k.records, k.knowledge = nil, knowledge{}
	}
	return h, k.sealed && j.lag > 0
}

func (j *journal) setSuspect(k *key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	k.suspect = true
}

// keys returns every key that was ever used.
func (j *journal) keys() []*key {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.all)
}

// sealedKeys returns the sealed keys, or so many of them, evenly spread by age.
func (j *journal) sealedKeys(most int) (some []*key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	sealed := slices.DeleteFunc(slices.Clone(j.all), func(k *key) bool { return !k.sealed })
	most = min(most, len(sealed))
	for i := range most {
		some = append(some, sealed[i*len(sealed)/most])
	}
	return some
}

// hurry asks for a verdict on the suspects among these keys.
func (j *journal) hurry(keys []*key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.urgent = slices.DeleteFunc(slices.Clone(keys), func(k *key) bool { return !k.suspect })
}

func (j *journal) takeUrgent() (urgent []*key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	urgent, j.urgent = j.urgent, nil
	return urgent
}

// succeeded counts the successful operations so far.
func (j *journal) succeeded() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.successes
}
