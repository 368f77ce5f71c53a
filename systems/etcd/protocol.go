package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"faultline/cluster"
)

// Workloads are those that the protocol offers besides register.
var Workloads = []string{"txn", "watch"}

// Protocol speaks etcd's API to nodes, however they were started. The zero
// value is ready for use.
type Protocol struct {
	// Serializable is as in Options.
	Serializable bool

	mu     sync.Mutex
	names  map[string]string           // by peer URL
	admins map[string]*clientv3.Client // for status and membership, by client address
}

// Introduce tells p the nodes' names. etcd knows a member that has not started
// yet by its peer URL alone.
func (p *Protocol) Introduce(nodes []cluster.Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.names == nil {
		p.names = map[string]string{}
	}
	for _, node := range nodes {
		p.names[peerURL(node)] = node.Name
	}
}

// Client returns a client with a connection of its own.
func (p *Protocol) Client(node cluster.Node) (cluster.Client, error) {
	etcd, err := dial(node)
	if err != nil {
		return nil, err
	}
	return &client{etcd: etcd, serializable: p.Serializable}, nil
}

// Close drops the connections of a run. p can then serve another.
func (p *Protocol) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, admin := range p.admins {
		err = errors.Join(err, admin.Close())
	}
	p.admins, p.names = nil, nil
	return err
}

func (p *Protocol) admin(node cluster.Node) (*clientv3.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if admin, ok := p.admins[node.ClientAddr]; ok {
		return admin, nil
	}
	admin, err := dial(node)
	if err != nil {
		return nil, err
	}
	if p.admins == nil {
		p.admins = map[string]*clientv3.Client{}
	}
	p.admins[node.ClientAddr] = admin
	return admin, nil
}

// member is one entry of a node's member list.
type member struct {
	ID        uint64   `json:"id"`
	PeerURLs  []string `json:"peerURLs"`
	IsLearner bool     `json:"isLearner"`
}

var peerHTTP = &http.Client{Transport: &http.Transport{IdleConnTimeout: 2 * time.Second}}

// reach connects to a node, and returns what it says of itself.
func (p *Protocol) reach(ctx context.Context, node cluster.Node) (*clientv3.Client, *pb.StatusResponse, error) {
	admin, err := p.admin(node)
	if err != nil {
		return nil, nil, err
	}
	if err := connected(ctx, admin); err != nil {
		return nil, nil, err
	}
	status, err := maintenance(admin).Status(ctx, &pb.StatusRequest{})
	return admin, status, err
}

// maintenance uses the client's connection. The client's own methods would open a new one each time.
func maintenance(admin *clientv3.Client) pb.MaintenanceClient {
	return pb.NewMaintenanceClient(admin.ActiveConnection())
}

// membersAt returns the members that a node knows. They come from its peer
// port, because a learner refuses the client API's MemberList.
func membersAt(ctx context.Context, node cluster.Node) ([]member, error) {
	if node.PeerAddr == "" {
		return nil, nil // a cluster that is already running, whose members are not changed
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+node.PeerAddr+"/members", nil)
	if err != nil {
		return nil, err
	}
	resp, err := peerHTTP.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var members []member
	if err := json.NewDecoder(resp.Body).Decode(&members); err != nil {
		return nil, fmt.Errorf("GET %s: %s: %w", req.URL, resp.Status, err)
	}
	return members, nil
}

// Status returns the node's own view. etcd changes members when it applies the
// entry, so the list is never provisional.
func (p *Protocol) Status(ctx context.Context, node cluster.Node) (cluster.Status, error) {
	members, err := membersAt(ctx, node)
	if err != nil {
		return cluster.Status{}, err
	}
	_, resp, err := p.reach(ctx, node)
	if err != nil {
		return cluster.Status{}, err
	}
	status := cluster.Status{Leading: resp.Leader == resp.Header.GetMemberId(), Term: resp.RaftTerm}
	for _, m := range members {
		name, err := p.nameOf(m)
		switch {
		case err != nil:
			return cluster.Status{}, err
		case m.IsLearner:
			status.Learners = append(status.Learners, name)
		default:
			status.Voters = append(status.Voters, name)
		}
	}
	slices.Sort(status.Voters)
	slices.Sort(status.Learners)
	return status, nil
}

func (p *Protocol) nameOf(m member) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, url := range m.PeerURLs {
		if name, ok := p.names[url]; ok {
			return name, nil
		}
	}
	return "", fmt.Errorf("member %x advertises %v, which is no node's proxy address", m.ID, m.PeerURLs)
}

// changeRefusals are the errors with which etcd rejects a change of members.
var changeRefusals = append([]error{
	rpctypes.ErrMemberExist,
	rpctypes.ErrPeerURLExist,
	rpctypes.ErrMemberNotFound,
	rpctypes.ErrMemberNotLearner,
	rpctypes.ErrMemberLearnerNotReady,
	rpctypes.ErrMemberNotEnoughStarted,
	rpctypes.ErrTooManyLearners,
	rpctypes.ErrUnhealthy,
}, requestRefusals...)

// Reconfigure adds a learner, promotes one, or removes a member.
func (p *Protocol) Reconfigure(ctx context.Context, via cluster.Node, change cluster.Change) error {
	nodes := slices.Concat(change.Add, change.Promote, change.Remove)
	if len(nodes) != 1 {
		return fmt.Errorf("%w: etcd changes one member at a time, not %d", cluster.ErrNotApplied, len(nodes))
	}
	admin, _, err := p.reach(ctx, via)
	if err != nil {
		return fmt.Errorf("%w: %w", cluster.ErrNotApplied, err)
	}
	members, err := membersAt(ctx, via)
	if err != nil {
		return fmt.Errorf("%w: listing the members: %w", cluster.ErrNotApplied, err)
	}
	url := peerURL(nodes[0])
	at := slices.IndexFunc(members, func(m member) bool { return slices.Contains(m.PeerURLs, url) })
	switch {
	case len(change.Add) > 0:
		err = addLearner(ctx, admin, url)
	case at < 0:
		err = rpctypes.ErrMemberNotFound
	case len(change.Promote) > 0:
		_, err = admin.MemberPromote(ctx, members[at].ID)
	default:
		_, err = admin.MemberRemove(ctx, members[at].ID)
	}
	return classify(err, changeRefusals)
}

// addLearner allows for how etcd makes a member's id: from its URL and the
// current second. A node that comes back within the second of its last addition
// would get a removed id, which etcd refuses as "member not found".
func addLearner(ctx context.Context, admin *clientv3.Client, url string) error {
	nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
	_, err := admin.MemberAddAsLearner(ctx, []string{url})
	if !errors.Is(err, rpctypes.ErrMemberNotFound) {
		return err
	}
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(nextSecond)):
		_, err = admin.MemberAddAsLearner(ctx, []string{url})
	}
	return err
}
