package loadgen

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"faultline/cluster"
	"faultline/reports"
	"faultline/runfolder"
	"faultline/systems/etcd"
	"faultline/systems/nats"
	"faultline/systems/raftkv"
	"faultline/systems/spec"
	"faultline/testbed"
)

// builtInSystems are the choices for --system that every loadgen has.
func builtInSystems() map[string]cluster.System {
	return map[string]cluster.System{"raftkv": raftkv.System{}, "etcd": etcd.New(etcd.Options{}), "nats": nats.New(nats.Options{})}
}

// catalogue is all that a program's flags can name.
type catalogue struct {
	testbed.Parts
	systems     map[string]cluster.System
	systemNames []string // the default first
	// extended says that the program has systems or parts of its own.
	extended bool
	// ownsProcess says that the command is the whole program, which may then be started again.
	ownsProcess bool
}

func newCatalogue(own map[string]cluster.System, extras []Extras) catalogue {
	c := catalogue{Parts: testbed.BuiltIn(), systems: builtInSystems(), extended: len(own)+len(extras) > 0}
	for _, more := range extras {
		c.Parts = c.With(more)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(own)), []string{testbed.Defaults().System}, slices.Sorted(maps.Keys(c.systems))) {
		if !slices.Contains(c.systemNames, name) {
			c.systemNames = append(c.systemNames, name)
		}
	}
	maps.Copy(c.systems, own)
	return c
}

// faultWord is what --faults can name.
var faultWord = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// vet refuses the names that the command line or the history could not tell apart.
func (c catalogue) vet() error {
	for flag, names := range c.Names() {
		for i, name := range names {
			switch {
			case slices.Contains(names[:i], name):
				return fmt.Errorf("--%s has two choices named %q: rename one", flag, name)
			case flag == "faults" && (!faultWord.MatchString(name) || name == "none" || strings.HasSuffix(name, "-end")):
				return fmt.Errorf("a fault cannot be named %q: want lower-case letters, digits and dashes, but not none or NAME-end", name)
			}
		}
	}
	// Without systems and workloads, the commands have only their own flags.
	bare := catalogue{Parts: testbed.Parts{Plans: c.Plans}, systemNames: []string{""}}
	for _, cmd := range []*cobra.Command{runCommand(bare), replayCommand(bare), soakCommand(bare), shrinkCommand(bare)} {
		cmd.InitDefaultHelpFlag()
		for _, o := range c.options() {
			if cmd.Flag(strings.ReplaceAll(o.Name, "_", "-")) != nil { // run.json spells a dash as an underscore
				return fmt.Errorf("the option %q of %s is already a flag of %s: rename it", o.Name, o.owners[0], cmd.Name())
			}
		}
	}
	return nil
}

// option is a flag, and the systems or workloads that it belongs to.
type option struct {
	cluster.Option
	owners []string
}

func (c catalogue) options() (all []option) {
	add := func(owner string, options []cluster.Option) {
		for _, o := range options {
			if i := slices.IndexFunc(all, func(other option) bool { return other.Name == o.Name }); i >= 0 {
				all[i].owners = append(all[i].owners, owner)
			} else {
				all = append(all, option{o, []string{owner}})
			}
		}
	}
	for _, w := range c.Workloads {
		add(w.Kind().Name, w.Kind().Options)
	}
	for _, name := range c.systemNames {
		if system, ok := c.systems[name].(cluster.Configurable); ok {
			add(name, system.Options())
		}
	}
	return all
}

// prepare returns the run that settings describe. It makes their paths
// absolute, so that the run can be repeated from any folder.
func (c catalogue) prepare(s runfolder.Settings, dir string) (run testbed.Options, err error) {
	for _, bin := range []*string{&s.Bin, &s.UpgradeTo} {
		if strings.ContainsRune(*bin, filepath.Separator) {
			if *bin, err = filepath.Abs(*bin); err != nil {
				return run, err
			}
		}
	}
	options := c.options()
	for name := range s.Options {
		i := slices.IndexFunc(options, func(o option) bool { return o.Name == name })
		if i < 0 {
			return run, fmt.Errorf("--%s is no flag of this loadgen", name)
		}
		// A workload's option is checked with the other settings, once the workload is known.
		if owners := options[i].owners; c.systems[owners[0]] != nil && !slices.Contains(owners, s.System) {
			return run, fmt.Errorf("--%s is for %s only, not %s", name, strings.Join(owners, " and "), s.System)
		}
	}
	system, err := c.open(&s)
	if err != nil {
		return run, err
	}
	run = testbed.Options{System: system, Parts: c.Parts, Settings: s, Dir: dir, Publish: reports.Publish}
	if s.Bin = s.UpgradeTo; s.UpgradeTo != "" {
		if run.Upgrade, err = c.open(&s); err != nil {
			return run, fmt.Errorf("--upgrade-to %s is read as a second --bin: %w", s.UpgradeTo, err)
		}
	}
	c.enter(run)
	return run, nil
}

// enter must come before anything is written, and before signals are caught.
func (c catalogue) enter(run testbed.Options) {
	if c.ownsProcess {
		run.Enter()
	}
}

func (c catalogue) open(s *runfolder.Settings) (_ cluster.System, err error) {
	system, named := c.systems[s.System]
	switch configurable, ok := system.(cluster.Configurable); {
	case ok:
		return configurable.Configure(s.Bin, s.Options)
	case named && s.Bin != "":
		return nil, fmt.Errorf("--bin: %s chooses its own binary", s.System)
	case named:
		return system, nil
	case filepath.Ext(s.System) == "":
		return nil, fmt.Errorf("--system %q: want %s, or the path of a spec such as store.yaml", s.System, strings.Join(c.systemNames, ", "))
	}
	if s.System, err = filepath.Abs(s.System); err != nil {
		return nil, err
	}
	return spec.Read(s.System, s.Bin)
}
