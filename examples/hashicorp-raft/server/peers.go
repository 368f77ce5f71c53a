package main

import (
	"io"
	"net"
	"time"

	"github.com/hashicorp/raft"
)

// The first byte of a connection between nodes says what it carries.
const (
	raftTraffic    = 'R'
	forwardTraffic = 'F' // client requests on their way to the leader
)

// peerPort shares one port between Raft and forwarded requests, so that a
// partition cuts both. It is a raft.StreamLayer.
type peerPort struct {
	net.Listener
	advertised net.Addr
	raftConns  chan net.Conn
}

func listenForPeers(addr, advertise string) (*peerPort, error) {
	advertised, err := net.ResolveTCPAddr("tcp", advertise)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &peerPort{listener, advertised, make(chan net.Conn)}, nil
}

// route hands each connection to Raft or to serveForwarded.
func (p *peerPort) route(serveForwarded func(net.Conn)) error {
	for {
		conn, err := p.Listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			var kind [1]byte
			switch _, err := io.ReadFull(conn, kind[:]); {
			case err != nil:
				conn.Close()
			case kind[0] == raftTraffic:
				p.raftConns <- conn
			default:
				serveForwarded(conn)
			}
		}()
	}
}

func (p *peerPort) Accept() (net.Conn, error) { return <-p.raftConns, nil }

func (p *peerPort) Addr() net.Addr { return p.advertised }

func (p *peerPort) Dial(addr raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	return dialPeer(addr, raftTraffic, timeout)
}

func dialPeer(addr raft.ServerAddress, kind byte, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout("tcp", string(addr), timeout)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{kind}); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// orderedTransport sends heartbeats through Raft's main loop like any other
// message. The library's fast path handles them on another goroutine, where one
// can raise the term while a deposed leader is stamping that term on entries.
type orderedTransport struct{ *raft.NetworkTransport }

func (orderedTransport) SetHeartbeatHandler(func(raft.RPC)) {}
