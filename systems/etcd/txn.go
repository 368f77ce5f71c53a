package etcd

import (
	"context"
	"math/rand/v2"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"faultline/cluster"
)

// txn does the steps as one transaction. Half of them read at an earlier
// revision, in two ways that leave the result strictly serializable.
func (c *client) txn(ctx context.Context, req cluster.Request) (cluster.Reply, error) {
	txn := c.etcd.Txn(ctx)
	switch past := rand.IntN(4); {
	case past == 0 && req.ReadOnly():
		// The revision was current during this request, which so takes effect then.
		now, err := c.etcd.Get(ctx, req.Key, c.readOptions(req)...)
		if err != nil {
			return cluster.Reply{}, err
		}
		txn.Then(c.ops(req, now.Header.Revision)...)
	case past <= 1 && c.revision > 0:
		// A key that has not changed since a revision reads the same there as now.
		var unchanged []clientv3.Cmp
		for _, step := range req.Steps {
			if step.F == cluster.Get {
				unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(step.Key), "<", c.revision+1))
			}
		}
		txn.If(unchanged...).Then(c.ops(req, c.revision)...).Else(c.ops(req, 0)...)
	default:
		txn.Then(c.ops(req, 0)...)
	}
	resp, err := txn.Commit()
	// The revision is kept for a while, so that some reads reach far back.
	if err != nil {
		c.revision = 0 // it may have been compacted
		// etcd checks the revisions of all steps before it does any of them.
		return cluster.Reply{}, classify(err, []error{rpctypes.ErrCompacted})
	} else if c.revision == 0 || rand.IntN(10) == 0 {
		c.revision = resp.Header.Revision
	}
	return cluster.Reply{Values: results(resp.Responses)}, nil
}

// ops reads at a revision, or with 0 at the latest. A read of the transaction's own write is always at the latest.
func (c *client) ops(req cluster.Request, revision int64) (ops []clientv3.Op) {
	written := map[string]bool{}
	for _, step := range req.Steps {
		switch {
		case step.F == cluster.Put:
			ops, written[step.Key] = append(ops, clientv3.OpPut(step.Key, step.Value)), true
		case written[step.Key]:
			ops = append(ops, clientv3.OpGet(step.Key))
		default:
			ops = append(ops, clientv3.OpGet(step.Key, append(c.readOptions(req), clientv3.WithRev(revision))...))
		}
	}
	return ops
}

func results(responses []*pb.ResponseOp) (values []string) {
	for _, response := range responses {
		values = append(values, valueOf(response.GetResponseRange().GetKvs()))
	}
	return values
}
