package nemesis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"faultline/cluster"
	"faultline/internal/wait"
)

// change is a change of members, by name.
type change struct{ add, promote, remove []string }

func (ch change) String() string {
	var parts []string
	for i, names := range [][]string{ch.add, ch.promote, ch.remove} {
		if len(names) > 0 {
			parts = append(parts, []string{"add ", "promote ", "remove "}[i]+list(names))
		}
	}
	return strings.Join(parts, "; ")
}

// request asks one node for a change, once, and reports whether it is known to
// have taken effect.
func (s *Scene) request(ctx context.Context, via string, ch change) bool {
	if ctx.Err() != nil {
		return false
	}
	if !s.Cluster.Traits.Standby {
		for _, name := range ch.remove {
			s.Cluster.AllowExit(name)
		}
	}
	end := s.begin(Membership{}.Kind(), slices.Concat(ch.add, ch.promote, ch.remove), fmt.Sprintf("%s is asked to %v", via, ch))
	err := s.reconfigure(ctx, via, ch)
	switch {
	case err == nil:
		s.Log.Fault(Membership{}.Kind().Name)() // a change is over once it is made
		end("done")
	case errors.Is(err, cluster.ErrAdapter):
		s.Cluster.Fail(err)
		fallthrough
	case errors.Is(err, cluster.ErrNotApplied):
		end("refused: " + err.Error())
	default:
		end("outcome unknown: " + err.Error())
	}
	return err == nil
}

func (s *Scene) reconfigure(ctx context.Context, via string, ch change) (err error) {
	defer cluster.Rescue(&err)
	return s.Cluster.System.(cluster.Reconfigurer).Reconfigure(ctx, s.Cluster.Node(via), cluster.Change{
		Add: s.Cluster.Lookup(ch.add), Promote: s.Cluster.Lookup(ch.promote), Remove: s.Cluster.Lookup(ch.remove),
	})
}

// requestAside asks for a change without waiting for its outcome.
func (s *Scene) requestAside(via string, ch change) {
	s.aside(s.Elections(2), func(ctx context.Context) { s.request(ctx, via, ch) })
	s.Sleep(2 * poll)
}

// refresh asks the cluster who leads and who its members are. It waits for a
// write first: once a leader has committed one, no earlier change is still undecided.
func (s *Scene) refresh() bool {
	leader := s.AwaitWrite(s.Cluster.Names(), s.patience(10))
	if leader == "" {
		return false
	}
	if s.Can(Membership{}) {
		status, err := s.Watcher.Ask(s.ctx, leader)
		if err != nil || !status.Leading || status.Changing || !slices.Contains(status.Voters, leader) {
			s.Sleep(poll)
			return false
		}
		s.voters, s.learners = status.Voters, status.Learners
		s.matchProcesses()
	}
	s.leader = leader
	return true
}

// matchProcesses starts new members and stops former ones, unless nodes can stand by.
func (s *Scene) matchProcesses() {
	if s.Cluster.Traits.Standby {
		return
	}
	members := slices.Concat(s.voters, s.learners)
	for _, name := range s.Cluster.Names() {
		switch member, running := slices.Contains(members, name), s.Cluster.Running(name); {
		case s.Cluster.Killed(name) && member: // the kill's heal starts it
		case s.Cluster.Killed(name): // on its old data, it would hear of its removal and exit
			s.Cluster.Retire(name)
			s.left[name] = true
		case running && !member:
			s.must(s.Cluster.Stop(name))
			s.left[name] = true
		case member && !running && s.left[name]:
			if s.awaitKnown(name); s.ctx.Err() == nil {
				s.must(s.Cluster.Join(name, members))
				s.left[name] = false
			}
		case member && !running:
			s.must(fmt.Errorf("node %s exited while it was still a member. %s", name, s.Cluster.LogTail(name)))
		case !member:
			s.left[name] = true
		}
	}
}

// awaitKnown waits until the voters have heard of a new member. A joining
// node may give up if the first peer that it asks has not.
func (s *Scene) awaitKnown(name string) {
	for _, voter := range without(s.voters, name) {
		s.Await(s.patience(10), func(ctx context.Context) bool {
			status, _ := s.Watcher.Ask(ctx, voter)
			return slices.Contains(slices.Concat(status.Voters, status.Learners), name) || !s.Cluster.Awake(voter)
		})
	}
}

// apply makes a change on a whole cluster, and reports whether it took
// effect. A change that times out may have, so the cluster is asked each time.
func (s *Scene) apply(ch change) bool {
	pause := s.Elections(0.05)
	return s.expect("a change of members did not take effect", 50, func(ctx context.Context) bool {
		attempt, cancel := context.WithTimeout(ctx, s.Elections(5))
		defer cancel()
		acknowledged := s.request(attempt, s.leader, ch)
		if !s.Await(s.patience(20), func(context.Context) bool { return s.refresh() }) {
			return false
		}
		if !s.shows(ch) {
			wait.For(ctx, pause)
			pause = min(2*pause, s.Elections(2))
			return false
		}
		if !acknowledged {
			s.Log.Fault(Membership{}.Kind().Name)() // a change is over once it is made
		}
		s.spread()
		return true
	})
}

// shows reports whether the members are as a change would leave them.
func (s *Scene) shows(ch change) bool {
	members := slices.Concat(s.voters, s.learners)
	return len(without(ch.add, members...)) == 0 && len(without(ch.promote, s.voters...)) == 0 && len(among(ch.remove, members)) == 0
}

// spares returns the nodes without a vote: the learners, then the others in a drawn order.
func (s *Scene) spares() []string {
	return append(s.Shuffled(s.learners), s.Shuffled(without(s.Cluster.Names(), slices.Concat(s.voters, s.learners)...))...)
}

// enrol makes nodes members, as learners where the system has them.
func (s *Scene) enrol(nodes ...string) bool {
	for _, name := range without(nodes, s.learners...) {
		if !s.apply(change{add: []string{name}}) {
			return false
		}
	}
	if s.Cluster.Traits.Standby {
		s.awaitServing(nodes, s.Elections(2))
	}
	return true
}

// admit makes a spare a voter.
func (s *Scene) admit(name string) bool {
	if !s.enrol(name) || s.Cluster.Traits.Learners && !s.apply(change{promote: []string{name}}) {
		return false
	}
	s.awaitServing([]string{name}, s.patience(10))
	return true
}

// resize adds or removes followers, one at a time, until there are size voters.
func (s *Scene) resize(size int) bool {
	// How many steps this takes depends on how earlier changes went, so they draw from a side stream.
	defer func(main *rand.Rand) { s.rand = main }(s.rand)
	s.rand = rand.New(rand.NewPCG(s.rand.Uint64(), 0))
	for len(s.voters) < size {
		// A node that was removed while it was down may be down still.
		spares := s.spares()
		if !s.admit(spares[max(0, slices.IndexFunc(spares, func(node string) bool { return !s.Cluster.Killed(node) }))]) {
			return false
		}
	}
	for len(s.voters) > size {
		if !s.apply(change{remove: s.LineUp()[1:2]}) {
			return false
		}
	}
	return true
}

// dismiss removes members one at a time, but leaves two voters.
func (s *Scene) dismiss(nodes []string) bool {
	for _, node := range among(nodes, slices.Concat(s.voters, s.learners)) {
		if len(without(s.voters, node)) >= 2 && !s.apply(change{remove: []string{node}}) {
			return false
		}
	}
	return true
}

// replace makes spares voters, and removes up to as many others: at once where the system can, else one by one.
func (s *Scene) replace(leaving, joining []string) bool {
	if s.Cluster.Traits.Joint && s.Cluster.Traits.Learners && len(leaving) > 0 {
		return s.enrol(joining...) && s.apply(change{promote: joining, remove: leaving})
	}
	for i := range joining {
		if !s.admit(joining[i]) || i < len(leaving) && !s.apply(change{remove: leaving[i : i+1]}) {
			return false
		}
	}
	return true
}
