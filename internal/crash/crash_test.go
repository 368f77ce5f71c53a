package crash_test

import (
	"strings"
	"testing"

	"faultline/internal/crash"
)

const goPanic = `{"level":"panic","msg":"tocommit(41) is out of range [lastIndex(7)]"}
panic: tocommit(41) is out of range [lastIndex(7)] [recovered, repanicked]

goroutine 113 [running]:
go.uber.org/zap/zapcore.CheckWriteAction.OnWrite(0x2?, 0x1?, {0x0?, 0x0?})
	go.uber.org/zap@v1.27.0/zapcore/entry.go:196 +0x54
example.org/store/server.(*logger).Panicf(0x0?, {0x12, 0x5d})
	example.org/store/server/log.go:101 +0x45
example.org/raft/v3.(*raftLog).commitTo(0xc0001, 0x29)
	example.org/raft/v3/log.go:324 +0xf3
`

func TestEachLanguageGivesItsMessageAndASignatureWithoutNumbers(t *testing.T) {
	for name, tc := range map[string]struct{ outcome, log, message, signature string }{
		"Go": {"exit status 2", goPanic + strings.Repeat("goroutine 5 [select]:\n", 5000),
			"panic: tocommit(41) is out of range [lastIndex(7)]", "panic: tocommit(_) is out of range [lastIndex(_)] in v3.(*raftLog).commitTo"},
		"Go's runtime": {"exit status 2", "fatal error: concurrent map writes\r\n\r\ngoroutine 9 [running]:\r\nmain.(*store).put(0xc01)\r\n\t/src/a.go:9\r\n",
			"fatal error: concurrent map writes", "fatal error: concurrent map writes in main.(*store).put"},
		"a JVM's root cause": {"exit status 1", "Exception in thread \"main\" java.lang.RuntimeException: no\n\tat a.Main.main(Main.java:3)\n" +
			"Caused by: java.io.IOException: epoch 4 is older than zxid 0x500000002\n\tat java.base/java.io.File.open(File.java:1)\n\tat a.Peer.load(Peer.java:70)\n\t... 4 more\n",
			"java.io.IOException: epoch 4 is older than zxid 0x500000002", "java.io.IOException: epoch _ is older than zxid _ in a.Peer.load"},
		"a JVM's native crash": {"signal: aborted", "#  SIGSEGV (0xb) at pc=0x7f3, pid=12, tid=13\n#\n# Problematic frame:\n# C  [librocks.so+0x2a1]  flush+0x11\n",
			"SIGSEGV", "SIGSEGV in [librocks.so]  flush"},
		"C": {"signal: aborted", "store: src/log.c:88: append: Assertion `n > 0' failed.\n",
			"src/log.c:88: append: Assertion `n > 0' failed", "src/log.c:_: append: Assertion `n > _' failed"},
		"C++": {"exit status 134", "terminate called after throwing an instance of 'std::out_of_range'\n  what():  index 12\n",
			"terminate called after throwing an instance of 'std::out_of_range' what(): index 12",
			"terminate called after throwing an instance of 'std::out_of_range' what(): index _"},
		"Rust": {"exit status 101", "thread 'raft-2' panicked at src/log.rs:10:5:\nhole at 77 in /tmp/run-3/n1/wal\nnote: run with `RUST_BACKTRACE=1`\n",
			"panicked at src/log.rs:10:5: hole at 77 in /tmp/run-3/n1/wal", "panicked at src/log.rs:_:_: hole at _ in _"},
		"a fatal line": {"exit status 1", `{"level":"fatal","ts":"12:00","msg":"cannot open","error":"crc mismatch in 00a1.wal"}`,
			`fatal "cannot open" "crc mismatch in 00a1.wal"`, `fatal "cannot open" "crc mismatch in _.wal"`},
		"a signal": {"db: signal: segmentation fault", "serving\n", "signal: segmentation fault", "signal: segmentation fault"},

		"a wrong flag":     {"exit status 2", "no such flag\n", "", ""},
		"an old exception": {"exit status 1", "java.net.ConnectException: refused\n\tat a.B.c(B.java:1)\n" + strings.Repeat("fine\n", 100), "", ""},
	} {
		if r := crash.Read(tc.outcome, tc.log); r.Message != tc.message || r.Signature != tc.signature || r.Machine {
			t.Errorf("%s: got %q, signed %q", name, r.Message, r.Signature)
		}
	}
}

func TestTheMachinesDoingIsNoCrash(t *testing.T) {
	for _, tc := range [][2]string{
		{"signal: killed", goPanic},
		{"exit status 137", ""},
		{"exit status 2", "panic: write wal: no space left on device\n"},
		{"exit status 2", `{"level":"panic","error":"no space left on device"}` + "\npanic: failed to save\n"},
		{"exit status 2", "fatal error: runtime: out of memory\n"},
		{"exit status 1", "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n"},
		{"exit status 1", "[FTL] listen tcp :4222: bind: address already in use\n"},
	} {
		if r := crash.Read(tc[0], tc[1]); !r.Machine || r.Message != "" {
			t.Errorf("%q: got %+v", tc, r)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(goPanic)
	f.Add("\n\nthread 'a' panicked at b:\n")
	f.Fuzz(func(t *testing.T, log string) {
		if r := crash.Read("exit status 1", log); strings.Contains(r.Message, "\n") || len(r.Excerpt) > 30_000 {
			t.Errorf("got %+v", r)
		}
	})
}
