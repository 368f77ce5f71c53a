// Package etcd tests real etcd servers, releases 3.4 to 3.7, through the
// official client.
package etcd

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"faultline/cluster"
)

// A short election makes for short fault cycles, but it must outlast the 500 ms
// after which a follower repeats an unanswered read-index request. Otherwise
// the follower gives up on its leader first, and that path is never tested.
const (
	heartbeat       = 30 * time.Millisecond
	electionTimeout = 600 * time.Millisecond
)

// With etcd's own numbers, a run would hardly ever take a snapshot or send one.
// With these, a short fault is still made up from the log, and a longer one is not.
const (
	snapshotEvery  = 500 // entries
	catchUpEntries = 250
)

// Options says which etcd to run, and how to read from it.
type Options struct {
	// Bin is the server binary. The default is etcd on PATH.
	Bin string
	// Serializable makes each node answer reads from its own state. Such reads
	// may be stale, so a run that works must find a violation.
	Serializable bool
}

// System is etcd as a cluster.System and a cluster.Reconfigurer.
type System struct {
	Protocol
	bin    string
	binary func() (binary, error)
}

// New returns the system. Traits checks that the binary is there.
func New(opts Options) *System {
	bin := cmp.Or(opts.Bin, "etcd")
	return &System{
		Protocol: Protocol{Serializable: opts.Serializable},
		bin:      bin, binary: sync.OnceValues(func() (binary, error) { return inspect(bin) }),
	}
}

// Options implements cluster.Configurable.
func (*System) Options() []cluster.Option {
	return []cluster.Option{{Name: "serializable", Usage: "use reads that may be stale, as a positive control", Switch: true}}
}

// Configure implements cluster.Configurable.
func (*System) Configure(bin string, options map[string]string) (cluster.System, error) {
	return New(Options{Bin: bin, Serializable: options["serializable"] != ""}), nil
}

// Traits asks the binary for its version.
func (s *System) Traits() (cluster.Traits, error) {
	binary, err := s.binary()
	if err != nil {
		return cluster.Traits{}, err
	}
	return cluster.Traits{
		Name:    "etcd",
		Version: binary.version,
		// Each follower draws its own wait from one to two timeouts.
		Election:  electionTimeout * 3 / 2,
		Hosts:     cluster.AnyHost,
		Delete:    true,
		Learners:  true,
		Workloads: Workloads,
		Actions:   s.Actions(),
	}, nil
}

// CheckUpgrade implements cluster.UpgradeChecker.
func (s *System) CheckUpgrade(to cluster.Traits) error {
	from, err := s.binary()
	if step := minor(to.Version) - minor(from.version); err == nil && step != 0 && step != 1 {
		return fmt.Errorf("etcd %s can be followed only by a release of 3.%d or 3.%d, and not by %s", from.version, minor(from.version), minor(from.version)+1, to.Version)
	}
	return err
}

// Command returns a node's command line. etcd ignores the --initial flags once
// its folder has data, so the same line restarts the node.
func (s *System) Command(launch cluster.Launch) []string {
	s.Introduce(launch.All)
	var members []string
	for _, member := range launch.Members {
		members = append(members, member.Name+"="+peerURL(member))
	}
	state := "new"
	if launch.Join {
		state = "existing"
	}
	node := launch.Node
	args := []string{
		s.bin,
		"--name=" + node.Name,
		"--data-dir=" + node.Dir,
		"--listen-client-urls=http://" + node.ClientAddr,
		"--advertise-client-urls=http://" + node.ClientAddr,
		"--listen-peer-urls=http://" + node.PeerAddr,
		"--initial-advertise-peer-urls=" + peerURL(node),
		"--initial-cluster=" + strings.Join(members, ","),
		"--initial-cluster-state=" + state,
		"--heartbeat-interval=" + strconv.FormatInt(heartbeat.Milliseconds(), 10),
		"--election-timeout=" + strconv.FormatInt(electionTimeout.Milliseconds(), 10),
		"--pre-vote=true",
		// The strict check refuses changes for 5 s after any link was down. It
		// guards availability, not safety.
		"--strict-reconfig-check=false",
		// A long run would otherwise fill the storage quota with old revisions.
		"--auto-compaction-mode=revision",
		"--auto-compaction-retention=100000",
		"--snapshot-count=" + strconv.Itoa(snapshotEvery),
		"--logger=zap",
	}
	if binary, _ := s.binary(); binary.catchUpFlag != "" { // Traits has reported any error
		args = append(args, fmt.Sprint(binary.catchUpFlag, "=", catchUpEntries))
	}
	return args
}

func peerURL(node cluster.Node) string { return "http://" + node.ProxyAddr }
