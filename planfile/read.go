package planfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"faultline/internal/yamlfile"
)

// Limits of a plan. The steps that a run of six hours plays fit within them.
const (
	MaxBytes = 32 << 20
	MaxSteps = 1_000_000
	MaxDepth = 8 // of choices within choices
)

const oneOf = "one-of"

// File is a plan as far as it could be read. Whoever checks the meaning of its
// steps adds to its Mistakes, so that they are reported together.
type File struct {
	Path     string
	Steps    []Step
	Mistakes yamlfile.Mistakes

	// count and size are the steps and the bytes read so far, each alias as often as it is used.
	count, size int
}

func (f *File) tooLarge() bool { return f.count > MaxSteps || f.size > MaxBytes }

// Err returns the file's mistakes, or nil.
func (f *File) Err() error { return f.Mistakes.Err(f.Path, "plan") }

// Read reads a plan. An error means that the file is no YAML.
func Read(path string) (*File, error) {
	data, err := yamlfile.ReadUpTo(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Read for a file's contents. Names are read in any letter case. The
// first field of a step is taken for what it does, and the rest for its options.
func Parse(path string, data []byte) (*File, error) {
	root, err := yamlfile.Root(data)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the plan is empty; it needs the field steps", path)
	} else if err != nil {
		return nil, yamlfile.Locate(path, data, err)
	}
	f := &File{Path: path}
	if root.Kind != yaml.MappingNode || len(root.Content) == 0 {
		f.Mistakes.Note(root.Line, `a plan begins with "steps:", and a list of steps follows`)
		return f, nil
	}
	f.fields(root, func(name string, key, value *yaml.Node) {
		switch {
		case name != "steps":
			f.Mistakes.Note(key.Line, "unknown field %q; a plan has only steps", key.Value)
		case value.Kind == yaml.SequenceNode:
			f.Steps = f.steps(value, 0)
		case value.Tag != "!!null":
			f.Mistakes.Note(value.Line, `steps must be a list, with "- " before each step`)
		}
	})
	if f.count > MaxSteps {
		return nil, fmt.Errorf("%s: a plan may have at most %d steps", path, MaxSteps)
	} else if f.size > MaxBytes {
		return nil, fmt.Errorf("%s: a plan may have at most %d MiB, with its aliases written out", path, MaxBytes>>20)
	}
	return f, nil
}

func (f *File) fields(n *yaml.Node, read func(name string, key, value *yaml.Node)) {
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := f.resolve(pair[0])
		if f.tooLarge() {
			return
		}
		name := strings.ToLower(key.Value)
		if seen[name] {
			f.Mistakes.Note(key.Line, `%q is given twice; does a "- " belong before it?`, name)
			continue
		}
		seen[name] = true
		read(name, key, f.resolve(pair[1]))
	}
}

// resolve follows an alias, and counts what it finds against the limit.
func (f *File) resolve(n *yaml.Node) *yaml.Node {
	n = yamlfile.Resolve(n)
	f.size += 1 + len(n.Value)
	return n
}

// steps reads a list of steps, or a single one.
func (f *File) steps(n *yaml.Node, depth int) []Step {
	items, steps := []*yaml.Node{n}, []Step{}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	f.count++ // so that empty lists cannot multiply through aliases
	for _, item := range items {
		if f.count++; f.tooLarge() {
			break
		}
		if step := f.step(f.resolve(item), depth); step.Do != "" || step.OneOf != nil {
			steps = append(steps, step)
		}
	}
	return steps
}

func (f *File) step(n *yaml.Node, depth int) Step {
	step := Step{Line: n.Line}
	if n.Kind == yaml.ScalarNode && n.Value != "" {
		step.Do = strings.ToLower(n.Value)
		return step
	}
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		f.Mistakes.Note(n.Line, `expected a step, such as "heal" or "sleep: 2s"`)
		return step
	}
	choice := false
	for pair := range slices.Chunk(n.Content, 2) {
		choice = choice || strings.EqualFold(pair[0].Value, oneOf)
	}
	f.fields(n, func(name string, key, value *yaml.Node) {
		switch {
		case name == "":
			f.Mistakes.Note(key.Line, "expected a name before the colon")
		case name == oneOf:
			step.OneOf = f.branches(value, depth+1)
		case step.Do == "" && !choice:
			step.Do, step.Arg = name, f.text(name, value)
		case step.With == nil:
			step.With = map[string]string{name: f.text(name, value)}
		default:
			step.With[name] = f.text(name, value)
		}
	})
	return step
}

func (f *File) branches(n *yaml.Node, depth int) (branches [][]Step) {
	switch {
	case n.Kind != yaml.SequenceNode || len(n.Content) == 0:
		f.Mistakes.Note(n.Line, "one-of needs a list, each item of which is a step or a list of steps")
	case depth > MaxDepth:
		f.Mistakes.Note(n.Line, "one-of may be nested at most %d deep", MaxDepth)
	default:
		for _, branch := range n.Content {
			if f.tooLarge() {
				break
			}
			branches = append(branches, f.steps(f.resolve(branch), depth))
		}
	}
	return branches
}

// text returns a value as it was written. A list becomes its items with commas between them.
func (f *File) text(name string, n *yaml.Node) string {
	if n.Kind == yaml.ScalarNode {
		return n.Value
	}
	var texts []string
	for _, item := range n.Content {
		if item = f.resolve(item); f.tooLarge() || n.Kind != yaml.SequenceNode || item.Kind != yaml.ScalarNode {
			f.Mistakes.Note(n.Line, "%s takes a plain value; a step's options stand beside it, and not below it", name)
			return ""
		}
		texts = append(texts, item.Value)
	}
	return strings.Join(texts, ", ")
}
