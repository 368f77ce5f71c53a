package namespaces

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"faultline/cluster"
)

func tcpSegment(seq uint32, flags byte, payload []byte) segment {
	blank := make(packet, ipStart+2*minHeader)
	blank[ipStart], blank[ipStart+9], blank[ipStart+minHeader+12] = 0x45, unix.IPPROTO_TCP, 5<<4
	s, _ := blank.segment()
	return s.rewritten(seq, 1, flags, payload)
}

// rig is a wire on a clock of its own, with what came out of it.
type rig struct {
	wire
	now       time.Time
	delivered []segment
	times     []time.Duration
}

func newRig() *rig {
	r := &rig{now: time.Unix(0, 0)}
	r.back = func(packet) {}
	r.onward = func(p packet) {
		s, _ := slices.Clone(p).segment()
		r.delivered, r.times = append(r.delivered, s), append(r.times, r.now.Sub(time.Unix(0, 0)))
	}
	return r
}

func (r *rig) send(gate cluster.Gate, s segment) {
	r.accept(s.packet, gate, func() cluster.Gate { return cluster.Gate{} }, func() time.Time { return r.now })
	r.advance(gate, r.now)
}

func (r *rig) pass(gate cluster.Gate, d time.Duration) {
	end := r.now.Add(d)
	for next := r.advance(gate, r.now); !next.IsZero() && !next.After(end); next = r.advance(gate, r.now) {
		r.now = next
	}
	r.now = end
}

func TestWhenPacketsLeave(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		gate cluster.Gate
		want []time.Duration // for three packets of 4 bytes, sent a second apart
	}{
		"open":    {cluster.Gate{}, []time.Duration{0, s, 2 * s}},
		"delayed": {cluster.Gate{Mode: cluster.Delayed, Delay: 10 * s}, []time.Duration{10 * s, 11 * s, 12 * s}},
		"paced":   {cluster.Pace(10 * s), []time.Duration{10 * s, 20 * s, 30 * s}},
		"drip":    {cluster.Gate{Mode: cluster.Delayed, Delay: 10 * s, Drip: 6}, []time.Duration{10 * s, 10 * s, 20 * s, 20 * s}},
		"held":    {cluster.Gate{Mode: cluster.Held}, nil},
		"lost":    {cluster.Gate{Mode: cluster.Lossy, Loss: 1}, nil},
	} {
		r := newRig()
		for i := range uint32(3) {
			r.send(c.gate, tcpSegment(4*i, flagACK, []byte("data")))
			r.pass(c.gate, s)
		}
		r.pass(c.gate, time.Hour)
		if !slices.Equal(r.times, c.want) {
			t.Errorf("%s: at %v, want %v", name, r.times, c.want)
		}
	}
}

// The sender here never hears an acknowledgement, so it repeats itself at will.
func TestGatesThatOnlyWaitDeliverEachByteOnceAndInOrder(t *testing.T) {
	gates := []cluster.Gate{
		{}, {Mode: cluster.Held}, cluster.Pace(3), {Mode: cluster.Delayed, Delay: 5}, {Mode: cluster.Delayed, Delay: 2, Drip: 3},
	}
	rapid.Check(t, func(t *rapid.T) {
		r, gate := newRig(), cluster.Gate{}
		first := rapid.SampledFrom([]uint32{0, 1<<32 - 20, 1<<31 - 20}).Draw(t, "first")
		var sent []byte
		received := func() (all []byte) {
			for _, s := range r.delivered {
				if s.seq() != first+uint32(len(all)) {
					t.Fatalf("byte %d arrived after %d bytes", s.seq()-first, len(all))
				}
				all = append(all, s.packet[s.data:]...)
			}
			return all
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				data := rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "data")
				r.send(gate, tcpSegment(first+uint32(len(sent)), flagACK, data))
				sent = append(sent, data...)
			},
			"retransmit": func(t *rapid.T) {
				if from := len(received()); from < len(sent) {
					to := rapid.IntRange(from+1, len(sent)).Draw(t, "to")
					r.send(gate, tcpSegment(first+uint32(from), flagACK, sent[from:to]))
				}
			},
			"wait": func(t *rapid.T) {
				gate = rapid.SampledFrom(gates).Draw(t, "gate")
				r.pass(gate, time.Duration(rapid.IntRange(0, 8).Draw(t, "time")))
			},
		})
		r.pass(cluster.Gate{}, 0)
		if got := received(); !bytes.Equal(got, sent) || r.queue.bytes != 0 || len(r.queue.streams) != 0 {
			t.Fatalf("sent %x, received %x, and left %+v", sent, got, r.queue)
		}
	})
}

func TestHeldDataCarriesTheAcknowledgementThatOvertookIt(t *testing.T) {
	r, held := newRig(), cluster.Gate{Mode: cluster.Held}
	r.send(held, tcpSegment(0, flagACK, []byte("data")))
	r.send(held, tcpSegment(4, flagACK, nil).withAck(1<<24))
	r.pass(cluster.Gate{}, 0)
	if len(r.delivered) != 2 || r.delivered[1].size() != 4 || r.delivered[1].ack() != 1<<24 {
		t.Errorf("delivered %v", r.delivered)
	}
}

func TestAHeldFloodIsBounded(t *testing.T) {
	for _, size := range []int{1, mtu - 2*minHeader} {
		r, datagram := newRig(), tcpSegment(0, 0, make([]byte, size))
		datagram.packet[ipStart+9] = unix.IPPROTO_UDP
		for range 2 * maxQueuedPackets {
			r.send(cluster.Gate{Mode: cluster.Held}, datagram)
		}
		if n := len(r.queue.waiting); n == 0 || n > maxQueuedPackets || r.queue.bytes > maxQueuedBytes {
			t.Errorf("%d packets and %d bytes wait", n, r.queue.bytes)
		}
	}
}

// A node that runs as root can send any bytes at all.
func FuzzPacket(f *testing.F) {
	f.Add([]byte(tcpSegment(7, flagACK|flagFIN, []byte("data")).packet))
	f.Add([]byte(tcpSegment(7, flagSYN, nil).packet))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !packet(data).wellFormed() {
			return
		}
		for _, gate := range []cluster.Gate{{Mode: cluster.Cut}, {Mode: cluster.Delayed, Delay: 1, Drip: 3}} {
			r := newRig()
			r.send(gate, segment{packet: data})
			r.pass(gate, time.Hour)
			if !r.queue.empty() || r.queue.bytes != 0 || len(r.queue.streams) != 0 {
				t.Errorf("%v left %+v", gate.Mode, r.queue)
			}
		}
	})
}

func TestLinksAtOnePacedGateTakeTurnsOldestFirst(t *testing.T) {
	const s = time.Second
	gate, first, second := cluster.Pace(10*s), newRig(), newRig()
	for i, r := range []*rig{first, first, second, first} {
		r.send(gate, tcpSegment(4*uint32(i), flagACK, []byte("data")))
	}
	first.pass(gate, time.Hour)
	second.pass(gate, time.Hour)
	if !slices.Equal(first.times, []time.Duration{10 * s, 20 * s, 40 * s}) || !slices.Equal(second.times, []time.Duration{30 * s}) {
		t.Errorf("packets left at %v and %v", first.times, second.times)
	}
}
