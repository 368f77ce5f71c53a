package spec

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"faultline/cluster"
	"faultline/internal/yamlfile"
)

// command is a command line.
type command []template

// variable is one of the environment.
type variable struct {
	name  string
	value template
}

// program fills in a command. Later variables replace earlier ones.
func (sc scope) program(c command, env ...[]variable) cluster.Program {
	program := cluster.Program{Args: sc.expand(c)}
	program.Args[0] = locate(program.Args[0], sc.dir)
	for _, v := range slices.Concat(env...) {
		program.Env = append(program.Env, v.name+"="+v.value.fill(sc.text))
	}
	return program
}

// locate makes a program's relative path start at dir. A bare name is left for
// PATH, as a shell would leave it.
func locate(program, dir string) string {
	if filepath.IsAbs(program) || !strings.Contains(program, "/") {
		return program
	}
	return filepath.Join(dir, program)
}

func (p *parser) arguments(n *yaml.Node, known []string) (args []template) {
	for _, item := range p.list(n, `[./server, --name, "{name}"]; no shell splits a command`) {
		args = append(args, p.template(item, known))
	}
	return args
}

// parseCommand also makes sure that its program exists.
func (p *parser) parseCommand(n *yaml.Node, known []string) command {
	args := p.arguments(n, known)
	if len(args) == 0 {
		return nil
	}
	at := yamlfile.Resolve(n.Content[0])
	switch _, errs := parseTemplate(at.Value, known); {
	case at.Kind != yaml.ScalarNode || at.Tag == "!!null" && at.Value == "" || errs != nil, p.lacksBin(args[0]): // noted already
	case p.varies(args[0]):
		p.note(at, "the program must be the same for all nodes; give each of its arguments as an item of the list")
	default:
		if _, err := exec.LookPath(p.scope(cluster.Launch{}).program(args[:1]).Args[0]); err != nil {
			p.note(at, "cannot run the program: %v", err)
		}
	}
	return args
}

// parseCommands reads one command, or a list of them.
func (p *parser) parseCommands(n *yaml.Node) (commands []command) {
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 || yamlfile.Resolve(n.Content[0]).Kind != yaml.SequenceNode {
		return []command{p.parseCommand(n, p.forServer)}
	}
	for _, item := range n.Content {
		commands = append(commands, p.parseCommand(yamlfile.Resolve(item), p.forServer))
	}
	return commands
}

func (p *parser) parseEnv(n *yaml.Node, known []string) (env []variable) {
	p.entries(n, "env", "{LOG_LEVEL: debug}", func(key, value *yaml.Node) {
		if key.Value == "" || strings.ContainsAny(key.Value, "=\x00") {
			p.note(key, "%q is no name for a variable", key.Value)
		}
		env = append(env, variable{key.Value, p.template(value, known)})
	})
	return env
}
