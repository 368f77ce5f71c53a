package nemesis

import (
	"slices"
	"strings"
)

func majority(size int) int { return size/2 + 1 }
func minority(size int) int { return size - majority(size) }

func without(names []string, drop ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
}

// among returns those of names that are also in keep.
func among(names, keep []string) []string { return without(names, without(names, keep...)...) }

// first joins lists of names, and returns up to count of them.
func first(count int, names ...[]string) []string {
	all := slices.Concat(names...)
	return all[:min(count, len(all))]
}

func list(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), ", ") }
