package reports

import (
	"slices"
	"strings"

	"faultline/runfolder"
)

// mayLead is a role that is not known, just before or after the node led.
const mayLead runfolder.Role = "may-lead"

// A roleSpell is a stretch in which a node had one role.
type roleSpell struct {
	window
	node string
	role runfolder.Role
}

// roleSpells returns those that reach into a window, in the order in which they
// began. A spare node that never joined has none.
func (r *Report) roleSpells(within window) []roleSpell {
	if r.Run == nil {
		return nil
	}
	var spells []roleSpell
	latest, joined := map[string]int{}, map[string]bool{}
	for _, change := range r.Run.Roles {
		next := roleSpell{window{From: change.Time, To: max(change.Time, within.To)}, change.Node, change.Role}
		if i, ok := latest[change.Node]; ok {
			last := &spells[i]
			last.To = change.Time
			if last.role == runfolder.Leader && next.role == runfolder.Unknown {
				next.role = mayLead
			} else if last.role == runfolder.Unknown && next.role == runfolder.Leader {
				last.role = mayLead
			}
		}
		latest[change.Node], spells = len(spells), append(spells, next)
		if slices.Contains([]runfolder.Role{runfolder.Leader, runfolder.Follower, runfolder.Learner}, change.Role) {
			joined[change.Node] = true
		}
	}
	return slices.DeleteFunc(spells, func(s roleSpell) bool { return !joined[s.node] || s.To < within.From || s.From > within.To })
}

// words says what the spell tells about who leads, if anything.
func (s roleSpell) words() string {
	switch s.role {
	case runfolder.Leader:
		return s.node + " leads"
	case mayLead:
		return s.node + " may lead"
	case runfolder.Unknown:
		return s.node + ": role not known"
	}
	return ""
}

// leaderLanes draws who led during a counterexample.
func (r *Report) leaderLanes(ax axis) (lanes []lane) {
	spells := slices.DeleteFunc(r.roleSpells(ax.window()), func(s roleSpell) bool { return s.role != runfolder.Leader && s.role != mayLead })
	slices.SortStableFunc(spells, func(a, b roleSpell) int { return strings.Compare(a.node, b.node) })
	for _, s := range spells {
		details := []string{s.words(), "from " + r.moment(s.From, 3) + " to " + r.moment(s.To, 3)}
		if s.role == mayLead {
			details = append(details, "No answer to a status call shows its role in this time.")
		}
		if len(lanes) == 0 || lanes[len(lanes)-1].Name != s.node {
			lanes = append(lanes, lane{Name: s.node})
		}
		last := &lanes[len(lanes)-1]
		last.Bars = append(last.Bars, bar{span: span{ax.placeTime(s.From), ax.placeTime(s.To)}, Class: string(s.role), Label: s.words(), Details: tip(details)})
	}
	return lanes
}
