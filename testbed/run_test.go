package testbed_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"faultline/check"
	"faultline/cluster"
	"faultline/history"
	"faultline/internal/runtest"
	"faultline/internal/userns/usernstest"
	"faultline/reports"
	"faultline/runfolder"
	"faultline/systems/raftkv"
	"faultline/testbed"
)

func TestMain(m *testing.M) { runtest.Main(m) }

func options(t *testing.T, system cluster.System, duration time.Duration) testbed.Options {
	settings := testbed.Defaults()
	settings.Duration.Duration, settings.Seed = duration, 1
	return testbed.Options{System: system, Parts: testbed.BuiltIn(), Settings: settings, Dir: filepath.Join(t.TempDir(), "run"), Publish: reports.Publish}
}

func run(t *testing.T, options testbed.Options) *runfolder.Folder {
	t.Helper()
	report, err := testbed.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func expect(t *testing.T, report *runfolder.Folder, verdict check.Verdict, reasons ...string) {
	t.Helper()
	result := report.Result
	if result.Verdict != verdict {
		t.Fatalf("got %s (%s, %+v), want %s", result.Verdict, result.Reason, result.Anomalies, verdict)
	}
	for _, reason := range reasons {
		if !strings.Contains(result.Reason, reason) {
			t.Errorf("the reason %q lacks %q", result.Reason, reason)
		}
	}
}

// expectAgreement checks the whole history from the file, as histcheck does.
func expectAgreement(t *testing.T, report *runfolder.Folder) {
	t.Helper()
	h, err := history.Load(t.Context(), report.Dir, history.Options{})
	if err != nil {
		t.Fatal(err)
	}
	saved, err := runfolder.Read(report.Dir)
	if err != nil {
		t.Fatal(err)
	}
	gist := func(result check.Result) string {
		text := fmt.Sprint(result.Verdict, result.Ops)
		for _, a := range result.Anomalies {
			text += fmt.Sprint(" ", a.Key, a.Kind, a.Culprit)
		}
		return text
	}
	if live, whole := gist(report.Result), gist(saved.Qualify(check.Check(t.Context(), h, check.Options{Model: saved.Model, Reads: saved.Settings.Reads, TxnKeys: check.Shared}))); live != whole {
		t.Errorf("the run says %s, and its file %s", live, whole)
	}
}

// blind hides a system's status and membership calls.
type blind struct{ cluster.System }

func TestCorrectClusterIsValid(t *testing.T) {
	for name, change := range map[string]func(*testbed.Options){
		"kv with deletes":    func(o *testbed.Options) { o.Settings.Options = map[string]string{"deletes": runfolder.On} },
		"register on 5":      func(o *testbed.Options) { o.Settings.Workload, o.Settings.Nodes = "register", 5 },
		"on loopback":        func(o *testbed.Options) { o.Settings.Runtime = "loopback" },
		"without its status": func(o *testbed.Options) { o.System = blind{o.System} },
	} {
		t.Run(name, func(t *testing.T) {
			var report *runfolder.Folder
			// A slow machine needs longer to get through every kind of fault.
			for duration := 3 * time.Second; duration < time.Minute; duration *= 2 {
				o := options(t, raftkv.System{}, duration)
				change(&o)
				if report = run(t, o); !strings.Contains(report.Result.Reason, "raise --duration") {
					break
				}
			}
			expect(t, report, check.Valid)
			expectAgreement(t, report)
			for _, kind := range report.Run.Settings.Faults {
				if !slices.ContainsFunc(report.Faults, func(f history.Fault) bool { return f.Kind == kind && f.Return != history.Never }) {
					t.Errorf("the history has no healed %s", kind)
				}
			}
			files, _ := filepath.Glob(filepath.Join(report.Dir, "*"))
			if got := strings.ReplaceAll(strings.Join(files, " "), report.Dir+"/", ""); got != "history.jsonl nodes plan.yaml report.html result.json run.json" {
				t.Errorf("the run folder holds %s", got)
			}
		})
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	// The others are tried with their own faults.
	bugs := slices.DeleteFunc(raftkv.Bugs(), func(bug string) bool { return raftkv.FaultFor(bug) != "" })
	if os.Getenv("CI") == "" {
		bugs = bugs[:3] // all of them take about a minute in each runtime
	}
	for _, runtime := range testbed.BuiltIn().Runtimes {
		for _, bug := range bugs {
			t.Run(runtime.Name()+"/"+bug, func(t *testing.T) {
				if runtime.Name() == "namespaces" {
					usernstest.Need(t)
				}
				// A membership bug can leave the cluster without a quorum for good before it
				// breaks a history, so the five minutes are spent on fresh clusters.
				var report *runfolder.Folder
				for range 5 {
					o := options(t, raftkv.System{Bug: bug}, time.Minute)
					o.Settings.Runtime = runtime.Name()
					if report = run(t, o); report.Result.Verdict == check.Invalid || report.Result.Verdict == check.Error {
						break
					}
					t.Log(report.Result)
				}
				expect(t, report, check.Invalid)
				expectAgreement(t, report)
				runtest.WantLeadersAsLogged(t, report, regexp.MustCompile(`time=(\S+) level=INFO msg="now (.*?)"`))
			})
		}
	}
}

func TestKeepGoingRunsToTheEndAndNamesMoreKeys(t *testing.T) {
	for duration := 2 * time.Second; ; duration *= 2 {
		o := options(t, raftkv.System{Bug: "local-read"}, duration)
		o.Settings.KeepGoing, o.Settings.Faults = true, []string{"partition"}
		report := run(t, o)
		if len(report.Result.Anomalies) < 3 && duration < time.Minute {
			continue // a slow machine gets less done
		}
		expect(t, report, check.Invalid)
		expectAgreement(t, report)
		if load := report.Run.Evidence.Load.Duration(); load < duration || len(report.Result.Anomalies) < 3 {
			t.Errorf("it stopped after %v of %v, with %d keys", load, duration, len(report.Result.Anomalies))
		}
		return
	}
}

// altered is the built-in cluster behind an adapter that a test has changed.
type altered struct {
	raftkv.System
	command func(cluster.Launch) []string
	do      func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error)
	frozen  bool // it refuses every change of members
}

func (a altered) Command(launch cluster.Launch) []string {
	if a.command != nil {
		return a.command(launch)
	}
	return a.System.Command(launch)
}

func (a altered) Client(node cluster.Node) (cluster.Client, error) {
	c, err := a.System.Client(node)
	if a.do != nil {
		c = alteredClient{c, a}
	}
	return c, err
}

func (a altered) Reconfigure(ctx context.Context, via cluster.Node, change cluster.Change) error {
	if a.frozen {
		return cluster.ErrNotApplied
	}
	return a.System.Reconfigure(ctx, via, change)
}

type alteredClient struct {
	cluster.Client
	altered altered
}

func (c alteredClient) Do(ctx context.Context, req cluster.Request) (cluster.Reply, error) {
	return c.altered.do(ctx, c.Client, req)
}

// reusesConnection answers a client's get with the one before it, if that one timed out.
func reusesConnection() func(context.Context, cluster.Client, cluster.Request) (cluster.Reply, error) {
	var unanswered sync.Map
	return func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
		if earlier, ok := unanswered.LoadAndDelete(c); ok {
			req = earlier.(cluster.Request)
		}
		reply, err := c.Do(ctx, req)
		if err != nil && req.Key == "preflight-n1" && req.F == cluster.Get {
			unanswered.Store(c, req)
		}
		return reply, err
	}
}

func TestBrokenSetUpIsAnErrorThatNamesTheCause(t *testing.T) {
	shell := func(script string) altered {
		return altered{command: func(cluster.Launch) []string { return []string{"sh", "-c", script} }}
	}
	for name, tc := range map[string]struct {
		system   altered
		patience time.Duration
		reason   string
	}{
		"a node hangs at start": {shell("exec sleep 1000"), time.Second, "node n1 took no write within 1s"},
		"a node exits":          {shell("echo no such flag; exit 2"), 0, "exited unasked (exit status 2). Its log ends:\nno such flag"},
		"no such program":       {altered{command: func(cluster.Launch) []string { return []string{"./absent"} }}, 0, "node n1 did not start"},
		"a port is taken": {altered{command: func(launch cluster.Launch) []string {
			if squatter, err := net.Listen("tcp", launch.Node.PeerAddr); err == nil {
				t.Cleanup(func() { squatter.Close() })
			}
			return raftkv.System{}.Command(launch)
		}}, 0, "address already in use"},
		"peers go around the proxies": {altered{command: func(launch cluster.Launch) []string {
			argv := raftkv.System{}.Command(launch)
			for i := range argv {
				for _, node := range launch.All {
					argv[i] = strings.ReplaceAll(argv[i], node.ProxyAddr, node.PeerAddr)
				}
			}
			return argv
		}}, 0, "Peers must dial each other's proxy address"},
		"a mismatch is taken for a success": {altered{do: func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
			reply, err := c.Do(ctx, req)
			reply.Mismatch = false
			return reply, err
		}}, 0, "a cas from the wrong value is reported as a success"},
		"the client panics under load": {altered{do: func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
			if req.Key == "k0" {
				panic("oops")
			}
			return c.Do(ctx, req)
		}}, 0, "broken adapter: panic: oops"},
		"a timeout is taken for an empty value": {altered{do: func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
			reply, err := c.Do(ctx, req)
			if req.F == cluster.Get {
				err = nil
			}
			return reply, err
		}}, 0, "succeeded while it was paused"},
		"a late answer is taken for the next": {altered{do: reusesConnection()}, 0, "the late answer to a request that had timed out"},
		"the key is ignored": {altered{do: func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
			req.Key = "only"
			return c.Do(ctx, req)
		}}, 0, "after no write, get at n1 returns"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := options(t, tc.system, time.Minute)
			o.Patience, o.Settings.Runtime = tc.patience, "loopback"
			expect(t, run(t, o), check.Error, tc.reason)
		})
	}
}

func TestARunThatTestedTooLittleIsUnknown(t *testing.T) {
	t.Run("too few operations", func(t *testing.T) {
		o := options(t, raftkv.System{}, 300*time.Millisecond)
		o.Settings.Rate, o.Settings.Faults = 50, []string{}
		report := run(t, o)
		expect(t, report, check.Unknown, "a pass needs 100 of each")
		expectAgreement(t, report)
	})
	t.Run("a kind of fault never happened", func(t *testing.T) {
		o := options(t, altered{frozen: true}, time.Second)
		o.Settings.Faults = []string{"membership"}
		expect(t, run(t, o), check.Unknown, "no membership fault happened")
	})
	t.Run("no recovery", func(t *testing.T) {
		var loaded atomic.Int64
		o := options(t, altered{do: func(ctx context.Context, c cluster.Client, req cluster.Request) (cluster.Reply, error) {
			if !strings.HasPrefix(req.Key, "preflight") && loaded.Add(1) > 10 && req.F != cluster.Get {
				return cluster.Reply{}, errors.New("wedged")
			}
			return c.Do(ctx, req)
		}}, time.Second)
		o.Settings.Faults, o.Patience = []string{}, 5*time.Second
		expect(t, run(t, o), check.Unknown, "did not recover after the last heal")
	})
}

func TestImpossibleSettingsAreRefusedTogetherBeforeAnythingStarts(t *testing.T) {
	o := options(t, blind{raftkv.System{}}, -time.Second)
	o.Settings.Nodes, o.Settings.Workload, o.Settings.Faults = 1, "bank", []string{"partition", "membership", "flood"}
	_, err := testbed.Run(t.Context(), o)
	for _, want := range []string{"--duration -1s", `--workload "bank"`, "at least 2 nodes", "no membership calls", "--faults flood"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
	if _, err := os.Stat(o.Dir); err == nil {
		t.Error("a refused run left a folder")
	}
}
