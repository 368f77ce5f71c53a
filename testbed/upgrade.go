package testbed

import (
	"cmp"
	"errors"
	"fmt"

	"faultline/cluster"
)

// chooseUpgrade vets the system that Settings.UpgradeTo names, if any.
func (u *Setup) chooseUpgrade(next cluster.System) error {
	s, c := u.Settings, &u.Cluster
	if s.UpgradeTo == "" {
		return nil
	}
	c.NewVersion = &cluster.Upgrade{System: next} // even if it is refused, or the upgrade fault would report a second mistake
	var to cluster.Traits
	var err error
	switch {
	case c.Traits.Running != nil:
		err = errors.New("the cluster is already running, so its nodes cannot be started on another binary")
	case next == nil:
		err = errors.New("Options.Upgrade is not set")
	default:
		to, err = next.Traits()
	}
	if checker, ok := c.System.(cluster.UpgradeChecker); ok && err == nil {
		err = checker.CheckUpgrade(to)
	}
	if err != nil {
		return fmt.Errorf("--upgrade-to %s: %w", s.UpgradeTo, err)
	}
	c.NewVersion.From, c.NewVersion.To = cmp.Or(c.Traits.Version, s.Bin, "the first binary"), to.Version
	if to.Version == c.Traits.Version { // as for a spec, which has one version for any binary
		c.NewVersion.To = s.UpgradeTo
	}
	return nil
}

// Versions returns those of the system, by name.
func (u Setup) Versions() map[string]string {
	c := u.Cluster
	versions := map[string]string{c.Traits.Name: c.Traits.Version}
	if c.NewVersion != nil {
		versions["upgraded "+c.Traits.Name] = c.NewVersion.To
	}
	return versions
}
