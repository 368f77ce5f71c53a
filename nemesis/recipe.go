package nemesis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"faultline/internal/spell"
)

// Recipe tells a plan in sentences, for people who have never seen one: one for
// each step, and a last one for what follows the last step. A step that is still
// to be drawn is quoted as it stands.
func (w *Written) Recipe() (sentences []string) {
	k := newSketch(w.vetter.Config)
	for i, step := range w.steps {
		d := dealer{vetter: w.vetter, rand: fixedRand()}
		if step.Do == "corrupt" { // its sentence holds for any seed
			step = set(step, "seed", "0")
		}
		if d.deal([]Step{step}); d.drew || step.Do == "scenario" && step.With["seed"] == "" {
			step.Comment = ""
			sentences = append(sentences, "Draw and play: "+strings.TrimSpace(strings.TrimPrefix(string(step.Marshal()), "- ")))
			k.follow(wording{args{step: Step{Do: "scenario"}}, k}, i+1, false)
			continue
		}
		v := w.vetter.verbs[step.Do]
		words := wording{args{step: step, params: v.params, election: w.vetter.Traits.Election}, k}
		sentence := v.say(words)
		if words.has("for") {
			undo := words.undo(mark{number: i + 1, args: words.args, letters: k.nodes(words.text("")), words: "them"})
			sentence += ". " + cmp.Or(when(words.span("for") > 0, "After "+words.time("for")), "At once") + ", " + undo
		}
		sentences = append(sentences, sentence+".")
		k.follow(words, i+1, v.fault != nil)
	}
	if len(sentences) == 0 {
		return nil
	}
	return append(sentences, wording{sketch: k}.settle()+", call the leader A, and start again from step 1.")
}

// Legend explains the letters in the Recipe, and its single reads and writes.
func (w *Written) Legend() string {
	k, recipe := newSketch(w.vetter.Config), strings.Join(w.Recipe(), " ")
	text := "A is the node that leads at step 1"
	if followers := k.voters[1:]; len(followers) > 0 {
		text += ", and " + english.WordSeries(followers, "and") + english.PluralWord(len(followers), " is its follower", " are its followers")
	}
	words := strings.FieldsFunc(recipe, func(r rune) bool { return strings.ContainsRune(" ,.", r) })
	if spares := among(k.spares, words); len(spares) > 0 {
		text += ". " + english.WordSeries(spares, "and") + english.PluralWord(len(spares), " is a further node", " are further nodes") + ", with no vote at first"
	}
	if slices.ContainsFunc(w.steps, func(step Step) bool { return step.Do == "probe" }) {
		text += ". The single reads and writes in the steps are all on one more key"
	}
	return text + "."
}

// wording puts a step's values into words.
type wording struct {
	args
	sketch *sketch
}

func (w wording) time(name string) string {
	if s, _ := parseSpan(w.text(name)); s.leases > 0 {
		return decimal(100*s.leases) + "% of the time that a leader stays in office when it hears nothing"
	}
	return spell.Duration(w.span(name))
}

func (w wording) nodes(name string) string { return w.describe(w.text(name), "and") }

// describe names nodes by their letters if those are known, and else by their roles.
func (w wording) describe(text, conjunction string) string {
	if nodes := w.sketch.nodes(text); len(nodes) > 0 {
		return series(nodes, conjunction)
	}
	words := terms(text)
	if i := slices.Index(words, "but"); i > 0 {
		return w.describe(strings.Join(words[:i], " "), conjunction) + " except " + w.describe(strings.Join(words[i+1:], " "), "and")
	}
	// Letters come first, since a role's words may end in a list of their own.
	var known, roles []string
	for _, word := range words {
		if nodes := w.sketch.term(word); nodes != nil {
			known = append(known, nodes...)
		} else {
			roles = append(roles, w.role(word))
		}
	}
	return cmp.Or(english.WordSeries(append(known, roles...), conjunction), "no node")
}

func (w wording) role(word string) string {
	var steps []string
	for _, m := range w.sketch.inForce() {
		steps = append(steps, strconv.Itoa(m.number))
	}
	hit := english.PluralWord(len(steps), "step", "") + " " + english.WordSeries(steps, "and")
	if size := len(w.sketch.voters); size > 0 && minority(size) <= 1 {
		word = cmp.Or(map[string]string{"leader-minority": "leader", "follower-minority": "follower"}[word], word)
	}
	r, isRole := roleNamed(word)
	m, isLabel := w.sketch.labelled(word)
	switch {
	case word == "none":
		return "no node"
	case word == "struck":
		return "the nodes of " + hit
	case word == "rest" && len(steps) > 0:
		return "the voters other than those of " + hit
	case word == "rest":
		return "the voters"
	case isRole:
		return r.words
	case isLabel:
		return m.words
	}
	return word
}

// others names the members apart from some.
func (w wording) others(name string) string {
	k := w.sketch
	if apart := k.nodes(w.text(name)); apart != nil && k.voters != nil {
		if rest := without(slices.Concat(k.voters, k.learners), apart...); len(rest) > 0 {
			return series(rest, "and")
		}
	}
	return "the other nodes"
}

// undo says how a fault ends, as a clause.
func (w wording) undo(m mark) string {
	nodes, step := cmp.Or(series(m.letters, "and"), m.words), "step "+strconv.Itoa(m.number)
	switch m.step.Do {
	case "kill", "power":
		return "restart " + nodes
	case "pause":
		return "resume " + nodes + " with SIGCONT"
	case "corrupt":
		return "restart " + nodes + " on the undamaged files"
	case "disk":
		return "let " + nodes + " sync normally again"
	case "disconnect":
		return "let the clients' traffic of " + step + " through again"
	case "partition":
		if m.text("gate") == "hold" || m.has("pace") {
			return "release the packets held in " + step
		}
		return "restore the links of " + step
	}
	return "undo " + step
}

// undoAll says what a heal step with this value ends, latest first, or is empty.
func (w wording) undoAll(what string) string {
	var clauses []string
	for _, m := range slices.Backward(w.sketch.marks) {
		if m.endedBy(what) {
			clauses = append(clauses, w.undo(m))
		}
	}
	return spell.Capital(strings.Join(clauses, ", then "))
}

func (w wording) settle() string {
	undo, k := w.undoAll("all"), w.sketch
	resized := k.voters == nil || len(k.voters) != k.Nodes
	return when(undo != "", undo+". ") + "Wait until every node serves" + when(resized, ", bring the voters back to "+strconv.Itoa(k.Nodes)+" if need be")
}

func series(letters []string, conjunction string) string {
	return english.WordSeries(slices.Sorted(slices.Values(letters)), conjunction)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
