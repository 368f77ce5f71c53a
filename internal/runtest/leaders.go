package runtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"faultline/check"
	"faultline/history"
	"faultline/reports"
	"faultline/runfolder"
)

// A spell is a stretch of a run, in seconds.
type spell struct {
	Text     string
	From, To float64
}

func (s spell) covers(from, to float64) bool  { return s.From <= from && to <= s.To }
func (s spell) touches(from, to float64) bool { return s.From <= to && from <= s.To }

// WantLeadersAsLogged compares the leaders on the page of an invalid run with
// those in its nodes' logs, at the culprit and throughout. roleLine finds an RFC 3339
// time and a role in each line that announces one.
func WantLeadersAsLogged(t *testing.T, f *runfolder.Folder, roleLine *regexp.Regexp) {
	t.Helper()
	// A status follows the log, on a starved machine by this much. Logs round their times down.
	const lag, rounding = 0.25, 0.002
	drawn, whole := drawnRoles(t, f)
	ops := f.Result.Anomalies[0].Proof.Ops
	culprit := time.Duration(ops[slices.IndexFunc(ops, func(op check.Shown) bool { return op.Culprit })].End).Seconds()
	logs, _ := filepath.Glob(runfolder.LogPath(f.Dir, "*"))
	for _, log := range logs {
		node := strings.TrimSuffix(filepath.Base(log), ".log")
		logged := loggedSpells(t, f, node, roleLine)
		isDrawn := func(at float64, texts ...string) bool {
			return slices.ContainsFunc(drawn, func(s spell) bool {
				return s.covers(at, at) && slices.ContainsFunc(texts, func(text string) bool { return s.Text == node+text })
			})
		}
		compare := func(at, settled float64) {
			led := slices.ContainsFunc(logged, func(s spell) bool { return s.covers(at-settled, at) })
			if led && !isDrawn(at, " leads", " may lead", ": role not known") {
				t.Fatalf("%s led at %.4f s (%v), but the page has %v", node, at, logged, drawn)
			}
			if isDrawn(at, " leads") && !slices.ContainsFunc(logged, func(s spell) bool { return s.touches(at-lag, at+rounding) }) {
				t.Fatalf("%s did not lead at %.4f s (%v), but the page has %v", node, at, logged, drawn)
			}
		}
		compare(min(culprit, whole.To-1e-6), rounding) // the page rounds its end
		for at := whole.From; at < whole.To; at += 0.005 {
			compare(at, lag)
		}
	}
	if !slices.ContainsFunc(drawn, func(s spell) bool { return strings.HasSuffix(s.Text, " leads") }) {
		t.Errorf("the page has no leader: %v", drawn)
	}
}

// drawnRoles writes a run's page, and returns the roles in its lanes and the time that they span.
func drawnRoles(t *testing.T, f *runfolder.Folder) (roles []spell, whole spell) {
	t.Helper()
	if err := reports.Write(t.Context(), f.Dir, reports.FromRun(f)); err != nil {
		t.Fatal(err)
	}
	page, _ := os.ReadFile(filepath.Join(f.Dir, runfolder.ReportFile))
	m := regexp.MustCompile(`(?s)card overview.*data-from="(.*?)" data-to="(.*?)" data-timed.*id="hover">(.*?)</script>`).FindSubmatch(page)
	var hover struct{ Roles []spell }
	if m == nil || json.Unmarshal(m[3], &hover) != nil {
		t.Fatal("the page has no lanes")
	}
	whole.From, _ = strconv.ParseFloat(string(m[1]), 64)
	whole.To, _ = strconv.ParseFloat(string(m[2]), 64)
	for _, s := range hover.Roles {
		roles = append(roles, spell{s.Text, whole.From + s.From*(whole.To-whole.From), whole.From + s.To*(whole.To-whole.From)})
	}
	return roles, whole
}

// loggedSpells returns when a node led. One that is killed cannot log that, so the history says it.
func loggedSpells(t *testing.T, f *runfolder.Folder, node string, roleLine *regexp.Regexp) (spells []spell) {
	t.Helper()
	const forever = 1e9
	log, _ := os.ReadFile(runfolder.LogPath(f.Dir, node))
	for _, m := range roleLine.FindAllStringSubmatch(string(log), -1) {
		wall, err := time.Parse(time.RFC3339, m[1])
		if err != nil {
			t.Fatal(err)
		}
		at := wall.Sub(f.Run.Started).Seconds()
		if last := len(spells) - 1; last >= 0 {
			spells[last].To = min(spells[last].To, at)
		}
		if m[2] != "leader" {
			continue
		}
		spells = append(spells, spell{From: at, To: forever})
		if i := slices.IndexFunc(f.Faults, func(fault history.Fault) bool {
			return (fault.Kind == "kill" || fault.Kind == "power") && slices.Contains(fault.Nodes, node) && time.Duration(fault.End).Seconds() > at
		}); i >= 0 {
			spells[len(spells)-1].To = time.Duration(f.Faults[i].Start).Seconds()
		}
	}
	return spells
}
