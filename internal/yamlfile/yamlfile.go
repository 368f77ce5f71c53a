// Package yamlfile has what the readers of users' YAML files share.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// ReadUpTo reads a file, and refuses one that is longer than limit.
func ReadUpTo(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s: it may have at most %s", path, humanize.IBytes(uint64(limit)))
	}
	return data, err
}

// ErrSeveral says that a file has more than one YAML document.
var ErrSeveral = errors.New("it must be one YAML document, but more follows the first")

// Root returns the one document in data. The error is io.EOF if there is none.
func Root(data []byte) (*yaml.Node, error) {
	var doc yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&doc); err != nil {
		return nil, err
	}
	// A closing "---" begins a document with nothing in it.
	var more yaml.Node
	err := decoder.Decode(&more)
	if err == nil && more.Content[0].Tag == "!!null" {
		err = decoder.Decode(&more)
	}
	if !errors.Is(err, io.EOF) {
		return nil, ErrSeveral
	}
	return doc.Content[0], nil
}

// Resolve follows an alias.
func Resolve(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

var (
	errorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	tabError    = regexp.MustCompile(`tab character|cannot start any token`)
	tabIndent   = regexp.MustCompile(`^ *\t\s*\S`)
)

// Locate words an error that Root gave for data as PATH:LINE: CAUSE.
func Locate(path string, data []byte, cause error) error {
	text := errorPrefix.ReplaceAllString(cause.Error(), "")
	match := errorPrefix.FindStringSubmatch(cause.Error())
	if match == nil || match[1] == "" {
		return fmt.Errorf("%s: %s", path, text)
	}
	line, _ := strconv.Atoi(match[1])
	// For a tab, the parser may name the line before.
	for i, content := range bytes.Split(data, []byte("\n")) {
		if number := i + 1; (number == line || number == line+1) && tabError.MatchString(text) && tabIndent.Match(content) {
			return fmt.Errorf("%s:%d: a tab indents this line, and YAML allows only spaces", path, number)
		}
	}
	return fmt.Errorf("%s:%d: %s", path, line, text)
}

// Mistakes collects what is wrong with a file, so that the user sees all of it at once.
type Mistakes []mistake

type mistake struct {
	line int
	text string
}

// Note adds a mistake.
func (m *Mistakes) Note(line int, format string, args ...any) {
	*m = append(*m, mistake{line, fmt.Sprintf(format, args...)})
}

// Err returns the mistakes in the order of the file, or nil. what is the kind of file, such as "spec".
func (m Mistakes) Err(path, what string) error {
	const most = 50
	var lines []string
	for _, m := range slices.SortedStableFunc(slices.Values(m), func(a, b mistake) int { return cmp.Compare(a.line, b.line) }) {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", path, m.line, m.text))
	}
	switch lines = slices.Compact(lines); {
	case len(lines) == 0:
		return nil
	case len(lines) == 1:
		return errors.New(lines[0])
	case len(lines) > most:
		return fmt.Errorf("the %s has %d mistakes, of which the first are:\n%s", what, len(lines), strings.Join(lines[:most], "\n"))
	}
	return fmt.Errorf("the %s has %d mistakes:\n%s", what, len(lines), strings.Join(lines, "\n"))
}
