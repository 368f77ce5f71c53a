package reports

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"faultline/runfolder"
)

// A tab is a browser that fails its test on any error.
type tab struct {
	browser browser
	t       testing.TB
}

func (p tab) open(width int, path ...string) {
	p.t.Helper()
	must(p.t, p.browser.visit((&url.URL{Scheme: "file", Path: filepath.Join(path...)}).String(), width))
}

func (p tab) openReport(width int, r *Report) {
	p.t.Helper()
	dir := p.t.TempDir()
	must(p.t, Write(p.t.Context(), dir, r))
	p.open(width, dir, runfolder.ReportFile)
}

// script gives an expression $ to find an element, $$ to find all, and box for the place of one.
func (tab) script(expression string) string {
	return `(($, $$, box) => String(` + expression + `))(s => document.querySelector(s), s => [...document.querySelectorAll(s)],
		e => (e.getBoundingClientRect ? e : document.querySelector(e)).getBoundingClientRect())`
}

func (p tab) eval(expression string) string {
	p.t.Helper()
	value, err := p.browser.eval(p.script(expression))
	must(p.t, err)
	return value
}

// until waits for a condition. An error may only mean that a page is loading.
func (p tab) until(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		value, err := p.browser.eval(p.script("Boolean(" + condition + ")"))
		if value == "true" {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("waiting for %s: %v", condition, err)
		}
	}
}

func (p tab) text(selector string) string { return p.eval(fmt.Sprintf("$(%q).innerText", selector)) }

// point moves the mouse to the middle of an element, or of its part in the window.
func (p tab) point(selector string) (x, y float64) {
	p.t.Helper()
	_, err := fmt.Sscan(p.eval(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center", inline: "nearest"});
		const b = e.getClientRects()[0], w = e.closest(".window") ? box(e.closest(".window")) : b; // a link may wrap
		return [(Math.max(b.left, w.left) + Math.min(b.right, w.right)) / 2, b.top + b.height / 2].map(Math.round).join(" ");
	})($(%q))`, selector)), &x, &y)
	must(p.t, err)
	must(p.t, p.browser.move(x, y))
	return x, y
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.point(selector)
	must(p.t, p.browser.button(true))
	must(p.t, p.browser.button(false))
}

// press holds down some keys together.
func (p tab) press(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		must(p.t, p.browser.key(key, true))
	}
	for _, key := range slices.Backward(keys) {
		must(p.t, p.browser.key(key, false))
	}
}

func (p tab) follow(selector, file string) {
	p.t.Helper()
	p.click(selector)
	p.until(`location.pathname.endsWith("` + file + `") && document.readyState == "complete"`)
}

// hover points at an element until its details are shown. A scroll hides them.
func (p tab) hover(selector string) string {
	p.t.Helper()
	for range 100 {
		must(p.t, p.browser.move(1, 1))
		p.point(selector)
		if text := p.eval(`$("#tip").hidden ? "" : $("#tip").textContent`); text != "" {
			return text
		}
	}
	p.t.Fatal("no details for " + selector)
	return ""
}
