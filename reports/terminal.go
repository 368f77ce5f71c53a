package reports

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"

	"faultline/check"
	"faultline/history"
	"faultline/runfolder"
)

const (
	textWidth  = 88
	textFaults = 4
)

// A screen collects text for a terminal, so that it is written in one piece.
type screen struct {
	bytes.Buffer
	coloured bool
}

func newScreen(w io.Writer) *screen { return &screen{coloured: w == os.Stdout && !color.NoColor} }

// Print writes the verdict and its explanation, and for a run its tables. A
// valid imported history takes one line.
func Print(w io.Writer, r *Report) {
	s := newScreen(w)
	s.headline(r.Result.Verdict, r.Result.Path, r.scope())
	s.reason(r.Result.Reason)
	for _, f := range r.findings() {
		s.WriteByte('\n')
		s.paragraph(f.Summary)
		if c := newCycle(f.Anomaly); c != nil {
			fmt.Fprintf(s, "\n    %s\n", c)
		}
		r.drawCore(s, f.Anomaly)
		if also := f.Also(); also != "" {
			s.WriteByte('\n')
			s.paragraph(also)
		}
	}
	if r.Run != nil {
		s.facts(tested(r.evidence()))
		s.table(r.operationsTable())
		s.table(r.faultsTable())
		s.recipe(r)
	}
	if r.Run != nil || len(r.Result.Anomalies) > 0 {
		s.WriteByte('\n')
	}
	for _, caveat := range r.caveats() {
		s.reason(caveat)
	}
	if r.Run != nil {
		s.whereNext(r)
	}
	_, _ = s.WriteTo(w)
}

// whereNext points to a run's page, and says how to repeat one that did not pass.
func (s *screen) whereNext(r *Report) {
	if hasReport(r.Dir) {
		fmt.Fprintf(s, "  Report: %s\n", Printable(filepath.Join(r.Dir, runfolder.ReportFile)))
	}
	if r.Result.Verdict != check.Valid && r.Run.Command != "" {
		fmt.Fprintf(s, "  Repeat: %s\n", Printable(r.Run.Command))
	}
}

// scope says how much was checked.
func (r *Report) scope() string {
	var parts []string
	if r.Result.Ops > 0 {
		parts = append(parts, plural(r.Result.Ops, "operation"))
	}
	faults := len(r.Faults)
	if e := r.evidence(); e != nil {
		faults = e.FaultCount()
	}
	if faults > 0 {
		parts = append(parts, plural(faults, "fault"))
	}
	if r.Result.Model != "" {
		parts = append(parts, r.Result.Model+" model")
	}
	if r.Result.Reads != "" {
		parts = append(parts, r.Result.Reads+" reads")
	}
	return strings.Join(parts, ", ")
}

func (s *screen) headline(v check.Verdict, subject, scope string) {
	word := Printable(string(v))
	if s.coloured {
		ink := map[check.Verdict]color.Attribute{check.Valid: color.FgGreen, check.Unknown: color.FgYellow}[v]
		if ink == 0 {
			ink = color.FgRed
		}
		word = color.New(ink, color.Bold).Sprint(word)
	}
	if subject != "" {
		fmt.Fprintf(s, "%s: ", Printable(subject))
	}
	s.WriteString(word)
	if scope != "" {
		fmt.Fprintf(s, " (%s)", Printable(scope))
	}
	s.WriteByte('\n')
}

func (s *screen) paragraph(text string) {
	for line := range strings.SplitSeq(wordwrap.WrapString(Printable(text), textWidth), "\n") {
		fmt.Fprintf(s, "  %s\n", line)
	}
}

// reason is not wrapped, so that it can be searched for. Its further lines
// are usually the end of a node's log.
func (s *screen) reason(text string) {
	margin := "  "
	for _, line := range printableLines(text) {
		fmt.Fprintf(s, "%s%s\n", margin, line)
		margin = "  | "
	}
}

func (s *screen) facts(facts []fact) {
	const nameWidth = 11
	if len(facts) > 0 {
		s.WriteByte('\n')
	}
	for _, f := range facts {
		for line := range strings.SplitSeq(wordwrap.WrapString(Printable(f.Value), textWidth-nameWidth), "\n") {
			fmt.Fprintf(s, "  %-*s%s\n", nameWidth, f.Name, line)
			f.Name = ""
		}
	}
}

func (s *screen) table(t table) {
	if len(t.Rows) == 0 {
		return
	}
	align := tw.CellAlignment{PerColumn: slices.Repeat([]tw.Align{tw.AlignRight}, len(t.Header))}
	align.PerColumn[0] = tw.AlignLeft
	var drawn bytes.Buffer
	out := tablewriter.NewTable(&drawn,
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAlignmentConfig(align),
		tablewriter.WithRowAlignmentConfig(align))
	out.Header(t.Header)
	// Neither fails on strings and a buffer.
	_ = out.Bulk(t.Rows)
	_ = out.Render()
	s.WriteByte('\n')
	for line := range strings.Lines(drawn.String()) {
		s.WriteString("  " + line)
	}
}

// drawCore draws a core's operations in their real-time order, and the faults among them.
func (r *Report) drawCore(s *screen, a check.Anomaly) {
	ops := coreOps(a)
	if len(ops) == 0 {
		return
	}
	ax := r.newAxis(ops, evenly)
	width := max(30, 2*len(ax))
	var rows [][]string
	for _, op := range ops {
		bar, notes := textBar(r.opSpan(ax, op), width, "[=]"), outcomeNote(op)
		if !settled(op) {
			bar = textBar(r.opSpan(ax, op), width, "[.>")
		}
		if op.Culprit {
			notes = strings.TrimSpace(notes + " <- culprit")
		}
		rows = append(rows, []string{r.period(r.opWindow(op), settled(op)), rowName(op), op.Node, shortLabel(op, ops), strings.TrimRight(bar, " ") + " " + notes})
	}
	for _, f := range r.faultsOn(ax, a, textFaults) {
		rows = append(rows, []string{r.period(r.window(f), f.Return != history.Never), f.Kind, "", faultLabel(f), textBar(r.faultSpan(ax, f), width, "~~~")})
	}
	s.WriteByte('\n')
	s.aligned(rows)
	if rest := len(a.Proof.Ops) - len(ops); rest > 0 {
		s.paragraph("The core has " + plural(rest, "more operation") + ".")
	}
}

// textBar draws a span with the three characters of style: start, middle and end.
func textBar(s span, width int, style string) string {
	from, to := int(math.Round(s.From*float64(width))), int(math.Round(s.To*float64(width)))
	bar := []byte(strings.Repeat(" ", from) + strings.Repeat(style[1:2], to-from+1))
	bar[from], bar[to] = style[0], style[2]
	return string(bar)
}

// aligned writes rows in columns. The last one is a drawing and stays as it is.
func (s *screen) aligned(rows [][]string) {
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for i := range widths {
			row[i] = clip(Printable(row[i]), labelWidth)
			widths[i] = max(widths[i], columns.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		line := "  "
		for i, width := range widths {
			if width > 0 {
				line += "  " + columns.FillRight(row[i], width)
			}
		}
		fmt.Fprintln(s, strings.TrimRight(line+" "+row[len(widths)], " "))
	}
}
