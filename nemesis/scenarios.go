package nemesis

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"faultline/planfile"
)

// The built-in scenarios are plans, which users can copy and change.
//
//go:embed scenarios/*.yaml
var scenarioFiles embed.FS

var builtInSteps = sync.OnceValue(func() map[string][]Step {
	all := map[string][]Step{}
	entries, _ := scenarioFiles.ReadDir("scenarios")
	for _, entry := range entries {
		text, _ := scenarioFiles.ReadFile("scenarios/" + entry.Name())
		all[strings.TrimSuffix(entry.Name(), ".yaml")] = MustParse(string(text))
	}
	return all
})

// builtIn returns the scenario in scenarios/NAME.yaml.
func builtIn(name string, needs ...Fault) Scenario {
	return Scenario{Name: name, Steps: builtInSteps()[name], Needs: needs}
}

// MustParse returns the steps of a plan that is part of a program. Each step
// must begin with what it does. It panics if the text does not have a plan's shape.
func MustParse(plan string) []Step {
	file, err := planfile.Parse("plan", []byte(plan))
	if err == nil {
		err = file.Err()
	}
	if err != nil {
		panic(err)
	}
	return file.Steps
}

// library returns the scenarios that a step can name. A program's own come first.
func library(faults []Fault, own []Scenario) []Scenario {
	return slices.Concat(own, ofFaults(faults), combinations, encores, []Scenario{builtIn("vary-load")})
}

func named(scenarios []Scenario, name string) (Scenario, error) {
	var names []string
	for _, s := range scenarios {
		if strings.EqualFold(s.Name, name) {
			return s, nil
		}
		names = append(without(names, s.Name), s.Name)
	}
	return Scenario{}, fmt.Errorf("want one of %s", list(names))
}
