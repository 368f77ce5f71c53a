package main

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/raft"

	"example.com/kv/wire"
)

// state is all that the log has produced, and so what a snapshot holds.
type state struct {
	Values  map[string]string
	Members []raft.Server // as last committed
}

// store is the state machine that Raft replicates.
type store struct {
	mu    sync.Mutex
	state state
}

func newStore() *store { return &store{state: state{Values: map[string]string{}}} }

// execute runs a well-formed request on this node's copy.
func (s *store) execute(req wire.Message) wire.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	values, key := s.state.Values, req[1]
	switch req[0] {
	case "GET":
		return wire.Message{"OK", values[key]}
	case "PUT":
		values[key] = req[2]
	case "APPEND":
		values[key] += req[2]
	case "DELETE":
		delete(values, key)
	case "CAS":
		if values[key] != req[2] {
			return wire.Message{"MISMATCH", values[key]}
		}
		values[key] = req[3]
	}
	return wire.Message{"OK", ""}
}

func (s *store) Apply(entry *raft.Log) any {
	return s.execute(wire.Parse(string(entry.Data)))
}

func (s *store) StoreConfiguration(_ uint64, committed raft.Configuration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Members = committed.Servers
}

func (s *store) hasCommitted(members []raft.Server) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Equal(s.state.Members, members)
}

func (s *store) Snapshot() (raft.FSMSnapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return state{maps.Clone(s.state.Values), s.state.Members}, nil
}

func (s *store) Restore(snapshot io.ReadCloser) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state{}
	return json.NewDecoder(snapshot).Decode(&s.state)
}

func (s state) Persist(sink raft.SnapshotSink) error {
	if err := json.NewEncoder(sink).Encode(s); err != nil {
		return err
	}
	return sink.Close()
}

func (state) Release() {}
