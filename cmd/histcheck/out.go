package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"faultline/runfolder"
)

// prepareOut returns the folder for each path's report, which is "" without --out.
func prepareOut(out string, paths []string) ([]string, error) {
	dirs := make([]string, len(paths))
	if out == "" {
		return dirs, nil
	}
	taken := map[string]int{}
	for i, path := range paths {
		if dirs[i] = out; len(paths) > 1 {
			dirs[i] = filepath.Join(out, folderName(path, taken))
		}
		if isOtherRun(dirs[i], path) {
			return nil, fmt.Errorf("%s is the folder of a run, whose result the report on %s would replace; choose another --out", dirs[i], path)
		}
	}
	return dirs, nil
}

var punctuation = regexp.MustCompile(`[^\pL\pN]+`)

// folderName returns a name for path's report that no other path has taken. It
// is in lower case, as some file systems tell no cases apart.
func folderName(path string, taken map[string]int) string {
	const longest = 60
	letters := []rune(punctuation.ReplaceAllString(strings.ToLower(path), "-"))
	name := strings.Trim(string(letters[max(0, len(letters)-longest):]), "-")
	if name == "" {
		name = "history"
	}
	if taken[name]++; taken[name] > 1 {
		return fmt.Sprintf("%s.%d", name, taken[name])
	}
	return name
}

// isOtherRun reports whether dir holds a run, and is not path.
func isOtherRun(dir, path string) bool {
	for _, name := range []string{runfolder.RunFile, runfolder.HistoryFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	a, errA := os.Stat(dir)
	b, errB := os.Stat(path)
	return errA != nil || errB != nil || !os.SameFile(a, b)
}
