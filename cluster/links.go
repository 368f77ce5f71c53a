package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Link is one direction of bytes between two nodes, whichever of them dialled.
type Link struct{ From, To string }

// Clients stands in a Link for all of a node's clients. Only a PacketSwitcher has gates on their links.
const Clients = "clients"

// Mode is what a link does with bytes. A larger mode lets less through.
type Mode int

// The modes.
const (
	Open    Mode = iota
	Lossy        // packets are dropped at random; only on a PacketSwitcher
	Delayed      // bytes pass late
	Paced        // bytes wait, and pass one packet at a time, oldest first; on a proxy, one read's worth
	Held         // bytes wait, in bounded buffers, for another mode
	Cut          // no byte passes; connections are reset
)

func (m Mode) String() string {
	return [...]string{"open", "lossy", "delayed", "paced", "held", "cut"}[m]
}

// Gate is the state of a link. The zero Gate is open.
type Gate struct {
	Mode Mode
	// Delay is how long each byte takes on a Delayed link, and the time between
	// two packets at a Paced gate, which its links pass in turns.
	Delay time.Duration
	// Drip, if set, has a Delayed link pass only this many bytes of a connection
	// in each Delay, so that messages which were sent together arrive apart.
	Drip int
	// Loss is the share of its packets that a Lossy link drops, from 0 to 1.
	Loss float64

	turns *turns
}

// turns is one queue for all the links at a Paced gate. With a queue for each link,
// the held packets would run out sooner, and a newer packet could overtake them on another link.
type turns struct {
	mu   sync.Mutex
	last time.Time
}

// Pace returns a Paced gate.
func Pace(gap time.Duration) Gate { return Gate{Mode: Paced, Delay: gap, turns: new(turns)} }

// Book returns when a packet that comes to a Paced gate now may pass it.
func (g Gate) Book(now time.Time) time.Time {
	g.turns.mu.Lock()
	defer g.turns.mu.Unlock()
	if g.turns.last.Before(now) {
		g.turns.last = now
	}
	g.turns.last = g.turns.last.Add(g.Delay)
	return g.turns.last
}

// String is the gate's words in a fault's record.
func (g Gate) String() string {
	delay := g.Delay.Round(100 * time.Microsecond)
	switch {
	case g.Mode == Lossy:
		return fmt.Sprintf("lossy (%.0f%% of packets)", 100*g.Loss)
	case g.Mode == Paced:
		return fmt.Sprintf("paced (a packet every %v)", delay)
	case g.Mode == Delayed && g.Drip > 0:
		return fmt.Sprintf("delayed (%d bytes every %v)", g.Drip, delay)
	case g.Mode == Delayed:
		return fmt.Sprintf("delayed (by %v)", delay)
	}
	return g.Mode.String()
}

// stricter keeps the loss of either, since a link can be both slow and lossy.
func (g Gate) stricter(other Gate) Gate {
	if cmp.Or(cmp.Compare(g.Mode, other.Mode), cmp.Compare(g.Delay, other.Delay)) < 0 {
		g, other = other, g
	}
	g.Loss = max(g.Loss, other.Loss)
	return g
}

// Stranger stands in a Link for a sender or receiver that could be any node.
const Stranger = ""

// Links holds the gates between all nodes. Gates stack: a link obeys the
// strictest of those that are applied to it.
type Links struct {
	mu      sync.Mutex
	layers  []*layer
	gates   map[Link]Gate // what the layers add up to, without the open ones
	changed chan struct{} // closed and replaced by each change
	obey    []func()
}

type layer struct {
	gate  Gate
	links []Link
}

// NewLinks returns links that are all open.
func NewLinks() *Links { return &Links{changed: make(chan struct{})} }

// Apply puts links behind a gate, for every byte that is sent from now until undo.
func (l *Links) Apply(gate Gate, links ...Link) (undo func()) {
	if gate.Mode == Paced && gate.turns == nil {
		gate.turns = new(turns)
	}
	added := &layer{gate, links}
	l.update(func() { l.layers = append(l.layers, added) })
	return func() {
		l.update(func() { l.layers = slices.DeleteFunc(l.layers, func(other *layer) bool { return other == added }) })
	}
}

// OnChange has obey called after each change, before Apply or its undo returns.
func (l *Links) OnChange(obey func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.obey = append(l.obey, obey)
}

func (l *Links) update(change func()) {
	l.mu.Lock()
	change()
	l.gates = map[Link]Gate{}
	for _, layer := range l.layers {
		for _, link := range layer.links {
			for _, key := range []Link{link, {Stranger, link.To}, {link.From, Stranger}} {
				l.gates[key] = l.gates[key].stricter(layer.gate)
			}
		}
	}
	close(l.changed)
	l.changed = make(chan struct{})
	obey := l.obey
	l.mu.Unlock()
	for _, f := range obey {
		f()
	}
}

// Gate returns a link's state, and a channel that closes when it may have
// changed. A Stranger gets the strictest gate that might apply.
func (l *Links) Gate(link Link) (Gate, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.gates[link], l.changed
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
