package nemesis

import (
	"slices"

	"faultline/cluster"
)

// A shape picks the links that a partition breaks. The voters come in a drawn
// order, with the leader first.
type shape struct {
	name string
	// split returns the links, and the nodes that they set apart.
	split func(voters, others []string) (links []cluster.Link, apart []string)
}

var shapes = []shape{
	{"leader alone", func(voters, others []string) ([]cluster.Link, []string) {
		return setApart(voters[:1], voters, others)
	}},
	{"leader in a minority", func(voters, others []string) ([]cluster.Link, []string) {
		return setApart(voters[:max(1, minority(len(voters)))], voters, others)
	}},
	{"one follower alone", func(voters, others []string) ([]cluster.Link, []string) {
		return setApart(voters[len(voters)-1:], voters, others)
	}},
	{"halves", func(voters, others []string) ([]cluster.Link, []string) {
		return setApart(voters[majority(len(voters))-(1-len(voters)%2):], voters, others)
	}},
	{"bridge", bridge},
	{"majorities ring", ring},
	{"nothing reaches the leader", func(voters, others []string) ([]cluster.Link, []string) {
		return cluster.Between(slices.Concat(voters, others), voters[:1]), voters[:1]
	}},
	{"nothing leaves the leader", func(voters, others []string) ([]cluster.Link, []string) {
		return cluster.Between(voters[:1], slices.Concat(voters, others)), voters[:1]
	}},
}

func setApart(side, voters, others []string) ([]cluster.Link, []string) {
	return across(side, without(slices.Concat(voters, others), side...)), side
}

// bridge splits the voters in two, except for one that sees both halves.
func bridge(voters, _ []string) ([]cluster.Link, []string) {
	middle := len(voters) / 2
	if middle+1 == len(voters) {
		return across(voters[:middle], voters[middle:]), voters[:middle]
	}
	return across(voters[:middle], voters[middle+1:]), voters[:middle]
}

// ring leaves each voter a majority to hear from, and no two the same one.
func ring(voters, _ []string) ([]cluster.Link, []string) {
	size := len(voters)
	heard := min(majority(size), size-1) - 1 // besides itself
	var links []cluster.Link
	for i, to := range voters {
		for step := 1; step < size; step++ {
			// It hears its nearest neighbours, the odd one out being ahead of it.
			if step > (heard+1)/2 && size-step > heard/2 {
				links = append(links, cluster.Link{From: voters[(i+step)%size], To: to})
			}
		}
	}
	return links, voters
}

// across returns the links in both directions between two groups.
func across(a, b []string) []cluster.Link {
	return append(cluster.Between(a, b), cluster.Between(b, a)...)
}

func majority(size int) int { return size/2 + 1 }
func minority(size int) int { return size - majority(size) }

func without(names []string, drop ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
}

// among returns those of names that are also in keep.
func among(names, keep []string) []string { return without(names, without(names, keep...)...) }
