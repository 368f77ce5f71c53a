package reports

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"faultline/runfolder"
)

// RecipeFile has a shrunk run's recipe as Markdown.
const RecipeFile = "recipe.md"

// A recipe is that of a shrunk run, with the command that follows it.
type recipe struct {
	*runfolder.Recipe
	command string
}

// newRecipe returns nil unless the run was shrunk.
func (r *Report) newRecipe() *recipe {
	if r.Run == nil || r.Run.Recipe == nil {
		return nil
	}
	return &recipe{r.Run.Recipe, r.Run.Command}
}

// inlineMarkup is what has a meaning in the middle of a line. The rest is left
// alone, since people edit this text before they send it.
var inlineMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~#@$]")

// Markdown returns the recipe, ready to paste into a bug report.
func (r *recipe) Markdown() string {
	plain := func(text string) string { return inlineMarkup.ReplaceAllString(Printable(text), `\$0`) }
	var b strings.Builder
	b.WriteString("### Setup\n\n")
	for _, sentence := range r.Setup {
		fmt.Fprintf(&b, "- %s\n", plain(sentence))
	}
	if len(r.Server) > 0 {
		b.WriteString("\nEach node is started like this one:\n\n")
	}
	for _, command := range r.Server {
		fmt.Fprintf(&b, "    %s\n", Printable(command))
	}
	if len(r.Steps) > 0 {
		b.WriteString("\n### Steps\n\n")
	}
	for i, step := range r.Steps {
		fmt.Fprintf(&b, "%d. %s\n", i+1, plain(step))
	}
	fmt.Fprintf(&b, "\n### What goes wrong\n\n%s\n\n### How often\n\n%s With faultline:\n\n    %s\n", plain(r.Outcome), plain(r.Rate), Printable(r.command))
	return b.String()
}

func (s *screen) recipe(report *Report) {
	r := report.newRecipe()
	if r == nil {
		return
	}
	s.WriteString("\n  Recipe\n\n")
	s.paragraph(strings.Join(r.Setup, " "))
	s.WriteByte('\n')
	for i, step := range r.Steps {
		margin := fmt.Sprintf("%2d.", i+1)
		for line := range strings.SplitSeq(wordwrap.WrapString(Printable(step), textWidth-4), "\n") {
			fmt.Fprintf(s, "  %3s %s\n", margin, line)
			margin = ""
		}
	}
	if len(r.Steps) > 0 {
		s.WriteByte('\n')
	}
	s.paragraph("What goes wrong: " + r.Outcome)
	s.WriteByte('\n')
	s.paragraph("How often: " + r.Rate)
}
