package nemesis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"faultline/internal/spell"
)

// Recipe tells a plan in sentences, one for each step, for people who have
// never seen a plan. A step that is still to be drawn is quoted as it stands.
func (w *Written) Recipe() (sentences []string) {
	labels := map[string]int{}
	for i, step := range w.steps {
		d := dealer{vetter: w.vetter, preset: Draws{}, used: Draws{}, rand: fixedRand()}
		if d.deal([]Step{step}, ""); len(d.used) > 0 || step.Do == "scenario" && step.With["seed"] == "" {
			step.Comment = ""
			sentences = append(sentences, "Draw and play: "+strings.TrimSpace(strings.TrimPrefix(string(step.Marshal()), "- ")))
			continue
		}
		v := w.vetter.verbs[step.Do]
		words := wording{args{step: step, params: v.params, election: w.vetter.Traits.Election}, labels}
		sentences = append(sentences, v.say(words)+when(words.has("for"), ", and undo that after "+words.time("for"))+".")
		if label := strings.ToLower(step.With["as"]); label != "" {
			labels[label] = i + 1
		}
	}
	return sentences
}

// Legend explains the letters in a Recipe.
const Legend = "A is the node that leads at the start, B, C and so on are its followers, and X and Y have no vote."

// wording puts a step's values into words.
type wording struct {
	args
	labels map[string]int // the numbers of the steps that gave them
}

func (w wording) time(name string) string { return spell.Duration(w.span(name)) }

func (w wording) nodes(name string) string { return w.describe(w.text(name)) }

func (w wording) describe(text string) string {
	words := terms(text)
	if i := slices.Index(words, "but"); i > 0 {
		return w.describe(strings.Join(words[:i], " ")) + " but " + w.describe(strings.Join(words[i+1:], " "))
	}
	for i, word := range words {
		r, isRole := roleNamed(word)
		step, isLabel := w.labels[word]
		switch {
		case isRole:
			words[i] = r.words
		case isLabel:
			words[i] = fmt.Sprint("the nodes of step ", step)
		case word == "none":
			words[i] = "no node"
		case len(word) == 1:
			words[i] = strings.ToUpper(word)
		}
	}
	return english.WordSeries(words, "and")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
