package audit

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"faultline/check"
)

// maxPause is the longest time between the end of one shard and the start of
// the next. It lets a lost shard be run again in the morning, but keeps last
// night's from standing in for tonight's.
const maxPause = 12 * time.Hour

// Shards returns the gaps among soaks that are merged: each sharded soak must
// have every shard exactly once. Several whole soaks are no gap.
func Shards(soaks []Soak) []Gap {
	var gaps []Gap
	sets := sortIntoSets(soaks)
	for _, set := range sets {
		for _, reason := range slices.Concat(set.missing(sets), set.repeated()) {
			gaps = append(gaps, Gap{Verdict: check.Unknown, Reason: reason})
		}
	}
	return gaps
}

// A set is the shards of one soak, in the order in which they started.
type set []Soak

// sortIntoSets tells soaks apart by what they recorded, since shards are
// started independently and share no identifier.
func sortIntoSets(soaks []Soak) []set {
	var sets []set
	byStart := func(a, b Soak) int { return a.Started.Compare(b.Started) }
	for _, s := range slices.SortedStableFunc(slices.Values(soaks), byStart) {
		if s.Shards == 1 {
			continue
		}
		if i := slices.IndexFunc(sets, func(set set) bool { return set.excludes(s) == "" }); i >= 0 {
			sets[i] = append(sets[i], s)
		} else {
			sets = append(sets, set{s})
		}
	}
	return sets
}

// excludes says why s is not a shard of this soak, or "" if it is one.
func (set set) excludes(s Soak) string {
	if names := differences(set[0].setup(), s.setup()); len(names) > 0 {
		return "it differs in " + series(names)
	}
	near := func(shard Soak) bool {
		return s.Started.Sub(shard.ended()) <= maxPause && shard.Started.Sub(s.ended()) <= maxPause
	}
	if !slices.ContainsFunc(set, near) {
		return fmt.Sprintf("it ran more than %.0f hours apart", maxPause.Hours())
	}
	return ""
}

func (s Soak) ended() time.Time { return s.Started.Add(s.Used.Duration) }

// setup returns, by name, all that the shards of one soak have in common.
// Their seeds and budgets may differ, and so may the folders on their machines.
func (s Soak) setup() map[string]string {
	settings := s.Settings
	settings.Seed, settings.System, settings.Bin = 0, filepath.Base(settings.System), filepath.Base(settings.Bin)
	settings.UpgradeTo = filepath.Base(settings.UpgradeTo)
	setup := map[string]string{"the number of shards": strconv.Itoa(s.Shards)}
	for _, flag := range settings.Flags() {
		setup[flag.Name] = flag.Value
	}
	for name, version := range s.Versions {
		setup["the version of "+name] = version
	}
	return setup
}

// differences returns the names that do not have the same value in a and b.
func differences(a, b map[string]string) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return a[name] == b[name] })
}

// folders returns where each shard was found, by its number.
func (set set) folders() map[int][]string {
	folders := map[int][]string{}
	for _, s := range set {
		folders[s.Shard] = append(folders[s.Shard], s.Dir)
	}
	return folders
}

// missing says which shards the set lacks, and why a shard of another set that
// looks like one of them is not.
func (set set) missing(all []set) []string {
	folders, total := set.folders(), set[0].Shards
	absent := total - len(folders)
	if absent == 0 {
		return nil
	}
	reason := fmt.Sprintf("%s %s of %d %s missing from the soak that %s belongs to. Triage the folders of all %d shards together, and run any lost shard again",
		english.PluralWord(absent, "shard", ""), series(rangesBetween(slices.Sorted(maps.Keys(folders)), total)), total,
		english.PluralWord(absent, "is", "are"), set[0].Dir, total)
	for _, s := range slices.Concat(all...) {
		if why := set.excludes(s); why != "" && s.Shard <= total && folders[s.Shard] == nil {
			return []string{fmt.Sprintf("%s. %s is a shard of another soak: %s", reason, s.Dir, why)}
		}
	}
	return []string{reason}
}

// rangesBetween spells the numbers from 1 to last that are not in present,
// which is sorted: for 2 and 3 of 8, "1" and "4-8".
func rangesBetween(present []int, last int) []string {
	var ranges []string
	from := 1
	for _, next := range append(present, last+1) {
		if to := next - 1; from == to {
			ranges = append(ranges, strconv.Itoa(from))
		} else if from < to {
			ranges = append(ranges, fmt.Sprintf("%d-%d", from, to))
		}
		from = next + 1
	}
	return ranges
}

// repeated says which shards the set has more than once. Their runs may be
// copies, which would count twice.
func (set set) repeated() []string {
	var reasons []string
	folders := set.folders()
	for _, shard := range slices.Sorted(maps.Keys(folders)) {
		if dirs := folders[shard]; len(dirs) > 1 {
			reasons = append(reasons, fmt.Sprintf("shard %d of %d is there %d times, in %s. Give each job its own --shard, and triage one folder of each",
				shard, set[0].Shards, len(dirs), series(dirs)))
		}
	}
	return reasons
}
