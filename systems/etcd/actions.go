package etcd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dustin/go-humanize"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"faultline/cluster"
)

// Actions returns what operators do to a live etcd cluster.
func (p *Protocol) Actions() []cluster.Action {
	return []cluster.Action{
		{Name: "compact", Do: p.compact},
		{Name: "defragment", Do: p.defragment},
		{Name: "transfer-leader", AtLeader: true, Do: p.transferLeader},
	}
}

// compact drops the history up to the latest revision that the node has, as
// etcd's guide to maintenance does.
func (p *Protocol) compact(ctx context.Context, at cluster.Node, _ []cluster.Node) (string, error) {
	admin, status, err := p.reach(ctx, at)
	if err != nil {
		return "", err
	}
	revision := status.Header.Revision
	if _, err := admin.Compact(ctx, revision, clientv3.WithCompactPhysical()); err != nil {
		return "", fmt.Errorf("compacting up to revision %d: %w", revision, err)
	}
	return fmt.Sprint("compacted up to revision ", revision), nil
}

func (p *Protocol) defragment(ctx context.Context, at cluster.Node, _ []cluster.Node) (string, error) {
	admin, status, err := p.reach(ctx, at)
	if err != nil {
		return "", err
	}
	if _, err := maintenance(admin).Defragment(ctx, &pb.DefragmentRequest{}); err != nil {
		return "", err
	}
	return "defragmented a database of " + humanize.IBytes(uint64(status.DbSize)), nil
}

func (p *Protocol) transferLeader(ctx context.Context, at cluster.Node, voters []cluster.Node) (string, error) {
	others := slices.DeleteFunc(slices.Clone(voters), func(voter cluster.Node) bool { return voter == at })
	if len(others) == 0 {
		return "", errors.New("there is no other voter")
	}
	successor := others[rand.IntN(len(others))]
	_, status, err := p.reach(ctx, successor)
	if err != nil {
		return "", fmt.Errorf("asking %s for its id: %w", successor.Name, err)
	}
	admin, _, err := p.reach(ctx, at)
	if err != nil {
		return "", err
	}
	if _, err := maintenance(admin).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: status.Header.MemberId}); err != nil {
		return "", fmt.Errorf("handing over to %s: %w", successor.Name, err)
	}
	return "handed over to " + successor.Name, nil
}
