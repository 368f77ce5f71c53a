package nemesis

import (
	"slices"

	"faultline/cluster"
)

// A shape returns the links that a partition breaks, and the nodes that they set
// apart. The voters come in a drawn order, with the leader first.
type shape func(voters, others []string) (links []cluster.Link, apart []string)

// shapes are the partitions that are more than some nodes apart from the rest.
var shapes = map[string]shape{"halves": halves, "bridge": bridge, "ring": ring}

// halves sets apart the half that does not have the leader.
func halves(voters, others []string) ([]cluster.Link, []string) {
	side := voters[(len(voters)+1)/2:]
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
