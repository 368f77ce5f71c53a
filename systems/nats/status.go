package nats

import (
	"context"
	"errors"
	"fmt"

	natsgo "github.com/nats-io/nats.go"

	"faultline/cluster"
)

// monitor asks a node for one of its monitoring pages, which it answers alone.
func monitor[Page any](ctx context.Context, s *System, node cluster.Node, page, options string) (Page, error) {
	l, _ := s.monitors.LoadOrStore(node.ClientAddr, &link{addr: node.ClientAddr, user: systemUser})
	var answer struct{ Data Page }
	err := l.(*link).use(ctx, func(ctx context.Context, c session) error {
		return c.call(ctx, "$SYS.REQ.SERVER."+c.conn.ConnectedServerId()+"."+page, options, &answer)
	})
	return answer.Data, err
}

// replica is a node's view of the stream. It is zero if the node holds none.
type replica struct {
	Name    string
	Config  natsgo.StreamConfig
	State   natsgo.StreamState
	Cluster struct {
		Leader    string
		RaftGroup string            `json:"raft_group"`
		Replicas  []natsgo.PeerInfo // all but the node itself, unless it knows no leader
	}
}

func (s *System) replicaAt(ctx context.Context, node cluster.Node) (replica, error) {
	page, err := monitor[struct {
		Accounts []struct {
			Streams []replica `json:"stream_detail"`
		} `json:"account_details"`
	}](ctx, s, node, "JSZ", `{"account":"APP","streams":true,"config":true}`)
	for _, account := range page.Accounts {
		for _, r := range account.Streams {
			if r.Name == stream {
				return r, nil
			}
		}
	}
	return replica{}, err
}

// leads is careful because a node also names itself as the leader while it has not started Raft.
func (r replica) leads(node cluster.Node) bool {
	return r.Cluster.Leader == node.Name && (r.Config.Replicas == 1 || len(r.Cluster.Replicas) > 0)
}

// Status implements cluster.StatusReporter, for the stream's Raft group. That of the metadata has a leader of its own.
func (s *System) Status(ctx context.Context, node cluster.Node) (cluster.Status, error) {
	r, err := s.replicaAt(ctx, node)
	if err != nil || !r.leads(node) {
		return cluster.Status{}, err
	}
	// Older servers do not have this page, and leave the term at 0.
	groups, _ := monitor[map[string]map[string]struct{ Term uint64 }](ctx, s, node, "RAFTZ", `{"account":"APP"}`)
	return cluster.Status{Leading: true, Term: groups["APP"][r.Cluster.RaftGroup].Term}, nil
}

// Ready implements cluster.ReadyChecker with the server's own health check. It
// also finishes an action that a fault cut short, so that the next fault meets
// a stream with all its replicas.
func (s *System) Ready(ctx context.Context, launch cluster.Launch) error {
	health, err := monitor[struct{ Status, Error string }](ctx, s, launch.Node, "HEALTHZ", "")
	if err != nil {
		return err
	}
	if err := s.regrow(ctx, launch.Node, launch.Members); err != nil {
		return fmt.Errorf("the stream lacks replicas: %w", err)
	}
	if health.Status != "ok" {
		return errors.New("its health check says: " + health.Error)
	}
	return nil
}
