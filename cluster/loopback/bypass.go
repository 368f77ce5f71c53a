package loopback

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"faultline/cluster"
	"faultline/cluster/loopback/internal/sockets"
	"faultline/evidence"
)

// minUnidentified is how many connections of unknown origin make a bypass. A
// stray probe of a port should not spoil a run.
const minUnidentified = 5

// target is a port on which a node takes traffic.
type target struct {
	node     string
	protocol sockets.Protocol
	port     uint16
}

// origin is what is known of who dialled a connection. A larger one is surer.
type origin int

const (
	originUnknown  origin = iota // it closed before its owner was seen
	originOutsider               // no node: a status call, a client or a monitor
	originNode
	originProxy
)

// bypassFinder finds the ways around the proxies in snapshots of the sockets.
//
// Any port of a node counts, but for its client port. Clients reach every node
// during a partition, so a follower that forwards a request there is one more
// client.
type bypassFinder struct {
	nodes []cluster.Node
	stale map[connection]bool // closed before the cluster started, on ports that it now has

	mu       sync.Mutex
	senders  map[target]map[string]bool   // the other nodes that were seen to send there
	origins  map[target]map[uint16]origin // of each TCP connection, by its source port
	received map[target]bool              // UDP ports at which datagrams arrived
	unowned  map[sockets.Inode]bool       // diallers that no node held in the last snapshot
}

type connection struct{ local, remote netip.AddrPort }

// newBypassFinder must be called before the nodes start.
func newBypassFinder(nodes []cluster.Node) *bypassFinder {
	f := &bypassFinder{
		nodes: nodes, stale: map[connection]bool{},
		senders: map[target]map[string]bool{}, origins: map[target]map[uint16]origin{}, received: map[target]bool{},
	}
	existing, _ := sockets.List(sockets.TCP, sockets.All) // VerifyLinks says why it fails
	for _, s := range existing {
		f.stale[connection{s.Local, s.Remote}] = true
	}
	return f
}

// proxied notes a connection that a proxy made to its node.
func (f *bypassFinder) proxied(node string, from, to netip.AddrPort) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.noteOrigin(target{node, sockets.TCP, to.Port()}, from, originProxy)
}

func (f *bypassFinder) add(now snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.addTCP(now)
	f.addUDP(now)
}

func (f *bypassFinder) addTCP(now snapshot) {
	listeners := f.listeners(sockets.TCP, now.tcp, now.owners)
	unowned := map[sockets.Inode]bool{}
	for _, s := range now.tcp {
		if !onThisMachine(s) || s.Inode == 0 && f.stale[connection{s.Local, s.Remote}] {
			continue
		}
		if to, accepted := listeners.at(s.Local); accepted {
			f.noteOrigin(to, s.Remote, originUnknown)
			continue
		}
		to, dialled := listeners.at(s.Remote)
		switch from := now.owners[s.Inode]; {
		case !dialled:
		case from != stranger:
			f.noteOrigin(to, s.Local, originNode)
			f.noteSender(to, from)
		case s.Inode == 0:
			f.noteOrigin(to, s.Local, originUnknown)
		default:
			// A node may have closed it just before its files were read. If it
			// is still open in the next snapshot, it was not a node's.
			unowned[s.Inode] = true
			if f.unowned[s.Inode] {
				f.noteOrigin(to, s.Local, originOutsider)
			}
		}
	}
	f.unowned = unowned
}

// addUDP judges a socket with no fixed peer by what it receives, since where it
// sends cannot be seen. One that only sends metrics receives nothing.
func (f *bypassFinder) addUDP(now snapshot) {
	listeners := f.listeners(sockets.UDP, now.udp, now.owners)
	for _, s := range now.udp {
		owner := now.owners[s.Inode]
		if owner == stranger {
			continue
		}
		if to, found := listeners.at(s.Remote); found && onThisMachine(s) {
			f.noteSender(to, owner)
		}
		if to, found := listeners.at(s.Local); found && !s.Connected() && s.Received {
			f.received[to] = true
		}
	}
}

func (f *bypassFinder) noteOrigin(to target, from netip.AddrPort, o origin) {
	if f.origins[to] == nil {
		f.origins[to] = map[uint16]origin{}
	}
	f.origins[to][from.Port()] = max(f.origins[to][from.Port()], o)
}

func (f *bypassFinder) noteSender(to target, from string) {
	if from == to.node {
		return
	}
	if f.senders[to] == nil {
		f.senders[to] = map[string]bool{}
	}
	f.senders[to][from] = true
}

// onThisMachine reports whether a socket is connected to another of this machine.
func onThisMachine(s sockets.Socket) bool {
	return s.Connected() && (s.Remote.Addr().IsLoopback() || s.Remote.Addr() == s.Local.Addr())
}

// listeners holds the nodes' targets by address.
type listeners map[netip.AddrPort]target

func (f *bypassFinder) listeners(protocol sockets.Protocol, all []sockets.Socket, owners map[sockets.Inode]string) listeners {
	found := listeners{}
	for _, s := range all {
		// A connected UDP socket still takes datagrams from its peer.
		if node := owners[s.Inode]; node != stranger && (!s.Connected() || protocol == sockets.UDP) {
			found[s.Local] = target{node, protocol, s.Local.Port()}
		}
	}
	for _, node := range f.nodes {
		// The peer port is watched while its node is down too, for what it left behind.
		peer, client := netip.MustParseAddrPort(node.PeerAddr), netip.MustParseAddrPort(node.ClientAddr)
		found[peer] = target{node.Name, protocol, peer.Port()}
		maps.DeleteFunc(found, func(addr netip.AddrPort, _ target) bool { return addr.Port() == client.Port() })
	}
	return found
}

// at returns the target that traffic to an address reaches.
func (l listeners) at(addr netip.AddrPort) (target, bool) {
	for _, ip := range []netip.Addr{addr.Addr(), netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		if to, found := l[netip.AddrPortFrom(ip, addr.Port())]; found {
			return to, true
		}
	}
	return target{}, false
}

func (f *bypassFinder) list() []evidence.Bypass {
	f.mu.Lock()
	defer f.mu.Unlock()
	var list []evidence.Bypass
	add := func(from string, to target) {
		list = append(list, evidence.Bypass{From: from, To: to.node, Protocol: to.protocol.String(), Port: int(to.port)})
	}
	for to, senders := range f.senders {
		for from := range senders {
			add(from, to)
		}
	}
	for to := range f.received {
		if f.senders[to] == nil {
			add(unidentified, to)
		}
	}
	for to := range f.origins {
		if f.senders[to] == nil && f.unexplained(to) {
			add(unidentified, to)
		}
	}
	slices.SortFunc(list, func(a, b evidence.Bypass) int {
		return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.From, b.From))
	})
	return list
}

// unexplained reports whether a port's connections of unknown origin must come from
// peers. They need not if an outsider, such as a client, was seen to dial that port.
// An outsider that dials one peer port is assumed to dial them all, since a node may
// not live long enough for that to be seen.
func (f *bypassFinder) unexplained(to target) bool {
	for other := range f.origins {
		if (other == to || f.isPeerPort(other) && f.isPeerPort(to)) && f.count(other, originOutsider) > 0 {
			return false
		}
	}
	return f.count(to, originUnknown) >= minUnidentified
}

func (f *bypassFinder) isPeerPort(to target) bool {
	return slices.ContainsFunc(f.nodes, func(node cluster.Node) bool { return node.PeerAddr == loopback(int(to.port)) })
}

func (f *bypassFinder) count(to target, from origin) (n int) {
	for _, o := range f.origins[to] {
		if o == from {
			n++
		}
	}
	return n
}
