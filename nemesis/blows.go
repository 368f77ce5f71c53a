package nemesis

import (
	"fmt"
	"strings"
	"sync"
)

// A blow is the fault of one step.
type blow struct {
	kind, label string
	nodes       []string
	heal        func() // nil once it is healed
	gated       *gated // if it is a partition
}

// Do draws and plays steps, as a plan would. A step that the run cannot play
// ends the run as an error, unless it has a chance or is a branch of a choice.
func (s *Scene) Do(steps ...Step) {
	steps, err := s.vetter.fit(steps)
	if err != nil {
		s.Cluster.Fail(fmt.Errorf("a scenario cannot be played: %w", err))
	}
	d := &dealer{vetter: s.vetter, rand: s.rand}
	for _, b := range s.blows {
		d.named.add(b.label)
	}
	for _, step := range d.deal(steps) {
		s.do(step)
	}
}

// do plays a step that has been drawn.
func (s *Scene) do(step Step) {
	if s.over() {
		return
	}
	s.markLogs()
	v := s.vetter.verbs[step.Do]
	a := args{step: step, params: v.params, election: s.Cluster.Traits.Election, lease: s.lease}
	if v.fault == nil {
		v.play(s, a)
		return
	}
	a.nodes = s.nodes(a.text(""))
	b := &blow{kind: StepName(v.fault), label: strings.ToLower(a.text("as")), nodes: a.nodes}
	s.blows = append(s.blows, b)
	if heal := v.strike(s, a); heal != nil {
		b.heal = sync.OnceFunc(heal)
	}
	if a.has("for") {
		s.Sleep(a.span("for"))
		b.end()
	}
}

// latest is the blow that is being struck, for a fault to say more about it.
func (s *Scene) latest() *blow { return s.blows[len(s.blows)-1] }

func (b *blow) end() {
	if b.heal != nil {
		b.heal()
		b.heal = nil
	}
}

// struck returns the nodes that the steps' faults in force are aimed at.
func (s *Scene) struck() (nodes []string) {
	for _, b := range s.blows {
		if b.heal != nil && b.kind != (Membership{}).Kind().Name {
			nodes = append(nodes, without(b.nodes, nodes...)...)
		}
	}
	return nodes
}
