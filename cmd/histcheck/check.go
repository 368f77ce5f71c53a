package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"faultline/check"
	"faultline/evidence"
	"faultline/history"
	"faultline/internal/cli"
	"faultline/internal/gcpace"
	"faultline/internal/visible"
	"faultline/reports"
	"faultline/runfolder"
)

// checker is one use of the check command.
type checker struct {
	settings
	cmd *cobra.Command
}

func newCheck() *cobra.Command {
	var c checker
	c.cmd = &cobra.Command{
		Use:   "check [flags] PATH...",
		Short: "Check histories, and explain any violation",
		Long: `Check decides whether each history is linearizable.

PATH is a history file, a run folder, a Jepsen store folder, or - for standard
input. A file holds JSON Lines, a JSON array, CSV with a header, or Jepsen's EDN,
text or log lines, and may be gzipped. An operation is an invocation and its
completion, or one record with a start and an end. --jq reads any other shape.

If a file can be read in two ways that give different verdicts, the verdict is
unknown, and its reason names the flag for each.

It exits with 0 for valid, 1 for invalid, 2 for unknown and 3 for an error.`,
		Example: `  histcheck check history.jsonl
  histcheck check --out report store/latest
  histcheck check --initial 0 --timeout 10m history.edn.gz
  histcheck check --merge clients/*.jsonl
  histcheck check --jq '.process = .client | .f = .op' operations.csv
  histcheck check --json runs/* > results.jsonl
  ./my-harness | histcheck check -`,
		Args: needs("a history file, a folder, or - for standard input"),
		RunE: func(_ *cobra.Command, paths []string) error { return c.checkAll(paths) },
	}
	c.addFlags(c.cmd)
	return c.cmd
}

// checkAll takes the histories one at a time, since each has all of the memory
// budget and uses every core.
func (c *checker) checkAll(paths []string) error {
	inputs, err := c.inputs(paths)
	if err != nil {
		return err
	}
	outDirs, err := prepareOut(c.out, inputs)
	if err != nil {
		return err
	}
	// The budget counts live data. This keeps garbage from piling up on top of it.
	debug.SetMemoryLimit(int64(min(cmp.Or(c.budget.Memory, check.DefaultMemory), math.MaxInt64)))
	defer gcpace.Start()()
	stderr, verdict := c.cmd.ErrOrStderr(), check.Valid
	var entries []reports.Entry
	for i, in := range inputs {
		entry, err := c.checkOne(in, outDirs[i])
		entries = append(entries, entry)
		verdict = withFailure(stderr, check.Worst(verdict, entry.Verdict), err)
	}
	if c.out != "" && len(inputs) > 1 {
		verdict = withFailure(stderr, verdict, writeIndex(stderr, c.out, entries))
	}
	return cli.Exit(verdict.ExitCode())
}

// checkOne checks and reports one history within one budget. Its error says
// that the result could not be shown, and does not change the result.
func (c *checker) checkOne(in input, outDir string) (entry reports.Entry, err error) {
	ctx, cancel := c.budget.Start(c.cmd.Context())
	defer cancel()
	entry = reports.Entry{Path: in.name(), Verdict: check.Error}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s: internal error: %v", in.name(), p)
		}
	}()
	report := c.decide(ctx, in)
	entry = reports.NewEntry(outDir, report)
	err = c.print(report)
	if outDir == "" {
		return entry, err
	}
	if outDir != c.out {
		report.IndexDir = c.out
	}
	if failed := reports.Write(ctx, outDir, report); failed != nil {
		return entry, errors.Join(err, fmt.Errorf("writing the report: %w", failed))
	}
	if outDir == c.out {
		fmt.Fprintln(c.cmd.ErrOrStderr(), "report:", reports.Printable(filepath.Join(outDir, runfolder.ReportFile)))
	}
	return entry, err
}

func (c *checker) decide(ctx context.Context, in input) *reports.Report {
	var s status
	defer s.show(c.cmd.ErrOrStderr(), in.name(), cmp.Or(c.budget.Timeout, check.DefaultTimeout))()
	c.read.Progress, c.check.Progress = s.reading, s.checking
	path, opts := in.name(), c.check
	run, runErr := readRun(path)
	if run != nil {
		// There is only one way to read what loadgen wrote.
		opts.Model = cmp.Or(opts.Model, run.Model, run.Settings.Workload)
		opts.Reads, opts.TxnKeys = cmp.Or(opts.Reads, run.Settings.Reads), cmp.Or(opts.TxnKeys, check.Shared)
		opts.Initial, opts.Order = cmp.Or(opts.Initial, history.Null), cmp.Or(opts.Order, check.ByRecords)
	}
	result := check.Result{Anomalies: []check.Anomaly{}}
	h, err := c.load(ctx, in)
	switch {
	case errors.Is(err, check.ErrBudget):
		result.Verdict, result.Reason = check.Unknown, err.Error()+" while the history was being read"
	case err != nil:
		result.Verdict, result.Reason = check.Error, err.Error()
	case opts.Model == runfolder.OwnModel:
		result.Verdict, result.Reason = check.Error, "only the program that did this run has its model; its verdict is in "+runfolder.ResultFile
	default:
		result = check.Check(ctx, h, opts)
		if slices.Contains(result.Reading, "--order "+check.ByTime) {
			h, _ = h.ByTime() // as the check did, so that the report's positions match
		}
	}
	if runErr != nil {
		// With no word on how the run went, only a violation can be trusted.
		result = evidence.Outcome{Failure: runErr.Error()}.Qualify(result)
	} else if run != nil {
		result = run.Qualify(result)
	}
	result.Path = path
	report := reports.FromHistory(result, h)
	report.Command = commandLine(c.cmd, in)
	if run != nil {
		report.Run, report.Dir = run, path
	}
	return report
}

// readRun returns the description of the run in path, or nil if it is no run folder.
func readRun(path string) (*runfolder.Run, error) {
	if info, err := os.Stat(path); path == stdin || err != nil || !info.IsDir() {
		return nil, nil
	}
	run, err := runfolder.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return run, err
}

func (c *checker) print(report *reports.Report) error {
	if !c.json {
		reports.Print(c.cmd.OutOrStdout(), report)
		return nil
	}
	// A program reads the JSON, so a person is told here what went wrong.
	notes := slices.Clip(report.Result.Notices)
	if report.Result.Verdict == check.Error {
		notes = append(notes, report.Result.Reason)
	}
	for _, note := range notes {
		warn(c.cmd.ErrOrStderr(), note)
	}
	return visible.WriteJSON(c.cmd.OutOrStdout(), runfolder.NewResult(report.Result, report.Run))
}

// withFailure reports err, if any, and ranks it with the verdict, so that a
// report that cannot be written never hides a violation.
func withFailure(stderr io.Writer, verdict check.Verdict, err error) check.Verdict {
	if err == nil {
		return verdict
	}
	warn(stderr, err.Error())
	return check.Worst(verdict, check.Error)
}

func warn(stderr io.Writer, text string) { fmt.Fprintln(stderr, "histcheck:", reports.Printable(text)) }
