package testbed

import (
	"os"

	"golang.org/x/time/rate"

	"faultline/cluster"
	"faultline/runfolder"
)

// logNotes records when each node's log grew.
type logNotes struct {
	marks []runfolder.LogMark
	// next has each node's latest size, and when it was last seen to have it.
	next map[string]runfolder.LogMark
	// A quiet log gets a mark whenever it has grown, and a busy one a few each second.
	limits map[string]*rate.Limiter
}

func newLogNotes(nodes []string) *logNotes {
	const perSecond, burst = 5, 100
	n := &logNotes{next: map[string]runfolder.LogMark{}, limits: map[string]*rate.Limiter{}}
	for _, node := range nodes {
		n.limits[node] = rate.NewLimiter(perSecond, burst)
	}
	return n
}

// look takes the size of each log. The last look is never left out.
func (n *logNotes) look(c *cluster.Cluster, now func() int64, last bool) {
	for _, node := range c.Names() {
		mark, before := n.next[node], now()
		info, err := os.Stat(c.LogPath(node))
		if err != nil {
			continue
		}
		if info.Size() != mark.Size {
			if !last && !n.limits[node].Allow() {
				continue
			}
			mark.Time, mark.Node, mark.Size = now(), node, info.Size()
			n.marks = append(n.marks, mark)
		}
		mark.Since = before
		n.next[node] = mark
	}
}
