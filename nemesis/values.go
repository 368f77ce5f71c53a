package nemesis

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

// A valueType is what an argument or an option of a step may be.
type valueType struct {
	// vet says what is wrong with one value.
	vet func(v *vetter, text string) error
	// between, if set, lets the value be a range. It returns the value at a share of the way.
	between func(low, high string, share float64, election time.Duration) string
	// verbatim says that the value is never a choice, and keeps its letter case.
	verbatim bool
	// labelled says that it can have the name which an earlier step gave to its fault.
	labelled bool
}

// alternatives splits "a | b..c" into {a} and {b, c}.
func (t valueType) alternatives(text string) (all [][]string) {
	if t.verbatim {
		return [][]string{{text}}
	}
	for alternative := range strings.SplitSeq(text, "|") {
		ends := []string{strings.TrimSpace(alternative)}
		if low, high, isRange := strings.Cut(ends[0], ".."); isRange && t.between != nil && !strings.HasPrefix(high, ".") { // 1...3s is a slip, and not 1s to 0.3s
			ends = []string{strings.TrimSpace(low), strings.TrimSpace(high)}
			if _, err := strconv.ParseFloat(ends[0], 64); err == nil { // as in 1..2s
				ends[0] += strings.TrimLeft(ends[1], "0123456789.")
			}
		}
		all = append(all, ends)
	}
	return all
}

// draw returns the one value that a number from 0 to 1 picks.
func (t valueType) draw(text string, u float64, election time.Duration) string {
	all := t.alternatives(text)
	i, share := math.Modf(u * float64(len(all)))
	ends := all[int(i)]
	if len(ends) == 1 {
		return ends[0]
	}
	return t.between(ends[0], ends[1], share, election)
}

// interpolate is linear in a narrow range. In a wide one, each order of magnitude is as likely as the next.
func interpolate(low, high, share float64) float64 {
	if low, high = min(low, high), max(low, high); low > 0 && high >= 10*low {
		return low * math.Pow(high/low, share)
	}
	return low + share*(high-low)
}

func threeDigits(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return rounded
}

func decimal(x float64) string { return strconv.FormatFloat(threeDigits(x), 'f', -1, 64) }

// A span is a length of time, in seconds, or in the system's elections or leases.
type span struct {
	fixed             time.Duration
	elections, leases float64
}

const longestSpan, mostElections = 1000 * time.Hour, 100_000

var inOwnUnit = regexp.MustCompile(`^([0-9.]+) *(election|lease)s?$`)

func parseSpan(text string) (s span, err error) {
	text = strings.ToLower(text)
	switch match := inOwnUnit.FindStringSubmatch(text); {
	case match == nil:
		s.fixed, err = time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	case match[2] == "lease":
		s.leases, err = strconv.ParseFloat(match[1], 64)
	default:
		s.elections, err = strconv.ParseFloat(match[1], 64)
	}
	switch {
	case err != nil || s.fixed < 0:
		return s, errors.New(`want a time with its unit, such as 500ms, 2s or "1.5 elections"`)
	case s.fixed > longestSpan || s.elections+s.leases > mostElections:
		return s, fmt.Errorf("want at most %.0fh or %d elections", longestSpan.Hours(), mostElections)
	}
	return s, nil
}

// at takes a lease to be of the usual length.
func (s span) at(election time.Duration) time.Duration {
	return s.fixed + time.Duration((s.elections+s.leases*usualLease)*float64(election))
}

var spanType = valueType{
	vet: func(_ *vetter, text string) error { _, err := parseSpan(text); return err },
	between: func(from, to string, share float64, election time.Duration) string {
		low, _ := parseSpan(from)
		high, _ := parseSpan(to)
		if low.leases+high.leases > 0 {
			return decimal(interpolate(low.leases, high.leases, share)) + " leases"
		}
		if low.fixed == 0 && high.fixed == 0 {
			return decimal(interpolate(low.elections, high.elections, share)) + " elections"
		}
		return time.Duration(threeDigits(interpolate(float64(low.at(election)), float64(high.at(election)), share))).String()
	},
}

// positiveSpanType is for a span that would mean something else at zero.
var positiveSpanType = valueType{between: spanType.between, vet: func(_ *vetter, text string) error {
	s, err := parseSpan(text)
	if err == nil && s == (span{}) {
		return errors.New("want more than 0")
	}
	return err
}}

var countType = valueType{
	vet: func(_ *vetter, text string) error {
		if _, err := strconv.ParseUint(text, 10, 31); err != nil {
			return fmt.Errorf("want a whole number from 0 to %d", math.MaxInt32)
		}
		return nil
	},
	between: func(from, to string, share float64, _ time.Duration) string {
		low, _ := strconv.ParseFloat(from, 64)
		high, _ := strconv.ParseFloat(to, 64)
		return strconv.Itoa(int(min(interpolate(min(low, high), max(low, high)+1, share), max(low, high))))
	},
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if err == nil && share >= 0 && share <= 1 {
		return share, nil
	}
	return 0, errors.New("want 0% to 100%, or 0 to 1")
}

var shareType = valueType{
	vet: func(_ *vetter, text string) error { _, err := parseShare(text); return err },
	between: func(from, to string, share float64, _ time.Duration) string {
		low, _ := parseShare(from)
		high, _ := parseShare(to)
		return decimal(100*interpolate(low, high, share)) + "%"
	},
}

// wordType is one of some words.
func wordType(words ...string) valueType {
	return valueType{vet: func(_ *vetter, text string) error { return wantOneOf(strings.ToLower(text), words) }}
}

func wantOneOf(text string, words []string) error {
	if slices.Contains(words, text) {
		return nil
	}
	return errors.New("want " + english.WordSeries(words, "or"))
}

var boolType = wordType("true", "false")

var patternType = valueType{verbatim: true, vet: func(_ *vetter, text string) error { _, err := regexp.Compile(text); return err }}
