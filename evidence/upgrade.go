package evidence

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Upgrade is how far a rolling upgrade came.
type Upgrade struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Old and New are the members on each version, at the end.
	Old []string `json:"old"`
	New []string `json:"new"`
	// Mixed is how much of the load had members on both.
	Mixed Seconds `json:"mixed_seconds"`
}

func (u Upgrade) String() string {
	text := fmt.Sprintf("from %s to %s, with both among the members for %v", u.From, u.To, u.Mixed)
	if len(u.Old) > 0 {
		text += "; " + strings.Join(u.Old, ", ") + " stayed on the old one"
	}
	return text
}

// upgrading is an Upgrade under way.
type upgrading struct {
	latest *Upgrade
	mixed  []Span // the last is open while versions are mixed
}

// Versions records which members are on which version from now on.
func (l *Log) Versions(now Upgrade) {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := &l.upgrading
	slices.Sort(now.Old)
	slices.Sort(now.New)
	was := len(u.mixed) > 0 && u.mixed[len(u.mixed)-1].To == math.MaxInt64
	switch is := len(now.Old) > 0 && len(now.New) > 0; {
	case is && !was:
		u.mixed = append(u.mixed, Span{l.Now(), math.MaxInt64})
	case was && !is:
		u.mixed[len(u.mixed)-1].To = l.Now()
	}
	u.latest = &now
}

func (u upgrading) derive(outside Spans) *Upgrade {
	if u.latest != nil {
		u.latest.Mixed = seconds(Union(u.mixed).Without(outside).Length())
	}
	return u.latest
}
