package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/nemesis"
	"faultline/runfolder"
	"faultline/workload"
)

// Limits of the settings.
const (
	maxNodes   = 9
	maxClients = 1024
	maxKeys    = 10_000
)

// Defaults returns the settings of a run that was given none. Those that are
// left empty follow from the system.
func Defaults() runfolder.Settings {
	return runfolder.Settings{System: "raftkv", Nodes: 3, Clients: 24, Keys: 16}
}

// ShortestUseful is about the least time in which a system meets each kind of fault.
func ShortestUseful(traits cluster.Traits) time.Duration {
	return max(2*time.Second, 20*traits.Election)
}

// usualDuration holds several rounds of the plan, whose scenarios take an election or two each.
func usualDuration(traits cluster.Traits) time.Duration {
	return max(30*time.Second, min(100*traits.Election, 10*time.Minute), 2*ShortestUseful(traits)).Round(time.Second)
}

// Setup is a run's settings with nothing left open, and the parts that they name.
type Setup struct {
	Settings runfolder.Settings
	Cluster  cluster.Config // without its folders

	workload workload.Workload
	writes   []cluster.Func
	plan     nemesis.Plan
	faults   []nemesis.Fault
	expected []string // the kinds of fault that must take effect for a pass
	leftOut  []string // what the run cannot test, in sentences
}

// Resolve fills in the settings that are empty, and refuses impossible ones, all at once.
func (o Options) Resolve() (Setup, error) {
	s := o.Settings
	traits, err := o.System.Traits()
	if err != nil {
		return Setup{}, err
	}
	o.Parts = o.Parts.fit(traits)
	s.Duration.Duration = cmp.Or(s.Duration.Duration, usualDuration(traits))
	u := Setup{Settings: s, Cluster: cluster.Config{System: o.System, Traits: traits, Nodes: s.Nodes}}
	_, sighted := o.System.(cluster.StatusReporter)
	err = errors.Join(
		require(s.Nodes >= 1 && s.Nodes <= maxNodes, "--nodes %d: want 1 to %d", s.Nodes, maxNodes),
		requireSize(s.Nodes, traits),
		require(s.Clients >= 1 && s.Clients <= maxClients, "--clients %d: want 1 to %d", s.Clients, maxClients),
		require(s.Keys >= 1 && s.Keys <= maxKeys, "--keys %d: want 1 to %d", s.Keys, maxKeys),
		require(s.Rate >= 0, "--rate %d: want operations a second, or 0 for no limit", s.Rate),
		require(s.Duration.Duration > 0, "--duration %v: want more than 0", s.Duration),
		require(traits.Election > 0, "%s does not say how long an election takes", traits.Name),
		require(sighted || !traits.FollowPrimary, "%s has FollowPrimary, which needs a Status method", traits.Name),
		require(traits.Ports == cluster.Ports{} || traits.Hosts == cluster.OwnHost, "%s has fixed Ports, which need Hosts: OwnHost", traits.Name),
		u.chooseUpgrade(o.Upgrade), u.chooseParts(o.Parts), u.choosePlan(o.Parts))
	if plan := u.Written(); plan != nil && o.Settings.Duration.Duration == 0 {
		// The run sees each step at least twice.
		u.Settings.Duration.Duration = max(s.Duration.Duration, (2 * plan.Sleeps(traits.Election)).Round(time.Second))
	}
	err = errors.Join(err, u.chooseReads())
	if !sighted {
		u.leftOut = append(u.leftOut, "The system has no status call, so faults were aimed at random nodes and roles are not shown.")
	}
	if traits.NoCAS {
		u.leftOut = append(u.leftOut, "The system has no compare-and-set, so none was sent.")
	}
	return u, err
}

func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (u *Setup) chooseParts(parts Parts) error {
	s, traits := &u.Settings, u.Cluster.Traits
	var errs [2]error
	errs[0] = u.chooseRuntime(parts.Runtimes, cluster.Runtime.Obstacle)
	u.workload, errs[1] = choose("workload", &s.Workload, parts.Workloads, workloadName, func(w workload.Workload) (err error) {
		for _, other := range parts.Workloads {
			for _, option := range other.Kind().Options {
				if s.Options[option.Name] != "" && !cluster.HasOption(w.Kind().Options, option.Name) {
					return fmt.Errorf("--%s needs the %s workload", option.Name, workloadName(other))
				}
			}
		}
		u.writes, err = w.Writes(traits, s.Options)
		return err
	})
	return errors.Join(errs[:]...)
}

func (u *Setup) chooseReads() error {
	s := &u.Settings
	s.Reads = cmp.Or(s.Reads, u.Cluster.Traits.Reads, check.Linearizable)
	err := require(slices.Contains(check.Promises(), s.Reads), "--reads %q: want %s", s.Reads, strings.Join(check.Promises(), ", "))
	if u.workload != nil && (u.workload.Kind().NoReads || u.workload.Kind().Emptied != "") {
		s.Reads = check.Linearizable // all its requests change the key
	}
	return err
}

// choose returns the part that a setting names. If it names none, it is set to
// the first part that has no obstacle.
func choose[T any](flag string, setting *string, parts []T, name func(T) string, obstacle func(T) error) (none T, err error) {
	for _, part := range parts {
		if *setting != "" && *setting != "auto" && *setting != name(part) {
			continue
		}
		why := obstacle(part)
		if why == nil {
			*setting = name(part)
			return part, nil
		}
		err = errors.Join(err, fmt.Errorf("--%s %s: %w", flag, name(part), why))
	}
	return none, cmp.Or(err, fmt.Errorf("--%s %q: want %s", flag, *setting, strings.Join(names(parts, name), " or ")))
}

// chooseFaults takes those that the settings name. With nil, it takes all that
// are possible and not OptIn.
func (u *Setup) chooseFaults(faults []nemesis.Fault) (err error) {
	asked, known := u.Settings.Faults, names(faults, faultName)
	for _, name := range asked {
		err = errors.Join(err, require(slices.Contains(known, name), "--faults %s: want none, or some of %s", name, strings.Join(known, ",")))
	}
	for _, fault := range faults {
		_, upgrades := fault.(nemesis.Upgrade) // which --upgrade-to names
		switch kind, obstacle := fault.Kind(), u.obstacle(fault); {
		case obstacle != nil && slices.Contains(asked, kind.Name):
			err = errors.Join(err, fmt.Errorf("--faults %s: %w", kind.Name, obstacle))
		case obstacle != nil && !kind.OptIn:
			u.leftOut = append(u.leftOut, fmt.Sprintf("There were no %s faults: %v.", kind.Name, obstacle))
		case slices.Contains(asked, kind.Name), asked == nil && !kind.OptIn, upgrades && obstacle == nil:
			u.faults, u.Cluster.Spares = append(u.faults, fault), max(u.Cluster.Spares, kind.Spares)
			u.Cluster.Disks = u.Cluster.Disks || kind.Disks
		}
	}
	u.Settings.Faults = names(u.faults, faultName)
	return err
}

func (u *Setup) obstacle(fault nemesis.Fault) error {
	if demanding, ok := fault.(nemesis.Demanding); ok {
		return demanding.Obstacle(u.Cluster)
	}
	return nil
}
