package nodelog

import (
	"io"
	"os"
	"strings"
)

// Follower reads a log while it grows.
type Follower struct {
	Path   string
	Offset int64 // of the first byte that it has not returned
}

// Lines returns the whole lines that are new, up to a MiB of them at a time.
func (f *Follower) Lines() []string {
	const most = 1 << 20
	log, err := os.Open(f.Path)
	if err != nil {
		return nil
	}
	defer log.Close()
	data, _ := io.ReadAll(io.NewSectionReader(log, f.Offset, most))
	text := string(data)
	if len(text) < most {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	f.Offset += int64(len(text))
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
