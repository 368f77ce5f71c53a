package nemesis

import (
	"slices"
	"strconv"
	"strings"

	"faultline/cluster"
)

// A sketch follows a scenario on paper, so that a recipe can say "B and C" where
// a step says "rest". It knows nodes by their letters, and forgets what only a run can tell.
type sketch struct {
	cluster.Config
	// voters is nil, and leader empty, once they are not known.
	voters, learners, spares []string
	leader                   string
	// shaken says that the leader may be replaced, given time. asked says that a change of members is undecided.
	shaken, asked bool
	marks         []mark
}

// A mark is the fault of one step.
type mark struct {
	number int
	args
	// letters is nil if the nodes are not known. words name them in any case.
	letters []string
	words   string
	healed  bool
}

func newSketch(c cluster.Config) *sketch {
	k := &sketch{Config: c}
	k.recast(c.Nodes)
	return k
}

func letters(all string, count int) []string {
	return first(max(0, count), strings.Split(strings.ToUpper(all), ""))
}

func (k *sketch) recast(size int) {
	k.voters, k.spares = letters(voterLetters, size), letters(spareLetters, k.Nodes+k.Spares-size)
	k.learners, k.leader, k.shaken = []string{}, "A", false
}

func (k *sketch) inForce() []mark {
	return slices.DeleteFunc(slices.Clone(k.marks), func(m mark) bool { return m.healed })
}

// following is in the order of Scene.following.
func (k *sketch) following() []string {
	followers := without(k.voters, k.leader)
	slices.Reverse(followers)
	return followers
}

// nodes returns the letters of the nodes that a step names, or nil if they are not known.
func (k *sketch) nodes(text string) []string {
	words, nodes := terms(text), []string{}
	for i, word := range words {
		more := k.term(word)
		if word == "but" {
			more = k.nodes(strings.Join(words[i+1:], " "))
		}
		switch {
		case more == nil:
			return nil
		case word == "but":
			return without(nodes, more...)
		}
		nodes = append(nodes, without(more, nodes...)...)
	}
	return nodes
}

func (k *sketch) term(word string) []string {
	if len(word) == 1 {
		if word = strings.ToUpper(word); k.voters != nil && !slices.Contains(slices.Concat(letters(voterLetters, k.Nodes+k.Spares-len(k.spares)), k.spares), word) {
			return []string{}
		}
		return []string{word}
	}
	if m, ok := k.labelled(word); ok {
		return m.letters
	}
	switch {
	case word == "struck":
		return k.struck()
	case word == "leader" && k.leader != "":
		return []string{k.leader}
	case k.voters == nil:
		return nil
	case word == "rest" && k.struck() != nil:
		return without(k.voters, k.struck()...)
	}
	known := map[string][]string{"all": k.voters, "learners": k.learners}
	if leader, fewest, most := []string{k.leader}, max(1, minority(len(k.voters))), majority(len(k.voters)); k.leader != "" {
		known["follower"], known["followers"] = first(1, k.following()), k.following()
		known["leader-minority"], known["leader-majority"] = first(fewest, leader, k.following()), first(most, leader, k.following())
		known["follower-minority"], known["follower-majority"] = first(fewest, k.following(), leader), first(most, k.following(), leader)
		if shape := shapes[word]; shape != nil {
			_, known[word] = shape(append(leader, k.following()...), nil)
		}
	}
	return known[word]
}

// links names those that a shape of partition breaks, or is empty if they are not known.
func (k *sketch) links(shape string) string {
	if k.voters == nil || k.leader == "" {
		return ""
	}
	links, _ := shapes[shape](append([]string{k.leader}, k.following()...), k.learners)
	var parts []string
	for _, from := range slices.Concat(k.voters, k.learners) {
		if _, to := ends(slices.DeleteFunc(slices.Clone(links), func(link cluster.Link) bool { return link.From != from })); len(to) > 0 {
			parts = append(parts, "from "+from+" to "+series(to, "and"))
		}
	}
	return strings.Join(parts, ", ")
}

func (k *sketch) labelled(label string) (mark, bool) {
	for _, m := range slices.Backward(k.marks) {
		if labelOf(m.step) == label {
			return m, true
		}
	}
	return mark{}, false
}

func (k *sketch) struck() []string {
	nodes := []string{}
	for _, m := range k.inForce() {
		if m.letters == nil {
			return nil
		}
		nodes = append(nodes, without(m.letters, nodes...)...)
	}
	return nodes
}

// endedBy reports whether a heal step with this value ends the fault.
func (m mark) endedBy(what string) bool {
	return !m.healed && (what == "all" || what == m.step.Do || what == labelOf(m.step))
}

// follow notes what a step has changed.
func (k *sketch) follow(w wording, number int, isFault bool) {
	switch do := w.step.Do; {
	case do == "settle":
		*k = *newSketch(k.Config)
	case do == "resize":
		k.recast(resizeTo(w.args, k.Nodes))
	case do == "membership":
		k.change(w.args)
	case do == "heal":
		for i, m := range k.marks {
			k.marks[i].healed = m.healed || m.endedBy(w.text(""))
		}
	case do == "action":
		k.marks = append(k.marks, mark{number: number, args: w.args, words: "the node of step " + strconv.Itoa(number), healed: true})
		k.leader = ""
	case isFault:
		m := mark{number: number, args: w.args, letters: k.nodes(w.text("")), words: "the nodes of step " + strconv.Itoa(number), healed: w.has("for") || do == "upgrade"}
		k.marks = append(k.marks, m)
		k.shaken = k.shaken || m.letters == nil || slices.Contains(m.letters, k.leader) || len(m.letters) > minority(len(k.voters))
	case do == "scenario":
		k.voters, k.leader = nil, ""
		k.marks = append(k.marks, mark{number: number, args: w.args})
	case do == "await" && w.text("") == "whole" && k.asked:
		k.voters = nil
	}
	brief := w.step.Do != "sleep" || w.span("") < k.Traits.Election/4
	if k.shaken && (!brief || w.step.Do == "await" || w.step.Do == "corrupt" || w.has("for") || w.has("gap")) {
		k.leader = ""
	}
}

func (k *sketch) change(a args) {
	nodes, replaced := k.nodes(a.text("")), k.nodes(a.text("replacing"))
	switch {
	case a.has("ask"):
		// A leader that is cut off cannot commit it.
		via := k.nodes(a.text("ask"))
		k.asked = k.asked || via == nil || len(without(via, k.struck()...)) > 0
	case nodes == nil || replaced == nil || k.voters == nil:
		k.voters, k.leader = nil, ""
	case a.text("change") == "learn":
		k.learners = append(without(k.learners, nodes...), nodes...)
	case a.text("change") == "add":
		joining := without(nodes, k.voters...)
		k.voters, k.learners = append(without(k.voters, first(len(joining), replaced)...), joining...), without(k.learners, nodes...)
	default:
		k.voters, k.learners = without(k.voters, first(max(0, len(k.voters)-2), nodes)...), without(k.learners, nodes...)
	}
	if !slices.Contains(k.voters, k.leader) {
		k.leader = ""
	}
}
