package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"faultline/cluster"
	"faultline/internal/wait"
)

// peerLag is the time that a follower gets to store what its leader has.
const peerLag = 100 * time.Millisecond

func (s *System) actions() []cluster.Action {
	return []cluster.Action{
		{Name: "step-down", AtLeader: true, Do: stepDown("$JS.API.STREAM.LEADER.STEPDOWN."+stream, appUser)},
		{Name: "meta-step-down", Do: stepDown("$JS.API.META.LEADER.STEPDOWN", systemUser)},
		{Name: "scale", Do: s.scale},
		{Name: "remove-peer", Do: s.removePeer},
	}
}

// administer does one request at a node, on a connection of its own.
func administer(ctx context.Context, at cluster.Node, user string, do func(context.Context, session) error) error {
	l := &link{addr: at.ClientAddr, user: user}
	defer l.Close()
	return l.use(ctx, do)
}

func stepDown(subject, user string) func(context.Context, cluster.Node, []cluster.Node) (string, error) {
	return func(ctx context.Context, at cluster.Node, _ []cluster.Node) (string, error) {
		return "the leader stepped down", administer(ctx, at, user, func(ctx context.Context, c session) error { return c.call(ctx, subject, "", nil) })
	}
}

// scale takes the stream down to one replica, which runs without Raft, and up again.
func (s *System) scale(ctx context.Context, at cluster.Node, nodes []cluster.Node) (string, error) {
	return s.whileShrunk(ctx, at, nodes, 1, func(peers []string) (string, error) { return "only " + peers[0] + " held the stream", nil })
}

// removePeer frees one node of its replica, and then removes a peer, whose place the server gives to that node.
func (s *System) removePeer(ctx context.Context, at cluster.Node, nodes []cluster.Node) (string, error) {
	if len(nodes) < 3 {
		return "", errors.New("it needs at least 3 nodes")
	}
	return s.whileShrunk(ctx, at, nodes, len(nodes)-1, func(peers []string) (string, error) {
		leaving := peers[0]
		if slices.Contains(peers, at.Name) {
			leaving = at.Name
		}
		err := administer(ctx, at, appUser, func(ctx context.Context, c session) error {
			return c.call(ctx, "$JS.API.STREAM.PEER.REMOVE."+stream, fmt.Sprintf(`{"peer":%q}`, leaving), nil)
		})
		if err == nil {
			_, err = s.awaitPeers(ctx, nodes, len(peers), leaving)
		}
		return leaving + " was replaced", err
	})
}

// whileShrunk scales the stream down, calls do with the peers that are left, and scales it up again.
func (s *System) whileShrunk(ctx context.Context, at cluster.Node, nodes []cluster.Node, replicas int, do func(peers []string) (string, error)) (string, error) {
	if !s.resizing.TryLock() {
		return "", errors.New("another change of replicas is under way")
	}
	defer s.resizing.Unlock()
	peers, err := s.resize(ctx, at, nodes, replicas)
	if err != nil {
		return "", fmt.Errorf("scaling down: %w", err)
	}
	outcome, err := do(peers)
	if err == nil {
		_, err = s.resize(ctx, at, nodes, len(nodes))
	}
	return fmt.Sprintf("%s, between scaling to %d and back to %d", outcome, replicas, len(nodes)), err
}

// regrow scales the stream up if this node says that it lacks replicas. It goes by
// the node's word, since a request that timed out may take effect at any later time.
func (s *System) regrow(ctx context.Context, at cluster.Node, nodes []cluster.Node) error {
	r, _ := s.replicaAt(ctx, at)
	shrunk := r.Name == stream && r.Config.Replicas < len(nodes) || r.leads(at) && 1+len(r.Cluster.Replicas) < len(nodes)
	if !shrunk || !s.resizing.TryLock() {
		return nil
	}
	defer s.resizing.Unlock()
	_, err := s.resize(ctx, at, nodes, len(nodes))
	return err
}

func (s *System) resize(ctx context.Context, at cluster.Node, nodes []cluster.Node, replicas int) (peers []string, err error) {
	err = administer(ctx, at, appUser, func(ctx context.Context, c session) error {
		_, err := c.UpdateStream(s.streamConfig(replicas), natsgo.Context(ctx))
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.awaitPeers(ctx, nodes, replicas, "")
}

// awaitPeers waits for a leader that has this many peers, itself included, all
// of which have caught up. It returns them, the leader first.
func (s *System) awaitPeers(ctx context.Context, nodes []cluster.Node, count int, without string) (peers []string, err error) {
	err = wait.Retry(ctx, 3*election, func(ctx context.Context) error {
		for _, node := range nodes {
			r, _ := s.replicaAt(ctx, node)
			if !r.leads(node) || len(r.Cluster.Replicas) != count-1 {
				continue
			}
			wait.For(ctx, peerLag)
			peers = append([]string{node.Name}, s.caughtUp(ctx, nodes, r)...)
			if len(peers) == count && !slices.Contains(peers, without) {
				return nil
			}
		}
		wait.For(ctx, peerLag)
		return fmt.Errorf("no leader has %d current replicas", count)
	})
	return peers, err
}

// caughtUp returns the followers that have the leader's messages. It asks each one,
// since "current" speaks only of the Raft log. A new peer is current while it still
// waits for the messages, and removing the leader then would remove their only copy.
func (s *System) caughtUp(ctx context.Context, nodes []cluster.Node, leader replica) (followers []string) {
	for _, node := range nodes {
		if !slices.ContainsFunc(leader.Cluster.Replicas, func(peer natsgo.PeerInfo) bool { return peer.Name == node.Name && peer.Current }) {
			continue
		}
		if r, _ := s.replicaAt(ctx, node); r.Name == stream && r.State.LastSeq >= leader.State.LastSeq {
			followers = append(followers, node.Name)
		}
	}
	return followers
}
