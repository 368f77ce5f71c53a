// Command server is a small key-value store on hashicorp/raft. It knows nothing
// of faultline: it stands for a system of your own.
package main

import (
	"flag"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

var (
	name        = flag.String("name", "n1", "this node's name")
	dir         = flag.String("dir", ".", "data folder")
	clientAddr  = flag.String("client", "127.0.0.1:7001", "address to listen on for clients")
	peerAddr    = flag.String("peer", "127.0.0.1:8001", "address to listen on for peers")
	advertise   = flag.String("advertise", "127.0.0.1:8001", "address that peers dial")
	founders    = flag.String("founders", "n1=127.0.0.1:8001", "the first voters, as name=address,...; any other node waits to be added")
	localReads  = flag.Bool("local-reads", false, "answer reads without checking leadership, which makes them stale")
	verifyReads = flag.Bool("verify-reads", false, "answer reads after VerifyLeader, and not through the log")
	fastPath    = flag.Bool("fast-path", false, "let the library handle heartbeats outside its main loop, as it does by default")
	slow        = flag.Bool("default-timeouts", false, "keep the library's timeouts, with which an election takes about 2 s")
)

func main() {
	flag.Parse()
	log.Fatal(run())
}

func run() error {
	peers, err := listenForPeers(*peerAddr, *advertise)
	if err != nil {
		return err
	}
	clients, err := net.Listen("tcp", *clientAddr)
	if err != nil {
		return err
	}
	n := &node{store: newStore(), localReads: *localReads, verifyReads: *verifyReads}
	if n.raft, err = startRaft(n.store, peers); err != nil {
		return err
	}
	go func() { log.Fatal(peers.route(func(conn net.Conn) { n.serve(conn, false) })) }()
	for {
		conn, err := clients.Accept()
		if err != nil {
			return err
		}
		go n.serve(conn, true)
	}
}

func startRaft(fsm raft.FSM, peers *peerPort) (*raft.Raft, error) {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(*name)
	config.LogLevel = "INFO"
	ioTimeout := 10 * time.Second
	if !*slow {
		config.HeartbeatTimeout = 200 * time.Millisecond
		config.ElectionTimeout = 200 * time.Millisecond
		config.LeaderLeaseTimeout = 200 * time.Millisecond
		ioTimeout = time.Second
	}
	config.BatchApplyCh = true
	config.MaxAppendEntries = 512
	// A removed node keeps running, and keeps its data. If it came back empty at
	// the same address, it could elect a node that missed its removal.
	config.ShutdownOnRemove = false

	db, err := raftboltdb.NewBoltStore(filepath.Join(*dir, "raft.db"))
	if err != nil {
		return nil, err
	}
	snapshots, err := raft.NewFileSnapshotStore(*dir, 2, os.Stderr)
	if err != nil {
		return nil, err
	}
	network := raft.NewNetworkTransport(peers, 3, ioTimeout, os.Stderr)
	var transport raft.Transport = orderedTransport{network}
	if *fastPath {
		transport = network
	}
	restarted, err := raft.HasExistingState(db, db, snapshots)
	if err != nil {
		return nil, err
	}
	if members, isFounder := foundingMembers(); isFounder && !restarted {
		if err := raft.BootstrapCluster(config, db, db, snapshots, transport, members); err != nil {
			return nil, err
		}
	}
	return raft.NewRaft(config, fsm, db, db, snapshots, transport)
}

func foundingMembers() (members raft.Configuration, isFounder bool) {
	for founder := range strings.SplitSeq(*founders, ",") {
		id, addr, _ := strings.Cut(founder, "=")
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(addr)})
		isFounder = isFounder || id == *name
	}
	return members, isFounder
}
