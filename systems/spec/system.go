package spec

import (
	"context"
	"sync"
	"sync/atomic"

	"faultline/cluster"
	"faultline/internal/userns"
	"faultline/systems/etcd"
)

// protocol is one way to talk to nodes.
type protocol interface {
	cluster.Reconfigurer
	Client(cluster.Node) (cluster.Client, error)
	// Introduce names all nodes of the run, before any of them starts.
	Introduce([]cluster.Node)
	Close() error
}

// The harness asks a system's type what it can do, so each level of ability has
// a type of its own.
type (
	system struct {
		spec     *spec
		protocol protocol
		vet      func() error                    // says whether the client can be trusted
		all      *atomic.Pointer[[]cluster.Node] // of the run
	}
	reporter     struct{ system }
	reconfigurer struct{ reporter }
)

func newSystem(s *spec) cluster.System {
	sys := system{spec: s, vet: func() error { return nil }, all: new(atomic.Pointer[[]cluster.Node])}
	switch s.client.protocol {
	case "http":
		sys.protocol = httpProtocol{dedup: s.client.dedup}
	case "etcd":
		sys.protocol = &etcd.Protocol{}
	default:
		sys.protocol = &programs{spec: s}
		sys.vet = sync.OnceValue(func() error { return s.tryHangUps(hangUpPatience) })
	}
	if running := s.traits.Running; running != nil {
		sys.introduce(running.Nodes)
	}
	s.traits.Actions = sys.actions()
	switch {
	case s.membership:
		return reconfigurer{reporter{sys}}
	case s.status:
		return reporter{sys}
	}
	return sys
}

func (s system) introduce(all []cluster.Node) {
	s.all.Store(&all)
	s.protocol.Introduce(all)
}

// Traits vets the client only where the run will be. Outside the namespaces, a
// fixed port could belong to one of the user's own servers.
func (s system) Traits() (cluster.Traits, error) {
	if s.spec.traits.Hosts == cluster.OwnHost && userns.Obstacle() != nil {
		return s.spec.traits, nil
	}
	return s.spec.traits, s.vet()
}

// Command is that of the first process. The harness asks for the Layout.
func (s system) Command(launch cluster.Launch) []string {
	s.introduce(launch.All)
	return s.spec.processes(launch)[0].Args
}

func (s system) Layout(launch cluster.Launch) (cluster.Layout, error) {
	s.introduce(launch.All)
	return s.spec.layout(launch)
}

func (s system) Ready(ctx context.Context, launch cluster.Launch) error {
	return s.spec.checkReady(ctx, launch)
}

func (s system) SetUp(ctx context.Context, launch cluster.Launch) error {
	return s.spec.runSetUp(ctx, launch)
}

func (s system) Client(node cluster.Node) (cluster.Client, error) { return s.protocol.Client(node) }

func (s system) Close() error { return s.protocol.Close() }

func (r reporter) Status(ctx context.Context, node cluster.Node) (cluster.Status, error) {
	return r.protocol.Status(ctx, node)
}

func (r reconfigurer) Reconfigure(ctx context.Context, via cluster.Node, change cluster.Change) error {
	return r.protocol.Reconfigure(ctx, via, change)
}

// programs is the protocol of a client program. Each client has a process, and
// each node one for status and one for changes, so that none waits for another.
// A concurrent program has one process for each node.
type programs struct {
	spec *spec

	mu     sync.Mutex
	all    []cluster.Node
	shared map[purpose]*program
}

type purpose struct {
	node cluster.Node
	job  string
}

func (p *programs) Introduce(all []cluster.Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = all
}

func (p *programs) nodes() []cluster.Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.all
}

func (p *programs) newProgram(node cluster.Node) *program {
	return &program{
		node: node.Name,
		// A node's id is known once the run has begun, which may be after this.
		command: func() cluster.Program {
			return p.spec.scope(cluster.Launch{Node: node, All: p.nodes()}).program(p.spec.client.command, p.spec.client.env)
		},
		concurrent: p.spec.client.concurrent,
		grace:      hangAfter,
	}
}

func (p *programs) sharedFor(node cluster.Node, job string) *program {
	key := purpose{node, job}
	if p.spec.client.concurrent {
		key.job = ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shared == nil {
		p.shared = map[purpose]*program{}
	}
	if p.shared[key] == nil {
		p.shared[key] = p.newProgram(node)
	}
	return p.shared[key]
}

// borrowed is a client whose process outlives it.
type borrowed struct{ *program }

func (borrowed) Close() error { return nil }

func (p *programs) Client(node cluster.Node) (cluster.Client, error) {
	if p.spec.client.concurrent {
		return borrowed{p.sharedFor(node, "")}, nil
	}
	return p.newProgram(node), nil
}

func (p *programs) Status(ctx context.Context, node cluster.Node) (cluster.Status, error) {
	return p.sharedFor(node, "status").status(ctx)
}

func (p *programs) Reconfigure(ctx context.Context, via cluster.Node, change cluster.Change) error {
	return p.sharedFor(via, "reconfigure").reconfigure(ctx, change, p.nodes())
}

func (p *programs) Close() error {
	p.mu.Lock()
	shared := p.shared
	p.shared = nil
	p.mu.Unlock()
	for _, program := range shared {
		program.stop()
	}
	return nil
}
