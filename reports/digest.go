package reports

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"faultline/check"
	"faultline/internal/spell"
	"faultline/runfolder"
)

// verdicts are in the order in which they need attention.
var verdicts = []check.Verdict{check.Invalid, check.Error, check.Unknown, check.Valid}

// A digest is what the index, the Markdown summary and the terminal say about many entries.
type digest struct {
	Verdict  check.Verdict
	Tally    string // such as "2 invalid, 40 valid"
	Gaps     []Entry
	Groups   []group // of the entries that are not gaps
	Coverage []fact
	Caveats  []string
}

// A group is the entries with one verdict and, if invalid, one kind of
// violation under the same kinds of fault. Where entries have a signature, that
// says more than the faults, and takes their place.
type group struct {
	Verdict   check.Verdict
	Kind      string
	Faults    string
	Signature string
	Entries   []Entry
}

// A fact is a named value.
type fact struct{ Name, Value string }

func newDigest(all []Entry) digest {
	d := digest{Verdict: Worst(all)}
	var entries []Entry
	counts := map[check.Verdict]int{}
	for _, e := range all {
		if e.Gap {
			d.Gaps = append(d.Gaps, e)
		} else {
			entries = append(entries, e)
			counts[e.Verdict]++
		}
	}
	var parts []string
	for _, v := range verdicts {
		if counts[v] > 0 {
			parts = append(parts, count(counts[v])+" "+string(v))
		}
	}
	d.Tally = cmp.Or(strings.Join(parts, ", "), "nothing was tested")
	if len(d.Gaps) > 0 {
		d.Tally = "incomplete: " + d.Tally
	}
	d.Groups = groupEntries(entries)
	d.cover(entries)
	return d
}

func groupEntries(entries []Entry) []group {
	var groups []group
	sizes := map[string]int{}
	for _, e := range entries {
		faults := strings.Join(e.Faults, " + ")
		if e.Signature != "" {
			faults = ""
		}
		i := slices.IndexFunc(groups, func(g group) bool {
			return g.Verdict == e.Verdict && g.Kind == e.Kind && g.Faults == faults && g.Signature == e.Signature
		})
		if i < 0 {
			i, groups = len(groups), append(groups, group{Verdict: e.Verdict, Kind: e.Kind, Faults: faults, Signature: e.Signature})
		}
		groups[i].Entries = append(groups[i].Entries, e)
		sizes[e.Kind]++
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(b.Verdict.Rank()-a.Verdict.Rank(), min(len(b.Kind), 1)-min(len(a.Kind), 1), sizes[b.Kind]-sizes[a.Kind], cmp.Compare(a.Kind, b.Kind),
			len(b.Entries)-len(a.Entries), cmp.Compare(a.Faults, b.Faults), cmp.Compare(a.Signature, b.Signature))
	})
	return groups
}

// Title says what a group's entries have in common.
func (g group) Title() string {
	switch {
	case g.Kind == "":
		return spell.Capital(string(g.Verdict))
	case g.Signature != "":
		return kindName(g.Kind) + ": " + g.Signature
	case g.Faults == "":
		return kindName(g.Kind)
	default:
		return kindName(g.Kind) + " around " + g.Faults
	}
}

// name is what an entry is called in a file in outDir: an imported history by
// its own path, and a run by its folder.
func (e Entry) name(outDir string) string {
	if e.Gap && e.Dir == "" {
		return "shards"
	}
	if e.Run == nil && e.Path != "" {
		return e.Path
	}
	if path := relative(outDir, e.Dir); path != "." && filepath.IsLocal(path) {
		return filepath.ToSlash(path)
	}
	return filepath.ToSlash(e.Dir)
}

// relative returns the path from outDir to dir.
func relative(outDir, dir string) string {
	// Abs fails only without a working directory, and then so does writing.
	outDir, _ = filepath.Abs(outDir)
	dir, _ = filepath.Abs(dir)
	if path, err := filepath.Rel(outDir, dir); err == nil {
		return path
	}
	return dir
}

// Setup sums up a run's settings.
func (e Entry) Setup() string {
	if e.Run == nil {
		return ""
	}
	s := e.Run.Settings
	setup := fmt.Sprintf("%s, %s, %s, %s, seed %d", s.System, plural(s.Nodes, "node"), plural(s.Clients, "client"), s.Workload, s.Seed)
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		setup += ", " + strings.TrimSuffix(name+" "+s.Options[name], " "+runfolder.On)
	}
	return setup
}

// Command repeats the run.
func (e Entry) Command() string {
	if e.Run == nil {
		return ""
	}
	return e.Run.Command
}

// PrintSummary writes the verdict over many entries, their gaps, their failures
// by group, and what they covered.
func PrintSummary(w io.Writer, entries []Entry) {
	const listed = 5
	d, s := newDigest(entries), newScreen(w)
	s.headline(d.Verdict, "", d.Tally)
	for _, gap := range d.Gaps {
		s.WriteByte('\n')
		s.reason(gap.name(".") + ": " + gap.Summary)
	}
	for _, g := range d.Groups {
		if g.Verdict == check.Valid {
			continue
		}
		fmt.Fprintf(s, "\n  %s (%s)\n", Printable(g.Title()), count(len(g.Entries)))
		for _, e := range g.Entries[:min(len(g.Entries), listed)] {
			line := e.name(".")
			if e.Kind == "" {
				line += ": " + clip(e.Headline(), 200)
			}
			fmt.Fprintf(s, "    %s\n", Printable(line))
		}
		if rest := len(g.Entries) - listed; rest > 0 {
			fmt.Fprintf(s, "    and %s more\n", count(rest))
		}
	}
	covered := table{Header: []string{"covered", "total"}}
	for _, f := range d.Coverage {
		covered.Rows = append(covered.Rows, []string{Printable(f.Name), f.Value})
	}
	s.table(covered)
	for _, caveat := range d.Caveats {
		s.paragraph(caveat)
	}
	_, _ = s.WriteTo(w)
}
