package nemesis

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A cast gives the nodes their letters. It holds from one settle to the next.
type cast struct {
	// lettered are A, who led, and then the other voters in a drawn order.
	lettered []string
	// spare are X and Y.
	spare []string
	// mixed are all nodes in another drawn order.
	mixed []string
	// led is the node that was last seen to lead.
	led string
}

func (s *Scene) recast() {
	s.cast = cast{lettered: s.LineUp(), spare: s.spares(), mixed: s.Shuffled(s.Cluster.Names()), led: s.leader}
}

// leading returns the node that leads now, or else the last that did.
func (s *Scene) leading() string {
	if leader, _ := s.Watcher.Leader(s.voters); leader != "" {
		s.cast.led = leader
	}
	return s.cast.led
}

// following returns the followers, from the last letter to the first. A role such
// as "follower" then takes E before B, and so seldom hits a node that the plan names by letter.
func (s *Scene) following() []string {
	order := slices.Concat(s.cast.lettered, without(s.voters, s.cast.lettered...))
	slices.Reverse(order)
	return without(among(order, s.voters), s.leading())
}

func (s *Scene) fewest() int { return max(1, minority(len(s.voters))) }
func (s *Scene) most() int   { return majority(len(s.voters)) }

// A role is a word for some nodes.
type role struct {
	word, words string // in a plan, and in a recipe
	nodes       func(*Scene) []string
}

var roles = []role{
	{"leader", "the current leader", func(s *Scene) []string { return []string{s.leading()} }},
	{"follower", "one of the current followers", func(s *Scene) []string { return first(1, s.following()) }},
	{"followers", "the current followers", (*Scene).following},
	{"all", "all voters", func(s *Scene) []string { return s.voters }},
	{"minority", "a random minority", func(s *Scene) []string { return first(s.fewest(), among(s.cast.mixed, s.voters)) }},
	{"majority", "a random majority", func(s *Scene) []string { return first(s.most(), among(s.cast.mixed, s.voters)) }},
	{"leader-minority", "a minority that has the leader", func(s *Scene) []string { return first(s.fewest(), []string{s.leading()}, s.following()) }},
	{"leader-majority", "a majority that has the leader", func(s *Scene) []string { return first(s.most(), []string{s.leading()}, s.following()) }},
	{"follower-minority", "a minority of followers", func(s *Scene) []string { return first(s.fewest(), s.following(), []string{s.leading()}) }},
	{"follower-majority", "a majority of followers", func(s *Scene) []string { return first(s.most(), s.following(), []string{s.leading()}) }},
	{"struck", "the nodes under a fault", (*Scene).struck},
	{"rest", "the nodes under no fault", func(s *Scene) []string { return without(s.voters, s.struck()...) }},
	{"learners", "the learners", func(s *Scene) []string { return s.learners }},
	{"newcomers", "the added nodes that have no vote", func(s *Scene) []string {
		return without(s.Cluster.Names(), slices.Concat(s.Cluster.Founders(), s.voters)...)
	}},
	{"next-to-upgrade", "a node on the old version, the leader last", func(s *Scene) []string { return first(1, s.outdated()) }},
	{"last-to-upgrade", "a node on the old version, the leader first", func(s *Scene) []string {
		old := s.outdated()
		return old[max(0, len(old)-1):]
	}},
	{"founders", "the original members", func(s *Scene) []string { return among(s.cast.mixed, s.Cluster.Founders()) }},
	{"founder-majority", "a majority of the original members that includes those that have left", func(s *Scene) []string {
		founders := among(s.cast.mixed, s.Cluster.Founders())
		return first(majority(len(founders)), without(founders, s.voters...), among(founders, s.voters))
	}},
}

const voterLetters, spareLetters = "abcdefghijk", "xy"

func roleNamed(word string) (role, bool) {
	i := slices.IndexFunc(roles, func(r role) bool { return r.word == word })
	if i < 0 {
		return role{}, false
	}
	return roles[i], true
}

// terms splits a list of nodes, as a step names them.
func terms(text string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
}

// nodes returns the nodes that a step names, as of now. A role may have none.
func (s *Scene) nodes(text string) (nodes []string) {
	words := terms(text)
	for i, word := range words {
		if word == "but" {
			return without(nodes, s.nodes(strings.Join(words[i+1:], " "))...)
		}
		nodes = append(nodes, without(s.term(word), nodes...)...)
	}
	return nodes
}

func (s *Scene) term(word string) []string {
	if r, ok := roleNamed(word); ok {
		return r.nodes(s)
	}
	if i := strings.Index(voterLetters, word); len(word) == 1 && i >= 0 && i < len(s.cast.lettered) {
		return s.cast.lettered[i : i+1]
	}
	if i := strings.Index(spareLetters, word); len(word) == 1 && i >= 0 && i < len(s.cast.spare) {
		return s.cast.spare[i : i+1]
	}
	for _, b := range slices.Backward(s.blows) {
		if b.label == word {
			return b.nodes
		}
	}
	return among([]string{word}, s.Cluster.Names())
}

// nodesType is a list of nodes, or one of some other words.
func nodesType(others ...string) valueType {
	return valueType{labelled: true, vet: func(v *vetter, text string) error {
		if slices.Contains(others, strings.ToLower(text)) {
			return nil
		}
		words := terms(text)
		if i := slices.Index(words, "but"); i > 0 && i < len(words)-1 {
			words = slices.Delete(words, i, i+1)
		}
		if len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !v.namesNodes(word) }) {
			return nil
		}
		size := v.Nodes + v.Spares
		return fmt.Errorf("want %s, n1 to n%d, A to %c, the name of an earlier fault, or another role of docs/plans.md",
			strings.Join(append([]string{"leader", "follower", "minority", "majority", "all"}, others...), ", "), size, 'A'+size-1)
	}}
}

var nodeName = regexp.MustCompile(`^n[1-9][0-9]*$`)

func (v *vetter) namesNodes(word string) bool {
	size := v.Nodes + v.Spares
	if nodeName.MatchString(word) {
		number, err := strconv.Atoi(word[1:])
		return err == nil && number <= size
	}
	if len(word) == 1 {
		return strings.Contains(voterLetters[:min(size, len(voterLetters))]+spareLetters[:min(v.Spares, len(spareLetters))], word)
	}
	_, isRole := roleNamed(word)
	return isRole || v.labels[word]
}

var labelWord = regexp.MustCompile(`^[a-z][a-z0-9_-]+$`)

// labelType is the name that a step gives to its fault.
var labelType = valueType{verbatim: true, vet: func(_ *vetter, text string) error {
	word := strings.ToLower(text)
	_, isRole := roleNamed(word)
	if !labelWord.MatchString(word) || isRole || nodeName.MatchString(word) || word == "none" || word == "but" || shapes[word] != nil {
		return errors.New("want a word of two letters or more that is no role or node")
	}
	return nil
}}
