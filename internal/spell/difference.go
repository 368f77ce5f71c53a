package spell

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Difference is for a text that shorten would make look like one of its rivals.
// It returns the parts in which they differ, such as {…"balance":100…}, or "" if
// there is no such rival. The first rivals matter most.
func Difference(text string, rivals []string, shorten func(string) string) string {
	const most = 3
	short := shorten(text)
	var places []int
	for _, rival := range rivals {
		if rival == text || len(places) == most || shorten(rival) != short {
			continue
		}
		at := 0
		for at < min(len(text), len(rival)) && text[at] == rival[at] {
			at++
		}
		if !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	if places == nil {
		return ""
	}
	slices.Sort(places)
	// The first and the last character show what type a value has.
	_, first := utf8.DecodeRuneInString(text)
	_, last := utf8.DecodeLastRuneInString(text)
	var b strings.Builder
	done := 0
	keep := func(from, to int) {
		if from > done {
			b.WriteString("…")
		}
		if to > done {
			b.WriteString(strings.ToValidUTF8(text[max(from, done):to], ""))
			done = to
		}
	}
	keep(0, first)
	for _, at := range places {
		keep(fieldAround(text, at))
	}
	keep(len(text)-last, len(text))
	return b.String()
}

// fieldAround returns the bytes around a place, up to the nearest commas if they are close.
func fieldAround(text string, at int) (from, to int) {
	const before, after = 16, 8
	from, to = max(at-before, 0), min(at+after, len(text))
	if i := strings.LastIndexByte(text[from:max(at-3, from)], ','); i >= 0 {
		from += i + 1
	}
	if i := strings.IndexByte(text[min(at+1, to):to], ','); i >= 0 {
		to = at + 1 + i
	}
	return from, to
}
