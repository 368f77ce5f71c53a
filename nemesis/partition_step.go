package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"faultline/cluster"
	"faultline/internal/spell"
)

// gated is what a partition did, for a heal in stages.
type gated struct {
	apart []string
	gate  cluster.Gate
	links []cluster.Link
}

func (Partition) verb() verb {
	return verb{
		params: map[string]param{
			"":      {valueType: nodesType(slices.Sorted(maps.Keys(shapes))...), required: true},
			"links": {valueType: wordType("both", "in", "out", "among"), otherwise: "both"}, "against": {valueType: nodesType()},
			"gate": {valueType: wordType("cut", "hold"), otherwise: "cut"},
			"pace": {valueType: positiveSpanType}, "loss": {valueType: shareType}, "delay": {valueType: positiveSpanType}, "drip": {valueType: countType},
		},
		vet: vetPartition, strike: playPartition, say: sayPartition,
	}
}

func vetPartition(c cluster.Config, step Step) error {
	gates := slices.DeleteFunc([]string{"gate", "pace", "loss", "delay"}, func(option string) bool { return given(step, option) == "" })
	_, switched := c.Runtime.(cluster.PacketSwitcher)
	switch {
	case len(gates) > 1:
		return fmt.Errorf("it has %s, and a step takes only one of them; partitions stack, so write two steps", spell.Series(gates, len(gates)))
	case given(step, "drip") != "" && given(step, "delay") == "":
		return errors.New("drip needs a delay")
	case given(step, "loss") != "" && !switched:
		return errors.New("loss needs the namespaces runtime")
	}
	return nil
}

func gateOf(a args) cluster.Gate {
	switch {
	case a.has("pace"):
		return cluster.Pace(a.span("pace"))
	case a.has("loss"):
		return cluster.Gate{Mode: cluster.Lossy, Loss: a.share("loss")}
	case a.has("delay"):
		return cluster.Gate{Mode: cluster.Delayed, Delay: a.span("delay"), Drip: a.count("drip")}
	case a.text("gate") == "hold":
		return held
	}
	return cut
}

func playPartition(s *Scene, a args) (heal func()) {
	g := gated{apart: a.nodes, gate: gateOf(a)}
	others, othersInWords := without(s.Cluster.Names(), g.apart...), "the rest"
	if a.has("against") {
		others = without(s.nodes(a.text("against")), g.apart...)
		othersInWords = list(others)
	}
	what := s.Describe(g.apart) + " apart from " + othersInWords
	switch shape := shapes[a.text("")]; {
	case shape != nil:
		g.links, g.apart = shape(append([]string{s.leading()}, s.following()...), without(s.Cluster.Names(), s.voters...))
		what = shapeWords[a.text("")]
	case a.text("links") == "among":
		g.links, what = cluster.Between(g.apart, g.apart), "among "+s.Describe(g.apart)
	case len(without(s.voters, g.apart...)) == 0 && !a.has("against"):
		g.links, what = cluster.Between(s.Cluster.Names(), s.Cluster.Names()), "each node apart from each other"
	default:
		g.links = across(g.apart, others)
	}
	switch a.text("links") {
	case "in":
		g.links = slices.DeleteFunc(g.links, func(link cluster.Link) bool { return !slices.Contains(g.apart, link.To) })
		what = "into " + s.Describe(g.apart) + when(a.has("against"), " from "+othersInWords)
	case "out":
		g.links = slices.DeleteFunc(g.links, func(link cluster.Link) bool { return !slices.Contains(g.apart, link.From) })
		what = "out of " + s.Describe(g.apart) + when(a.has("against"), " to "+othersInWords)
	}
	if len(g.links) == 0 {
		return nil
	}
	s.latest().nodes, s.latest().gated = g.apart, &g
	return s.Partition(what, g.apart, g.gate, g.links)
}

var shapeWords = map[string]string{
	"halves": "two halves", "bridge": "two halves, with one node that reaches both", "ring": "a ring, in which each node hears another majority",
}

func sayPartition(w wording) string {
	others := w.others("")
	if w.has("against") {
		others = w.nodes("against")
	}
	traffic := map[string]string{
		"both": "in both directions between " + group(w.nodes("")) + " and " + group(others), "among": "among " + w.nodes(""),
		"in": "from " + others + " to " + w.nodes(""), "out": "from " + w.nodes("") + " to " + others,
	}[w.text("links")]
	if shape, ok := shapeWords[w.text("")]; ok {
		traffic = cmp.Or(w.sketch.links(w.text("")), "that would cross a partition into "+shape)
	} else if w.text("") == "all" && !w.has("against") {
		traffic = "between any two nodes"
	}
	switch gate := gateOf(w.args); {
	case gate.Mode == cluster.Paced:
		return "Queue the packets " + traffic + ", and let the oldest through every " + w.time("pace")
	case gate.Mode == cluster.Lossy:
		return fmt.Sprintf("Drop %s%% of the packets %s", decimal(100*gate.Loss), traffic)
	case gate.Drip > 0:
		return "Slow each connection " + traffic + " to " + spell.Plural(gate.Drip, "byte") + " every " + w.time("delay")
	case gate.Mode == cluster.Delayed:
		return "Delay the packets " + traffic + " by " + w.time("delay")
	case gate.Mode == cluster.Held:
		return "Hold back the packets " + traffic + " (queue them, and drop none)"
	}
	return "Block the traffic " + traffic + ", resetting its connections"
}

// group sets off the words for one side of a partition.
func group(nodes string) string {
	if strings.Contains(nodes, " ") {
		return "(" + nodes + ")"
	}
	return nodes
}

// healInStages heals a partition one sender at a time. Each stage is a narrower
// partition in place of the last, so the history shows which links were still closed.
func (s *Scene) healInStages(heal func(), senders []string, g gated, gap time.Duration) {
	for _, sender := range senders {
		rest := slices.DeleteFunc(slices.Clone(g.links), func(link cluster.Link) bool { return link.From == sender })
		if len(rest) == len(g.links) {
			continue
		}
		wider := heal
		if g.links = rest; len(rest) > 0 {
			from, to := ends(rest)
			heal = s.Partition(fmt.Sprintf("still from %s to %s", list(from), list(to)), among(g.apart, slices.Concat(from, to)), g.gate, rest)
		}
		if wider(); slices.Contains(s.voters, sender) {
			s.Sleep(gap)
		}
	}
}

// ends returns the senders and the receivers of some links.
func ends(links []cluster.Link) (from, to []string) {
	for _, link := range links {
		from, to = append(without(from, link.From), link.From), append(without(to, link.To), link.To)
	}
	return from, to
}
