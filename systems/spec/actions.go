package spec

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"faultline/cluster"
	"faultline/systems/etcd"
)

// action is one that the spec offers. With no command, it is the etcd protocol's own.
type action struct {
	name     string
	command  command
	atLeader bool
}

var actionName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

// parseActions reads commands by name, or a list of the etcd protocol's actions.
func (p *parser) parseActions(n *yaml.Node) {
	if n.Kind == yaml.SequenceNode && p.client.protocol == "etcd" {
		var offered []string
		for _, a := range new(etcd.Protocol).Actions() {
			offered = append(offered, a.Name)
		}
		for _, item := range p.list(n, "[compact, defragment]") {
			a := action{name: p.oneOf(item, "action", offered...)}
			if !slices.ContainsFunc(p.actions, func(other action) bool { return other.name == a.name }) {
				p.actions = append(p.actions, a)
			}
		}
		return
	}
	p.entries(n, "actions", `{compact: [./ctl, compact, "{client_addr}"]}`, func(key, value *yaml.Node) {
		if !actionName.MatchString(key.Value) {
			p.note(key, "%q is no name for an action; use lower-case words with dashes between them", key.Value)
		} else if key.Value == "any" || key.Value == "each" {
			p.note(key, "%q means all actions in a plan; choose another name", key.Value)
		}
		a := action{name: key.Value}
		command := func(n *yaml.Node) { a.command = p.parseCommand(n, slices.Concat(p.forServer, p.ofOther())) }
		if value.Kind == yaml.MappingNode {
			at := func(n *yaml.Node) { a.atLeader = p.oneOf(n, "node", "any", "leader") == "leader" }
			p.mapping(value, "an action", fields{"command": command, "at": at}, "command")
		} else {
			command(value)
		}
		p.actions = append(p.actions, a)
	})
}

// actions returns the spec's actions, ready to be done.
func (s system) actions() (actions []cluster.Action) {
	for _, a := range s.spec.actions {
		if a.command == nil {
			own := s.protocol.(*etcd.Protocol).Actions()
			actions = append(actions, own[slices.IndexFunc(own, func(o cluster.Action) bool { return o.Name == a.name })])
			continue
		}
		actions = append(actions, cluster.Action{Name: a.name, AtLeader: a.atLeader,
			Do: func(ctx context.Context, at cluster.Node, voters []cluster.Node) (string, error) {
				return s.spec.act(ctx, a.command, cluster.Launch{Node: at, Members: voters, All: *s.all.Load()})
			},
		})
	}
	return actions
}

// act runs an action's command. Its outcome is the last line that it prints.
func (s *spec) act(ctx context.Context, c command, launch cluster.Launch) (outcome string, err error) {
	other := launch.Node // in a cluster of one
	if others := (list{of: "others"}).nodes(launch); len(others) > 0 {
		other = others[rand.IntN(len(others))]
	}
	output, err := runToEnd(ctx, s.scope(launch).with(other, launch.All).program(c, s.env))
	if err != nil {
		return "", fmt.Errorf("%w%s", err, quoteEnd(output))
	}
	output = strings.TrimSpace(output)
	return fmt.Sprintf("%.200s", output[strings.LastIndexByte(output, '\n')+1:]), nil
}
