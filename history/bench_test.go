package history

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkLoad reads a million operations on 1,000 keys from 16 clients, half
// of them reads and half of them writes of unique values.
func BenchmarkLoad(b *testing.B) {
	const ops = 1_000_000
	for _, format := range []struct{ name, head, line, tail string }{
		{"jsonl", "", `{"index":%d,"time":%d,"process":%d,"type":"%s","f":"%s","key":"k%d","value":%s,"node":"n1"}` + "\n", ""},
		{"json", "[", `{"index": %d, "time": %d, "process": %d, "type": "%s", "f": "%s", "value": [%d, %s]}, `, `{"process":"nemesis","type":"info","f":"stop"}]`},
		{"edn", "", "{:index %d, :time %d, :process %d, :type :%s, :f :%s, :value [%d %s]}\n", ""},
		{"text", "", "%[3]d\t:%[4]s\t:%[5]s\t[%[6]d %[7]s]\n", ""},
	} {
		b.Run(format.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "history")
			file, err := os.Create(path)
			if err != nil {
				b.Fatal(err)
			}
			out := bufio.NewWriter(file)
			nothing := "nil"
			if format.name[0] == 'j' {
				nothing = "null"
			}
			fmt.Fprint(out, format.head)
			writeOperations(out, format.line, nothing, ops)
			fmt.Fprint(out, format.tail)
			if out.Flush() != nil || file.Close() != nil {
				b.Fatal("cannot write", path)
			}
			b.ReportAllocs()
			for b.Loop() {
				if h, err := Load(b.Context(), path, Options{}); err != nil || len(h.Ops) != ops {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(ops*b.N)/b.Elapsed().Seconds(), "operations/s")
		})
	}
}

func writeOperations(out *bufio.Writer, line, nothing string, ops int) {
	random, state := rand.New(rand.NewPCG(1, 2)), map[int]int{}
	for i := range ops {
		key, f, sent, got := random.IntN(1000), "read", nothing, nothing
		if i%2 == 0 {
			f, sent, state[key] = "write", fmt.Sprint(i), i
		}
		if v, ok := state[key]; ok {
			got = fmt.Sprint(v)
		}
		fmt.Fprintf(out, line, 2*i, 20_000*i, i%16, "invoke", f, key, sent)
		fmt.Fprintf(out, line, 2*i+1, 20_000*i+900, i%16, "ok", f, key, got)
	}
}

func BenchmarkAppend(b *testing.B) {
	file, err := Create(filepath.Join(b.TempDir(), "history.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	r := Record{Process: Int(3), F: "write", Key: String("k1"), Value: Int(123456), Node: "n1"}
	for b.Loop() {
		file.Append(r)
	}
}
