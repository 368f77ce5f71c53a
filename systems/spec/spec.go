// Package spec makes a system from a YAML file, so that a server in any
// language can be tested with no Go code. docs/your-system.md is the reference.
package spec

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"faultline/cluster"
	"faultline/systems/etcd"
)

// spec is the content of a file that has no mistakes.
type spec struct {
	traits   cluster.Traits
	dir, bin string
	lists    map[string]list // placeholders, by name

	targets map[string]string // of a running cluster's nodes, by name

	servers []server
	env     []variable
	workDir template
	files   []file
	init    []command
	ready   []probe
	setUp   []command
	actions []action

	client struct {
		protocol   string
		command    command
		env        []variable
		concurrent bool
		dedup      bool
	}
	status, membership bool
}

// Read reads a spec, and reports all its mistakes together. If bin is not empty
// it replaces the spec's own. The system is a cluster.StatusReporter or a
// cluster.Reconfigurer only if the spec says so. It is an io.Closer, to be
// closed after each run.
func Read(path, bin string) (cluster.System, error) {
	root, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	p := parser{reader: reader{path: path}}
	if p.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	p.parse(root, locate(bin, workDir))
	if err := p.err(); err != nil {
		return nil, err
	}
	return newSystem(&p.spec), nil
}

// parser fills in a spec.
type parser struct {
	reader
	spec
	forServer, forClient []string // the placeholders that each can use
	usesBin              bool
}

func (p *parser) parse(root *yaml.Node, bin string) {
	p.traits.Name = strings.TrimSuffix(filepath.Base(p.path), filepath.Ext(p.path))
	p.traits.Election = time.Second
	p.lists, p.forServer, p.forClient = map[string]list{}, slices.Clone(serverPlaceholders), slices.Clone(clientPlaceholders)

	// These give the other fields their meaning, wherever they stand in the file.
	ifGiven(root, "runtime", p.parseRuntime)
	ifGiven(root, "nodes", p.parseNodes)
	ifGiven(root, "bin", p.textInto(&p.bin))
	p.bin = cmp.Or(bin, locate(p.bin, p.dir))
	p.parsePeers(field(root, "peers"))
	ifGiven(root, "placeholders", p.parsePlaceholders)
	done := func(*yaml.Node) {}

	var top server
	known := fields{
		"runtime": done, "bin": done, "peers": done, "placeholders": done, "nodes": done, "actions": done,

		"name":       p.textInto(&p.traits.Name),
		"version":    p.textInto(&p.traits.Version),
		"ports":      p.parsePorts,
		"processes":  p.parseProcesses,
		"workdir":    func(n *yaml.Node) { p.workDir = p.template(n, p.forServer) },
		"files":      p.parseFiles,
		"init":       func(n *yaml.Node) { p.init = p.parseCommands(n) },
		"ready":      p.parseReady,
		"setup":      func(n *yaml.Node) { p.setUp = p.parseCommands(n) },
		"election":   p.durationInto(&p.traits.Election),
		"operations": p.parseOperations,
		"workloads":  p.parseWorkloads,
		"reads":      func(n *yaml.Node) { p.traits.Reads = p.oneOf(n, "promise", "linearizable", "monotonic", "stale") },
		"client":     p.parseClient,
		"status":     p.boolInto(&p.status),
		"membership": p.parseMembership,
		"faults":     p.parseFaults,
	}
	maps.Copy(known, p.serverFields(&top))
	if p.traits.Running != nil {
		p.refuseStarting(known)
	}
	found := p.mapping(root, "a spec", known, "client")
	ifGiven(root, "actions", p.parseActions) // which depend on the client's protocol
	p.settleProcesses(root, found, top)
	if at := cmp.Or(found["command"], found["processes"], found["nodes"]); bin != "" && at != nil && !p.usesBin {
		p.note(at, "--bin would have no effect, because no command has {bin}")
	}
	p.checkAbilities(found)
}

func (p *parser) checkAbilities(found map[string]*yaml.Node) {
	if p.membership && !p.status {
		p.note(found["membership"], "membership needs status: true, to learn who the members are")
	}
	if p.traits.FollowPrimary && !p.status {
		p.note(found["client"], "follow_primary needs status: true, to learn who the primary is")
	}
	for _, name := range p.traits.Workloads {
		if p.client.protocol == "http" || p.client.protocol == "etcd" && !slices.Contains(etcd.Workloads, name) {
			p.note(found["workloads"], "the %s protocol has no %s workload", p.client.protocol, name)
		}
	}
	if p.client.protocol == "etcd" && p.traits.Append {
		p.note(found["operations"], "the etcd protocol has no append")
	}
	if p.client.protocol == "etcd" && p.membership && (!p.traits.Learners || p.traits.Joint || p.traits.Standby) {
		p.note(found["membership"], "the etcd protocol needs learners: true, and has neither joint nor standby")
	}
}

func (p *parser) template(n *yaml.Node, known []string) template {
	text, _ := p.text(n)
	t, errs := parseTemplate(text, known)
	for _, err := range append(errs, p.vet(t)...) {
		p.note(n, "%v", err)
	}
	return t
}

// vet finds the mistakes of a template that depend on the rest of the spec.
func (p *parser) vet(t template) (errs []error) {
	p.usesBin = p.usesBin || t.uses("bin")
	if p.lacksBin(t) {
		errs = append(errs, errors.New("{bin} has no value; set bin in the spec, or pass --bin"))
	}
	if len(p.repeated(t)) > 1 {
		errs = append(errs, errors.New("with repeat, an argument or a line can hold only one list of nodes"))
	}
	return errs
}

func (p *parser) lacksBin(t template) bool { return t.uses("bin") && p.bin == "" }

func (p *parser) parseRuntime(n *yaml.Node) {
	hosting := map[string]cluster.Hosting{"loopback": cluster.SharedHost, "auto": cluster.AnyHost}
	hosts, shares := hosting[p.oneOf(n, "runtime", "namespaces", "loopback", "auto")]
	if !shares {
		hosts = cluster.OwnHost // also after a typo, which should cause no further mistakes
	}
	p.traits.Hosts = hosts
}

func (p *parser) parsePorts(n *yaml.Node) {
	ports := &p.traits.Ports
	p.mapping(n, "ports", fields{"client": p.portInto(&ports.Client), "peer": p.portInto(&ports.Peer)})
	if p.traits.Hosts != cluster.OwnHost {
		p.note(n, "fixed ports need runtime: namespaces, where each node has an address of its own")
	}
}

func (p *parser) parseOperations(n *yaml.Node) {
	has := map[cluster.Func]bool{}
	for _, item := range p.list(n, "[get, put, cas]") {
		has[cluster.Func(p.oneOf(item, "operation", "get", "put", "cas", "append", "delete"))] = true
	}
	if len(has) > 0 && (!has[cluster.Get] || !has[cluster.Put]) {
		p.note(n, "operations must include get and put")
	}
	p.traits.NoCAS, p.traits.Append, p.traits.Delete = !has[cluster.CAS], has[cluster.Append], has[cluster.Delete]
}

func (p *parser) parseWorkloads(n *yaml.Node) {
	for _, item := range p.list(n, "[set, counter]") {
		// Every system has register, and one that can append has kv.
		if name := p.oneOf(item, "workload", slices.Concat([]string{"register", "kv"}, slices.Sorted(maps.Keys(firstWrites)))...); firstWrites[name].F != "" {
			p.traits.Workloads = append(p.traits.Workloads, name)
		}
	}
}

func (p *parser) parseClient(n *yaml.Node) {
	found := p.mapping(n, "client", fields{
		"protocol":       func(n *yaml.Node) { p.client.protocol = p.oneOf(n, "protocol", "http", "etcd", "program") },
		"command":        func(n *yaml.Node) { p.client.command = p.parseCommand(n, p.forClient) },
		"env":            func(n *yaml.Node) { p.client.env = p.parseEnv(n, p.forClient) },
		"follow_primary": p.boolInto(&p.traits.FollowPrimary),
		"concurrent":     p.boolInto(&p.client.concurrent),
		"dedup":          p.boolInto(&p.client.dedup),
	}, "protocol")
	if p.client.protocol == "program" && found["command"] == nil {
		p.note(n, "the program protocol needs the field command")
	}
	owners := map[string]string{"command": "program", "env": "program", "concurrent": "program", "follow_primary": "program", "dedup": "http"}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		if owner := owners[name]; found[name] != nil && p.client.protocol != "" && p.client.protocol != owner {
			p.note(found[name], "%s is only for the %s protocol", name, owner)
		}
	}
}

func (p *parser) parseMembership(n *yaml.Node) {
	p.membership = true
	p.mapping(n, "membership", fields{
		"learners": p.boolInto(&p.traits.Learners),
		"joint":    p.boolInto(&p.traits.Joint),
		"standby":  p.boolInto(&p.traits.Standby),
	})
}
