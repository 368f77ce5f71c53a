package main

import (
	"strings"
	"time"
)

// row is one real bug. Its flags may name the workload, the kinds of fault, the
// number of nodes and the system's options, but never a plan.
type row struct {
	number int
	bug    string // the project, and the number in its tracker
	flags  string // for `loadgen run`
	// anomaly is a regular expression for "KIND: PARAGRAPH". No other violation counts.
	anomaly string
	limit   time.Duration // of one try
	// quick rows are caught within seconds, and CI runs them.
	quick bool

	affected, control release
}

// release is a server to test. In each field, $TOOLS is the folder for builds.
type release struct {
	name  string
	flags string // for `loadgen run`
	// build is a command that is run in the project's folder, unless the file that it makes is there.
	build, makes string
}

func etcd(version string) release {
	bin := "$TOOLS/etcd-" + version
	return release{name: version, flags: "--system etcd --bin " + bin, build: "tools/build-etcd " + version + " $TOOLS", makes: bin}
}

func nats(version, options string) release {
	bin := "$TOOLS/nats-" + version
	return release{
		name: strings.TrimSpace(version + " " + options), flags: "--system nats --bin " + bin + " " + options,
		build: "tools/build-nats " + version + " $TOOLS", makes: bin,
	}
}

// hashicorp is the example store on hashicorp/raft 1.7.2, as one of its specs starts it.
func hashicorp(name, spec string) release {
	const dir = "examples/hashicorp-raft"
	return release{name: "1.7.2, " + name, flags: "--system " + dir + "/" + spec + ".yaml", build: "go build -C " + dir + " -o bin/ ./..."}
}

// Old controls have other rows' bugs too, so a row leaves out the faults that would bring those in.
var rows = []row{
	{
		number: 1, bug: "etcd 20418", affected: etcd("3.6.8"), control: etcd("3.7.5"),
		flags: "--faults partition,pause", anomaly: `^stale-read:`, limit: 3 * time.Minute,
	},
	{
		// Until the key has moved on, the loss reads as a stale value.
		number: 2, bug: "etcd 14370", affected: etcd("3.5.4"), control: etcd("3.5.5"),
		flags: "--nodes 1 --faults power,disk", anomaly: `^(lost-write|stale-read):.*without power.* of member/wal`, limit: 3 * time.Minute,
	},
	{
		number: 3, bug: "etcd 18667", affected: etcd("3.6.18"), control: etcd("3.7.5"), quick: true,
		flags: "--workload txn --faults action", anomaly: `^aborted-read:.*compacted`, limit: 3 * time.Minute,
	},
	{
		number: 4, bug: "etcd 18089", affected: etcd("3.5.15"), control: etcd("3.5.16"),
		flags: "--workload watch --faults action", anomaly: `^missed-event:.*skipped a delete`, limit: 3 * time.Minute,
	},
	{
		number: 5, bug: "NATS 4320", affected: nats("2.9.10", ""), control: nats("2.10.23", ""), quick: true,
		flags: "--faults none", anomaly: `^conflicting-cas:`, limit: 3 * time.Minute,
	},
	{
		// The stream is at risk only until the first snapshot of the metadata, so short runs serve best.
		// Kills also break cas in both releases, which would end most runs of another workload.
		number: 6, bug: "NATS 6888", affected: nats("2.10.22", ""), control: nats("2.10.23", ""),
		flags: "--workload set --faults kill --duration 45s", anomaly: `^destroyed-data:.*stream not found`, limit: 10 * time.Minute,
	},
	{
		// The record that created the stream is not synced either, so an early cut takes all its writes at once.
		number: 7, bug: "NATS 7564", affected: nats("2.12.1", ""), control: nats("2.12.1", "--sync-interval always"),
		flags: "--faults power --duration 45s", anomaly: `^(lost-write:|destroyed-data:.*stream not found)`, limit: 10 * time.Minute,
	},
	{
		number: 8, bug: "hashicorp/raft", affected: hashicorp("VerifyLeader", "verify-leader"), control: hashicorp("through the log", "spec"),
		anomaly: `^stale-read:`, limit: 3 * time.Minute,
	},
	{
		number: 9, bug: "etcd 15271", affected: etcd("3.5.7"), control: etcd("3.5.8"),
		flags: "--workload watch --faults partition", anomaly: `^event-out-of-order:.*It got .* (twice|after )`, limit: 10 * time.Minute,
	},
	{
		// A member that lacks a write gives every later one another revision than its peers do.
		number: 10, bug: "etcd 13766", affected: etcd("3.5.2"), control: etcd("3.5.5"),
		flags: "--workload watch --faults kill,pause", anomaly: `^(conflicting-events:|event-out-of-order:.*had completed with revision)`, limit: 10 * time.Minute,
	},
	{
		number: 11, bug: "NATS 7549", affected: nats("2.12.1", ""),
		flags: "--sync-interval always --faults corrupt,kill", anomaly: `^(lost-write|stale-read):.*corrupted`, limit: 10 * time.Minute,
	},
	{
		// A replica that has diverged shows it only once it leads, and in any of these ways.
		number: 12, bug: "hashicorp/raft 695", affected: hashicorp("fast path", "fast-path"), control: hashicorp("without it", "spec"),
		flags: "--faults partition,pause", anomaly: `^(stale-read|lost-write|aborted-read|non-linearizable):`, limit: 10 * time.Minute,
	},
}
