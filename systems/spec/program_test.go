package spec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"faultline/cluster"
)

// shell is the start of each test's client program. next reads an invocation,
// and answer completes the last one with the fields given.
const shell = `
next() { read -r line || exit; n=${line#*'"process":'}; n=${n%%,*}; }
answer() { printf '{"process":%s,%s}\n' "$n" "$1"; }
`

func scripted(t *testing.T, script string, grace time.Duration) *program {
	p := &program{node: "n1", grace: grace, command: func() cluster.Program { return cluster.Program{Args: []string{"sh", "-c", shell + script}} }}
	t.Cleanup(p.stop)
	return p
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

var (
	get = cluster.Request{F: cluster.Get, Key: "k"}
	put = cluster.Request{F: cluster.Put, Key: "k", Value: "b"}
	cas = cluster.Request{F: cluster.CAS, Key: "k", From: "a", Value: "b"}
)

func TestCompletions(t *testing.T) {
	for _, tc := range []struct {
		req             cluster.Request
		fields          string
		want            cluster.Reply
		failed, unknown bool
	}{
		{req: get, fields: `"type":"ok","value":"a","extra":1`, want: cluster.Reply{Value: "a"}},
		{req: get, fields: `"type":"ok","value":null`},
		{req: put, fields: `"type":"ok","value":"b"`},
		{req: put, fields: `"type":"fail"`, failed: true},
		{req: put, fields: `"type":"info","error":"timeout"`, unknown: true},
		{req: cas, fields: `"type":"ok"`},
		{req: cas, fields: `"type":"fail","found":"c"`, want: cluster.Reply{Value: "c", Mismatch: true, Found: true}},
		{req: cas, fields: `"type":"fail","found":""`, want: cluster.Reply{Mismatch: true, Found: true}},
		{req: cas, fields: `"type":"fail","found":null,"error":null`, want: cluster.Reply{Mismatch: true}},
		{req: cas, fields: `"type":"fail","found":null,"error":"not the leader"`, failed: true},
		{req: cas, fields: `"type":"fail","found":"","error":"not the leader"`, failed: true},
		{req: cas, fields: `"type":"fail"`, want: cluster.Reply{Mismatch: true}},
		{req: cas, fields: `"type":"fail","error":"not the leader"`, failed: true},
		{req: cas, fields: `"type":"info","found":"c"`, unknown: true},
		{req: cluster.Request{F: cluster.Read, Workload: "set"}, fields: `"type":"ok","value":["a","b"]`, want: cluster.Reply{Values: []string{"a", "b"}}},
		{req: cluster.Request{F: cluster.Read, Workload: "counter"}, fields: `"type":"ok","value":12`, want: cluster.Reply{Value: "12"}},
		{req: cluster.Request{F: cluster.Dequeue, Workload: "queue"}, fields: `"type":"ok","value":null`},
		{req: cluster.Request{F: cluster.Acquire, Workload: "lock"}, fields: `"type":"fail"`, want: cluster.Reply{Mismatch: true}},
		{req: cluster.Request{F: cluster.Release, Workload: "lock"}, fields: `"type":"fail","error":"no leader"`, failed: true},
		{req: cluster.Request{F: cluster.Put, Workload: "watch"}, fields: `"type":"ok","value":7`, want: cluster.Reply{Revision: 7}},
		{
			req:    cluster.Request{F: cluster.Txn, Steps: []cluster.Step{{F: cluster.Get, Key: "a"}, {F: cluster.Get, Key: "b"}}},
			fields: `"type":"ok","value":[["r","a",null],["r","b","4"]]`, want: cluster.Reply{Values: []string{"", "4"}},
		},
		{
			req:    cluster.Request{F: cluster.Watch, Workload: "watch"},
			fields: `"type":"ok","value":{"from":3,"events":[{"revision":4,"value":null}]}`, want: cluster.Reply{Revision: 3, Events: []cluster.Event{{Revision: 4}}},
		},
	} {
		got, err := scripted(t, `next; printf '\r\n'; answer '`+tc.fields+`'; next`, hangAfter).Do(t.Context(), tc.req)
		failed := errors.Is(err, cluster.ErrNotApplied)
		if !reflect.DeepEqual(got, tc.want) || failed != tc.failed || (err != nil && !failed) != tc.unknown || errors.Is(err, cluster.ErrAdapter) {
			t.Errorf("%s answered with %s: got %+v, %v", tc.req.F, tc.fields, got, err)
		}
	}
}

func TestAProgramCanSayThatTheDataIsGone(t *testing.T) {
	for _, req := range []cluster.Request{get, cas} {
		_, err := scripted(t, `next; answer '"type":"fail","error":"no such table","destroyed":true'; next`, hangAfter).Do(t.Context(), req)
		if !errors.Is(err, cluster.ErrDestroyed) || !errors.Is(err, cluster.ErrNotApplied) {
			t.Errorf("%s: got %v", req.F, err)
		}
	}
}

func TestBrokenProgramsAreAdapterFaults(t *testing.T) {
	for script, want := range map[string]string{
		`exit 7`:                               "exit status 7",
		`next; kill -TERM $$`:                  "signal: terminated",
		`echo connecting; next; next`:          "printed `connecting`: not a completion",
		`next; echo "$line"; next`:             "type must be ok, fail or info",
		`next; echo '{"type":"ok"}'; next`:     "needs the invocation's process",
		`next; n=9; answer '"type":"ok"';next`: "no open invocation",

		`next; answer '"type":"ok"'; next`:           "value must be a string or null",
		`next; answer '"type":"ok","value":7'; next`: "value must be a string or null",
		`next; answer '"type":"ok","error":7'; next`: "error has the wrong type",
		`head -c 17000000 /dev/zero; next; next`:     "a line of over 16 MiB",
	} {
		p := scripted(t, `printf 'last\033words\n' >&2; `+script, hangAfter)
		for range 2 {
			_, err := p.Do(t.Context(), get)
			if !errors.Is(err, cluster.ErrAdapter) || errors.Is(err, cluster.ErrNotApplied) {
				t.Errorf("%s: got %v, want an adapter fault", script, err)
			}
			wantText(t, err, want, `stderr: "last\x1bwords"`)
		}
	}
}

func TestAProgramsDaemonEndsWithIt(t *testing.T) {
	p := scripted(t, `next; pid=$(setsid sh -c 'echo $$; exec sleep 300 >&-' &); answer '"type":"ok","value":"'$pid'"'; next`, hangAfter)
	reply, err := p.Do(t.Context(), get)
	daemon := filepath.Join("/proc", reply.Value, "stat")
	if _, absent := os.Stat(daemon); err != nil || reply.Value == "" || absent != nil {
		t.Fatalf("no daemon started: %+v, %v, %v", reply, err, absent)
	}
	p.stop()
	if _, err := os.Stat(daemon); err == nil {
		t.Error("the daemon outlived its program")
	}
}

func TestCASCannotBothMismatchAndBeRefused(t *testing.T) {
	_, err := scripted(t, `next; answer '"type":"fail","found":"busy","error":"busy"'; next`, hangAfter).Do(t.Context(), cas)
	if !errors.Is(err, cluster.ErrAdapter) {
		t.Errorf("got %v, want an adapter fault", err)
	}
}

// slowTimer is a context whose deadline has passed, but which has not ended yet.
type slowTimer struct{ context.Context }

func (slowTimer) Deadline() (time.Time, bool) { return time.Now(), true }

func TestFailureAfterTheTimeoutIsUnknown(t *testing.T) {
	p := scripted(t, `next; sleep 0.01; answer '"type":"fail","error":"timed out"'; next`, hangAfter)
	if _, err := p.Do(slowTimer{t.Context()}, put); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, cluster.ErrNotApplied) {
		t.Errorf("got %v, want an unknown outcome", err)
	}
}

// abandon sends a request that the program leaves unanswered.
func abandon(t *testing.T, p *program) error {
	t.Helper()
	for range 1000 {
		if _, err := p.Do(briefly(t), put); !errors.Is(err, cluster.ErrNotApplied) {
			return err
		}
	}
	t.Fatal("the request was never sent")
	return nil
}

func TestHangingProgram(t *testing.T) {
	p := scripted(t, `sleep 600`, 50*time.Millisecond)
	wantText(t, abandon(t, p), "client program", "flush")
	_, err := p.Do(t.Context(), get)
	if !errors.Is(err, cluster.ErrAdapter) {
		t.Errorf("got %v, want an adapter fault", err)
	}
	wantText(t, err, "hangs: no answer to a put")
}

func TestLateAnswerIsNotTakenForTheNext(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	p := scripted(t, `next; until [ -e '`+gate+`' ]; do sleep 0.01; done
		answer '"type":"ok","value":"late"'; next; answer '"type":"ok","value":"fresh"'; next`, time.Hour)
	if err := abandon(t, p); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
	if _, err := p.Do(briefly(t), put); !errors.Is(err, cluster.ErrNotApplied) {
		t.Errorf("a request behind an open one: got %v, want it not sent", err)
	}
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := p.Do(t.Context(), get); err != nil || got.Value != "fresh" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// scriptedSystem loads a spec whose client program is the script.
func scriptedSystem(t *testing.T, script string, concurrent bool) cluster.System {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.sh")
	if err := os.WriteFile(path, []byte(shell+script), 0o600); err != nil {
		t.Fatal(err)
	}
	sys := load(t, fmt.Sprintf("command: [sh]\nstatus: true\nmembership: {}\n"+
		"client: {protocol: program, command: [sh, %q, '{id}'], concurrent: %v}", path, concurrent))
	sys.Command(cluster.Launch{All: []cluster.Node{n1, n2, n3}})
	t.Cleanup(func() { sys.(io.Closer).Close() })
	return sys
}

func TestConcurrentProgramAnswersInAnyOrder(t *testing.T) {
	sys := scriptedSystem(t, `
		echoKey() { key=${line#*'"key":'}; answer '"type":"ok","value":'"${key%%,*}"; }
		next; first=$(echoKey); next; echoKey; echo "$first"; next`, true)
	var group errgroup.Group
	for _, key := range []string{"a", "b"} {
		client, err := sys.Client(n1)
		if err != nil {
			t.Fatal(err)
		}
		group.Go(func() error {
			defer client.Close()
			got, err := client.Do(t.Context(), cluster.Request{F: cluster.Get, Key: key})
			if got.Value != key {
				t.Errorf("%s got the answer %q", key, got.Value)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}

func TestStatusAndMembership(t *testing.T) {
	sys := scriptedSystem(t, `while next; do case $1$line in
		2*'"f":"status"'*) answer '"type":"ok","value":{"leading":true,"term":3,"voters":["n2"],"learners":["n1"],"changing":true}' ;;
		*'"f":"status"'*) answer '"type":"ok","value":{"leader":"n2"}' ;;
		*'{"add":[{"name":"n3","id":3,"addr":"127.0.0.1:9003"}],"promote":[],"remove":[]}'*) answer '"type":"ok"' ;;
		*) answer '"type":"fail"' ;;
		esac; done`, false).(cluster.Reconfigurer)
	if got, err := sys.Status(t.Context(), n2); err != nil || fmt.Sprint(got) != "{true 3  [n2] [n1] true}" {
		t.Errorf("status: got %v, %v", got, err)
	}
	if _, err := sys.Status(t.Context(), n1); !errors.Is(err, cluster.ErrAdapter) {
		t.Errorf("a status without leading: got %v", err)
	}
	if err := sys.Reconfigure(t.Context(), n2, cluster.Change{Add: []cluster.Node{n3}}); err != nil {
		t.Errorf("add: %v", err)
	}
	if err := sys.Reconfigure(t.Context(), n2, cluster.Change{Remove: []cluster.Node{n3}}); !errors.Is(err, cluster.ErrNotApplied) {
		t.Errorf("a refused change: got %v", err)
	}
}

func TestCloseEndsProgramsAndAllowsAnotherRun(t *testing.T) {
	sys := scriptedSystem(t, `next; answer '"type":"ok","value":{"leading":false,"term":'$$'}'; sleep 600`, false)
	for range 2 {
		status, err := sys.(cluster.StatusReporter).Status(t.Context(), n1)
		if err != nil {
			t.Fatal(err)
		}
		sys.(io.Closer).Close()
		if err := syscall.Kill(int(status.Term), 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("process %d is still there: %v", status.Term, err)
		}
	}
}
