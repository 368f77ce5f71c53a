package namespaces

import (
	"math/rand/v2"
	"time"

	"faultline/cluster"
)

// wire is one link: what its gate does to packets. It reads no clock and has no lock.
type wire struct {
	onward, back func(packet) // send to the link's receiver, and to its sender

	queue  queue
	gate   cluster.Gate // as of the last advance
	turn   time.Time    // of the next drip; zero if none is planned
	booked []time.Time  // when each queued packet may pass a paced gate
}

// accept sends a packet on or queues it. If any are queued, advance must follow.
//
// A bare TCP acknowledgement carries no news, and the opposite link would stall
// without it. So it never waits, and is stopped only when both links are cut.
func (w *wire) accept(p packet, gate cluster.Gate, opposite func() cluster.Gate, now func() time.Time) {
	if gate.Mode == cluster.Open && w.queue.empty() {
		w.onward(p)
		return
	}
	switch s, isTCP := p.segment(); {
	case rand.Float64() < gate.Loss:
	case !isTCP || !s.onlyAcknowledges():
		w.queue.add(p, now())
	case gate.Mode == cluster.Cut && opposite().Mode == cluster.Cut:
		w.back(s.resetForSender())
	default:
		w.queue.overtake(s)
		w.onward(p)
	}
}

// advance lets go of the packets that are due under a gate. It returns when the
// next one is, or zero if that depends on a change of the gate.
func (w *wire) advance(gate cluster.Gate, now time.Time) (next time.Time) {
	if gate != w.gate {
		w.gate, w.turn, w.booked = gate, time.Time{}, nil
	}
	for !w.queue.empty() {
		switch {
		case gate.Mode == cluster.Cut:
			w.refuse(w.queue.pop())
		case gate.Mode == cluster.Held:
			return time.Time{}
		case gate.Mode == cluster.Paced:
			for len(w.booked) < len(w.queue.waiting) {
				w.booked = append(w.booked, gate.Book(now))
			}
			if now.Before(w.booked[0]) {
				return w.booked[0]
			}
			w.booked = w.booked[1:]
			w.onward(w.queue.pop())
		case gate.Drip > 0:
			if w.turn.IsZero() {
				w.turn = now.Add(gate.Delay)
			}
			if now.Before(w.turn) {
				return w.turn
			}
			w.turn = time.Time{}
			for _, p := range w.queue.drip(gate.Drip) {
				w.onward(p)
			}
		default:
			if due := w.queue.waiting[0].since.Add(gate.Delay); now.Before(due) {
				return due
			}
			w.onward(w.queue.pop())
		}
	}
	return time.Time{}
}

// refuse drops a packet, and resets its TCP connection at both ends. If it only
// dropped, TCP would back off and keep the link down for up to as long again
// after the heal. A gate that loses every packet is that kind of cut.
func (w *wire) refuse(p packet) {
	s, isTCP := p.segment()
	if !isTCP {
		return
	}
	if !s.has(flagSYN) {
		w.onward(s.resetForReceiver())
	}
	if !s.has(flagRST) {
		w.back(s.resetForSender())
	}
}
