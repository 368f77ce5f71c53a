package loadgen

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"faultline/campaign"
)

// printScores writes a Markdown table for each plan, and how the plans compare.
func printScores(w io.Writer, plans []string, scores []campaign.Score) error {
	medians := map[string]float64{}
	for _, plan := range plans {
		fmt.Fprintf(w, "The %s plan:\n\n", plan)
		table := tablewriter.NewTable(w, tablewriter.WithRenderer(renderer.NewMarkdown()),
			tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithHeaderAlignment(tw.AlignLeft), tablewriter.WithRowAlignment(tw.AlignLeft))
		table.Header("Bug", "Caught", "Median", "Outcomes")
		var times []float64
		for _, score := range scores {
			if score.Plan != plan || len(score.Attempts) == 0 {
				continue
			}
			median := "-"
			if score.Bug != "" {
				times, median = append(times, score.Median()), fmt.Sprintf("%.1f s", score.Median())
			}
			caught := fmt.Sprintf("%d of %d", score.Caught(), len(score.Attempts))
			if err := table.Append(cmp.Or(score.Bug, "(no bug)"), caught, median, outcomes(score)); err != nil {
				return err
			}
		}
		if err := table.Render(); err != nil {
			return err
		}
		if medians[plan] = campaign.Median(times); len(times) > 0 {
			fmt.Fprintf(w, "\nMedian over bugs: %.1f s\n\n", medians[plan])
		}
	}
	if ours, classic := medians["default"], medians["classic"]; ours > 0 && classic > 0 {
		fmt.Fprintf(w, "The default plan is %.1f times as fast as the classic one.\n", classic/ours)
	}
	return nil
}

// outcomes counts the kinds of anomaly that a bug showed, and the verdicts of its misses.
func outcomes(score campaign.Score) string {
	counts := map[string]int{}
	for _, attempt := range score.Attempts {
		counts[cmp.Or(attempt.Kind, string(attempt.Verdict))]++
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	return strings.Join(parts, ", ")
}
