// Bugs runs loadgen against releases that have known bugs, and against controls
// that do not, and prints what it caught. `make bugs` calls it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/olekukonko/tablewriter"
	"github.com/spf13/pflag"

	"faultline/campaign"
)

var (
	only     = pflag.IntSlice("rows", nil, "the rows to run, such as 1,3 (default: all)")
	tries    = pflag.Int("tries", 3, "how often to try each affected release")
	limit    = pflag.Duration("limit", 0, "when to give up a try (default: the row's own)")
	controls = pflag.Duration("controls", time.Minute, "how long each control runs, or 0 to leave them out")
	flags    = pflag.String("flags", "", "more flags for every run, such as '--rate 1000'")
	tools    = pflag.String("tools", ".tools", "the folder for the servers' builds")
	out      = pflag.String("out", "runs/bugs-"+time.Now().Format("20060102-150405"), "the folder for the runs that did not pass")
)

func main() {
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bugs:", err)
		os.Exit(1)
	}
}

func measure(ctx context.Context) (failures error) {
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	if pflag.NArg() > 0 || *tries < 0 || *limit < 0 || *controls < 0 {
		return errors.New("want no arguments, and nothing negative; see --help")
	}
	h := hunter{project: ".", loadgen: "bin/loadgen", flags: *flags, log: os.Stderr}
	if h.tools, err = filepath.Abs(*tools); err != nil {
		return err
	}
	table := tablewriter.NewWriter(os.Stdout)
	table.Header("row", "bug", "release", "caught", "median", "times", "anomaly", "control")
	for _, row := range chosen {
		s, err := h.score(ctx, row, *tries, cmp.Or(*limit, row.limit), *controls, *out)
		if err = cmp.Or(err, s.failure()); err != nil {
			failures = errors.Join(failures, fmt.Errorf("row %d: %w", row.number, err))
		}
		failures = errors.Join(failures, table.Append(s.cells()))
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(table.Render(), failures)
}

func choose(numbers []int) ([]row, error) {
	for _, number := range numbers {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.number == number }) {
			return nil, fmt.Errorf("--rows: there is no row %d", number)
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return a.number - b.number })
	return slices.DeleteFunc(sorted, func(r row) bool { return numbers != nil && !slices.Contains(numbers, r.number) }), nil
}

// score is how loadgen did on one row.
type score struct {
	row     row
	limit   time.Duration
	tries   []try
	control *try // nil if it was not run
}

func (h hunter) score(ctx context.Context, row row, tries int, limit, control time.Duration, dir string) (score, error) {
	s := score{row: row, limit: limit}
	attempt := func(r release, limit time.Duration, name string) (try, error) {
		if err := h.build(ctx, r); err != nil {
			return try{}, err
		}
		return h.try(ctx, row, r, limit, filepath.Join(dir, fmt.Sprintf("row%d-%s", row.number, name)))
	}
	for i := range tries {
		t, err := attempt(row.affected, limit, fmt.Sprint(filepath.Base(row.affected.name), "-try", i+1))
		if err != nil {
			return s, err
		}
		s.tries = append(s.tries, t)
	}
	if control == 0 || row.control.name == "" {
		return s, nil
	}
	t, err := attempt(row.control, control, "control")
	if err == nil {
		s.control = &t
	}
	return s, err
}

func (s score) failure() error {
	switch {
	case s.control != nil && s.control.kind != "":
		return errors.New("the control shows the anomaly")
	case s.control != nil && !s.control.passed:
		return errors.New("no run of the control passed")
	case slices.ContainsFunc(s.tries, func(t try) bool { return t.kind == "" }):
		return errors.New("a try missed the bug")
	}
	return nil
}

// cells are the row's line of the table. In the median, a miss counts as the limit.
func (s score) cells() []string {
	var seconds []float64
	var times, kinds, others []string
	for _, t := range s.tries {
		others = append(others, t.others...)
		if t.kind == "" {
			seconds, times = append(seconds, s.limit.Seconds()), append(times, "miss")
		} else {
			seconds, times, kinds = append(seconds, t.took.Seconds()), append(times, fmt.Sprintf("%.0f", t.took.Seconds())), append(kinds, t.kind)
		}
	}
	median := "-"
	if 2*len(kinds) > len(s.tries) {
		median = fmt.Sprintf("%.1f s", campaign.Median(seconds))
	}
	return []string{
		fmt.Sprint(s.row.number), s.row.bug, s.row.affected.name, fmt.Sprint(len(kinds), " of ", len(s.tries)),
		median, strings.Join(times, ", "), cmp.Or(distinct(kinds), "-") + also(others), s.controlCell(),
	}
}

func (s score) controlCell() string {
	switch c, name := s.control, s.row.control.name; {
	case c == nil:
		return "-"
	case c.kind != "":
		return fmt.Sprintf("%s: %s after %.0f s", name, c.kind, c.took.Seconds())
	case !c.passed:
		return name + ": no pass" + also(c.others)
	default:
		return fmt.Sprintf("%s: clear for %.0f s%s", name, c.took.Seconds(), also(c.others))
	}
}

func also(others []string) string {
	if len(others) == 0 {
		return ""
	}
	return " (also " + distinct(others) + ")"
}

func distinct(words []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), ", ")
}
