package loadgen

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"faultline/check"
	"faultline/runfolder"
	"faultline/testbed"
)

// settingFlags are the flags that describe a run.
type settingFlags struct {
	runfolder.Settings
	faults  string
	options func(map[string]string) map[string]string
}

func addSettingFlags(cmd *cobra.Command, c catalogue) *settingFlags {
	s, flags, names := &settingFlags{Settings: testbed.Defaults()}, cmd.Flags(), c.Names()
	flags.SortFlags = false
	flags.StringVar(&s.System, "system", c.systemNames[0], strings.Join(c.systemNames, ", ")+", or the path of a spec")
	flags.StringVar(&s.Bin, "bin", "", "the server's binary (default: from PATH, or the spec's own)")
	flags.StringVar(&s.UpgradeTo, "upgrade-to", "", "a second binary, to which the nodes are upgraded one by one")
	flags.IntVar(&s.Nodes, "nodes", s.Nodes, "voters at the start")
	flags.IntVar(&s.Clients, "clients", s.Clients, "concurrent clients; a third of them only read")
	flags.IntVar(&s.Keys, "keys", s.Keys, "keys in use at a time")
	flags.IntVar(&s.Rate, "rate", 0, "most operations a second (default: no limit)")
	flags.Func("duration", "how long a run's load lasts, as a `duration` (default: 100 of the system's elections, at least 30s)", func(text string) (err error) {
		if s.Duration.Duration, err = time.ParseDuration(text); err == nil && s.Duration.Duration <= 0 {
			return errors.New("want more than 0")
		}
		return err
	})
	flags.Uint64Var(&s.Seed, "seed", 0, "fixes the plan of faults, not the interleaving (default: a fresh one)")
	flags.StringVar(&s.Workload, "workload", "", strings.Join(names["workload"], ", ")+" (default: the first that the system can take)")
	flags.StringVar(&s.Reads, "reads", "", "what reads promise: "+strings.Join(check.Promises(), ", ")+" (default: what the system says, or linearizable)")
	complete(cmd, "reads", check.Promises())
	flags.StringVar(&s.faults, "faults", "", "none, or some of "+strings.Join(names["faults"], ",")+" (default: all that the system supports)")
	flags.StringVar(&s.Plan, "plan", names["plan"][0], strings.Join(names["plan"], ", ")+", or the path of a plan such as plan.yaml")
	flags.StringVar(&s.Runtime, "runtime", "auto", "where nodes run: "+strings.Join(names["runtime"], ", ")+", or auto for the first that works here")
	flags.BoolVar(&s.KeepGoing, "keep-going", false, "go on after the first violation")
	for flag, choices := range names {
		complete(cmd, flag, choices)
	}
	s.options = addOptionFlags(cmd, c)
	return s
}

// addOptionFlags adds the systems' and the workloads' own flags. The function
// that it returns lays those that were given over some options. A switch that
// is off, or the value "none", takes an option out.
func addOptionFlags(cmd *cobra.Command, c catalogue) func(map[string]string) map[string]string {
	for _, o := range c.options() {
		if usage := strings.Join(o.owners, " and ") + " only: " + o.Usage; o.Switch {
			cmd.Flags().Bool(o.Name, false, usage)
		} else {
			cmd.Flags().String(o.Name, "", usage)
			complete(cmd, o.Name, o.Choices)
		}
	}
	return func(base map[string]string) map[string]string {
		options := map[string]string{}
		maps.Copy(options, base)
		for _, o := range c.options() {
			if flag := cmd.Flag(o.Name); flag.Changed {
				if options[o.Name] = flag.Value.String(); options[o.Name] == flag.DefValue || options[o.Name] == "none" {
					delete(options, o.Name)
				}
			}
		}
		return options
	}
}

// settings returns what the parsed flags say.
func (s *settingFlags) settings(cmd *cobra.Command) runfolder.Settings {
	settings := s.Settings
	settings.Options = s.options(nil)
	if !cmd.Flags().Changed("seed") {
		settings.Seed = freshSeed()
	}
	switch list := strings.ToLower(strings.ReplaceAll(s.faults, " ", "")); {
	case list == "none":
		settings.Faults = []string{}
	case cmd.Flags().Changed("faults"):
		settings.Faults = strings.Split(list, ",")
	}
	return settings
}

// fitNodes gives --nodes its default for a cluster that is already running.
func fitNodes(cmd *cobra.Command, run *testbed.Options) {
	if traits, _ := run.System.Traits(); traits.Running != nil && !cmd.Flags().Changed("nodes") { // Resolve reports the error
		run.Settings.Nodes = len(traits.Running.Nodes)
	}
}

// freshSeed is short enough to read out, and to survive any JSON tool.
func freshSeed() uint64 { return rand.Uint64N(1_000_000_000) }

func complete(cmd *cobra.Command, flag string, choices []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// outDir returns the folder that the user named, or else a new one under runs/.
func outDir(named, prefix string) string {
	if named != "" {
		return named
	}
	return filepath.Join("runs", fmt.Sprintf("%s%s-%04x", prefix, time.Now().Format("20060102-150405"), rand.N(1<<16)))
}
