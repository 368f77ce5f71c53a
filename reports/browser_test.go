package reports

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"faultline/history"
	"faultline/runfolder"
)

func TestInBrowser(t *testing.T) {
	for name, start := range map[string]func(testing.TB) browser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			for name, test := range map[string]func(*testing.T, tab){
				"timeline": testTimeline, "cycle": testCycle, "whole run": testWholeRun, "narrow": testNarrow, "markup": testMarkup, "index": testIndex,
				"zoom": testZoom, "marks": testMarks, "readout": testReadout, "fault list": testFaultList,
			} {
				t.Run(name, func(t *testing.T) {
					test(t, tab{b, t})
					if complaints, err := b.complaints(); complaints != "" || err != nil {
						t.Errorf("console: %s %v", complaints, err)
					}
				})
			}
		})
	}
}

func testTimeline(t *testing.T, p tab) {
	p.openReport(1200, staleRead().report(t))
	wantText(t, p.text("h1"), "Stale read on k3")
	wantText(t, p.text(".counterexample"), "write 41", "write 58", "read → 41", "on n2", "culprit", "the leader paused", "1.9 s", "200 µs")
	p.until(`$$(".drawing:not([hidden]) .bar").every(bar => bar.offsetWidth > 100)`)

	p.eval(`$$(".bar")[1].focus()`)
	p.press("Tab")
	p.until(`!$("#tip").hidden && $("#tip").textContent.includes("read → 41") && $("#tip").textContent.includes("took 200 µs")`)
	p.press("=")
	p.until(`$(".canvas").offsetWidth > 1.9 * $(".window").clientWidth && $(".window").scrollLeft > 0`)
	p.click("[data-zoom=fit]")
	p.until(`$(".canvas").offsetWidth <= $(".window").offsetWidth`)
	wantText(t, p.hover(".bar"), "write 41", "client 1 on n1", "1.000000 s (record 0)")

	p.click(".to-scale")
	p.until(`$(".drawing:not([hidden]) .culprit").offsetWidth < 10 && $(".drawing:not([hidden]) .tick")`)

	p.follow(`a[href="core-1.html"]`, "core-1.html")
	p.until(`$("#canvas").textContent.includes("client 3: write 58") && box("#preface").top >= box("#legend").bottom`)
}

func testCycle(t *testing.T, p tab) {
	p.openReport(380, fracturedRead(`"<img src=x>"`).report(t))
	wantText(t, p.text(".cycle"), "T1", "rw <img src=x>", "missed T2's newer write of 2", "wr y", "Yet T2 must come before T1", "culprit")
	wantText(t, p.text(".counterexample"), "T3")
	p.until(`!$("img") && $(".arrow.precedes") && document.documentElement.scrollWidth <= 380`)
}

func testWholeRun(t *testing.T, p tab) {
	p.openReport(1200, asRun(t, staleRead().report(t), "n2 woke up\n"))
	wantText(t, p.text("#logs"), "n2, which served the culprit", "n2 woke up")
	wantText(t, p.text(".counterexample"), "n1 leads", "n2 leads")
	wantText(t, p.hover(".overview .canvas .node"), "2.30", "n1 leads", "n2 leads", "pause: the leader paused")

	p.click(".overview [data-zoom=in]")
	p.until(`$(".overview .window").scrollLeft > 500`)
	x, y := p.point(".overview .window")
	must(t, p.browser.move(x-400, y))
	must(t, p.browser.button(true))
	must(t, p.browser.move(x, y))
	must(t, p.browser.move(x+400, y))
	must(t, p.browser.button(false))
	p.until(`$(".overview .window").scrollLeft < 500`)

	p.click(".mark")
	p.until(`$(":target .culprit") && box("h1").top >= -1`)
}

func testNarrow(t *testing.T, p tab) {
	valid := newScript().ok(1*ms, "write", "1").op(2*ms, 3*ms, history.Info, "write", "2").fault(1*ms, 2*ms, "kill", "", "n1")
	long := newScript()
	long.clients = 2000
	long.ok(1*ms, "write", "1").ok(2*ms, "read", history.String(strings.Repeat("long", 20)))
	for _, s := range []*script{staleRead(), valid, long} {
		p.openReport(380, asRun(t, s.report(t), strings.Repeat("long ", 90)))
		p.eval(`$$("details").forEach(details => details.open = true)`)
		p.until(`document.documentElement.scrollWidth <= 380 && $(".overview .tick")`)
		p.until(`$$(".label").every(label => box(label).right <= box(".window").right)`)
		p.until(`$$(".names .op b, .log").every(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 1)`)
	}
}

func testZoom(t *testing.T, p tab) {
	last := newScript().ok(1000*ms, "write", "1").ok(2000*ms, "write", "2").ok(9000*ms, "read", "1")
	for _, s := range []*script{last, staleRead()} {
		for _, width := range []int{390, 555} {
			p.openReport(width, s.report(t))
			for figure, target := range map[string]string{".overview": ".moment", ".counterexample": ".culprit"} {
				p.eval(fmt.Sprintf(`[1, 2, 3, 4, 5, 6].forEach(() => $("%s [data-zoom=in]").click())`, figure))
				p.until(fmt.Sprintf(`(view => box("%[1]s .canvas").width > 60 * view.width && box("%[2]s").right >= view.left && box("%[2]s").left <= view.right + 1)(box("%[1]s .window"))`, figure, target))
			}
		}
	}
}

func testMarks(t *testing.T, p tab) {
	s := newScript()
	for i := range int64(3) {
		s.key = history.Int(i)
		s.ok(1*ms+i, "write", "1").ok(9000*ms+i, "read", "9")
	}
	p.openReport(390, s.report(t))
	p.until(`$$(".mark").length == 3 && $$(".mark").every(mark => {
		mark.scrollIntoView({block: "center"});
		return [4, 18].every(x => document.elementFromPoint(box(mark).left + x, box(mark).top + 11) == mark);
	})`)
}

func testReadout(t *testing.T, p tab) {
	r := asRun(t, staleRead().report(t), "")
	r.Run.Roles = append(r.Run.Roles[:2:2], runfolder.RoleChange{Time: 1400 * ms, Node: "n1", Role: runfolder.Unknown}, r.Run.Roles[2], r.Run.Roles[3])
	p.openReport(1200, r)
	p.eval(`$(".overview [data-zoom=fit]").focus()`)
	p.press("Tab")
	p.until(`!$("#tip").hidden && /^3.503 s.*n2 leads.n1 leads/s.test($("#tip").textContent)`)
	p.press("ArrowLeft")
	p.until(`/^3.451 s/.test($("#tip").textContent)`)
	p.press("Shift", "ArrowLeft")
	p.until(`/^1.450 s.*n2 leads.n1 may lead/s.test($("#tip").textContent)`)
}

func testFaultList(t *testing.T, p tab) {
	s := staleRead()
	for i := range int64(200) {
		s.fault(i*30*ms, i*30*ms+ms, "kill", "", "n3")
	}
	r := s.fault(3502*ms, 3504*ms, "partition", "", "n2").report(t)
	r.Command = "histcheck check history.jsonl"
	p.openReport(1200, r)
	p.until(`box(".during").top > box(".long").top && box(".during").bottom < box(".long").bottom && scrollY == 0`)

	p.eval(`new MutationObserver(() => (window.answered = true)).observe($(".copy"), {childList: true})`)
	p.click(".copy")
	p.until(`window.answered && $(".copy").textContent == "Copy"`)
}

func testMarkup(t *testing.T, p tab) {
	r := hostileRun(t)
	p.openReport(1200, r)
	const inert = `!window.hacked && !$("img")`
	for _, selector := range []string{".top", ".caveats", ".repeat", "#faults", "#settings"} {
		wantText(t, p.text(selector), Printable(hostile))
	}
	wantText(t, p.eval(`$(".log").textContent`), Printable(hostile))
	wantText(t, p.hover(".culprit"), "error: "+Printable(hostile), "<img src=x")
	wantText(t, p.hover(".overview .canvas .node"), Printable(hostile))
	p.until(inert)

	p.follow(`a[href="core-1.html"]`, "core-1.html")
	p.eval(`$$(".target-rect").forEach(rect => {
		for (const type of ["mouseover", "mousemove"]) rect.dispatchEvent(new MouseEvent(type));
		if ($("img")) throw new Error("a value became markup");
	})`)
	p.until(inert + ` && $(".tooltip").textContent`)

	must(t, WriteIndex(r.Dir, []Entry{NewEntry(r.Dir, r)}))
	p.open(1200, r.Dir, IndexFile)
	wantText(t, p.text(".entries"), Printable(hostile))
	p.until(inert)
}

func testIndex(t *testing.T, p tab) {
	root := nightly(t)
	entries, err := Find(root)
	must(t, err)
	must(t, WriteIndex(filepath.Join(root, "out"), entries))
	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(root, moved))

	p.open(1200, moved, "out", IndexFile)
	wantText(t, p.text(".group"), "Stale read around pause")
	const byOperations = ".group th:nth-child(3) .sort"
	p.click(byOperations)
	p.click(byOperations)
	wantText(t, p.text(".group tbody tr"), "b/stale")
	p.click(byOperations)
	wantText(t, p.text(".group tbody tr"), "a/stale #1?")
	p.follow(".group tbody a", "report.html")
	wantText(t, p.text("h1"), "Stale read on k3")

	entries, err = Find(moved)
	must(t, err)
	must(t, WriteIndex(moved, slices.Repeat(entries, 25)))
	p.open(380, moved, IndexFile)
	const rows = `[...$(".group tbody").rows].filter(row => row.offsetHeight).length`
	p.until(`document.documentElement.scrollWidth <= 380 && ` + rows + ` == 3`)
	p.click(".group .all")
	p.until(rows + ` == 50`)
}
