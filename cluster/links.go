package cluster

import (
	"sync"
	"time"
)

// Link is one direction of bytes between two nodes, whichever of them dialled.
type Link struct{ From, To string }

// Mode is what a link does with bytes. A larger mode lets less through.
type Mode int

// The modes.
const (
	Open    Mode = iota
	Delayed      // bytes pass late
	Held         // bytes wait, in the sockets' bounded buffers, for another mode
	Cut          // no byte passes; connections are reset
)

func (m Mode) String() string { return [...]string{"open", "delayed", "held", "cut"}[m] }

// Gate is the state of a link. The zero Gate is open.
type Gate struct {
	Mode Mode
	// Delay is how long each batch of bytes waits on a Delayed link.
	Delay time.Duration
	// Drip, if set, limits a Delayed link's batches to this many bytes, so that
	// messages which were sent together arrive apart.
	Drip int
}

// stranger stands for the dialler of a connection that no node was found to own.
const stranger = ""

// Links holds the gates between all nodes.
type Links struct {
	mu      sync.Mutex
	gates   map[Link]Gate // without the open ones
	changed chan struct{} // closed and replaced by each Set
	used    map[string]bool
}

func newLinks() *Links {
	return &Links{gates: map[Link]Gate{}, changed: make(chan struct{}), used: map[string]bool{}}
}

// Set puts links into a state. It holds for every byte that is sent after Set returns.
func (l *Links) Set(gate Gate, links ...Link) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, link := range links {
		if gate.Mode == Open {
			delete(l.gates, link)
		} else {
			l.gates[link] = gate
		}
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// Used reports whether a connection that is known to be a node's has joined
// this node to a peer through a proxy.
func (l *Links) Used(node string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.used[node]
}

func (l *Links) markUsed(link Link) {
	if link.From == stranger || link.From == link.To {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[link.From], l.used[link.To] = true, true
}

// gate returns a link's state, and a channel that closes when it may have changed.
func (l *Links) gate(link Link) (Gate, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if link.From != stranger && link.To != stranger {
		return l.gates[link], l.changed
	}
	// A stranger could be any node, so it gets the strictest gate that might apply.
	var strictest Gate
	for other, gate := range l.gates {
		if (other.From == link.From || other.To == link.To) && gate.Mode > strictest.Mode {
			strictest = gate
		}
	}
	return strictest, l.changed
}

// Between returns the links from each of some nodes to each of others.
func Between(from, to []string) []Link {
	var links []Link
	for _, a := range from {
		for _, b := range to {
			if a != b {
				links = append(links, Link{a, b})
			}
		}
	}
	return links
}
