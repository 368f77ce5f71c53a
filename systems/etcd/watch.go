package etcd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"faultline/cluster"
	"faultline/internal/wait"
)

// watch reads one stream of the server's. The client library would resume a
// broken one by itself, and so hide what the server sent.
func (c *client) watch(ctx context.Context, req cluster.Request) (cluster.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewWatchClient(c.etcd.ActiveConnection()).Watch(ctx)
	if err != nil {
		return cluster.Reply{}, err
	}
	// If this fails, Recv says why.
	_ = stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{
		CreateRequest: &pb.WatchCreateRequest{Key: []byte(req.Key), StartRevision: req.Revision},
	}})
	created, err := stream.Recv()
	if err != nil {
		return cluster.Reply{}, err
	} else if !created.Created || created.Canceled {
		return cluster.Reply{}, fmt.Errorf("the watch was refused: %s", created.CancelReason)
	}
	reply := cluster.Reply{Revision: cmp.Or(req.Revision, created.Header.Revision+1)}
	defer time.AfterFunc(req.Wait, cancel).Stop()
	for len(reply.Events) < cluster.EnoughEvents {
		wait.For(ctx, req.Lag)
		resp, err := stream.Recv()
		switch {
		case err != nil: // what has come so far stands
			return reply, nil
		case resp.Canceled:
			reply.Compacted = resp.CompactRevision
			return reply, nil
		}
		if req.Revision == 0 && len(reply.Events) == 0 && len(resp.Events) > 0 {
			// Newer servers read the header's revision after the watch has begun,
			// so a write in between is both in the header and the first event.
			reply.Revision = min(reply.Revision, resp.Events[0].Kv.ModRevision)
		}
		for _, e := range resp.Events {
			reply.Events = append(reply.Events, cluster.Event{Revision: e.Kv.ModRevision, Value: string(e.Kv.Value)})
		}
	}
	return reply, nil
}
