package main

import (
	"encoding/json"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"example.com/kv/wire"
)

// patience bounds the wait for Raft to take a request, and for the leader to
// answer a forwarded one.
const patience = time.Second

// words is the length of each request.
var words = map[string]int{
	"GET": 2, "PUT": 3, "APPEND": 3, "DELETE": 2, "CAS": 4,
	"STATUS": 1, "ADD": 3, "PROMOTE": 3, "REMOVE": 3,
}

type node struct {
	raft                    *raft.Raft
	store                   *store
	localReads, verifyReads bool
	// caughtUp is the latest term in which this node, as leader, has applied all earlier entries.
	caughtUp atomic.Uint64
}

// serve answers one connection's requests in order.
func (n *node) serve(conn net.Conn, mayForward bool) {
	client := wire.NewConn(conn)
	defer client.Close()
	var leader upstream
	defer leader.Close()
	for {
		req, err := client.Receive()
		if err != nil {
			return
		}
		var reply wire.Message
		switch leaderAddr, _ := n.raft.LeaderWithID(); {
		case len(req) != words[req[0]]:
			reply = wire.Message{"REFUSED", "bad request"}
		case req[0] == "STATUS":
			reply = n.status()
		case req[0] == "GET" && n.localReads:
			reply = n.store.execute(req)
		case mayForward && leaderAddr != "" && n.raft.State() != raft.Leader:
			reply = leader.forward(leaderAddr, req)
		default:
			reply = n.lead(req)
		}
		if client.Send(reply) != nil {
			return
		}
	}
}

// lead puts a request through the log, and by default a read too.
func (n *node) lead(req wire.Message) wire.Message {
	if req[0] == "GET" && n.verifyReads {
		return n.verifiedRead(req)
	}
	switch req[0] {
	case "ADD":
		return outcome(n.raft.AddNonvoter(raft.ServerID(req[1]), raft.ServerAddress(req[2]), 0, patience).Error())
	case "PROMOTE":
		return outcome(n.raft.AddVoter(raft.ServerID(req[1]), raft.ServerAddress(req[2]), 0, patience).Error())
	case "REMOVE":
		return outcome(n.raft.RemoveServer(raft.ServerID(req[1]), 0, patience).Error())
	}
	applied := n.raft.Apply([]byte(req.String()), patience)
	if err := applied.Error(); err != nil {
		return outcome(err)
	}
	return applied.Response().(wire.Message)
}

// verifiedRead is the read that the library offers. It can be stale, because
// VerifyLeader counts answers to heartbeats that were sent before the read arrived.
func (n *node) verifiedRead(req wire.Message) wire.Message {
	term := n.raft.CurrentTerm()
	if n.caughtUp.Load() != term {
		if err := n.raft.Barrier(patience).Error(); err != nil {
			return outcome(err)
		}
		n.caughtUp.Store(term)
	}
	if err := n.raft.VerifyLeader().Error(); err != nil {
		return outcome(err)
	}
	if n.raft.CurrentTerm() != term {
		return outcome(raft.ErrNotLeader)
	}
	return n.store.execute(req)
}

// outcome says REFUSED only for errors that come before the entry is in the
// log. After ErrLeadershipLost, the next leader may still commit it.
func outcome(err error) wire.Message {
	switch {
	case err == nil:
		return wire.Message{"OK", ""}
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrEnqueueTimeout):
		return wire.Message{"REFUSED", err.Error()}
	}
	return wire.Message{"UNKNOWN", err.Error()}
}

func (n *node) status() wire.Message {
	members := n.raft.GetConfiguration().Configuration().Servers
	status := struct {
		Term     uint64          `json:"term"`
		Leading  bool            `json:"leading"`
		Voters   []raft.ServerID `json:"voters"`
		Learners []raft.ServerID `json:"learners"`
		Changing bool            `json:"changing"`
	}{Term: n.raft.CurrentTerm(), Leading: n.raft.State() == raft.Leader, Changing: !n.store.hasCommitted(members)}
	for _, member := range members {
		if member.Suffrage == raft.Voter {
			status.Voters = append(status.Voters, member.ID)
		} else {
			status.Learners = append(status.Learners, member.ID)
		}
	}
	text, err := json.Marshal(status)
	if err != nil {
		return outcome(err)
	}
	return wire.Message{"OK", string(text)}
}

// upstream is one client's connection to the leader.
type upstream struct {
	wire.Caller
	addr raft.ServerAddress
}

func (u *upstream) forward(leader raft.ServerAddress, req wire.Message) wire.Message {
	if u.addr != leader {
		u.Close()
		u.addr = leader
		u.Dial = func() (net.Conn, error) { return dialPeer(leader, forwardTraffic, patience) }
	}
	return u.Call(req, patience)
}
