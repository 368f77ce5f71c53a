package history

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"
)

// FaultsNear returns, in order, a few of the faults around op. Of each kind they
// are the first to begin of those that overlap op, the first such on op's node,
// and the last to end before op. It takes no pass over the faults, since a long
// history can have thousands of them and as many violations.
func (h *History) FaultsNear(op *Op) (near []Fault) {
	if len(h.Faults) == 0 {
		return nil
	}
	var found []int
	for _, kind := range h.faultIndex() {
		found = append(found, kind.all.firstDuring(h.Faults, op), kind.byNode[h.Value(op.Node).Text()].firstDuring(h.Faults, op), kind.lastBefore(h.Faults, op))
	}
	for _, i := range slices.Compact(slices.Sorted(slices.Values(found))) {
		if i >= 0 {
			near = append(near, h.Faults[i])
		}
	}
	return near
}

// TakeFaults gives h the faults of the history that it was derived from, whose positions it must share.
func (h *History) TakeFaults(from *History) { h.Faults, h.faultIndex = from.Faults, from.faultIndex }

// faultsOfKind holds indexes into a history's Faults.
type faultsOfKind struct {
	all    outlasting
	byNode map[string]outlasting
	byEnd  []int
}

// outlasting is the faults that end later than every one that began before them.
// No other can be the first to overlap an operation.
type outlasting []int

func (f *Fault) until() int32 {
	if f.Return == Never {
		return math.MaxInt32
	}
	return f.Return
}

func (o outlasting) with(faults []Fault, i int) outlasting {
	if len(o) > 0 && faults[o[len(o)-1]].until() >= faults[i].until() {
		return o
	}
	return append(o, i)
}

func (o outlasting) firstDuring(faults []Fault, op *Op) int {
	n := sort.Search(len(o), func(n int) bool { return faults[o[n]].until() > op.Call })
	if n == len(o) || faults[o[n]].Call >= op.Return {
		return -1
	}
	return o[n]
}

func (k *faultsOfKind) lastBefore(faults []Fault, op *Op) int {
	n := sort.Search(len(k.byEnd), func(n int) bool { return faults[k.byEnd[n]].until() > op.Call })
	if n == 0 {
		return -1
	}
	return k.byEnd[n-1]
}

// setFaults takes faults in order of Call. Their index is built when it is first used.
func (h *History) setFaults(faults []Fault) {
	h.Faults, h.faultIndex = faults, sync.OnceValue(func() map[string]*faultsOfKind {
		kinds := map[string]*faultsOfKind{}
		for i, f := range faults {
			k := kinds[f.Kind]
			if k == nil {
				k = &faultsOfKind{byNode: map[string]outlasting{}}
				kinds[f.Kind] = k
			}
			k.all, k.byEnd = k.all.with(faults, i), append(k.byEnd, i)
			for _, node := range f.Nodes {
				k.byNode[node] = k.byNode[node].with(faults, i)
			}
		}
		for _, k := range kinds {
			// Of those that end together, the first to begin counts as the last.
			slices.SortFunc(k.byEnd, func(i, j int) int { return cmp.Or(cmp.Compare(faults[i].until(), faults[j].until()), j-i) })
		}
		return kinds
	})
}
