// Package crash finds a server's panic or failed assertion in the end of its log.
package crash

import (
	"regexp"
	"slices"
	"strings"
)

// Report is what a server said as it ended.
type Report struct {
	// Message is its panic, assertion, fatal error or signal, on one line. It is
	// empty if the server named none, or if the machine is to blame.
	Message string
	// Signature is the same for every crash at the same place in the code.
	Signature string
	// Excerpt is the log around the Message, or else its end.
	Excerpt string
	// Machine says that the cause may lie outside the server: memory, disk space,
	// a port, or a signal from another process.
	Machine bool
}

// A form is one way in which programs announce their end.
type form struct {
	// message matches from the start of a line. Its groups, joined, are the message.
	message *regexp.Regexp
	// frame finds the names of functions in the lines that follow, innermost first.
	frame *regexp.Regexp
	// lastLines, if set, is how near the end it must be, since a server may also log it and go on.
	lastLines int
}

var (
	goFrame  = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t`)
	jvmFrame = regexp.MustCompile(`(?m)^\s+at (?:\S*/)?([^\s(/]+)\(`)

	// forms are in order of how much they tell.
	forms = []form{
		{regexp.MustCompile(`(?m)^((?:panic|fatal error): .*?)(?: \[recovered.*\])?$`), goFrame, 0},
		{regexp.MustCompile(`(?m)^thread '.*'(?: \(\d+\))? (panicked at .*:)\n(.*)`), nil, 200},
		{regexp.MustCompile(`(?m)^thread '.*'(?: \(\d+\))? (panicked at .*|has overflowed its stack)`), nil, 200},
		{regexp.MustCompile(`(?m)^.*?([^\s:]+:\d+: .*Assertion .* failed)`), nil, 0},
		{regexp.MustCompile(`(?m)^.*?(Assertion failed: .*)`), nil, 200},
		{regexp.MustCompile(`(?m)^(terminate called .*)(?:\n +(what\(\):.*))?`), nil, 0},
		{regexp.MustCompile(`(?m)^.*=== (ASSERTION FAILED) ===\n.*==> (.*)`), nil, 0},
		{regexp.MustCompile(`(?m)^.*?([^\s:]+:\d+\] Check failed: .*)`), nil, 200},
		{regexp.MustCompile(`(?m)^==\d+==ERROR: (\w+Sanitizer: \S+)`), regexp.MustCompile(`(?m)^\s+#\d+ \S+ in (\S+)`), 0},
		{regexp.MustCompile(`(?m)^# +(SIG[A-Z]+|Internal Error \(.*?\)).*pid=`), regexp.MustCompile(`(?m)^# [CJVjv] +(.*)`), 0},
		{regexp.MustCompile(`(?m)^(SIG(?:SEGV|ABRT|BUS|ILL|FPE): .*)`), goFrame, 0},
		{regexp.MustCompile(`(?m)^(?:Exception in thread ".*" |Caused by: )([\w.$]+(?:Exception|Error)\b.*)`), jvmFrame, 60},
		{regexp.MustCompile(`(?m)^([\w$]+\.[\w.$]+(?:Exception|Error)\b.*)\n\s+at `), jvmFrame, 60},
		{regexp.MustCompile(`(?m)^\{"level":"(fatal)".*?"msg":("(?:[^"\\]|\\.)*")(?:.*?"error":("(?:[^"\\]|\\.)*"))?`), nil, 5},
		{regexp.MustCompile(`(?m)^.*?((?:\bFATAL\b|\[FTL\]|\[FATAL\]).*)`), nil, 5},
	}

	// A shell reports a signal as 128 and its number.
	faultSignal  = regexp.MustCompile(`signal: (segmentation fault|aborted|bus error|illegal instruction|floating point exception|trace/breakpoint trap)|exit status 13[24569]$`)
	alienOutcome = regexp.MustCompile(`signal: (killed|terminated|interrupt|hangup|quit|file size|CPU time)|exit status (129|130|131|137|143)$|supervisor`)
	alienError   = regexp.MustCompile(`(?i)no space left|quota exceeded|address (already )?in use|out ?of ?memory|cannot allocate|bad_alloc|memory allocation of|` +
		`too many open files|resource temporarily unavailable|failed to create new OS thread|transport endpoint is not connected|permission denied|read-only file system`)

	// plumbing matches the frames that raise a panic for their caller.
	plumbing = regexp.MustCompile(`^(runtime\.|panic$|log\.|go\.uber\.org/zap|(java|jdk|sun)\.|__)|(?i:panic|fatal|assert)\w*$`)
	offset   = regexp.MustCompile(`\+0x[[:xdigit:]]+`)
	variable = regexp.MustCompile(`(?:^|\B)/[^\s:"',]+|\w*\d\w*`)
)

// Read explains an exit, given how the process ended and what it had logged.
func Read(outcome, log string) Report {
	log = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(log))
	r := Report{Excerpt: lastLines(log, 15)}
	for _, f := range forms {
		if found, ok := f.find(log); ok {
			r = found
			break
		}
	}
	if signal := faultSignal.FindString(outcome); r.Message == "" {
		r.Message, r.Signature = signal, signal
	}
	if alienOutcome.MatchString(outcome) || alienError.MatchString(r.Excerpt) {
		return Report{Excerpt: r.Excerpt, Machine: true}
	}
	return r
}

// find takes the form's last use, which for chained exceptions is the root cause.
func (f form) find(log string) (r Report, ok bool) {
	const linesBefore, linesAfter, longest = 3, 20, 300
	if f.lastLines > 0 {
		log = lastLines(log, f.lastLines)
	}
	matches := f.message.FindAllStringIndex(log, -1)
	if matches == nil {
		return r, false
	}
	start := matches[len(matches)-1][0]
	before, after := log[:start], log[start:]
	r.Message = clip(strings.Join(strings.Fields(strings.Join(f.message.FindStringSubmatch(after)[1:], " ")), " "), longest)
	r.Signature = Generalize(r.Message)
	// Many bugs share a message such as "nil pointer dereference".
	if function := f.function(after); function != "" {
		r.Signature += " in " + function
	}
	lines := strings.SplitN(after, "\n", linesAfter+1)
	r.Excerpt = lastLines(before+strings.Join(lines[:min(len(lines), linesAfter)], "\n"), linesBefore+min(len(lines), linesAfter))
	return r, true
}

// function returns the innermost function of the server's own in a stack trace.
func (f form) function(trace string) string {
	if f.frame == nil {
		return ""
	}
	frames := f.frame.FindAllStringSubmatch(trace, 20)
	i := slices.IndexFunc(frames, func(frame []string) bool { return !plumbing.MatchString(frame[1]) })
	if i < 0 {
		return ""
	}
	name := frames[i][1]
	return clip(offset.ReplaceAllString(name[strings.LastIndex(name, "/")+1:], ""), 100)
}

// Generalize replaces what differs from run to run: absolute paths, and words with a digit in them.
func Generalize(message string) string { return variable.ReplaceAllString(message, "_") }

func lastLines(text string, n int) string {
	const widest = 1000
	start := len(text)
	for ; n > 0 && start >= 0; n-- {
		start = strings.LastIndexByte(text[:start], '\n')
	}
	lines := strings.Split(text[start+1:], "\n")
	for i, line := range lines {
		lines[i] = clip(line, widest)
	}
	return strings.Join(lines, "\n")
}

func clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
