package reports

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"

	"faultline/check"
	"faultline/internal/spell"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Time     seconds     `xml:"time,attr,omitempty"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    seconds       `xml:"time,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

// seconds never has an exponent, which JUnit's readers refuse.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes junit.xml, with a test case for each entry. An invalid one
// is a failure. An unknown one is an error, since a skipped test looks green.
func WriteJUnit(outDir string, entries []Entry) error {
	if len(entries) == 0 {
		entries = []Entry{{Path: "runs", Verdict: check.Unknown, Summary: "nothing was tested"}}
	}
	suite := junitSuite{Name: "faultline", Tests: len(entries)}
	for _, e := range entries {
		c := junitCase{Name: Printable(e.name(outDir)), Class: "faultline"}
		if e.Run != nil {
			c.Time = seconds(e.Run.Seconds)
			suite.Time += c.Time
		}
		switch e.Verdict {
		case check.Valid:
		case check.Invalid:
			c.Failure = newJUnitProblem(e)
			suite.Failures++
		default:
			c.Error = newJUnitProblem(e)
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	return save(outDir, JUnitFile, fmt.Appendf(nil, "%s%s\n", xml.Header, data))
}

func newJUnitProblem(e Entry) *junitProblem {
	lines := printableLines(cmp.Or(e.Summary, string(e.Verdict)))
	if e.Command() != "" {
		lines = append(lines, "", "Repeat the run: "+Printable(e.Command()))
	}
	return &junitProblem{Type: Printable(cmp.Or(e.Kind, string(e.Verdict))), Message: lines[0], Text: strings.Join(lines, "\n")}
}

// These keep a summary far below the 1 MiB that GitHub allows a job step.
const (
	summaryBytes   = 512 << 10
	summaryEntries = 10 // in each group
	summaryWidth   = 2000
)

// WriteSummary writes summary.md, for the summary of a CI job.
func WriteSummary(outDir string, entries []Entry) error {
	d := newDigest(entries)
	var b bytes.Buffer
	fmt.Fprintf(&b, "# Linearizability: %s\n\n%s.\n", d.Verdict, spell.Capital(d.Tally))
	writeEntries(&b, d.Gaps, outDir)
	b.WriteString("\n| Covered | Total |\n|---|--:|\n")
	for _, f := range d.Coverage {
		fmt.Fprintf(&b, "| %s | %s |\n", markdown(f.Name), f.Value)
	}
	for _, caveat := range d.Caveats[:min(len(d.Caveats), summaryEntries)] {
		fmt.Fprintf(&b, "\n%s\n", markdown(caveat))
	}
	for _, g := range d.Groups {
		if b.Len() > summaryBytes {
			fmt.Fprintf(&b, "\nThe rest is in %s.\n", IndexFile)
			break
		}
		if g.Verdict != check.Valid {
			fmt.Fprintf(&b, "\n## %s (%s)\n", markdown(g.Title()), count(len(g.Entries)))
			writeEntries(&b, g.Entries, outDir)
		}
	}
	return save(outDir, SummaryFile, b.Bytes())
}

func writeEntries(b *bytes.Buffer, entries []Entry, outDir string) {
	for _, e := range entries[:min(len(entries), summaryEntries)] {
		fmt.Fprintf(b, "\n**%s**: %s\n", markdown(e.name(outDir)), markdown(e.Headline()))
		if command := Printable(e.Command()); command != "" && len(command) <= summaryWidth {
			fmt.Fprintf(b, "\n    %s\n", command)
		}
	}
	if rest := len(entries) - summaryEntries; rest > 0 {
		fmt.Fprintf(b, "\n%s more are in %s.\n", count(rest), IndexFile)
	}
}

// markup matches what Markdown could take for syntax within a line or at its start.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$@]|^[-+=]")

func markdown(text string) string {
	text = Printable(text)
	if len(text) > summaryWidth {
		text = strings.ToValidUTF8(text[:summaryWidth], "") + "…"
	}
	return markup.ReplaceAllString(strings.TrimSpace(text), `\$0`)
}
