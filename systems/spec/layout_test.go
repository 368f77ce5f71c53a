package spec

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"faultline/cluster"
)

const plainClient = "\nclient: {protocol: http}"

func layoutAt(sys cluster.System, node cluster.Node, others ...cluster.Node) (cluster.Layout, error) {
	return sys.(cluster.Arranger).Layout(cluster.Launch{Node: node, Members: others, All: others})
}

func mustLayOut(t *testing.T, sys cluster.System, node cluster.Node) cluster.Layout {
	t.Helper()
	layout, err := layoutAt(sys, node, n1, n2, n3)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func TestProcessesAndTheirEnvironment(t *testing.T) {
	sys := load(t, `processes:
  store: {command: [sh, "{port}"], bootstrap: [--new], env: {ROLE: store}}
  monitor: ["{shell}", "{seed}", "{new}"]
env: {ROLE: any, ID: "{id} of {member_count}, {majority} decide"}
workdir: "{dir}"
init: [[sh, a], [sh, b]]
placeholders:
  shell: sh
  port: "--port={client_port}"
  new: {only: first, format: --new-cluster}
  seed: {only: rest, of: first, format: "--join={proxy_addr}"}`+plainClient)
	env := []string{"ROLE=any", "ID=2 of 3, 2 decide"}
	want := cluster.Layout{
		Files: map[string]string{},
		Init:  []cluster.Program{{Args: []string{"sh", "a"}, Env: env, WorkDir: n2.Dir}, {Args: []string{"sh", "b"}, Env: env, WorkDir: n2.Dir}},
		Processes: []cluster.Program{
			{Name: "store", Args: []string{"sh", "--port=7002", "--new"}, Env: append(slices.Clone(env), "ROLE=store"), WorkDir: n2.Dir},
			{Name: "monitor", Args: []string{"sh", "--join=127.0.0.1:9001"}, Env: env, WorkDir: n2.Dir},
		},
	}
	if got := mustLayOut(t, sys, n2); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if got := mustLayOut(t, sys, n1).Processes[1].Args; !slices.Equal(got, []string{"sh", "--new-cluster"}) {
		t.Errorf("the first node runs %q", got)
	}
}

func TestFilesKeepTheirBraces(t *testing.T) {
	const text = "a {b: {c: {id}}}\n${name} {{name}} {{ Go }} x{2} {}\n\nserver.{each}\nroutes: [{others}]\nlast {each}"
	const want = "a {b: {c: 2}}\n${name} {name} {{ Go }} x{2} {}\n\nserver.2\nserver.3\nroutes: [\"n1\", \"n3\"]\nlast 2\nlast 3"
	path := writeSpec(t, `command: [sh]
peers: {format: '"{name}"', separator: ", "}
placeholders: {each: {of: rest, format: "{id}", repeat: true}}
files:
  conf/saved: {from: saved on windows}
  inline: |-
    `+strings.ReplaceAll(text, "\n", "\n    ")+plainClient)
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "saved on windows"), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	sys, err := Read(path, "")
	if err != nil {
		t.Fatal(err)
	}
	if got := mustLayOut(t, sys, n2).Files; got["inline"] != want || got["conf/saved"] != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPathStaysText(t *testing.T) {
	odd := n1
	odd.Dir = "/runs/\"a\\b\" <c> & {id}\n#é"
	layout, err := layoutAt(load(t, `command: [sh]
files: {a.json: '"{dir:json}"', a.xml: "<a>{dir:xml}</a>"}`+plainClient), odd, odd)
	var fromJSON, fromXML string
	_, _ = json.Unmarshal([]byte(layout.Files["a.json"]), &fromJSON), xml.Unmarshal([]byte(layout.Files["a.xml"]), &fromXML)
	if err != nil || fromJSON != odd.Dir || fromXML != odd.Dir {
		t.Errorf("the files are %q, %v", layout.Files, err)
	}
	for _, raw := range []string{"dir={dir}", "{log}"} {
		_, err = layoutAt(load(t, "command: [sh]\nplaceholders: {log: '{dir}/log'}\nfiles: {a.conf: '"+raw+"'}"+plainClient), odd, odd)
		wantText(t, err, "a.conf: {dir} is", "could take for syntax")
	}
}

func TestTheRuntimeAndItsPorts(t *testing.T) {
	traits, err := load(t, "command: [sh]\npeers: {format: '{peer_addr}'}\nports: {client: 2181}\nruntime: namespaces"+plainClient).Traits()
	if err != nil || traits.Hosts != cluster.OwnHost || traits.Ports != (cluster.Ports{Client: 2181}) {
		t.Errorf("got %+v, %v", traits, err)
	}
}

func TestEachMistakeStandsAlone(t *testing.T) {
	const sh = "command: [sh]\n"
	for text, want := range map[string]string{
		sh + "\tname: x": "2: a tab indents this line, and YAML allows only spaces",
		sh + "env: {A: '{id}'}\njoin: [--id={id}]":     "3: the text with {id} needs quotes, as a placeholder does inside [...] or {...} and at the start of a value",
		sh + "workdir: {dir}/data":                     "2: the text with {dir} needs quotes, as a placeholder does inside [...] or {...} and at the start of a value",
		sh + "files:\n  myid: {id}":                    `3: text that starts with a placeholder needs quotes, as in "{id}"`,
		sh + "name: [a]":                               "2: expected text, not a list",
		sh + "runtime: namespace\nports: {peer: 2888}": `2: unknown runtime "namespace"; choose from: namespaces, loopback, auto`,
		sh + "ports: {client: 2181}":                   "2: fixed ports need runtime: namespaces, where each node has an address of its own",
		sh + "runtime: namespaces\nports: {peer: 80}":  "3: expected a port from 1024 to 65535",
		sh + "processes: {a: [sh]}":                    "1: with processes, command belongs under one of them",
		sh + "files: {../a: x}":                        `2: "../a" is not a file's path inside the node's folder, such as conf/server.conf`,
		sh + "files:\n  a: x\n  a/b: y":                `4: "a/b" clashes with the file "a"`,
		sh + "files:\n  a: |\n    x\n    {bin}":        "5: {bin} has no value; set bin in the spec, or pass --bin",
		sh + "env:\n  A: x\n  A: y":                    `4: "A" is already set on line 3`,
		sh + "env: {A=B: x}":                           `2: "A=B" is no name for a variable`,
		sh + "join: ['{dir:yaml}']":                    `2: unknown escape in "{dir:yaml}"; use {dir:json} or {dir:xml}`,
		sh + "placeholders: {host: x}":                 "2: {host} is built in; choose another name",
		sh + "ready: {tcp: x, http: 'http://x'}":       "2: a readiness check has one of command, http and tcp",
		sh + "ready: {http: '{client_addr}/health'}":   `2: expected a URL such as "http://{client_addr}/health"`,
		sh + "ready: sh -c true":                       `2: expected a list, such as [./server, --name, "{name}"]; no shell splits a command`,
		sh + "ready: {command: [sh], send: x}":         "2: send is only for tcp",
		sh + "ready: {tcp: x, expect: '('}":            "2: error parsing regexp: missing closing ): `(`",
		sh + "setup: [absent-program]":                 `2: cannot run the program: exec: "absent-program": executable file not found in $PATH`,
	} {
		path := writeSpec(t, text+plainClient)
		if _, err := Read(path, ""); err == nil || err.Error() != path+":"+want {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
	_, err := Read(writeSpec(t, sh+"client: {protocol: program, command: [sh], follow_primary: true}"), "")
	wantText(t, err, ":2: follow_primary needs status: true")
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{"a={id}", "{{name}}", "{{{id}}}", "${id}", "{dir:json}", "{", "$", "\xff{x}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, errs := parseLine(text, nodePlaceholders)
		var again strings.Builder
		for _, p := range parsed {
			switch {
			case p.placeholder:
				again.WriteString("{" + strings.TrimSuffix(p.text+":"+p.escape, ":") + "}")
			case len(p.text) > 1 && p.text[0] == '{':
				again.WriteString("{" + p.text + "}")
			default:
				again.WriteString(p.text)
			}
		}
		if errs == nil && again.String() != text {
			t.Errorf("accepted, but read as %q", again.String())
		}
	})
}
