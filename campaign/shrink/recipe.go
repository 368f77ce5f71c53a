package shrink

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"faultline/check"
	"faultline/internal/spell"
	"faultline/nemesis"
	"faultline/runfolder"
	"faultline/testbed"
)

// newRecipe tells a run that failed to people who do not know faultline.
func newRecipe(setup testbed.Setup, f *runfolder.Folder, sought []string, fresh tally) *runfolder.Recipe {
	s, traits, plan := setup.Settings, setup.Cluster.Traits, setup.Written()
	r := &runfolder.Recipe{Steps: plan.Recipe(), Runs: fresh.runs, Failed: len(fresh.failures)}
	r.Setup = []string{
		fmt.Sprintf("%s%s, on %s.", strings.TrimSpace(traits.Name+" "+traits.Version), options(s), spell.Plural(s.Nodes, "node")),
		clients(s, f),
	}
	if next := setup.Cluster.NewVersion; next != nil {
		r.Setup = append(r.Setup, "The new version is "+next.To+".")
	}
	if len(r.Steps) == 0 {
		r.Setup = append(r.Setup, "No fault is needed.")
	} else {
		r.Setup = append(r.Setup, fmt.Sprintf("The timings suit a cluster that replaces a silent leader in about %s.", spell.Duration(traits.Election)), plan.Legend())
	}
	for _, args := range f.Server {
		r.Server = append(r.Server, shellescape.QuoteCommand(args))
	}
	r.Outcome, r.Rate = whatWentWrong(f, sought), fresh.sentence(s.Duration.Duration, len(nemesis.Split(plan.Steps())))
	return r
}

func options(s runfolder.Settings) string {
	var flags []string
	for _, flag := range s.Flags() {
		if _, own := s.Options[flag.Name]; own {
			flags = append(flags, strings.TrimSuffix("--"+flag.Name+" "+flag.Value, " "+runfolder.On))
		}
	}
	if len(flags) == 0 {
		return ""
	}
	return " (" + strings.Join(flags, " ") + ")"
}

func clients(s runfolder.Settings, f *runfolder.Folder) string {
	var names []string
	if e := f.Run.Evidence; e != nil {
		for _, op := range e.Operations {
			names = append(names, op.Name)
		}
	}
	text := fmt.Sprintf("Load throughout: %s, each with one request at a time", spell.Plural(s.Clients, "client"))
	if s.Clients == 1 {
		text = "Load throughout: 1 client, with one request at a time"
	}
	if len(names) > 0 {
		text += " (" + strings.Join(names, ", ") + ")"
	}
	text += ", on " + spell.Plural(s.Keys, "key")
	if s.Rate > 0 {
		text += ", at up to " + spell.Count(s.Rate) + " requests a second"
	}
	if s.Reads == check.Stale {
		return text + ". Reads may be stale, but the final ones must be current."
	}
	return fmt.Sprintf("%s. Reads are meant to be %s.", text, s.Reads)
}

// flagHint is a sentence about --reads, which means nothing to the reader of a bug report.
var flagHint = regexp.MustCompile(` [A-Z][a-z ]+ --reads [a-z, ]+\.`)

func whatWentWrong(f *runfolder.Folder, sought []string) string {
	var text string
	if i := slices.IndexFunc(f.Result.Anomalies, func(a check.Anomaly) bool { return slices.Contains(sought, symptom(f, a)) }); i >= 0 {
		text = flagHint.ReplaceAllString(f.Result.Anomalies[i].Summary, "")
	} else {
		text = fmt.Sprintf("%s crashed: %s", f.Run.Crash.Node, f.Run.Crash.Message)
	}
	if showedLate(f, sought) {
		return text + " This showed when the load had ended, and every key was read at every node."
	}
	if leader := leaderAtFailure(f, sought); leader != "" {
		text += " (In that round, A was " + leader + ".)"
	}
	return text
}

// leaderAtFailure returns the node that led at the start of the scenario in which the run failed, or "".
func leaderAtFailure(f *runfolder.Folder, sought []string) string {
	if len(f.Run.Settles) == 0 {
		return ""
	}
	began, leading := f.Run.Settles[scenariosUntil(f, sought)-1].Time, []string{}
	for _, change := range f.Run.Roles {
		if change.Time > began {
			break
		}
		if leading = slices.DeleteFunc(leading, func(node string) bool { return node == change.Node }); change.Role == runfolder.Leader {
			leading = append(leading, change.Node)
		}
	}
	if len(leading) != 1 {
		return ""
	}
	return leading[0]
}

func (t tally) sentence(duration time.Duration, perRound int) string {
	if t.runs == 0 {
		return "It was not measured, since the shrinking ended before a fresh run did."
	}
	text := fmt.Sprintf("It failed in this way in %d of %s of up to %s", len(t.failures), spell.Plural(t.runs, "fresh run"), spell.Duration(duration))
	sum := total(t.failures)
	if n := len(t.failures); n > 0 {
		text += ", on average within " + spell.Duration(sum.load/time.Duration(n))
		if perRound > 0 {
			text += " and " + spell.Plural((sum.scenarios+n*perRound-1)/(n*perRound), "round") + " of the steps"
		}
	}
	if t.others > 0 {
		text += fmt.Sprintf("; %d went wrong in another way", t.others)
	}
	if t.cutShort {
		text += "; one more had not failed when the shrinking ended"
	}
	return text + "."
}
