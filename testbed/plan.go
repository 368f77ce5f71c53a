package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"faultline/nemesis"
	"faultline/planfile"
	"faultline/runfolder"
)

// choosePlan settles the plan and the faults, which depend on each other.
func (u *Setup) choosePlan(parts Parts) (err error) {
	s := &u.Settings
	if !slices.Contains(names(parts.Plans, nemesis.Plan.Name), s.Plan) && strings.ContainsAny(s.Plan, "./") {
		return u.readPlan(parts)
	}
	u.plan, err = choose("plan", &s.Plan, parts.Plans, nemesis.Plan.Name, func(nemesis.Plan) error { return nil })
	if err != nil {
		err = fmt.Errorf("%w, or the path of a file such as plan.yaml", err)
	}
	if deck, ok := u.plan.(nemesis.Deck); ok {
		u.plan = nemesis.Deck{Own: slices.Concat(deck.Own, parts.Scenarios)}
	}
	err = errors.Join(err, u.chooseFaults(parts.Faults))
	u.expected = s.Faults
	return err
}

// readPlan takes a plan from a file. Unless the settings name the faults, they are those that it uses.
func (u *Setup) readPlan(parts Parts) (err error) {
	s := &u.Settings
	plan, err := nemesis.ReadPlan(s.Plan, parts.Faults)
	if err != nil {
		return fmt.Errorf("--plan: %w", err)
	}
	if s.Plan, err = filepath.Abs(s.Plan); err != nil { // so that the run can be repeated from any folder
		return err
	}
	may, must := plan.Uses(parts.Faults, parts.Scenarios)
	absent := map[string]error{}
	for _, fault := range parts.Faults {
		if why := u.obstacle(fault); why != nil {
			absent[nemesis.StepName(fault)] = why
		} else if _, upgrades := fault.(nemesis.Upgrade); s.Faults != nil && !slices.Contains(s.Faults, faultName(fault)) && !upgrades {
			absent[nemesis.StepName(fault)] = errors.New("it is not among the --faults; name it there, or leave that flag out")
		}
	}
	if s.Faults == nil {
		s.Faults = names(slices.DeleteFunc(may, func(f nemesis.Fault) bool { return absent[nemesis.StepName(f)] != nil }), faultName)
	}
	leftOut := u.leftOut // a fault that the plan does not ask for is not missed
	err = u.chooseFaults(parts.Faults)
	u.plan, u.expected, u.leftOut = plan, names(must, faultName), leftOut
	if len(u.faults) == 0 {
		u.leftOut = append(u.leftOut, "The plan has no fault, so only the load was tested.")
	}
	if upgrade := faultName(nemesis.Upgrade{}); s.UpgradeTo != "" && !slices.Contains(u.expected, upgrade) {
		u.expected = append(u.expected, upgrade) // a pass would otherwise seem to speak for the new version
	}
	return errors.Join(err, plan.Vet(u.Cluster, u.faults, parts.Faults, absent, parts.Scenarios))
}

// Written returns the plan if it is from a file, and else nil.
func (u *Setup) Written() *nemesis.Written {
	plan, _ := u.plan.(*nemesis.Written)
	return plan
}

// rotation returns the run's Rotation, or nil. Only the default plan is shared out.
func (o Options) rotation(u Setup) *nemesis.Rotation {
	if _, usual := u.plan.(nemesis.Deck); !usual || len(u.faults) == 0 {
		return nil
	}
	return o.Rotation
}

// recordSteps creates the run's plan.yaml. Each step is in the file before it is
// played, so a run that is killed leaves its steps too.
func (t *trial) recordSteps(endLoad func()) (played func(nemesis.Step), done func()) {
	file, err := os.Create(filepath.Join(t.options.Dir, runfolder.PlanFile))
	if err != nil {
		t.fail(err)
		return func(nemesis.Step) {}, func() {}
	}
	write := func(text []byte) {
		if _, err := file.Write(text); err != nil {
			t.fail(fmt.Errorf("recording the plan: %w", err))
		}
	}
	write([]byte(planfile.Header))
	began := time.Now()
	return func(step nemesis.Step) {
		if step.Do == "settle" {
			if t.options.Enough != nil && t.options.Enough(len(t.run.Settles), time.Since(began)) {
				endLoad()
				return
			}
			t.run.Settles = append(t.run.Settles, runfolder.Settle{Time: t.recorder.Now(), Record: t.recorder.Next()})
		}
		write(step.Marshal())
	}, func() { t.fail(file.Close()) }
}
