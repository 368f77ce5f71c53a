package reports

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"strings"

	"faultline/check"
	"faultline/history"
	"faultline/internal/spell"
	"faultline/runfolder"
)

// The files that sum up many runs.
const (
	IndexFile   = "index.html"
	JUnitFile   = "junit.xml"
	SummaryFile = "summary.md"
)

//go:embed assets
var assets embed.FS

// Write puts report.html into outDir, and beside it each core that the page
// shows: as a history, and in Porcupine's own visualization. It adds the files
// that Find reads, but leaves those that a run wrote into its own folder.
func Write(ctx context.Context, outDir string, r *Report) error {
	p := r.newPage(outDir)
	if r.IndexDir != "" {
		p.Index = linkTo(outDir, filepath.Join(r.IndexDir, IndexFile))
	}
	for i := range p.Violations {
		if err := p.Violations[i].attach(ctx, outDir, i+1, r.Result.Reads); err != nil {
			return err
		}
	}
	if err := render(outDir, runfolder.ReportFile, p); err != nil {
		return err
	}
	if p.Recipe != nil {
		if err := save(outDir, RecipeFile, []byte(p.Recipe.Markdown())); err != nil {
			return err
		}
	}
	if sameFolder(outDir, r.Dir) {
		if _, err := runfolder.ReadResult(outDir); err == nil {
			return nil
		}
	} else if r.Run != nil {
		if err := r.Run.Brief().Write(outDir); err != nil {
			return err
		}
	}
	return runfolder.NewResult(r.Result, r.Run).Write(outDir)
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// attach writes the files that go with the nth violation of a page, which was found under reads.
func (v *violation) attach(ctx context.Context, outDir string, n int, reads string) error {
	if len(v.Proof.Records) == 0 {
		return nil
	}
	var core bytes.Buffer
	if err := history.WriteRecords(&core, v.Proof.Records); err != nil {
		return err
	}
	v.CoreFile = fmt.Sprintf("core-%d.jsonl", n)
	if v.CoreCommand = "histcheck check --engine porcupine " + v.CoreFile; v.Proof.Direct {
		v.CoreCommand = "histcheck check " + v.CoreFile
	} else if reads != "" {
		v.CoreCommand += " --reads " + reads
	}
	if v.Proof.Model != "" {
		v.CoreCommand += " --model " + v.Proof.Model
	}
	if err := save(outDir, v.CoreFile, core.Bytes()); err != nil {
		return err
	}
	// The page is complete without this, so it is left out when time is up or
	// the core is too large for it.
	var drawn bytes.Buffer
	if ctx.Err() != nil || check.Visualize(&drawn, v.Anomaly) != nil {
		return nil
	}
	v.PorcupineFile = fmt.Sprintf("core-%d.html", n)
	return save(outDir, v.PorcupineFile, drawn.Bytes())
}

func save(outDir, name string, data []byte) error {
	if err := os.MkdirAll(outDir, 0o755); err != nil {
		return err
	}
	return runfolder.Replace(filepath.Join(outDir, name), data)
}

// render fills in the template of that name, and saves it under that name.
func render[T *page | *index](outDir, name string, data T) error {
	t, err := template.New(name).Funcs(template.FuncMap{
		"text":     Printable,
		"lines":    func(text string) string { return strings.Join(printableLines(text), "\n") },
		"headline": headline,
		"rest":     afterHeadline,
		"count":    count,
		"plural":   plural,
		"capital":  spell.Capital,
		"key":      keyName,
		"style":    asset[template.CSS],
		"script":   asset[template.JS],
	}).ParseFS(assets, "assets/*.html")
	if err != nil {
		return err
	}
	var b bytes.Buffer
	if err := t.Execute(&b, data); err != nil {
		return err
	}
	return save(outDir, name, b.Bytes())
}

// asset returns one of our own files, to be put into a page as it is.
func asset[T template.CSS | template.JS](name string) (T, error) {
	data, err := assets.ReadFile("assets/" + name)
	return T(data), err
}
