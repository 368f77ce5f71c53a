package runfolder

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"faultline/history"
)

// Settings are the choices that make a run what it is.
type Settings struct {
	System    string   `json:"system"`
	Bin       string   `json:"bin,omitzero"`
	UpgradeTo string   `json:"upgrade_to,omitzero"`
	Runtime   string   `json:"runtime,omitzero"`
	Nodes     int      `json:"nodes"`
	Clients   int      `json:"clients"`
	Keys      int      `json:"keys"`
	Rate      int      `json:"rate"`
	Duration  Duration `json:"duration"`
	Seed      uint64   `json:"seed"`
	Workload  string   `json:"workload"`
	Reads     string   `json:"reads,omitzero"`
	Faults    []string `json:"faults"`
	Plan      string   `json:"plan"`
	KeepGoing bool     `json:"keep_going,omitzero"`
	// Options are the system's and the workload's own, by the names of their flags.
	Options map[string]string `json:"-"`
}

// On is the value of a switch that is on.
const On = "true"

// savedSettings has the options among the other settings, with switches as booleans.
type savedSettings struct {
	Fields  fields                   `json:",embed"` //nolint:staticcheck // it does not know this option
	Options map[string]history.Value `json:",embed"` //nolint:staticcheck // the same
}

type fields Settings

// MarshalJSON implements json.Marshaler.
func (s Settings) MarshalJSON() ([]byte, error) {
	saved := savedSettings{fields(s), map[string]history.Value{}}
	for name, value := range s.Options {
		if saved.Options[name] = On; value != On {
			saved.Options[name] = history.String(value)
		}
	}
	return json.Marshal(saved, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var saved savedSettings
	err := json.Unmarshal(data, &saved)
	*s, s.Options = Settings(saved.Fields), map[string]string{}
	for name, value := range saved.Options {
		s.Options[name] = value.Text()
	}
	return err
}

// Flag is a setting as the command line has it.
type Flag struct{ Name, Value string }

// Flags returns the settings that have a value.
func (s Settings) Flags() []Flag {
	flags := []Flag{{"system", s.System}, {"bin", s.Bin}, {"upgrade-to", s.UpgradeTo}}
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		flags = append(flags, Flag{name, s.Options[name]})
	}
	flags = append(flags, []Flag{
		{"runtime", s.Runtime}, {"nodes", strconv.Itoa(s.Nodes)}, {"clients", strconv.Itoa(s.Clients)}, {"keys", strconv.Itoa(s.Keys)},
		{"rate", strconv.Itoa(s.Rate)}, {"workload", s.Workload}, {"reads", s.Reads},
		{"faults", cmp.Or(strings.Join(s.Faults, ","), "none")}, {"plan", s.Plan},
		{"duration", s.Duration.String()}, {"seed", strconv.FormatUint(s.Seed, 10)}, {"keep-going", strconv.FormatBool(s.KeepGoing)},
	}...)
	return slices.DeleteFunc(flags, func(f Flag) bool { return f.Value == "" || f == Flag{"rate", "0"} || f == Flag{"keep-going", "false"} })
}

// Duration is a time.Duration that JSON spells as people do, such as "30s".
type Duration struct{ time.Duration }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}
