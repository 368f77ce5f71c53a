// Package planfile reads and writes plans as YAML. It knows their shape, and
// package nemesis knows what each step means. docs/plans.md is the reference.
package planfile

import (
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Step is one step of a plan, with its values as they are written.
type Step struct {
	// Do is what the step does, such as "partition" or "sleep". It is empty in a choice.
	Do string
	// Arg is what follows the colon, such as "leader" or "1s..2s".
	Arg string
	// With are its options.
	With map[string]string
	// OneOf makes the step a choice: one of these lists is drawn, and played in its place.
	OneOf [][]Step

	// Line is where it was read from, or 0.
	Line int
	// Comment is written beside it.
	Comment string
}

// Walk calls visit for each step, those inside choices too.
func Walk(steps []Step, visit func(*Step)) {
	for i := range steps {
		visit(&steps[i])
		for _, branch := range steps[i].OneOf {
			Walk(branch, visit)
		}
	}
}

// Header begins a plan's file. The Lines of its steps follow, and there may be none.
const Header = "steps:\n"

// Marshal returns a plan's file.
func Marshal(steps []Step) []byte {
	file := []byte(Header)
	for _, step := range steps {
		file = append(file, step.Marshal()...)
	}
	return file
}

// Marshal returns the step's line in a plan's file.
func (s Step) Marshal() []byte {
	item := s.node()
	item.LineComment = s.Comment
	if item.Kind == yaml.MappingNode && item.Style != yaml.FlowStyle {
		item.LineComment, item.Content[1].LineComment = "", s.Comment
	}
	text, _ := yaml.Marshal(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item}}) // any tree of text can be written
	return text
}

func (s Step) node() *yaml.Node {
	if s.Arg == "" && len(s.With) == 0 && s.OneOf == nil {
		return scalar(s.Do)
	}
	n := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(s.Do), scalar(s.Arg)}}
	if s.OneOf != nil {
		branches := &yaml.Node{Kind: yaml.SequenceNode}
		for _, branch := range s.OneOf {
			list := &yaml.Node{Kind: yaml.SequenceNode}
			for _, step := range branch {
				list.Content = append(list.Content, step.node())
			}
			branches.Content = append(branches.Content, list)
		}
		n.Content, n.Style = []*yaml.Node{scalar(oneOf), branches}, yaml.FlowStyle
	}
	for _, name := range slices.Sorted(maps.Keys(s.With)) {
		n.Content, n.Style = append(n.Content, scalar(name), scalar(s.With[name])), yaml.FlowStyle
	}
	return n
}

// scalar leaves numbers and booleans without quotes, since every value is read as text.
func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text, Tag: "!!str"}
	if _, err := strconv.ParseFloat(text, 64); err == nil || text == "true" || text == "false" {
		n.Tag = ""
	}
	return n
}
