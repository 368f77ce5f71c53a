package history

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Repeated names and bad UTF-8 are refused later, where they matter, which is
// not in an error message or a field that is ignored.
var (
	laxNames = jsontext.AllowDuplicateNames(true)
	laxText  = jsontext.AllowInvalidUTF8(true)
)

// jsonDecoder reads records that are JSON objects.
type jsonDecoder struct {
	source bytes.Buffer
	tokens jsontext.Decoder
}

func (d *jsonDecoder) decode(data []byte, e *entry) error {
	var fs fields
	if err := d.split(data, &fs); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("bad JSON at byte %d of the record: %w", syntax.ByteOffset+1, syntax.Err)
		}
		return err
	}
	return fs.record(&e.Record, canonical)
}

// split checks the syntax of a whole record, and finds its fields.
func (d *jsonDecoder) split(data []byte, fs *fields) error {
	text := view(data)
	if text[0] != '{' {
		return fmt.Errorf("a record must be a JSON object, not %q", shorten(text, 40))
	}
	d.source = *bytes.NewBuffer(data)
	d.tokens.Reset(&d.source, laxNames, laxText)
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	for d.tokens.PeekKind() != '}' {
		name, err := d.next(text)
		if err != nil {
			return err
		}
		value, err := d.next(text)
		if err != nil {
			return err
		}
		if err := fs.set(inside(name), value); err != nil {
			return err
		}
	}
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	if rest := strings.TrimSpace(text[d.tokens.InputOffset():]); rest != "" {
		return fmt.Errorf("%q follows the record on its line", shorten(rest, 40))
	}
	return nil
}

// next returns the next name or value as a part of text.
func (d *jsonDecoder) next(text string) (string, error) {
	v, err := d.tokens.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(d.tokens.InputOffset())
	return text[end-len(v) : end], nil
}
