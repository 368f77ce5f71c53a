package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"faultline/cluster"
	"faultline/cluster/damage"
	"faultline/internal/spell"
)

// Corrupt flips bits in a minority's files, or truncates them, while those nodes
// are down. They may refuse to start. The heal restores the files as they were.
//
// Damage and restoring both make a node forget writes. Correct Raft loses a write
// if one of the only two nodes that hold it forgets it and the other then fails,
// so both are done only once all other nodes have caught up.
type Corrupt struct{}

// Kind implements Fault.
func (Corrupt) Kind() Kind {
	return Kind{Name: "corrupt", State: "corrupted", OptIn: true, Scenarios: []Scenario{
		builtIn("corrupt-a-minority"), builtIn("corrupt-old-data", Kill{}),
	}}
}

// Obstacle implements Demanding.
func (Corrupt) Obstacle(c cluster.Config) error {
	if c.Nodes < 3 {
		return errors.New("it needs at least 3 nodes")
	}
	return nil
}

// Preflight makes sure that signals reach the server, and that it has files to corrupt.
func (Corrupt) Preflight(ctx context.Context, p *Preflight) error {
	for _, node := range p.Cluster.Founders() {
		if files, err := p.Cluster.OwnFiles(node); err != nil || len(files) == 0 {
			return errors.Join(fmt.Errorf("%s has stored nothing in its folder, so there is nothing to corrupt. "+
				"Have it keep its data there, or leave corrupt out of --faults", node), err)
		}
	}
	return Kill{}.Preflight(ctx, p)
}

// Strike takes no more of the nodes than make a minority. It returns once they serve or have exited.
func (f Corrupt) Strike(s *Scene, nodes []string) (restore func()) {
	return f.damage(s, nodes, s.rand.Uint64(), false)
}

func (f Corrupt) verb() verb {
	return verb{
		params: map[string]param{
			"": {valueType: nodesType(), required: true}, "seed": {valueType: countType, otherwise: anySeed},
			"files": {valueType: wordType("recent", "largest"), otherwise: "recent"},
		},
		strike: onNodes(func(s *Scene, a args) func() {
			return f.damage(s, a.nodes, uint64(a.count("seed")), a.text("files") == "largest")
		}),
		say: func(w wording) string {
			return "Stop " + w.nodes("") + ", wait until the others have caught up, flip bits in " +
				map[string]string{"recent": "a file or truncate it", "largest": "the largest files or truncate them"}[w.text("files")] + ", and restart"
		},
	}
}

func (f Corrupt) damage(s *Scene, nodes []string, seed uint64, largest bool) (restore func()) {
	// A spare has no files. A second fault of this kind may not take the two past a minority.
	nodes = without(among(nodes, slices.Concat(s.voters, s.learners)), s.corrupted...)
	nodes = slices.Sorted(slices.Values(first(max(0, minority(len(s.voters))-len(s.corrupted)), nodes)))
	c := &corruption{Scene: s, nodes: nodes, seed: seed, largest: largest, damage: map[string][]damage.Damage{}}
	if len(nodes) == 0 {
		return func() {}
	}
	s.corrupted = append(s.corrupted, nodes...)
	heal := s.Inject(Effect{Kind: f.Kind(), Nodes: nodes, Apply: c.apply, Outcome: c.outcome})
	s.awaitServingOrExit(nodes)
	return func() { heal(); s.corrupted = without(s.corrupted, nodes...) }
}

// awaitServingOrExit waits until each node has answered a read, or has exited.
func (s *Scene) awaitServingOrExit(nodes []string) {
	for _, node := range nodes {
		s.Await(s.patience(10), func(ctx context.Context) bool {
			return !s.Cluster.Running(node) || s.Watcher.AwaitReady(ctx, node, s.Elections(1)) == nil && s.Clients.Read(ctx, node)
		})
	}
}

// corruption is one use of the fault.
type corruption struct {
	*Scene
	nodes   []string
	seed    uint64
	largest bool // it damages the largest files, and not one recent one

	damage    map[string][]damage.Damage
	refused   []string // the nodes that exited on their damaged files
	restarted string   // a leader that had to be restarted
}

func (c *corruption) backup(node string) string { return c.Cluster.Node(node).Dir + ".backup" }

func (c *corruption) apply() (restore func() error, err error) {
	if err := c.Cluster.Stop(c.nodes...); err != nil {
		return nil, err
	}
	if c.awaitOthers() != "" {
		for i, node := range c.nodes {
			err = errors.Join(err, c.corrupt(node, c.seed+uint64(i)))
		}
	}
	expectNoExits := c.Cluster.ExpectExits(c.nodes...)
	return func() error {
		defer expectNoExits()
		return c.restore()
	}, errors.Join(err, c.Cluster.Restart(c.nodes...))
}

// awaitOthers waits until all other voters have caught up, and returns their leader, or "".
func (c *corruption) awaitOthers() string {
	leader := c.AwaitFailover(c.nodes...)
	if leader == "" || len(c.awaitServing(without(c.voters, c.nodes...), c.patience(10))) > 0 {
		return ""
	}
	return leader
}

func (c *corruption) corrupt(node string, seed uint64) error {
	dir := c.Cluster.Node(node).Dir
	files, err := c.Cluster.OwnFiles(node)
	if err := errors.Join(err, damage.Copy(c.backup(node), dir)); err != nil {
		return err
	}
	choices := [][]string{files}
	if c.largest {
		const most = 4
		choices = slices.Collect(slices.Chunk(first(most, damage.LargestFirst(dir, files)), 1))
	}
	for i, choice := range choices {
		done, err := damage.Corrupt(dir, choice, seed+uint64(i)<<32)
		if errors.Is(err, damage.ErrNoData) {
			continue
		}
		if c.damage[node] = append(c.damage[node], done); err != nil {
			return err
		}
	}
	return nil
}

// restore also undoes damage that a node has not noticed. It could otherwise
// meet it later in the run, when it is no longer the only one.
func (c *corruption) restore() error {
	if len(c.damage) == 0 {
		return nil
	}
	// The final reads need these nodes too, so the end of the load does not cut this short.
	var done func()
	c.Scene, done = c.overtime()
	defer done()
	c.refused = c.down()
	if err := c.rollBack(false); err != nil || len(c.down()) == 0 {
		return err
	}
	// A leader may remember a longer log than the restored one, and the node may
	// exit on hearing of it, as etcd does. A restarted leader remembers nothing.
	if err := c.rollBack(true); err != nil {
		return err
	}
	if down := c.down(); len(down) > 0 && c.ctx.Err() == nil {
		return fmt.Errorf("node %s exited after its files were restored. %s", down[0], c.Cluster.LogTail(down[0]))
	}
	return nil
}

// down returns the nodes that have exited. One that a kill holds down has not, and may have acknowledged writes.
func (c *corruption) down() []string {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(node string) bool { return c.Cluster.Running(node) || c.Cluster.Killed(node) })
}

func (c *corruption) rollBack(restartLeader bool) error {
	down := c.down()
	err := c.Cluster.Stop(c.nodes...)
	leader := c.awaitOthers()
	if restartLeader && leader != "" {
		c.restarted = leader
		err = errors.Join(err, c.Cluster.Stop(leader), c.Cluster.Restart(leader))
		leader = c.awaitOthers()
	}
	for node := range c.damage {
		// If the others have not caught up, a node that runs may hold writes that they need.
		if leader != "" || slices.Contains(down, node) {
			err = errors.Join(err, damage.Copy(c.Cluster.Node(node).Dir, c.backup(node)))
		}
	}
	if err = errors.Join(err, c.Cluster.Restart(c.nodes...)); err == nil {
		c.awaitServingOrExit(c.nodes)
	}
	return err
}

func (c *corruption) outcome() string {
	var parts []string
	for _, node := range c.nodes {
		done, damaged := c.damage[node]
		switch {
		case !damaged:
			parts = append(parts, node+" was only restarted")
		case slices.Contains(c.refused, node):
			parts = append(parts, fmt.Sprintf("%s had %s, and exited", node, describeAll(done)))
		default:
			parts = append(parts, fmt.Sprintf("%s had %s, and kept running", node, describeAll(done)))
		}
	}
	if c.restarted != "" {
		parts = append(parts, c.restarted+" was restarted before the restored files were accepted")
	}
	return strings.Join(parts, "; ")
}

func describeAll(damages []damage.Damage) string {
	var parts []string
	for _, d := range damages {
		parts = append(parts, describeDamage(d))
	}
	return strings.Join(parts, ", then ")
}

func describeDamage(d damage.Damage) string {
	if len(d.Flipped) == 0 {
		return fmt.Sprintf("%s cut off %s at byte %d", spell.Plural(int(d.Cut), "byte"), d.File, d.Size)
	}
	var offsets []string
	for _, offset := range d.Flipped {
		offsets = append(offsets, fmt.Sprint(offset))
	}
	return fmt.Sprintf("%s flipped in %s, at byte %s", spell.Plural(len(offsets), "bit"), d.File, spell.Series(offsets, len(offsets)))
}
