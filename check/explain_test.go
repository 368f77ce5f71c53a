package check

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"faultline/check/internal/explain"
	"faultline/history"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Each is named after its kind, with any variant after a dot.
var golden = map[string]string{
	"stale-read": `1 ok! write 41; nemesis pause n2; 1 ok! write 58; 3 ok! read 58; nemesis partition n1
		4 invoke write 60; nemesis pause-end; 2 ok! read 41; 4 ok write 60; 3 ok! read 60`,
	"stale-read.moved-on": `1 ok! write 1; 2 info! write 2; 3 ok! read 2; 4 fail! cas [2,3] found=1`,
	"stale-read.append":   `1 ok! put "a,"; 1 ok! append "b,"; 1 ok! append "c,"; 2 ok! get "a,b,"; 1 ok! get "a,b,c,"`,
	"stale-read.txn": `1 ok! txn [["write","x",1],["write","y",1]] key=; 1 ok! txn [["write","y",2]] key=
		2 ok! txn [["read","x",1],["read","y",1]] key=`,
	"lost-write":                      `1 ok! put "a,"; 1 ok! append "b,"; nemesis kill n1; 2 ok! append "c,"; 3 ok! get "a,c,"`,
	"lost-write.register":             `1 ok! write 1; 1 ok! write 2; 2 ok! read 1; 1 ok! read 1`,
	"aborted-read":                    `1 ok! write 1; 1 fail! write 2; 2 ok! read 2`,
	"garbage-read":                    `1 ok! write 1; 2 ok! read 9`,
	"garbage-read.start":              `2 ok! read 5; 1 ok! write 1`,
	"garbage-read.type":               `1 ok! write 17; 2 ok! read "17"`,
	"garbage-read.key-type":           `1 ok! write 5 key=1; 2 ok! read 5 key="1"`,
	"aborted-read.txn":                `1 ok! txn [["read","x",null],["read","y",9]] key=; 2 fail! txn [["write","y",9]] key=`,
	"future-read":                     `1 ok! write 1; 2 ok! read 2; 1 ok! write 2`,
	"duplicate-apply":                 `1 invoke append "a,"; 2 ok! append "b,"; 1 ok append "a,"; 3 ok! get "a,b,a,"`,
	"duplicate-apply.distant":         `1 ok! append "a,";` + strings.Repeat(`2 ok! append "b";`, 12) + `3 ok! get "a,bbbbbbbbbbbb"; 3 ok! get "a,bbbbbbbbbbbba,"`,
	"conflicting-cas":                 `1 ok! write 1; 2 invoke cas [1,2]; 3 ok! cas [1,3]; 2 ok cas [1,2]`,
	"conflicting-cas.seen":            `1 ok! write 1; 2 info! cas [1,2]; 3 ok! cas [1,3]; 4 ok! read 2`,
	"non-linearizable":                `1 invoke append "a,"; 2 invoke append "b,"; 3 invoke get; 4 invoke get; 3 ok get "a,b,"; 4 ok get "b,a,"`,
	"non-linearizable.failed-release": `1 ok! acquire; 1 ok! release; 2 ok! acquire; 2 fail! release; 3 ok! acquire; 3 ok! release`,
	"non-linearizable.double-release": `1 ok! acquire; 1 ok! release; 1 ok! release`,
	"non-linearizable.set":            `1 ok! add 1; 2 invoke add 2; 3 invoke add 3; 4 invoke read; 5 ok! read [1,2]; 4 ok read [1,3]`,
	"non-linearizable.counter-high":   `1 ok! add 1; 1 ok! add 2; 1 ok! add 3; 1 ok! add 4; 2 info! add 1; 3 info! add 2; 4 ok! read 15`,
	"non-linearizable.counter-gap":    `1 ok! add 1; 2 info! add 5; 3 info! add 10; 4 ok! read 8`,
	"lost-write.set":                  `1 ok! add 1; 1 ok! add 2; 1 ok! add 3; 2 info! add 4; 3 ok! read [2,4]`,
	"stale-read.set":                  `1 info! add 1; 2 ok! read [1]; 3 ok! read []; 3 ok! read [1]`,
	"garbage-read.set":                `1 ok! add 1; 2 ok! read ["1"]`,
	"lost-write.counter":              `1 ok! add 1; 1 ok! add 1; 1 ok! add 1; 1 ok! add 1; 2 ok! read 2`,
	"stale-read.counter":              `1 info! add 5; 2 ok! read 5; 2 ok! add 1; 3 ok! read 5; 3 ok! read 6`,
	"lost-write.queue":                `1 ok! enqueue 1; 1 ok! enqueue 2; 1 ok! enqueue 3; 2 info! dequeue; 3 ok! drain [3]`,
	"stale-read.queue":                `1 ok! enqueue 1; 2 ok! dequeue null; 2 ok! dequeue 1`,
	"duplicate-apply.queue":           `1 ok! enqueue 1; 2 ok! dequeue 1; 3 ok! dequeue 1`,
	"aborted-read.queue":              `1 fail! enqueue 1; 2 ok! dequeue 1`,
	"non-linearizable.mutex":          `1 ok! acquire; 1 ok! release; 2 ok! acquire; 3 fail! acquire; 1 ok! acquire`,

	// Transactions.
	"fractured-read": `1 ok! txn [["w","x",1]] key=; 2 invoke txn [["w","x",2],["w","z",3],["w","y",4]] key=
		3 ok! txn [["r","y",4],["r","x",1]] key=`,
	"lost-update": `1 invoke txn [["r","x",null],["w","x",1]] key=; 2 ok! txn [["r","x",null],["w","x",2]] key=; 1 ok txn [["r","x",null],["w","x",1]] key=`,
	"write-skew": `1 invoke txn [["r","x",null],["append","y",1]] key=; 2 ok! txn [["r","y",[]],["append","x",1]] key=
		1 ok txn [["r","x",[]],["append","y",1]] key=`,
	"cycle.writes": `1 invoke txn [["append","x",1],["append","y",1]] key=; 2 info! txn [["append","x",2],["append","y",2]] key=
		3 ok! txn [["r","x",[1,2]]] key=; 4 ok! txn [["r","y",[2,1]]] key=`,
	"cycle.long-fork": `1 invoke txn [["w","x",1]] key=; 2 invoke txn [["w","y",1]] key=; 3 invoke txn [["r","x"],["r","y"]] key=
		4 ok! txn [["r","x",null],["r","y",1]] key=; 3 ok txn [["r","x",1],["r","y",null]] key=`,
	"stale-read.list":        `1 ok! txn [["append","x",1]] key=; 1 ok! txn [["append","x",2]] key=; 1 ok! txn [["append","x",3]] key=; 2 ok! txn [["r","x",[1]]] key=`,
	"lost-write.list":        `1 ok! txn [["append","x",1]] key=; 1 ok! txn [["append","x",2]] key=; 2 ok! txn [["r","x",[2]]] key=`,
	"aborted-read.list":      `1 ok! txn [["append","x",1]] key=; 1 fail! txn [["append","x",2]] key=; 2 ok! txn [["r","x",[1,2]]] key=`,
	"garbage-read.list":      `1 ok! txn [["append","x",1]] key=; 2 ok! txn [["r","x",["1"]]] key=`,
	"future-read.list":       `2 ok! txn [["r","x",[1]]] key=; 1 ok! txn [["append","x",1]] key=`,
	"duplicate-apply.list":   `1 ok! txn [["append","x",1]] key=; 1 ok! txn [["append","x",2]] key=; 2 ok! txn [["r","x",[1,2,1]]] key=`,
	"intermediate-read":      `1 invoke txn [["w","x",1],["w","x",2]] key=; 2 ok! txn [["r","x",1]] key=`,
	"intermediate-read.list": `1 invoke txn [["append","x",1],["append","x",2]] key=; 2 ok! txn [["r","x",[1]]] key=`,
	"internal-read":          `1 ok! txn [["w","x",1]] key=; 2 ok! txn [["w","x",2],["r","x",1]] key=`,
	"internal-read.list":     `1 ok! txn [["append","x",1]] key=; 2 ok! txn [["r","x",[1]],["append","x",2],["r","x",[1]]] key=`,
	"incompatible-order": `1 invoke txn [["append","x",1]] key=; 2 invoke txn [["append","x",2]] key=
		3 ok! txn [["r","x",[1,2]]] key=; 4 ok! txn [["r","x",[2,1]]] key=`,
}

func TestExplanations(t *testing.T) {
	for name, text := range golden {
		t.Run(name, func(t *testing.T) {
			result := Check(t.Context(), script(t, text), Options{})
			if kind, _, _ := strings.Cut(name, "."); len(result.Anomalies) != 1 || result.Anomalies[0].Kind != kind {
				t.Fatalf("%+v", result)
			}
			a := result.Anomalies[0]
			var got strings.Builder
			fmt.Fprintf(&got, "%s\n\nculprit %d, core %v, faults %v\narrows %v\n\n", a.Summary, a.Culprit, a.Core, a.Faults, a.Proof.Arrows)
			if err := history.WriteRecords(&got, a.Proof.Records); err != nil {
				t.Fatal(err)
			}
			path := filepath.Join("testdata", name+".golden")
			if *update {
				if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || string(want) != got.String() {
				t.Errorf("got\n%s\nwant\n%s%v", got.String(), want, err)
			}
		})
	}
}

func TestALossNeedsEvidence(t *testing.T) {
	const register, kv = `1 ok! write 1; 1 ok! write 2; 2 ok! read 1;`, `1 ok! put "a,"; 1 ok! append "7,"; 2 ok! get "a,";`
	for text, want := range map[string]string{
		register + `2 ok! read 1; 3 ok! read 1`:                                                explain.StaleRead.Name, // the history ends
		register + `2 ok! read 1; 1 ok! write 3; 2 ok! read 3`:                                 explain.StaleRead.Name, // overwritten unseen
		register + `1 ok! read 1; 1 ok! read 2`:                                                explain.StaleRead.Name,
		register + `2 ok! cas [1,3]; 2 ok! read 3`:                                             explain.LostWrite.Name,
		kv + `2 ok! get "a,"`:                                                                  explain.StaleRead.Name,
		kv + `2 ok! append "c,"; 2 ok! get "a,c,"`:                                             explain.LostWrite.Name,
		kv + `2 ok! append "17,"; 2 ok! get "a,17,"`:                                           explain.LostWrite.Name,
		kv + `2 ok! append "c,"; 2 ok! get "a,c,"; 1 ok! get "a,7,"`:                           explain.StaleRead.Name,
		`1 ok! append "a,"; 2 ok! get ""; 1 ok! put "b,"; 1 ok! append "c,"; 2 ok! get "b,c,"`: explain.StaleRead.Name,
		`1 ok! append "a,"; 2 ok! get ""; 1 ok! delete; 1 ok! append "c,"; 2 ok! get "c,"`:     explain.StaleRead.Name,
	} {
		if a := Check(t.Context(), script(t, text), Options{}).Anomalies[0]; a.Kind != want {
			t.Errorf("%s: want %s, got %s", text, want, a.Summary)
		}
	}
}

func TestTheFaultsThatAreNamed(t *testing.T) {
	const earlier, writes, read = `nemesis kill n1; nemesis kill-end;`, `1 ok! write 1; 1 ok! write 2;`, `2 ok! read 1`
	for text, want := range map[string]string{
		earlier + writes + `nemesis partition n2; nemesis partition n2; nemesis pause n2;` + read: "During that read, n2 was partitioned and recorded as paused.",
		earlier + `nemesis partition n2; nemesis membership n3; nemesis membership-end;` + writes + read: "During that read, n2 was partitioned. " +
			"A membership change had ended 500 ms before that read began.",
		earlier + writes + `nemesis pause n2; nemesis pause-end;` + read: "n2 had been paused for 100 ms, until 100 ms before that read began.",
		earlier + `nemesis clock n2;` + writes + read:                    "During that read, a fault (clock) of n2 was under way.",
		writes + `nemesis action n1; nemesis action-end;` + read:         "An action had ended 100 ms before that read began.",

		// The node that answered cannot have been down all along.
		`nemesis kill n2;` + writes + `2 invoke read; nemesis kill-end; 2 ok read 1`: "During that read, n2 was down until 100 ms before the answer.",
		`nemesis kill n2;` + writes + read + `; nemesis kill-end`:                    "During that read, n2 was coming back from being down.",
		writes + `2 invoke read; nemesis pause n2; 2 ok read 1`:                      "During that read, n2 was about to be paused.",
		earlier + strings.Repeat(writes, 6) + read:                                   "No fault was active or had just ended.",
	} {
		if a := Check(t.Context(), script(t, text), Options{}).Anomalies[0]; !strings.Contains(a.Summary, "returned 2. "+want+" With --reads") {
			t.Errorf("%s: want %s, got %s", text, want, a.Summary)
		}
	}
}

func TestALongListOfValuesKeepsTheOneThatWasNamed(t *testing.T) {
	text := `1 ok! write 1;`
	for i := range 6 {
		text += fmt.Sprintf("1%d invoke write 1%[1]d;", i)
	}
	text += `1 ok! write 2; 2 ok! read 1;`
	for i := range 6 {
		text += fmt.Sprintf("1%d ok write 1%[1]d;", i)
	}
	a := Check(t.Context(), script(t, text), Options{}).Anomalies[0]
	if !strings.Contains(a.Summary, "It should have returned 2. It could also have returned 11, 12 or one of 4 other values, from writes that overlapped it.") {
		t.Error(a.Summary)
	}
}

func TestTheValueDueIsSetApartFromTimedOutWrites(t *testing.T) {
	a := Check(t.Context(), script(t, unreadWrites(8, `"k3"`)+`1 ok! write 1; 1 ok! write 2; 3 invoke write 3; 2 ok! read 1; 3 ok write 3`), Options{}).Anomalies[0]
	wantInSummary(t, a, "It should have returned 2. It could also have returned 3, from a write that overlapped it, or 10", "6 other values, from writes that timed out")
}

func wantInSummary(t *testing.T, a Anomaly, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(a.Summary, want) {
			t.Errorf("missing %q in: %s", want, a.Summary)
		}
	}
}

func TestTheTimesOfALongReadAddUp(t *testing.T) {
	const text = `1 ok! write 1; 1 ok! write 2; nemesis pause n1; nemesis pause-end; 2 invoke read; 3 ok! read 2; 2 ok read 1`
	wantInSummary(t, Check(t.Context(), script(t, text), Options{}).Anomalies[0],
		"at 1.000 s (invoked at 0.700 s)", "acknowledged 300 ms before that read began", "until 100 ms before that read began")
}

func TestAWriteThatIsMissingAfterACrashMayBeLost(t *testing.T) {
	const crash = `1 ok! write 1; 1 ok! write 2; nemesis kill n1; nemesis kill-end;`
	later := `nemesis pause n3; nemesis pause-end; 1 ok! read 1;`
	anomalies := func(text string) []Anomaly { return Check(t.Context(), script(t, text), Options{}).Anomalies }
	wantInSummary(t, anomalies(crash + later + `1 ok! write 3; 1 ok! read 3`)[0], "Stale read or lost write on k3.", "too little followed", "n1 had been down")
	wantInSummary(t, anomalies(crash + later + `1 ok! read 2`)[0], "Stale read on k3.")
	wantInSummary(t, anomalies(crash + later + `1 ok! cas [1,3]`)[0], "Lost write on k3.", "n1 had been down for 100 ms, until 300 ms before that read began, and n3")
	wantInSummary(t, anomalies(crash + later + `1 ok! write 1 key="b"; 1 ok! write 2 key="b"; 1 ok! cas [1,3] key="b"`)[0], "Lost write on key b.")
}

func TestLongValuesShowWhereTheyDiffer(t *testing.T) {
	value := func(n int) string {
		return fmt.Sprintf(`{"account":"customer-000123","balance":%d,"currency":"EUR","updated_by":"billing-service"}`, n)
	}
	for _, text := range []string{
		`1 ok! write A; 1 ok! write B; 2 ok! read A`,
		`1 ok! write A; 2 invoke cas [A,B]; 3 ok! cas [A,7]; 2 ok cas [A,B]`,
		`1 ok! txn [["w","x",A]] key=; 1 ok! txn [["w","x",B]] key=; 2 ok! txn [["r","x",A]] key=`,
		`1 ok! enqueue A; 1 ok! enqueue B; 2 ok! dequeue B; 2 ok! dequeue A`,
	} {
		text = strings.NewReplacer("A", value(100), "B", value(250)).Replace(text)
		var options Options
		if strings.Contains(text, "queue") {
			options.Model = "queue"
		}
		wantInSummary(t, Check(t.Context(), script(t, text), options).Anomalies[0], `{…"balance":100…}`, `{…"balance":250…}`)
	}
}

func TestTheClearestAnomalyLeads(t *testing.T) {
	text := golden["non-linearizable"] + `; 5 ok! put "a" key="b"; 5 ok! get "" key="b"`
	if got := Check(t.Context(), script(t, text), Options{}).Anomalies; len(got) != 2 || got[0].Kind != explain.StaleRead.Name {
		t.Errorf("%+v", got)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const evil = `"<img/src=x></script>\u001b[2J\u009b"`
	for _, text := range []string{
		"1 ok! write " + evil + " key=" + evil + "; 1 ok! write 2 key=" + evil + "; 1 ok! read " + evil + " key=" + evil,
		"1 ok! put " + evil + `; 1 ok! append "a"; 1 ok! get ` + evil,
	} {
		a := Check(t.Context(), script(t, text), Options{}).Anomalies[0]
		if strings.ContainsAny(a.Summary+a.Proof.Ops[0].Label, "\x1b\u009b") {
			t.Errorf("%q", a.Summary)
		}
		var page strings.Builder
		if err := Visualize(&page, a); err != nil {
			t.Fatal(err)
		}
		// The page's data is JSON, in which < and & are \u003c and \u0026.
		if strings.Contains(page.String(), "<img") || !strings.Contains(page.String(), `"StateDescription":"\u0026#34;\u0026lt;img`) {
			t.Error("a state is not escaped")
		}
	}
	if Visualize(&strings.Builder{}, Anomaly{}) == nil {
		t.Error("an anomaly without a proof was visualized")
	}
}

func TestFaultOwnsItsWording(t *testing.T) {
	var file strings.Builder
	err := history.WriteRecords(&file, []history.Record{
		{Process: history.Nemesis, Type: history.Info, F: "throttle", Value: `["n2"]`, Fault: 1, State: "slowed down"},
		{Index: 1, Process: "0", F: "write", Value: "1"}, {Index: 2, Process: "0", Type: history.OK, F: "write"},
		{Index: 3, Process: "0", F: "read"}, {Index: 4, Process: "0", Type: history.OK, F: "read", Value: "2"},
	})
	if err != nil {
		t.Fatal(err)
	}
	h, err := history.Parse(t.Context(), strings.NewReader(file.String()), "file", history.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := Check(t.Context(), h, Options{}).String(); !strings.HasSuffix(got, "During that read, n2 was slowed down.") {
		t.Error(got)
	}
}
