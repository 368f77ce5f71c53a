package spec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"faultline/cluster"
)

const (
	hangUpPatience = 5 * time.Second
	// marker shows that a request is on the wire, whatever the protocol.
	marker = "preflighthangup"
)

// tryHangUps shows the client program a node that takes a request and dies
// before it answers. A program that claims to know the outcome would frame a
// correct store at the first fault, and a healthy cluster cannot reveal that.
func (s *spec) tryHangUps(patience time.Duration) error {
	requests := []cluster.Request{{F: cluster.Get, Key: marker}, {F: cluster.Put, Key: "preflight", Value: marker}}
	if !s.traits.NoCAS {
		requests = append(requests, cluster.Request{F: cluster.CAS, Key: "preflight", From: "1", Value: marker})
	}
	if s.traits.Append {
		requests = append(requests, cluster.Request{F: cluster.Append, Key: "preflight", Value: marker})
	}
	var tries errgroup.Group
	for _, req := range requests {
		tries.Go(func() error { return s.tryHangUp(req, patience) })
	}
	return tries.Wait()
}

// tryHangUp judges an answer only if the request was seen to arrive. After a
// failed handshake, for one, a program may rightly say fail.
func (s *spec) tryHangUp(req cluster.Request, patience time.Duration) error {
	dir, err := os.MkdirTemp("", "faultline-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	arrived := make(chan bool, 1)
	go func() {
		seen := hangUp(listener, patience/10)
		if arrived <- seen; !seen {
			cancel()
		}
	}()

	addr := listener.Addr().String()
	node := cluster.Node{Name: "n1", Dir: dir, ClientAddr: addr, PeerAddr: addr, ProxyAddr: addr}
	program := (&programs{spec: s, all: []cluster.Node{node}}).newProgram(node)
	reply, err := program.Do(ctx, req)
	program.stop()
	listener.Close()

	const complaint = "preflight: the client program answers %s when the node takes its %s and hangs up without a reply; %s"
	switch {
	case !<-arrived:
		return nil
	case err == nil && !reply.Mismatch:
		return fmt.Errorf(complaint, "ok", req.F, "it must answer info, and ok only when the node says so")
	case req.F != cluster.Get && (reply.Mismatch || errors.Is(err, cluster.ErrNotApplied)):
		return fmt.Errorf(complaint, "fail", req.F, "a write that was sent may have applied, so it must answer info")
	}
	return nil
}

// hangUp takes one connection, and closes it once the marker has come, or has
// not come in time.
func hangUp(listener net.Listener, wait time.Duration) (arrived bool) {
	conn, err := listener.Accept()
	if err != nil {
		return false
	}
	defer conn.Close()
	listener.Close() // a dead node refuses a second try
	err = conn.SetReadDeadline(time.Now().Add(wait))
	buffer, size := make([]byte, 64<<10), 0
	for err == nil && !arrived && size < len(buffer) {
		var n int
		n, err = conn.Read(buffer[size:])
		size += n
		arrived = bytes.Contains(buffer[:size], []byte(marker))
	}
	return arrived
}
