package spec

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"faultline/cluster"
)

// The placeholders of a cluster that is already running. A fault's commands can
// also name a second node, by other_ and one of the first list.
var (
	addressPlaceholders = []string{"name", "id", "host", "client_addr", "client_port", "target"}
	runningPlaceholders = slices.Concat(addressPlaceholders, []string{"bin", "spec_dir"})
)

const (
	otherPrefix = "other_"
	// usualFaultTimeout leaves time for a container or a service to stop.
	usualFaultTimeout = time.Minute
)

// startingFields say how nodes start, or write outside a run's own keys.
var startingFields = []string{
	"command", "processes", "bootstrap", "join", "runtime", "ports", "peers", "workdir", "files", "init", "setup", "membership",
}

// selfEvident are the kinds of fault whose effect the preflight can see for itself.
var selfEvident = []string{"partition", "pause", "kill", "power"}

// parseNodes reads the addresses of a cluster that is already running.
func (p *parser) parseNodes(n *yaml.Node) {
	running := &cluster.Running{}
	p.traits.Running, p.targets = running, map[string]string{}
	p.forServer, p.forClient = slices.Clone(runningPlaceholders), slices.Clone(runningPlaceholders)
	for i, item := range p.list(n, "[db1.example.com:2379, db2.example.com:2379]") {
		node, target := cluster.Node{Name: fmt.Sprint("n", i+1)}, ""
		address := func(n *yaml.Node) { node.ClientAddr, node.Host = p.address(n) }
		if item.Kind == yaml.MappingNode {
			p.mapping(item, "a node", fields{"address": address, "target": p.textInto(&target)}, "address")
		} else {
			address(item)
		}
		if node.ClientAddr != "" && slices.ContainsFunc(running.Nodes, func(other cluster.Node) bool { return other.ClientAddr == node.ClientAddr }) {
			p.note(item, "%s is listed twice", node.ClientAddr)
		}
		running.Nodes, p.targets[node.Name] = append(running.Nodes, node), cmp.Or(target, node.Host)
	}
}

func (p *parser) address(n *yaml.Node) (addr, host string) {
	addr, isText := p.text(n)
	host, port, _ := net.SplitHostPort(addr)
	if number, err := strconv.ParseUint(port, 10, 16); isText && (err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/@ ")) {
		p.note(n, "expected an address as host:port, not %q", addr)
	}
	return addr, host
}

func (p *parser) parseFaults(n *yaml.Node) {
	running := p.traits.Running
	if running == nil {
		p.note(n, "faults is for a cluster that is already running, whose addresses are under nodes")
		return
	}
	p.entries(n, "faults", "{pause: {inject: [...], heal: [...]}}", func(key, value *yaml.Node) {
		if !validName.MatchString(key.Value) || key.Value == "none" {
			p.note(key, "%q is no name for a fault; use small letters, digits and _", key.Value)
		}
		running.Faults = append(running.Faults, p.parseFault(key, value))
	})
}

func (p *parser) parseFault(key, value *yaml.Node) cluster.CommandFault {
	others := p.ofOther()
	fault := cluster.CommandFault{Kind: key.Value, Timeout: usualFaultTimeout}
	into := func(fill *func(node, other cluster.Node) cluster.Program) func(*yaml.Node) {
		return func(n *yaml.Node) {
			c := p.parseCommand(n, slices.Concat(p.forServer, others))
			fault.Pairwise = fault.Pairwise || slices.ContainsFunc(c, func(t template) bool { return slices.ContainsFunc(others, t.uses) })
			*fill = func(node, other cluster.Node) cluster.Program { return p.faultProgram(c, node, other) }
		}
	}
	found := p.mapping(value, "a fault", fields{
		"inject": into(&fault.Inject), "heal": into(&fault.Heal), "check": into(&fault.Check), "timeout": p.durationInto(&fault.Timeout),
	}, "inject", "heal")
	if value.Kind == yaml.MappingNode && found["check"] == nil && !slices.Contains(selfEvident, fault.Kind) {
		p.note(key, "%s needs a check command that succeeds only while it is in force; only %s do without", fault.Kind, strings.Join(selfEvident, ", "))
	}
	return fault
}

func (s *spec) faultProgram(c command, node, other cluster.Node) cluster.Program {
	all := s.traits.Running.Nodes
	return s.scope(cluster.Launch{Node: node, Members: all, All: all}).with(other, all).program(c, s.env)
}

// ofOther returns the placeholders that name a second node.
func (p *parser) ofOther() (others []string) {
	own := nodePlaceholders
	if p.traits.Running != nil {
		own = addressPlaceholders
	}
	for _, name := range own {
		others = append(others, otherPrefix+name)
	}
	return others
}

// with adds a second node to the scope.
func (sc scope) with(other cluster.Node, all []cluster.Node) scope {
	for name, value := range sc.values(other, all) {
		sc.text[otherPrefix+name] = value
	}
	return sc
}

// refuseStarting notes the fields that a running cluster cannot have, in place of reading them.
func (p *parser) refuseStarting(known fields) {
	for _, name := range startingFields {
		known[name] = func(n *yaml.Node) {
			p.note(n, "%s does not go with nodes, which says that the cluster is already running", name)
		}
	}
}
