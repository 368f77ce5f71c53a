package spec

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"faultline/internal/yamlfile"

	"go.yaml.in/yaml/v3"
)

const maxTemplateBytes = 1 << 20

// file is a config file for a node's folder.
type file struct {
	path  string
	lines []template // with their line ends
}

func (p *parser) parseFiles(n *yaml.Node) {
	p.entries(n, "files", `{myid: "{id}"}`, func(key, value *yaml.Node) {
		f := file{path: filepath.Clean(key.Value)}
		clashes := func(other file) bool {
			return strings.HasPrefix(f.path+"/", other.path+"/") || strings.HasPrefix(other.path, f.path+"/")
		}
		switch i := slices.IndexFunc(p.files, clashes); {
		case !filepath.IsLocal(f.path) || f.path == "." || strings.HasSuffix(key.Value, "/") || strings.Contains(key.Value, "{"):
			p.note(key, "%q is not a file's path inside the node's folder, such as conf/server.conf", key.Value)
		case i >= 0:
			p.note(key, "%q clashes with the file %q", key.Value, p.files[i].path)
		}
		if value.Kind == yaml.MappingNode && !isUnquotedPlaceholder(value) {
			p.mapping(value, "a file that is not text", fields{"from": func(n *yaml.Node) { f.lines = p.templateFile(n) }}, "from")
		} else {
			f.lines = p.inlineFile(value)
		}
		p.files = append(p.files, f)
	})
}

func (p *parser) inlineFile(n *yaml.Node) []template {
	text, _ := p.text(n)
	return p.parseLines(text, func(i int, mistake error) {
		at := *n
		if n.Style == yaml.LiteralStyle {
			at.Line += 1 + i
		}
		p.note(&at, "%v", mistake)
	})
}

func (p *parser) templateFile(n *yaml.Node) []template {
	name, ok := p.text(n)
	if !ok {
		return nil
	}
	data, err := yamlfile.ReadUpTo(fromDir(name, p.dir), maxTemplateBytes)
	if err != nil {
		p.note(n, "%v", err)
		return nil
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	return p.parseLines(text, func(i int, mistake error) { p.note(n, "%s:%d: %v", name, i+1, mistake) })
}

func (p *parser) parseLines(text string, note func(line int, mistake error)) (lines []template) {
	for line := range strings.Lines(text) {
		t, errs := parseLine(line, p.forServer)
		for _, err := range append(errs, p.vet(t)...) {
			note(len(lines), err)
		}
		lines = append(lines, t)
	}
	return lines
}

// fromDir makes a relative path start at dir.
func fromDir(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (sc scope) renderFiles() (map[string]string, error) {
	rendered := map[string]string{}
	for _, f := range sc.files {
		for _, line := range f.lines {
			if err := sc.checkPaths(line); err != nil {
				return nil, fmt.Errorf("%s: %w", f.path, err)
			}
		}
		var text strings.Builder
		for i, line := range sc.expand(f.lines) {
			if i > 0 && !strings.HasSuffix(text.String(), "\n") {
				text.WriteByte('\n') // between the repeats of a last line that has no end
			}
			text.WriteString(line)
		}
		rendered[f.path] = text.String()
	}
	return rendered, nil
}

// checkPaths refuses to write a path as it is if a config file could take part
// of it for syntax. The server might then keep its data somewhere else.
func (sc scope) checkPaths(t template) error {
	isSyntax := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`"'\#;$<>&`, r) }
	for _, p := range t {
		switch l, isList := sc.lists[p.text]; {
		case !p.placeholder || p.escape != "":
		case isList:
			if err := sc.checkPaths(l.format); err != nil {
				return err
			}
		case strings.ContainsFunc(sc.text[p.text], isSyntax):
			return fmt.Errorf("{%s} is %q, part of which the file could take for syntax; "+
				`write "{%[1]s:json}" or {%[1]s:xml}, or use a path with no quote, backslash or any of #;$<>&`, p.text, sc.text[p.text])
		}
	}
	return nil
}
