package history

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// field is a part of a record that we read. Every format has the same ones.
type field uint8

const (
	fieldIndex field = iota
	fieldTime
	fieldProcess
	fieldType
	fieldF
	fieldKey
	fieldValue
	fieldFound
	fieldNode
	fieldError
	fieldFault
	fieldDetail
	fieldCount // also stands for a field that is ignored
)

var fieldNames = [fieldCount]string{"index", "time", "process", "type", "f", "key", "value", "found", "node", "error", "fault", "detail"}

// fieldNamed returns the field that name stands for, in any letter case.
func fieldNamed(name string) field {
	switch name { // what nearly every record has, without a search
	case "index":
		return fieldIndex
	case "time":
		return fieldTime
	case "process":
		return fieldProcess
	case "type":
		return fieldType
	case "f":
		return fieldF
	case "key":
		return fieldKey
	case "value":
		return fieldValue
	case "node":
		return fieldNode
	}
	if strings.Contains(name, `\`) {
		name = Value(`"` + name + `"`).Text()
	}
	if i := slices.Index(fieldNames[:], word(name)); i >= 0 {
		return field(i)
	}
	return fieldCount
}

// word returns a name without the differences that carry no meaning.
func word(s string) string { return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(s), ":")) }

// entry is a record as a file has it.
type entry struct {
	Record     // Index is the file's own, or -1; Time is noTime if there is none
	line   int // where it starts, from 1

	prefixed bool // it is a log line, so other lines may stand around it
	noise    bool // it is no record at all, but some other line of text, which Detail holds
	unsure   bool // it ends the file, and its value may have been cut short
}

const noTime = math.MinInt64

// fields holds the undecoded text of a record's fields.
type fields [fieldCount]string

func (fs *fields) set(name, text string) error {
	f := fieldNamed(name)
	if f == fieldCount {
		return nil
	}
	if fs[f] != "" {
		return fmt.Errorf("the record has the field %s twice", fieldNames[f])
	}
	fs[f] = text
	return nil
}

// record fills r. convert reads a field's text in the file's own syntax.
func (fs *fields) record(r *Record, convert func(text string, depth int) (Value, error)) error {
	var vs [fieldCount]Value
	for f, text := range fs {
		if text == "" {
			continue
		}
		v, err := convert(text, 0)
		if err != nil {
			if field(f).decides(vs[fieldProcess]) {
				return fmt.Errorf("%s: %w", fieldNames[f], err)
			}
			v = String(text)
		}
		vs[f] = v
	}
	for _, f := range [...]field{fieldProcess, fieldType, fieldF} {
		if vs[f].isNothing() || vs[f] == `""` {
			return fmt.Errorf("the record has no %s; it needs process, type and f", fieldNames[f])
		}
	}
	*r = Record{
		Index: int(vs[fieldIndex].integerOr(-1)), Time: vs[fieldTime].integerOr(noTime), Process: vs[fieldProcess],
		Key: vs[fieldKey], Value: vs[fieldValue], Found: vs[fieldFound],
		Node: vs[fieldNode].textOrNothing(), Error: vs[fieldError].textOrNothing(),
		Fault: int(vs[fieldFault].integerOr(0)), Detail: vs[fieldDetail].textOrNothing(),
	}
	if isNemesis(r.Process) {
		r.Process = Nemesis
	}
	var known bool
	if r.Type, known = typeNamed(vs[fieldType].Text()); !known {
		return fmt.Errorf("the type is %s, not invoke, ok, fail or info", vs[fieldType].brief())
	}
	if r.F = vs[fieldF].Text(); operationSym(r.F) == Absent {
		// The names of users' own operations stay as they are spelled.
		if f := word(r.F); operationSym(f) != Absent || r.Process == Nemesis {
			r.F = f
		}
	}
	return nil
}

// decides reports whether a verdict can depend on f. The other fields are only
// shown, so text that cannot be decoded there is kept as it is.
func (f field) decides(process Value) bool {
	return fieldProcess <= f && f <= fieldFound && !isNemesis(process)
}

func isNemesis(process Value) bool {
	return len(process) >= len(Nemesis) && word(process.Text()) == "nemesis"
}

func typeNamed(name string) (Type, bool) {
	i := slices.Index(typeNames[:], name)
	if i < 0 {
		i = slices.Index(typeNames[:], word(name))
	}
	return Type(i), i >= 0
}

func (v Value) integerOr(otherwise int64) int64 {
	if v == "" {
		return otherwise
	}
	n, err := strconv.Atoi(v.Text())
	if err != nil {
		return otherwise
	}
	return int64(n)
}

func (v Value) textOrNothing() string {
	if v.isNothing() {
		return ""
	}
	return v.Text()
}
