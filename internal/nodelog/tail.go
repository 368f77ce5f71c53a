package nodelog

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// Tail returns a sentence that quotes the end of a log.
func Tail(path string) string {
	const maxBytes, maxLines = 4 << 10, 15
	log, err := os.Open(path)
	if err != nil {
		return fmt.Sprintf("Its log cannot be read: %v", err)
	}
	defer log.Close()
	_, _ = log.Seek(-maxBytes, io.SeekEnd) // a shorter log stays at its start
	tail, _ := io.ReadAll(io.LimitReader(log, maxBytes))
	text := strings.TrimSpace(string(tail))
	if text == "" {
		return "Its log is empty."
	}
	lines := strings.Split(text, "\n")
	return "Its log ends:\n" + strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}

// Size returns how many bytes a running node has logged, which is 0 if it has no log yet.
func Size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Since returns what a running node has logged since its log had a size, or
// as much of the end as holds the stacks of a large program.
func Since(path string, size int64) string {
	const maxBytes = 2 << 20
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer log.Close()
	text, _ := io.ReadAll(io.NewSectionReader(log, max(size, Size(path)-maxBytes), maxBytes))
	return string(text)
}
