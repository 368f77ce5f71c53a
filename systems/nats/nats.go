// Package nats tests JetStream in real NATS servers, from release 2.9 on,
// through the official client. The keys are subjects of one stream, as those of
// a key-value bucket are, and every node holds a replica of it.
package nats

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"faultline/check"
	"faultline/cluster"
	"faultline/internal/wait"
)

const (
	stream     = "faultline"
	configFile = "nats.conf"
	// Followers wait 4 to 9 s for a silent leader, which no setting changes.
	election = 6 * time.Second
	// mostReplicas is the server's limit for a stream.
	mostReplicas = 5
)

// Options says which server to run, and how it stores the stream.
type Options struct {
	// Bin is the server binary. The default is nats-server on PATH.
	Bin string
	// SyncInterval is "always" or a duration. Empty leaves the server's default.
	SyncInterval string
	// History is how many messages the stream keeps of each key. 0 keeps all.
	History int64
	// DoubtRefusals records a cas that the server refused as one of unknown outcome.
	// A deposed leader can refuse a cas that its successor applies.
	DoubtRefusals bool
}

// System is NATS as a cluster.System.
type System struct {
	opts Options

	resizing  sync.Mutex // held while the stream's replicas change
	monitors  sync.Map   // *link by address, in the system account
	revisions sync.Map   // the latest revision that any client has written, by key
	searching sync.Mutex // held by the client that is looking for the stream
}

// New returns the system. Traits checks that the binary is there.
func New(opts Options) *System {
	opts.Bin = cmp.Or(opts.Bin, "nats-server")
	return &System{opts: opts}
}

// Options implements cluster.Configurable.
func (*System) Options() []cluster.Option {
	return []cluster.Option{
		{Name: "sync-interval", Usage: "when the server syncs its files: always, or a duration (its own default is 2m)", Choices: []string{"always"}},
		{Name: "history", Usage: "keep only this many messages of each key, as a key-value bucket does"},
		{Name: "doubt-refusals", Usage: "allow that a cas was applied although the server refused it", Switch: true},
	}
}

// Configure implements cluster.Configurable.
func (*System) Configure(bin string, options map[string]string) (cluster.System, error) {
	opts := Options{Bin: bin, SyncInterval: options["sync-interval"], DoubtRefusals: options["doubt-refusals"] != ""}
	if interval, err := time.ParseDuration(opts.SyncInterval); opts.SyncInterval != "" && opts.SyncInterval != "always" && (err != nil || interval <= 0) {
		return nil, fmt.Errorf("--sync-interval %q: want always, or a duration such as 10s", opts.SyncInterval)
	}
	if text := options["history"]; text != "" {
		var err error
		if opts.History, err = strconv.ParseInt(text, 10, 64); err != nil || opts.History < 1 {
			return nil, fmt.Errorf("--history %q: want a number of messages, from 1", text)
		}
	}
	return New(opts), nil
}

// Traits asks the binary for its version.
func (s *System) Traits() (cluster.Traits, error) {
	version, err := binaryVersion(s.opts.Bin)
	traits := cluster.Traits{Name: "nats", Version: version, Election: election, Hosts: cluster.AnyHost, Reads: check.Stale, Actions: s.actions()}
	if s.opts.History == 0 { // a set is all the messages of its key
		traits.Workloads = []string{"set"}
	}
	return traits, err
}

var versionLine = regexp.MustCompile(`(?m)^nats-server: v(\S+)`)

func binaryVersion(bin string) (string, error) {
	if _, err := exec.LookPath(bin); err != nil {
		return "", fmt.Errorf("no NATS server: %w\n"+
			"Install one (Debian: apt install nats-server), or build one with `make nats` and pass it with --bin", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "--version")
	cmd.WaitDelay = time.Second
	out, _ := cmd.CombinedOutput() // what it printed says more than how it exited
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return "", fmt.Errorf("%s is not a NATS server: --version printed %.300q", bin, out)
	}
	return string(match[1]), nil
}

// Command returns a node's command line.
func (s *System) Command(launch cluster.Launch) []string {
	node := launch.Node
	host, port, _ := net.SplitHostPort(node.ClientAddr)
	return []string{s.opts.Bin, "--config", filepath.Join(node.Dir, configFile), "--store_dir", node.Dir, "--name", node.Name, "--addr", host, "--port", port}
}

// Layout implements cluster.Arranger.
func (s *System) Layout(launch cluster.Launch) (cluster.Layout, error) {
	if len(launch.Members) > mostReplicas {
		return cluster.Layout{}, fmt.Errorf("--nodes %d: every node holds a replica of the stream, and NATS allows %d", len(launch.Members), mostReplicas)
	}
	config := fmt.Sprintf(`accounts {
  APP { jetstream: enabled, users: [{user: %[1]s, password: %[1]s}] }
  SYS { users: [{user: %[2]s, password: %[2]s}] }
}
system_account: SYS
`, appUser, systemUser)
	if s.opts.SyncInterval == "" {
		config += "jetstream {}\n"
	} else {
		config += fmt.Sprintf("jetstream { sync_interval: %q }\n", s.opts.SyncInterval)
	}
	// A new server takes the number of its routes for the size of the cluster, so it has one to itself.
	routes := []string{strconv.Quote("nats://" + launch.Node.PeerAddr)}
	for _, peer := range launch.Members {
		if peer != launch.Node {
			routes = append(routes, strconv.Quote("nats://"+peer.ProxyAddr))
		}
	}
	if len(routes) > 1 {
		config += fmt.Sprintf("cluster { name: faultline, listen: %q, advertise: %q, routes: [%s] }\n",
			launch.Node.PeerAddr, launch.Node.ProxyAddr, strings.Join(routes, ", "))
	}
	return cluster.Layout{Files: map[string]string{configFile: config}}, nil
}

func (s *System) streamConfig(replicas int) *natsgo.StreamConfig {
	return &natsgo.StreamConfig{
		Name: stream, Subjects: []string{subject(">")}, Storage: natsgo.FileStorage, Replicas: replicas,
		MaxMsgsPerSubject: s.opts.History, AllowDirect: true,
	}
}

// SetUp creates the stream. It is never created again, so that its loss shows.
func (s *System) SetUp(ctx context.Context, launch cluster.Launch) error {
	// The server places a stream only on peers that it has heard from, which takes a moment.
	return wait.Retry(ctx, 10*election, func(ctx context.Context) error {
		return administer(ctx, launch.Node, appUser, func(ctx context.Context, c session) error {
			_, err := c.AddStream(s.streamConfig(len(launch.Members)), natsgo.Context(ctx))
			return err
		})
	})
}

// Close forgets the run.
func (s *System) Close() error {
	for _, l := range s.monitors.Range {
		_ = l.(*link).Close()
	}
	s.monitors.Clear()
	s.revisions.Clear()
	return nil
}
