package reports

import (
	"strings"
	"testing"

	"faultline/runfolder"
)

func TestARecipeStaysTextEverywhere(t *testing.T) {
	r, dir := asRun(t, staleRead().report(t), ""), t.TempDir()
	r.Run.Recipe = &runfolder.Recipe{
		Setup: []string{"store 1.0"}, Server: []string{"store --id 1"}, Steps: []string{"Kill A.", "Run <b>*x*</b>\x1b[2J."}, Outcome: "A stale read.", Rate: "Always.",
	}
	must(t, Write(t.Context(), dir, r))
	page, markdown, terminal := readFile(t, dir, runfolder.ReportFile), readFile(t, dir, RecipeFile), printed(r)
	wantText(t, page, "<li>Kill A.</li>", "<li>Run &lt;b&gt;*x*")
	wantText(t, markdown, "    store --id 1", `2. Run \<b\>\*x\*`, "A stale read.", "Always.")
	wantText(t, terminal, "2. Run <b>*x*", "How often: Always.")
	if strings.Contains(page+markdown+terminal, "\x1b") {
		t.Error("an escape sequence got through")
	}
}
