package reports

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"faultline/history"
	"faultline/runfolder"
)

func startBrowser(t testing.TB) *rod.Browser {
	t.Helper()
	bin, found := launcher.LookPath()
	if !found {
		skipOutsideCI(t, "these tests need chromium on the PATH")
	}
	l := launcher.New().Bin(bin).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	address, err := l.Launch()
	must(t, err)
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
	})
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	must(t, browser.Connect())
	return browser
}

// A tab is a page that fails its test on any error in the console.
type tab struct {
	*rod.Page
	t testing.TB
}

func open(t testing.TB, browser *rod.Browser, width int, path ...string) tab {
	t.Helper()
	page := browser.MustPage().Timeout(time.Minute).WithPanic(func(err any) { t.Fatal(err) })
	page.MustSetViewport(width, 900, 1, false)
	// Events come in order, so the last one shows that no error is on its way.
	const last = "the test is over"
	wait := page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) {
			t.Errorf("exception: %s", e.ExceptionDetails.Exception.Description)
		},
		func(e *proto.LogEntryAdded) {
			if e.Entry.Level == proto.LogLogEntryLevelError {
				t.Errorf("console: %s %s", e.Entry.Text, e.Entry.URL)
			}
		},
		func(e *proto.RuntimeConsoleAPICalled) bool {
			if e.Type == proto.RuntimeConsoleAPICalledTypeError {
				t.Errorf("console: %v", e.Args[0].Value)
			}
			return e.Args[0].Value.Str() == last
		})
	t.Cleanup(func() {
		page.MustEval(`text => console.log(text)`, last)
		wait()
		page.MustClose()
	})
	page.MustNavigate((&url.URL{Scheme: "file", Path: filepath.Join(path...)}).String()).MustWaitLoad()
	return tab{page, t}
}

// until waits for a condition in JavaScript, in which $ finds an element.
func (p tab) until(condition string) {
	p.t.Helper()
	if err := p.Wait(rod.Eval(`() => { const $ = s => document.querySelector(s); return Boolean(` + condition + `) }`)); err != nil {
		p.t.Fatalf("waiting for %s: %v", condition, err)
	}
}

func (p tab) text(selector string) string { return p.MustElement(selector).MustText() }

func (p tab) follow(selector, file string) {
	wait := p.WaitNavigation(proto.PageLifecycleEventNameLoad)
	p.MustElement(selector).MustClick()
	wait()
	p.until(`location.pathname.endsWith("` + file + `")`)
}

// hover moves the mouse over an element until its details are shown.
func (p tab) hover(selector string) string {
	for p.MustElement(selector).MustHover(); !p.MustElement("#tip").MustVisible(); {
		p.Mouse.MustMoveTo(0, 0)
		p.MustElement(selector).MustHover()
	}
	return p.MustElement("#tip").MustProperty("textContent").Str()
}

func TestInBrowser(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *rod.Browser){
		"timeline": testTimeline, "cycle": testCycle, "whole run": testWholeRun, "narrow": testNarrow, "markup": testMarkup, "index": testIndex,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func openReport(t *testing.T, browser *rod.Browser, width int, r *Report) tab {
	t.Helper()
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, r))
	return open(t, browser, width, dir, runfolder.ReportFile)
}

func testTimeline(t *testing.T, browser *rod.Browser) {
	p := openReport(t, browser, 1200, staleRead().report(t))
	wantText(t, p.text("h1"), "Stale read on k3")
	wantText(t, p.text(".counterexample"), "write 41", "write 58", "read → 41", "on n2", "culprit", "the leader paused", "1.9 s", "200 µs")
	p.until(`[...document.querySelectorAll(".drawing:not([hidden]) .bar")].every(bar => bar.offsetWidth > 100)`)

	p.MustElement(".culprit").MustFocus()
	p.until(`!$("#tip").hidden && $("#tip").textContent.includes("took 200 µs")`)
	p.Keyboard.MustType(input.Equal)
	p.until(`$(".canvas").offsetWidth > 1.9 * $(".window").clientWidth && $(".window").scrollLeft > 0`)
	p.MustElement("[data-zoom=fit]").MustClick()
	p.until(`$(".canvas").offsetWidth <= $(".window").offsetWidth`)
	wantText(t, p.hover(".bar"), "write 41", "client 1 on n1", "1.000000 s (record 0)")

	p.MustElement(".to-scale").MustClick()
	p.until(`$(".drawing:not([hidden]) .culprit").offsetWidth < 10 && $(".drawing:not([hidden]) .tick")`)

	p.follow(`a[href="core-1.html"]`, "core-1.html")
	p.until(`$("#canvas").textContent.includes("write 58")`)
}

func testCycle(t *testing.T, browser *rod.Browser) {
	p := openReport(t, browser, 380, fracturedRead(`"<img src=x>"`).report(t))
	wantText(t, p.text(".cycle"), "T1", "rw <img src=x>", "missed T2's newer write of 2", "wr y", "Yet T2 must come before T1", "culprit")
	wantText(t, p.text(".counterexample"), "T3")
	p.until(`!$("img") && $(".arrow.precedes") && document.documentElement.scrollWidth <= 380`)
}

func testWholeRun(t *testing.T, browser *rod.Browser) {
	p := openReport(t, browser, 1200, asRun(t, staleRead().report(t), "n2 woke up\n"))
	wantText(t, p.text("#logs"), "n2, which served the culprit", "n2 woke up")
	wantText(t, p.hover(".overview .canvas .node"), "2.30", "n1 leads", "n2 leads", "pause: the leader paused")

	p.MustElement(".overview [data-zoom=in]").MustClick()
	p.until(`$(".overview .window").scrollLeft > 500`)
	box := p.MustElement(".overview .window").MustShape().Box()
	p.Mouse.MustMoveTo(box.X+100, box.Y+60).MustDown(proto.InputMouseButtonLeft)
	must(t, p.Mouse.MoveLinear(proto.NewPoint(box.X+900, box.Y+60), 2))
	p.Mouse.MustUp(proto.InputMouseButtonLeft)
	p.until(`$(".overview .window").scrollLeft < 500`)

	p.MustElement(".mark").MustClick()
	p.until(`$(":target .culprit") && $("h1").getBoundingClientRect().top >= -1`)
}

func testNarrow(t *testing.T, browser *rod.Browser) {
	valid := newScript().ok(1*ms, "write", "1").op(2*ms, 3*ms, history.Info, "write", "2").fault(1*ms, 2*ms, "kill", "", "n1")
	long := newScript().ok(1*ms, "write", "1").ok(2*ms, "read", history.String(strings.Repeat("long", 20)))
	for _, s := range []*script{staleRead(), valid, long} {
		p := openReport(t, browser, 380, asRun(t, s.report(t), strings.Repeat("long ", 90)))
		p.until(`document.documentElement.scrollWidth <= 380 && $(".overview .tick")`)
		p.until(`[...document.querySelectorAll(".label")].every(label => label.getBoundingClientRect().right <= $(".window").getBoundingClientRect().right)`)
	}
}

func testMarkup(t *testing.T, browser *rod.Browser) {
	r := hostileRun(t)
	p := openReport(t, browser, 1200, r)
	const inert = `!window.hacked && !$("img")`
	for _, selector := range []string{".top", ".caveats", ".repeat", "#faults", "#settings"} {
		wantText(t, p.text(selector), Printable(hostile))
	}
	wantText(t, p.MustElement(".log").MustProperty("textContent").Str(), Printable(hostile))
	wantText(t, p.hover(".culprit"), "error: "+Printable(hostile), "<img src=x")
	wantText(t, p.hover(".overview .canvas .node"), Printable(hostile))
	p.until(inert)

	p.follow(`a[href="core-1.html"]`, "core-1.html")
	p.MustEval(`() => document.querySelectorAll(".target-rect").forEach(rect => {
		for (const type of ["mouseover", "mousemove"]) rect.dispatchEvent(new MouseEvent(type));
		if (document.querySelector("img")) throw new Error("a value became markup");
	})`)
	p.until(inert + ` && $(".tooltip").textContent`)

	must(t, WriteIndex(r.Dir, []Entry{NewEntry(r.Dir, r)}))
	p = open(t, browser, 1200, r.Dir, IndexFile)
	wantText(t, p.text(".entries"), Printable(hostile))
	p.until(inert)
}

func testIndex(t *testing.T, browser *rod.Browser) {
	root := nightly(t)
	entries, err := Find(root)
	must(t, err)
	must(t, WriteIndex(filepath.Join(root, "out"), entries))
	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(root, moved))

	p := open(t, browser, 1200, moved, "out", IndexFile)
	wantText(t, p.text(".group"), "Stale read around pause")
	byOperations := p.MustElement(".group th:nth-child(3) .sort")
	byOperations.MustClick().MustClick()
	wantText(t, p.text(".group tbody tr"), "b/stale")
	byOperations.MustClick()
	wantText(t, p.text(".group tbody tr"), "a/stale #1?")
	p.follow(".group tbody a", "report.html")
	wantText(t, p.text("h1"), "Stale read on k3")

	entries, err = Find(moved)
	must(t, err)
	must(t, WriteIndex(moved, slices.Repeat(entries, 25)))
	p = open(t, browser, 380, moved, IndexFile)
	const rows = `[...$(".group tbody").rows].filter(row => row.offsetHeight).length`
	p.until(`document.documentElement.scrollWidth <= 380 && ` + rows + ` == 3`)
	p.MustElement(".group .all").MustClick()
	p.until(rows + ` == 50`)
}
