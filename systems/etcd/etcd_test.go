package etcd_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"faultline/check"
	"faultline/cluster"
	"faultline/cluster/loopback"
	"faultline/internal/runtest"
	"faultline/systems/etcd"
)

func TestMain(m *testing.M) { runtest.Main(m) }

// hasStaleRead reports whether a release is from before the fix.
func hasStaleRead(t *testing.T, sys cluster.System) bool {
	t.Helper()
	traits, err := sys.Traits()
	if err != nil {
		t.Fatal(err)
	}
	var minor, patch int
	if _, err := fmt.Sscanf(traits.Version, "3.%d.%d", &minor, &patch); err != nil {
		t.Fatal(err)
	}
	return patch < map[int]int{4: 42, 5: 28, 6: 9}[minor]
}

func TestValidUnderFaults(t *testing.T) {
	t.Parallel()
	sys := etcd.New(etcd.Options{Bin: runtest.Etcd(t)})
	faults := []string{"partition", "pause", "kill"}
	if hasStaleRead(t, sys) {
		faults = []string{"kill"}
		t.Logf("this release has a real stale read, so only %v is tried", faults)
	}
	runtest.Run(t, sys, check.Valid, 8*time.Second, faults...)
}

// Membership has a run of its own. A joining node may serve nobody for 6 s,
// which would leave a short run no time for the other faults.
func TestValidWhileMembersChange(t *testing.T) {
	t.Parallel()
	runtest.Run(t, etcd.New(etcd.Options{Bin: runtest.Etcd(t)}), check.Valid, 4*time.Second, "membership")
}

func TestSerializableReadsAreCaught(t *testing.T) {
	t.Parallel()
	sys := etcd.New(etcd.Options{Bin: runtest.Etcd(t), Serializable: true})
	folder := runtest.Run(t, sys, check.Invalid, time.Minute, "partition")
	runtest.WantLeadersAsLogged(t, folder, regexp.MustCompile(`"ts":"(.*?)".* became (\S+) at term`))
}

func start(t testing.TB, sys cluster.System, nodes, spares int) *cluster.Cluster {
	t.Helper()
	dir := t.TempDir()
	c, err := cluster.Start(cluster.Config{
		Runtime: loopback.Runtime{},
		System:  sys, Nodes: nodes, Spares: spares, DataDir: filepath.Join(dir, "data"),
		LogPath: func(node string) string { return filepath.Join(dir, node+".log") },
		Fail:    func(err error) { t.Error(err) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	for _, node := range c.Lookup(c.Founders()) {
		client := newClient(t, sys, node)
		eventually(t, func(ctx context.Context) error {
			_, err := client.Do(ctx, cluster.Request{F: cluster.Put, Key: "started", Value: "1"})
			return err
		})
	}
	return c
}

func eventually(t testing.TB, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		if ctx.Err() != nil {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func TestEmptyAndMissingAreOneState(t *testing.T) {
	t.Parallel()
	sys := etcd.New(etcd.Options{Bin: runtest.Etcd(t)})
	client := newClient(t, sys, start(t, sys, 1, 0).Node("n1"))
	for i, step := range []struct {
		req  cluster.Request
		want cluster.Reply
	}{
		{cluster.Request{F: cluster.CAS, From: "a", Value: "b"}, cluster.Reply{Mismatch: true, Found: true}},
		{cluster.Request{F: cluster.CAS, Value: "a"}, cluster.Reply{}},
		{cluster.Request{F: cluster.CAS, Value: "b"}, cluster.Reply{Value: "a", Mismatch: true, Found: true}},
		{cluster.Request{F: cluster.Put}, cluster.Reply{}},
		{cluster.Request{F: cluster.CAS, Value: "c"}, cluster.Reply{}},
		{cluster.Request{F: cluster.Get}, cluster.Reply{Value: "c"}},
		{cluster.Request{F: cluster.Delete}, cluster.Reply{}},
		{cluster.Request{F: cluster.Get}, cluster.Reply{}},
	} {
		step.req.Key = "k"
		if got, err := client.Do(t.Context(), step.req); err != nil || !reflect.DeepEqual(got, step.want) {
			t.Fatalf("step %d, %+v: got %+v, %v", i, step.req, got, err)
		}
	}
}

func TestLearnerLifeCycle(t *testing.T) {
	t.Parallel()
	sys := etcd.New(etcd.Options{Bin: runtest.Etcd(t)})
	defer sys.Close()
	c := start(t, sys, 1, 1)
	leader, spare := c.Node("n1"), c.Lookup([]string{"n2"})
	// The second Add most likely falls in the same second as the first.
	for _, change := range []cluster.Change{{Add: spare}, {Remove: spare}, {Add: spare}} {
		if err := sys.Reconfigure(t.Context(), leader, change); err != nil {
			t.Fatalf("%+v: %v", change, err)
		}
	}
	if err := sys.Reconfigure(t.Context(), leader, cluster.Change{Promote: spare}); !errors.Is(err, cluster.ErrNotApplied) {
		t.Fatalf("promoting a learner that never started: got %v", err)
	}
	if err := c.Join("n2", c.Names()); err != nil {
		t.Fatal(err)
	}
	eventually(t, func(ctx context.Context) error {
		_, err := sys.Status(ctx, spare[0])
		return err
	})

	c.Links.Apply(cluster.Gate{Mode: cluster.Cut}, cluster.Between(c.Names(), c.Names())...)
	for _, node := range c.Lookup(c.Names()) {
		got, err := sys.Status(t.Context(), node)
		if err != nil || got.Leading != (node == leader) || !slices.Equal(got.Voters, []string{"n1"}) || !slices.Equal(got.Learners, []string{"n2"}) {
			t.Errorf("status of %s while it is cut off: %+v, %v", node.Name, got, err)
		}
	}
}

// altered is etcd behind a client that a test has changed.
type altered struct {
	*etcd.System
	change func(cluster.Request, *cluster.Reply)
}

func (a altered) Client(node cluster.Node) (cluster.Client, error) {
	c, err := a.System.Client(node)
	return alteredClient{c, a.change}, err
}

type alteredClient struct {
	cluster.Client
	change func(cluster.Request, *cluster.Reply)
}

func (c alteredClient) Do(ctx context.Context, req cluster.Request) (cluster.Reply, error) {
	reply, err := c.Client.Do(ctx, req)
	if !strings.HasPrefix(req.Key, "preflight") {
		c.change(req, &reply)
	}
	return reply, err
}

func TestTransactionsAndWatches(t *testing.T) {
	t.Parallel()
	bin := runtest.Etcd(t)
	losesDeletes := altered{etcd.New(etcd.Options{Bin: bin}), func(_ cluster.Request, reply *cluster.Reply) {
		reply.Events = slices.DeleteFunc(reply.Events, func(e cluster.Event) bool { return e.Value == "" })
	}}
	for workload, broken := range map[string]cluster.System{"txn": etcd.New(etcd.Options{Bin: bin, Serializable: true}), "watch": losesDeletes} {
		t.Run(workload, func(t *testing.T) {
			t.Parallel()
			runtest.RunWorkload(t, etcd.New(etcd.Options{Bin: bin}), workload, check.Valid, 6*time.Second, "kill")
			runtest.RunWorkload(t, broken, workload, check.Invalid, time.Minute, "partition")
		})
	}
}

func TestWhatWasCompactedIsRefusedAndNeverSkipped(t *testing.T) {
	t.Parallel()
	sys := etcd.New(etcd.Options{Bin: runtest.Etcd(t)})
	node := start(t, sys, 1, 0).Node("n1")
	client := newClient(t, sys, node)
	admin, err := clientv3.New(clientv3.Config{Endpoints: []string{node.ClientAddr}})
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	// Each compaction takes away the revision that the client remembers, and enough of its txns read there.
	read := cluster.Request{F: cluster.Txn, Key: "g", Steps: []cluster.Step{{F: cluster.Get, Key: "started"}}}
	var latest int64
	for refused := 0; refused < 3; {
		if latest > 1000 {
			t.Fatal("no txn reads at an earlier revision")
		}
		put, err := admin.Put(t.Context(), "k", "v")
		if err == nil {
			latest = put.Header.Revision
			_, err = admin.Compact(t.Context(), latest)
		}
		if err != nil {
			t.Fatal(err)
		}
		if reply, err := client.Do(t.Context(), read); errors.Is(err, cluster.ErrNotApplied) && strings.Contains(err.Error(), "compacted") {
			refused++
		} else if err != nil || !slices.Equal(reply.Values, []string{"1"}) {
			t.Fatalf("a txn gives %+v, %v", reply, err)
		}
	}
	watch := cluster.Request{F: cluster.Watch, Key: "k", Revision: latest - 1, Wait: time.Minute}
	if reply, err := client.Do(t.Context(), watch); err != nil || len(reply.Events) > 0 || reply.Compacted != latest {
		t.Errorf("a watch from a compacted revision gives %+v, %v", reply, err)
	}
}
