package loopback

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"faultline/cluster"

	"golang.org/x/sync/errgroup"
)

// refusalPause slows down a node that redials a cut link in a tight loop.
const refusalPause = 100 * time.Millisecond

// A connection keeps at most this many reads of this size waiting. More bytes wait in its sockets.
const maxChunks, chunkSize = 128, 32 << 10

var errCut = errors.New("link is cut")

// proxy carries the connections that peers dial to one node.
type proxy struct {
	node     cluster.Node
	links    *cluster.Links
	dialler  func(net.Conn) string // the node that dialled, or stranger
	bypasses *bypassFinder         // must not take the proxy's own connections for a peer's
}

// serve returns when ctx has ended and all connections are closed.
func (p proxy) serve(ctx context.Context, listener net.Listener) error {
	context.AfterFunc(ctx, func() { listener.Close() })
	var conns errgroup.Group
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return conns.Wait()
		}
		if err != nil {
			return err
		}
		conns.Go(func() error {
			p.carry(ctx, conn.(*net.TCPConn))
			return nil
		})
	}
}

func (p proxy) carry(ctx context.Context, in *net.TCPConn) {
	link := cluster.Link{From: p.dialler(in), To: p.node.Name}
	out, err := p.connect(ctx, link)
	if err != nil {
		reset(in)
		return
	}
	defer in.Close()
	defer out.Close()

	finished := make(chan struct{})
	pumps, ctx := errgroup.WithContext(ctx)
	pumps.Go(func() error { return p.pump(ctx, link, in, out) })
	pumps.Go(func() error { return p.pump(ctx, cluster.Link{From: link.To, To: link.From}, out, in) })
	go func() {
		defer close(finished)
		if p.awaitCut(ctx, link) {
			reset(in)
			reset(out)
		}
		in.Close()
		out.Close()
	}()
	_ = pumps.Wait() // how a connection ended is the nodes' business
	<-finished
}

func (p proxy) connect(ctx context.Context, link cluster.Link) (*net.TCPConn, error) {
	if gate, changed := p.links.Gate(link); gate.Mode == cluster.Cut {
		select {
		case <-changed:
		case <-ctx.Done():
		case <-time.After(refusalPause):
		}
		return nil, errCut
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.node.PeerAddr)
	if err != nil {
		return nil, err
	}
	p.bypasses.proxied(p.node.Name, addrPort(conn.LocalAddr()), addrPort(conn.RemoteAddr()))
	return conn.(*net.TCPConn), nil
}

// awaitCut returns true once the link is cut, or false when ctx ends first.
func (p proxy) awaitCut(ctx context.Context, link cluster.Link) bool {
	for {
		gate, changed := p.links.Gate(link)
		if gate.Mode == cluster.Cut {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// chunk is what one read returned, which is the nearest that a proxy has to a packet.
type chunk struct {
	data []byte
	err  error
	// turn is when it may pass gate, if that is paced.
	gate cluster.Gate
	turn time.Time
}

// at books a turn for the chunk, if it is new to a paced gate.
func (c chunk) at(gate cluster.Gate) chunk {
	if gate.Mode == cluster.Paced && gate != c.gate {
		c.gate, c.turn = gate, gate.Book(time.Now())
	}
	return c
}

// pump copies one direction of a connection through its gate.
func (p proxy) pump(ctx context.Context, link cluster.Link, src, dst *net.TCPConn) (err error) {
	buf := make([]byte, chunkSize)
	for err == nil {
		n, readErr := src.Read(buf)
		if readErr != nil || !p.waits(link) {
			err = p.pass(ctx, link, src, dst, chunk{data: buf[:n], err: readErr})
			continue
		}
		for next := range p.readAhead(ctx, link, src, buf[:n]) {
			if err = p.pass(ctx, link, src, dst, next); err != nil {
				break
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return dst.CloseWrite()
	}
	return err
}

func (p proxy) waits(link cluster.Link) bool {
	gate, _ := p.links.Gate(link)
	return gate.Mode == cluster.Held || gate.Mode == cluster.Paced
}

// readAhead goes on reading for as long as bytes must wait. In the socket they
// would run together, and a Paced link would pass them all in one turn.
func (p proxy) readAhead(ctx context.Context, link cluster.Link, src *net.TCPConn, first []byte) <-chan chunk {
	chunks := make(chan chunk, maxChunks)
	gate, _ := p.links.Gate(link)
	chunks <- chunk{data: first}.at(gate)
	go func() {
		defer close(chunks)
		buf := make([]byte, chunkSize)
		for more := true; more; {
			n, err := src.Read(buf)
			gate, _ := p.links.Gate(link)
			select {
			case chunks <- chunk{data: slices.Clone(buf[:n]), err: err}.at(gate):
			case <-ctx.Done():
				return
			}
			more = err == nil && p.waits(link)
		}
	}()
	return chunks
}

// pass takes a chunk through the gate, and then returns its error. The end of
// the stream is news too, so it waits like a byte.
func (p proxy) pass(ctx context.Context, link cluster.Link, src, dst *net.TCPConn, c chunk) error {
	for {
		size, err := p.admit(ctx, link, c)
		if err != nil {
			reset(src)
			reset(dst)
			return err
		}
		if _, err := dst.Write(c.data[:size]); err != nil {
			return err
		}
		if c.data = c.data[size:]; len(c.data) == 0 {
			return c.err
		}
	}
}

// admit waits until bytes may cross the link, and returns how many of the chunk's may.
func (p proxy) admit(ctx context.Context, link cluster.Link, c chunk) (int, error) {
	for n := len(c.data); ; {
		gate, changed := p.links.Gate(link)
		var due <-chan time.Time
		switch gate.Mode {
		case cluster.Open, cluster.Lossy: // a stream cannot lose a part
			return n, nil
		case cluster.Cut:
			return 0, errCut
		case cluster.Delayed:
			due = time.After(gate.Delay)
		case cluster.Paced:
			c = c.at(gate)
			due = time.After(time.Until(c.turn))
		}
		select {
		case <-due:
			if gate.Drip > 0 {
				n = min(n, gate.Drip)
			}
			return n, nil
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// reset closes a connection so that its peer sees an error, not an orderly end.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	conn.Close()
}
