package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-multierror"

	"faultline/cluster"
	"faultline/internal/guard"
)

// OfRunning returns the faults of a cluster that is already running. Each of the
// usual ones is done by the user's commands or cannot be done, and the user's
// own kinds follow.
func OfRunning(usual []Fault, running *cluster.Running) (faults []Fault) {
	own := slices.Clone(running.Faults)
	for _, fault := range usual {
		if _, asksTheSystem := fault.(Action); asksTheSystem {
			faults = append(faults, fault)
			continue
		}
		like := fault.Kind()
		kind := Kind{Name: like.Name, State: like.State, OptIn: like.OptIn, Deposes: like.Deposes}
		f := commanded{kind: kind, inForce: map[cluster.Link]*application{}}
		if i := slices.IndexFunc(own, func(c cluster.CommandFault) bool { return c.Kind == kind.Name }); i >= 0 {
			f.CommandFault = own[i]
			own = slices.Delete(own, i, i+1)
		}
		faults = append(faults, f)
	}
	for _, commands := range own {
		faults = append(faults, commanded{commands, Kind{Name: commands.Kind}, map[cluster.Link]*application{}})
	}
	return faults
}

// commanded is a fault that the user's commands inject and heal.
type commanded struct {
	cluster.CommandFault
	kind Kind
	// inForce is by where a command acts: at From and, if it is pairwise, against To.
	inForce map[cluster.Link]*application
}

// application is one run of the inject command, and the faults that rely on it.
type application struct {
	holders int
	heal    func() error
}

func (f commanded) Kind() Kind { return f.kind }

func (f commanded) Obstacle(c cluster.Config) error {
	switch {
	case f.Inject == nil:
		return errors.New("the cluster is already running, and its spec has no commands for them")
	case c.Nodes < 2 && (f.Pairwise || f.partitions()):
		return errors.New("it needs at least 2 nodes")
	case f.Check == nil && f.partitions() && c.Traits.FollowPrimary:
		return errors.New("it needs a check command, since no read can show that a replica is cut off")
	}
	return nil
}

func (f commanded) partitions() bool { return f.kind.Name == Partition{}.Kind().Name }

func (f commanded) Strike(s *Scene, nodes []string) (heal func()) {
	return s.Inject(Effect{
		Kind: f.kind, Nodes: nodes, Detail: s.Describe(nodes) + " " + cmp.Or(f.kind.State, "under "+f.kind.Name) + ", by the spec's command",
		Apply: func() (func() error, error) { return f.apply(s.Cluster, nodes) },
	})
}

// places returns where the commands must act. Pairwise ones part the nodes from
// the rest, or each from each if there is no rest.
func (f commanded) places(c *cluster.Cluster, nodes []string) (places []cluster.Link) {
	switch rest := without(c.Names(), nodes...); {
	case f.Pairwise && len(rest) == 0:
		return cluster.Between(nodes, nodes)
	case f.Pairwise:
		return across(nodes, rest)
	}
	for _, node := range nodes {
		places = append(places, cluster.Link{From: node})
	}
	return places
}

// apply runs the commands for all nodes at once. Faults stack, so a command is
// not repeated where it is in force. heal must be called also after an error.
func (f commanded) apply(c *cluster.Cluster, nodes []string) (heal func() error, err error) {
	places := f.places(c, nodes)
	var injecting multierror.Group
	for _, at := range places {
		if f.inForce[at] == nil {
			a := &application{}
			f.inForce[at] = a
			injecting.Go(func() (err error) {
				a.heal, err = guard.Do(f.command(c, f.Inject, at), f.command(c, f.Heal, at))
				return withOutput(c, at, err)
			})
		}
		f.inForce[at].holders++
	}
	return func() error { return f.release(c, places) }, joined(&injecting)
}

func (f commanded) release(c *cluster.Cluster, places []cluster.Link) error {
	var healing multierror.Group
	for _, at := range places {
		a := f.inForce[at]
		if a.holders--; a.holders == 0 {
			delete(f.inForce, at)
			healing.Go(func() error { return withOutput(c, at, a.heal()) })
		}
	}
	if err := joined(&healing); err != nil {
		return fmt.Errorf("%w: %w", cluster.ErrUnhealed, err)
	}
	return nil
}

func (f commanded) command(c *cluster.Cluster, fill func(node, other cluster.Node) cluster.Program, at cluster.Link) guard.Command {
	var other cluster.Node
	if f.Pairwise {
		other = c.Node(at.To)
	}
	program := fill(c.Node(at.From), other)
	return guard.Command{Args: program.Args, Env: program.Env, Timeout: f.Timeout, Log: c.LogPath(at.From)}
}

func withOutput(c *cluster.Cluster, at cluster.Link, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("at %s, %w. %s", at.From, err, c.LogTail(at.From))
}

// joined waits for a group, and puts each of its errors on a line.
func joined(group *multierror.Group) error { return errors.Join(group.Wait().WrappedErrors()...) }
