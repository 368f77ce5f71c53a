package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"faultline/cluster"
	"faultline/internal/nodelog"
	"faultline/internal/spell"
)

// An event is what a step can wait for.
type event struct {
	// at are the nodes that it is looked for at, unless the step names others.
	at string
	// elections is how long it may take, unless the step says.
	elections float64
	// missed, if set, goes into the evidence when it does not come, unless the step set the limit.
	missed string
	// vital says that the rest of the scenario is left out when it does not come.
	vital bool

	await func(s *Scene, a args, at []string, limit time.Duration) bool
	say   func(w wording, at string) string
}

var events = map[string]event{
	"write": {
		at: "all", elections: 10, missed: "no write was acknowledged",
		await: func(s *Scene, _ args, at []string, limit time.Duration) bool {
			return s.awaitAnswer(at, limit, s.Clients.Write) != ""
		},
		say: func(w wording, at string) string { return "a write is acknowledged" + when(w.has("at"), " at "+at) },
	},
	"failover": {
		at: "rest", elections: 10, missed: "a majority took no write without the other nodes",
		await: func(s *Scene, _ args, at []string, limit time.Duration) bool {
			if len(among(at, s.voters)) < s.most() {
				s.Sleep(min(limit, s.Elections(1)))
				return true
			}
			return s.AwaitWrite(at, limit) != ""
		},
		say: func(_ wording, at string) string { return at + " leads, and has acknowledged a write" },
	},
	"read": {
		at: "all", elections: 2,
		await: func(s *Scene, _ args, at []string, limit time.Duration) bool {
			return s.awaitAnswer(at, limit, s.Clients.Read) != ""
		},
		say: func(w wording, at string) string { return "a read is answered" + when(w.has("at"), " at "+at) },
	},
	"leader": {
		at: "rest", elections: 10,
		await: func(s *Scene, _ args, at []string, limit time.Duration) bool {
			if s.Watcher.Blind() {
				return s.AwaitWrite(at, limit) != ""
			}
			// The watcher's own calls are too far apart to catch a leader's first moments.
			return s.Await(limit, func(ctx context.Context) bool {
				s.Sleep(s.Elections(0.005))
				return slices.ContainsFunc(at, func(node string) bool { status, _ := s.Watcher.Ask(ctx, node); return status.Leading })
			})
		},
		say: func(_ wording, at string) string { return at + " says that it leads" },
	},
	"traffic": {
		elections: 1,
		await:     func(s *Scene, a args, _ []string, limit time.Duration) bool { return s.awaitOps(a.count("ops"), limit) },
		say: func(w wording, _ string) string {
			return "the clients have completed " + spell.Plural(w.count("ops"), "more request")
		},
	},
	"whole": {
		vital: true,
		await: func(s *Scene, _ args, _ []string, _ time.Duration) bool { return s.AwaitWhole() },
		say:   func(wording, string) string { return "the cluster takes writes and all nodes serve" },
	},
	"serving": {
		at: "struck", elections: 10, vital: true,
		await: func(s *Scene, _ args, at []string, limit time.Duration) bool {
			return len(s.Cluster.RunningAmong(at)) == len(at) && len(s.awaitServing(at, limit)) == 0
		},
		say: func(_ wording, at string) string { return "a read is answered by " + at },
	},
	"log": {
		at: "all", elections: 10, await: awaitLog,
		say: func(w wording, at string) string {
			return fmt.Sprintf("the log of %s has a line that matches %q", at, w.text("match"))
		},
	},
	"action": {
		elections: 10,
		await: func(s *Scene, _ args, _ []string, limit time.Duration) bool {
			return s.Await(limit, func(context.Context) bool { return s.acting.Load() == 0 })
		},
		say: func(wording, string) string { return "the action is over" },
	},
}

func awaitVerb() verb {
	return verb{
		params: map[string]param{
			"":   {valueType: wordType(slices.Sorted(maps.Keys(events))...), required: true},
			"at": {valueType: nodesType()}, "within": {valueType: positiveSpanType},
			"ops": {valueType: countType, otherwise: "100"}, "match": {valueType: patternType},
		},
		vet:  vetAwait,
		play: playAwait,
		say:  sayAwait,
	}
}

func sayAwait(w wording) string {
	e, k := events[w.text("")], w.sketch
	nodes := cmp.Or(w.text("at"), e.at)
	known := k.nodes(nodes)
	if w.text("") == "failover" && known != nil && len(among(known, k.voters)) < majority(len(k.voters)) {
		return "Wait " + spell.Duration(w.election) // nobody can take over
	}
	at := when(known == nil && nodes != "leader" && nodes != "follower", "one of ") + w.describe(nodes, "or")
	if w.text("") == "serving" {
		at = w.describe(nodes, "and")
	}
	// An event that is soon given up on may well not come, and then the limit is what counts.
	limit := when(e.elections > 0 && e.elections < 10, spell.Duration(time.Duration(e.elections*float64(w.election))))
	if w.has("within") {
		limit = w.time("within")
	}
	return "Wait until " + e.say(w, at) + when(limit != "", ", but at most "+limit)
}

func vetAwait(_ cluster.Config, step Step) error {
	if mayBe(step, "", "log") && given(step, "match") == "" {
		return errors.New("log needs the option match, with a regular expression")
	}
	for name, e := range events {
		takes := map[string]bool{"at": e.at != "", "within": e.elections > 0, "ops": name == "traffic", "match": name == "log"}
		for _, option := range slices.Sorted(maps.Keys(takes)) {
			if strings.EqualFold(step.Arg, name) && given(step, option) != "" && !takes[option] {
				return fmt.Errorf("%s does not take the option %s", name, option)
			}
		}
	}
	return nil
}

func playAwait(s *Scene, a args) {
	e, began := events[a.text("")], s.Log.Now()
	at, limit := s.nodes(e.at), s.patience(e.elections)
	if a.has("at") {
		at = s.nodes(a.text("at"))
	}
	if a.has("within") {
		limit = a.span("within")
	}
	if e.await(s, a, at, limit) {
		return
	}
	if s.abandoned = e.vital; e.missed != "" && !a.has("within") {
		s.miss(e.missed, began)
	}
}

// awaitLog looks at what the nodes have logged since the previous step began.
func awaitLog(s *Scene, a args, at []string, limit time.Duration) bool {
	pattern := regexp.MustCompile(a.text("match"))
	var followers []*nodelog.Follower
	for _, node := range at {
		followers = append(followers, &nodelog.Follower{Path: s.Cluster.LogPath(node), Offset: s.earlierLogEnds[node]})
	}
	return s.Await(limit, func(context.Context) bool {
		return slices.ContainsFunc(followers, func(f *nodelog.Follower) bool { return slices.ContainsFunc(f.Lines(), pattern.MatchString) })
	})
}

// markLogs is called as each step begins.
func (s *Scene) markLogs() {
	ends := map[string]int64{}
	for _, node := range s.Cluster.Names() {
		ends[node] = nodelog.Size(s.Cluster.LogPath(node))
	}
	if s.earlierLogEnds, s.logEnds = s.logEnds, ends; s.earlierLogEnds == nil { // the first step
		s.earlierLogEnds = ends
	}
}
