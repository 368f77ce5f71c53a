package spec

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"faultline/internal/yamlfile"

	"go.yaml.in/yaml/v3"
)

// reader turns YAML nodes into values. It notes each mistake and carries on, so
// that the user sees all of them at once.
type reader struct {
	path     string
	mistakes yamlfile.Mistakes
}

func (r *reader) note(at *yaml.Node, format string, args ...any) {
	r.mistakes.Note(at.Line, format, args...)
}

func (r *reader) err() error { return r.mistakes.Err(r.path, "spec") }

// field returns the value of one field of a mapping, or nil.
func field(n *yaml.Node, name string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return yamlfile.Resolve(n.Content[i+1])
		}
	}
	return nil
}

func ifGiven(n *yaml.Node, name string, read func(*yaml.Node)) {
	if value := field(n, name); value != nil {
		read(value)
	}
}

// isUnquotedPlaceholder recognises {name}, which YAML takes for a mapping.
func isUnquotedPlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) == 2 && n.Content[1].Tag == "!!null" && n.Content[1].Value == ""
}

// entries reads a mapping whose keys are the user's own.
func (r *reader) entries(n *yaml.Node, what, example string, read func(key, value *yaml.Node)) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		r.note(n, "%s must be a mapping, such as %s", what, example)
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := yamlfile.Resolve(pair[0])
		switch _, isText := r.text(key); {
		case !isText:
		case lines[key.Value] != 0:
			r.note(key, "%q is already set on line %d", key.Value, lines[key.Value])
		default:
			lines[key.Value] = key.Line
			read(key, yamlfile.Resolve(pair[1]))
		}
	}
}

// fields says how to read each field of a mapping.
type fields map[string]func(value *yaml.Node)

// mapping reads n, and returns the keys of the fields that it found.
func (r *reader) mapping(n *yaml.Node, what string, known fields, required ...string) map[string]*yaml.Node {
	names := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	found := map[string]*yaml.Node{}
	if n.Kind != yaml.MappingNode {
		r.note(n, "%s must be a mapping with fields from: %s", what, names)
		return found
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch read := known[key.Value]; {
		case read == nil:
			r.note(key, "unknown field %q; %s has: %s", key.Value, what, names)
		case found[key.Value] != nil:
			r.note(key, "%s is already set on line %d", key.Value, found[key.Value].Line)
		default:
			found[key.Value] = key
			read(yamlfile.Resolve(value))
		}
	}
	for _, name := range required {
		if found[name] == nil {
			r.note(n, "%s needs the field %s", what, name)
		}
	}
	return found
}

// text returns a scalar as it was written, so that 010 and 1.10 stay as they are.
func (r *reader) text(n *yaml.Node) (string, bool) {
	switch {
	case isUnquotedPlaceholder(n):
		r.note(n, `text that starts with a placeholder needs quotes, as in %q`, "{"+n.Content[0].Value+"}")
	case n.Kind == yaml.MappingNode:
		r.note(n, "expected text, not a mapping; put quotes around text that has a colon")
	case n.Kind != yaml.ScalarNode:
		r.note(n, "expected text, not a list")
	case n.Tag == "!!null" && n.Value == "":
		r.note(n, "the value is missing")
	default:
		return n.Value, true
	}
	return "", false
}

func (r *reader) oneOf(n *yaml.Node, what string, choices ...string) string {
	text, ok := r.text(n)
	if ok && !slices.Contains(choices, text) {
		r.note(n, "unknown %s %q; choose from: %s", what, text, strings.Join(choices, ", "))
		return ""
	}
	return text
}

func (r *reader) list(n *yaml.Node, example string) []*yaml.Node {
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		r.note(n, "expected a list, such as %s", example)
		return nil
	}
	var items []*yaml.Node
	for _, item := range n.Content {
		items = append(items, yamlfile.Resolve(item))
	}
	return items
}

func (r *reader) textInto(into *string) func(*yaml.Node) {
	return func(n *yaml.Node) { *into, _ = r.text(n) }
}

func (r *reader) boolInto(into *bool) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind != yaml.ScalarNode || n.Tag == "!!null" || n.Decode(into) != nil {
			r.note(n, "expected true or false")
		}
	}
}

func (r *reader) durationInto(into *time.Duration) func(*yaml.Node) {
	return func(n *yaml.Node) {
		d, err := time.ParseDuration(n.Value)
		if err != nil || d <= 0 {
			r.note(n, "expected a positive time with its unit, such as 500ms or 2s")
		}
		*into = d
	}
}

// portInto refuses the ports that only root may listen on.
func (r *reader) portInto(into *uint16) func(*yaml.Node) {
	return func(n *yaml.Node) {
		port, err := strconv.ParseUint(n.Value, 10, 16)
		if err != nil || port < 1024 {
			r.note(n, "expected a port from 1024 to 65535")
		}
		*into = uint16(port)
	}
}
