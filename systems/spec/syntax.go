package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"

	"faultline/internal/yamlfile"

	"go.yaml.in/yaml/v3"
)

const maxSpecBytes = 64 << 10

func readYAML(path string) (*yaml.Node, error) {
	data, err := yamlfile.ReadUpTo(path, maxSpecBytes)
	if err != nil {
		return nil, err
	}
	root, err := yamlfile.Root(data)
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: the spec is empty; it needs a command and a client", path)
	case errors.Is(err, yamlfile.ErrSeveral):
		return nil, fmt.Errorf("%s: a spec is one YAML document, but more follows it", path)
	case err != nil:
		return nil, explainSyntax(path, data, err)
	}
	return root, nil
}

var placeholderText = regexp.MustCompile(`\{` + placeholderName + `(?::json|:xml)?\}`)

// explainSyntax blames a placeholder only if the document gets further without
// it. It takes them out from the top, and the last one that was needed is the culprit.
func explainSyntax(path string, data []byte, cause error) error {
	places, without := placeholderText.FindAllIndex(data, -1), bytes.Clone(data)
	errorWithout := func(count int) error {
		copy(without, data)
		for _, at := range places[:count] {
			copy(without[at[0]:], bytes.Repeat([]byte("x"), at[1]-at[0]))
		}
		return yaml.Unmarshal(without, new(yaml.Node))
	}
	culprit := sort.Search(len(places), func(i int) bool {
		err := errorWithout(i + 1)
		return err == nil || err.Error() != cause.Error()
	})
	if culprit < len(places) {
		at := places[culprit]
		return fmt.Errorf("%s:%d: the text with %s needs quotes, as a placeholder does inside [...] or {...} and at the start of a value",
			path, 1+bytes.Count(data[:at[0]], []byte("\n")), data[at[0]:at[1]])
	}
	return yamlfile.Locate(path, data, cause)
}
