package cluster

// Upgrade is the second version of a system, which takes the place of the first node by node.
type Upgrade struct {
	// System is only asked how a node starts. The first version's clients, status
	// call and actions stay in use, as they would in a real upgrade.
	System System
	// From and To name the two versions.
	From, To string
}

// UpgradeChecker is a System that has rules on which versions may follow it.
type UpgradeChecker interface {
	// CheckUpgrade says why its makers do not support a rolling change to that version, or is nil.
	CheckUpgrade(to Traits) error
}

// Upgrade makes nodes run Config.NewVersion from their next start on. Once there is such
// a node, every node that joins runs it too: a cluster may move on to the new
// version as soon as its last old member has gone, and then admit no other.
func (c *Cluster) Upgrade(names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range names {
		c.upgraded[name] = true
	}
}

// Upgraded reports whether a node runs the new version, or will when it starts.
func (c *Cluster) Upgraded(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.upgraded[name]
}

// systemAt returns the version that a node is about to start on.
func (c *Cluster) systemAt(name string, fresh bool) System {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fresh && len(c.upgraded) > 0 {
		c.upgraded[name] = true
	}
	if c.upgraded[name] {
		return c.NewVersion.System
	}
	return c.System
}
