package nemesis

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"faultline/cluster"
	"faultline/internal/crash"
	"faultline/internal/nodelog"
	"faultline/internal/wait"
)

// A sign is something seen during a scenario that suggests it came close to a
// bug. None needs a change to the server.
type sign struct {
	name   string
	weight float64
}

var (
	deposedAnswered = sign{"a deposed node answered", 2}
	snapshotSent    = sign{"a snapshot was sent", 0.5}
)

// logLineWeight is small, since most new kinds of line mean nothing.
const logLineWeight = 0.02

// lasting returns a sign for each step by which a time grows by half, so that a longer one has all the signs of a shorter.
func lasting(what string, weight float64, d, shortest time.Duration) (signs []sign) {
	for step := 0; step < 8 && d >= shortest; step++ {
		signs, shortest = append(signs, sign{fmt.Sprint(what, " ", step), weight}), shortest*3/2
	}
	return signs
}

// watchForSigns looks at the cluster until the function that it returns is called.
func (s *Scene) watchForSigns() (stop func() []sign) {
	var logs []*nodelog.Follower
	for _, node := range s.Cluster.Names() {
		path := s.Cluster.LogPath(node)
		logs = append(logs, &nodelog.Follower{Path: path, Offset: nodelog.Size(path)})
	}
	look := &lookout{Nemesis: s.Nemesis, voters: s.voters, answers: map[string]int{}}
	stopLooking := wait.Background(s.ctx, func(ctx context.Context) {
		for last := time.Now(); ctx.Err() == nil; wait.For(ctx, s.Elections(0.05)) {
			look.glance(time.Since(last))
			last = time.Now()
		}
	})
	return func() []sign {
		stopLooking()
		signs := slices.Concat(
			lasting("two nodes claimed to lead", 1, look.twoLeaders, s.Elections(0.04)),
			lasting("a cut-off node claimed to lead", 0.5, look.cutOffLeader, s.Elections(0.5)))
		if look.deposedAnswered {
			signs = append(signs, deposedAnswered)
		}
		return append(signs, signsInLogs(logs)...)
	}
}

// A lookout adds up what the nodes' statuses show.
type lookout struct {
	*Nemesis
	voters []string

	twoLeaders, cutOffLeader time.Duration
	deposedAnswered          bool
	// answers has, for each node that was deposed at the last glance, how many requests it had answered.
	answers map[string]int
}

func (l *lookout) glance(elapsed time.Duration) {
	claimants := slices.DeleteFunc(l.Cluster.Names(), func(node string) bool { return !l.Cluster.Awake(node) || !l.Watcher.Leading(node) })
	if len(claimants) > 1 {
		l.twoLeaders += elapsed
	}
	if slices.ContainsFunc(claimants, l.cutOff) {
		l.cutOffLeader += elapsed
	}
	leader, _ := l.Watcher.Leader(claimants)
	answers := map[string]int{}
	for _, node := range without(claimants, leader) {
		answers[node] = l.Log.Answered(node)
		before, wasDeposed := l.answers[node]
		l.deposedAnswered = l.deposedAnswered || wasDeposed && answers[node] > before
	}
	l.answers = answers
}

// cutOff reports whether the gates keep a node from a round trip to a majority.
func (l *lookout) cutOff(node string) bool {
	reached := slices.DeleteFunc(slices.Clone(l.voters), func(other string) bool {
		return slices.ContainsFunc(across([]string{node}, []string{other}), func(link cluster.Link) bool {
			gate, _ := l.Cluster.Links.Gate(link)
			return gate.Mode >= cluster.Paced || gate.Loss == 1
		})
	})
	return len(reached) < majority(len(l.voters))
}

var snapshotLine = regexp.MustCompile(`(?i)(sen[dt]|install|receiv|restor).*snapshot|snapshot.*(sent|install|receiv)`)

// signsInLogs returns a sign for each kind of line that has been logged.
func signsInLogs(logs []*nodelog.Follower) (signs []sign) {
	const linesPerLog, bytesPerLine = 2000, 200
	seen := map[sign]bool{}
	for _, log := range logs {
		for _, line := range first(linesPerLog, log.Lines()) {
			kind := crash.Generalize(line[:min(len(line), bytesPerLine)])
			if found := (sign{kind, logLineWeight}); !seen[found] {
				seen[found], signs = true, append(signs, found)
				if snapshotLine.MatchString(kind) && !seen[snapshotSent] {
					seen[snapshotSent], signs = true, append(signs, snapshotSent)
				}
			}
		}
	}
	return signs
}
