package nats_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"faultline/cluster"
	"faultline/cluster/loopback"
	"faultline/internal/runtest"
	"faultline/internal/wait"
	"faultline/systems/nats"
)

func TestMain(m *testing.M) { runtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a cluster that has its stream.
func start(t *testing.T, nodes int) *cluster.Cluster {
	t.Helper()
	// The name of a folder is not the config file's business.
	dir, system := filepath.Join(t.TempDir(), `a "$b" {c}`), nats.New(nats.Options{Bin: runtest.NATS(t)})
	traits, err := system.Traits()
	must(t, errors.Join(err, os.Mkdir(dir, 0o755)))
	c, err := cluster.Start(cluster.Config{
		Runtime: loopback.Runtime{}, System: system, Traits: traits, Nodes: nodes, DataDir: filepath.Join(dir, "data"),
		LogPath: func(node string) string { return filepath.Join(dir, node+".log") },
		Fail:    func(err error) { t.Error(err) },
	})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(system.Close(), c.Close())) })
	for _, node := range c.Names() {
		must(t, c.AwaitReady(t.Context(), node, time.Minute))
	}
	must(t, c.SetUp(t.Context()))
	return c
}

func clientOf(t *testing.T, system cluster.System, node cluster.Node) cluster.Client {
	t.Helper()
	client, err := system.Client(node)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// operator is a connection that the adapter does not know of.
func operator(t *testing.T, node cluster.Node) natsgo.JetStreamContext {
	t.Helper()
	conn, err := natsgo.Connect(node.ClientAddr, natsgo.UserInfo("app", "app"), natsgo.Timeout(time.Minute))
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := conn.JetStream(natsgo.MaxWait(time.Minute))
	must(t, err)
	return js
}

func expect(t *testing.T, client cluster.Client, req cluster.Request, want cluster.Reply) {
	t.Helper()
	var got cluster.Reply
	do := func(ctx context.Context) (err error) { got, err = client.Do(ctx, req); return err }
	if req.ReadOnly() { // a starved server may miss the short limit of a direct get
		must(t, wait.Retry(t.Context(), time.Minute, do))
	} else {
		must(t, do(t.Context()))
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%+v: got %+v, want %+v", req, got, want)
	}
}

func put(value string) cluster.Request {
	return cluster.Request{F: cluster.Put, Key: "k", Value: value}
}

func cas(from, to string) cluster.Request {
	return cluster.Request{F: cluster.CAS, Key: "k", From: from, Value: to}
}

var finalGet = cluster.Request{F: cluster.Get, Key: "k", Final: true}

func TestCASIsDecidedByTheServer(t *testing.T) {
	c := start(t, 1)
	client, mismatch := clientOf(t, c.System, c.Node("n1")), cluster.Reply{Mismatch: true}
	// A second System shares no revisions with the first.
	doubter := clientOf(t, nats.New(nats.Options{DoubtRefusals: true}), c.Node("n1"))
	expect(t, client, cas("", "a"), cluster.Reply{})
	expect(t, doubter, cas("a", "b"), cluster.Reply{})
	expect(t, client, cas("a", "c"), mismatch)
	expect(t, client, cas("", "c"), mismatch)
	expect(t, client, cas("b", "d"), cluster.Reply{})
	if _, err := doubter.Do(t.Context(), cas("b", "e")); err == nil || errors.Is(err, cluster.ErrNotApplied) {
		t.Errorf("a doubted refusal gave %v, want an unknown outcome", err)
	}
	expect(t, client, finalGet, cluster.Reply{Value: "d"})
	expect(t, client, cas("d", "f"), cluster.Reply{})
}

func TestAFinalReadLeavesASetAsItWas(t *testing.T) {
	c := start(t, 1)
	client := clientOf(t, c.System, c.Node("n1"))
	for _, element := range []string{"a", "b"} {
		expect(t, client, cluster.Request{F: cluster.Add, Key: "s", Value: element}, cluster.Reply{})
		expect(t, client, put(element), cluster.Reply{})
	}
	for _, final := range []bool{false, true, true, false} {
		expect(t, client, cluster.Request{F: cluster.Read, Key: "s", Final: final}, cluster.Reply{Values: []string{"a", "b"}})
	}
}

func TestOnlyAStreamThatIsGoneIsDestroyed(t *testing.T) {
	c := start(t, 1)
	client := clientOf(t, c.System, c.Node("n1"))
	js := operator(t, c.Node("n1"))
	// Like a stream without a leader, this one is there and does not listen.
	_, err := js.UpdateStream(&natsgo.StreamConfig{Name: "faultline", Subjects: []string{"elsewhere"}, AllowDirect: true})
	must(t, err)
	if _, err := client.Do(t.Context(), put("a")); !errors.Is(err, cluster.ErrNotApplied) || errors.Is(err, cluster.ErrDestroyed) {
		t.Errorf("with nobody listening: %v", err)
	}
	must(t, js.DeleteStream("faultline"))
	for _, req := range []cluster.Request{put("a"), finalGet} {
		if _, err := client.Do(t.Context(), req); !errors.Is(err, cluster.ErrDestroyed) {
			t.Errorf("%s without a stream: %v", req.F, err)
		}
	}
}

func TestNoWriteIsKeptForLater(t *testing.T) {
	c := start(t, 1)
	client := clientOf(t, c.System, c.Node("n1"))
	expect(t, client, put("a"), cluster.Reply{})

	resume, err := c.Pause("n1")
	must(t, err)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := client.Do(brief, cluster.Request{F: cluster.Put, Key: "other", Value: "b"}); err == nil || errors.Is(err, cluster.ErrNotApplied) {
		t.Errorf("a write to a paused node gave %v, want an unknown outcome", err)
	}
	must(t, resume())

	restart, err := c.Kill("n1")
	must(t, err)
	must(t, wait.Retry(t.Context(), time.Minute, func(ctx context.Context) error {
		if _, err := client.Do(ctx, put("c")); !errors.Is(err, cluster.ErrNotApplied) {
			return errors.New("the client has not noticed that its node is down")
		}
		return nil
	}))
	must(t, errors.Join(restart(), c.AwaitReady(t.Context(), "n1", time.Minute)))
	expect(t, client, finalGet, cluster.Reply{Value: "a"})
}

func TestActionsLeaveOneLeaderAndAllReplicas(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("it waits for elections, so it runs only when CI is set")
	}
	c := start(t, 3)
	nodes := c.Lookup(c.Names())
	client := clientOf(t, c.System, nodes[0])
	js := operator(t, nodes[0])
	eventually := func(attempt func(context.Context) error) { must(t, wait.Retry(t.Context(), 2*time.Minute, attempt)) }
	eventually(func(ctx context.Context) error { _, err := client.Do(ctx, put("a")); return err })
	for _, action := range c.Traits.Actions {
		eventually(func(ctx context.Context) error { _, err := action.Do(ctx, nodes[0], nodes); return err })
		expect(t, client, finalGet, cluster.Reply{Value: "a"})
		eventually(func(ctx context.Context) error {
			info, err := js.StreamInfo("faultline", natsgo.Context(ctx))
			if err != nil || len(info.Cluster.Replicas) != 2 {
				return errors.Join(err, errors.New("after "+action.Name+", the stream lacks replicas"))
			}
			for _, node := range nodes {
				if status, err := c.System.(cluster.StatusReporter).Status(ctx, node); err != nil || status.Leading != (node.Name == info.Cluster.Leader) {
					return errors.Join(err, errors.New("after "+action.Name+", the status of "+node.Name+" is wrong"))
				}
			}
			return nil
		})
	}

	// As after a request that timed out, the adapter does not know that this took effect.
	replicas := func(want int) func(context.Context) error {
		return func(ctx context.Context) error {
			info, err := js.StreamInfo("faultline", natsgo.Context(ctx))
			if err == nil && (info.Config.Replicas != want || len(info.Cluster.Replicas) != want-1) {
				err = fmt.Errorf("got %+v, want %d replicas", info.Cluster, want)
			}
			return err
		}
	}
	eventually(func(ctx context.Context) error {
		_, err := js.UpdateStream(&natsgo.StreamConfig{Name: "faultline", Subjects: []string{"keys.>"}, AllowDirect: true, Replicas: 1}, natsgo.Context(ctx))
		return err
	})
	eventually(replicas(1))
	for _, node := range c.Names() {
		must(t, c.AwaitReady(t.Context(), node, time.Minute))
	}
	eventually(replicas(3))
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ bin, option, value, want string }{
		{"", "sync-interval", "never", `--sync-interval "never"`},
		{"", "sync-interval", "0s", `--sync-interval "0s"`},
		{"", "history", "0", `--history "0"`},
		{"./absent", "", "", "make nats"},
		{"true", "", "", "is not a NATS server"},
	} {
		system, err := nats.New(nats.Options{}).Configure(c.bin, map[string]string{c.option: c.value})
		if err == nil {
			_, err = system.Traits()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
