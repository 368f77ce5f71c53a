// Command client connects loadgen to one node of the store. It reads
// invocations and prints completions, as JSON lines.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"time"

	"example.com/kv/wire"
)

type invocation struct {
	Process   int64           `json:"process"`
	F         string          `json:"f"`
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value"`
	TimeoutMS int64           `json:"timeout_ms"`
}

type completion struct {
	Process int64   `json:"process"`
	Type    string  `json:"type"`
	Value   any     `json:"value,omitempty"` // a string, or a status
	Found   *string `json:"found,omitempty"`
	Error   string  `json:"error,omitempty"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: client HOST:PORT")
	}
	node := wire.Caller{Dial: func() (net.Conn, error) { return net.DialTimeout("tcp", os.Args[1], time.Second) }}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var op invocation
		err := in.Decode(&op)
		if errors.Is(err, io.EOF) {
			return
		}
		must(err)
		reply := node.Call(request(op), time.Duration(op.TimeoutMS)*time.Millisecond)
		must(out.Encode(complete(op, reply)))
	}
}

func request(op invocation) wire.Message {
	verb := strings.ToUpper(op.F)
	switch op.F {
	case "get", "delete":
		return wire.Message{verb, op.Key}
	case "put", "append":
		var value string
		must(json.Unmarshal(op.Value, &value))
		return wire.Message{verb, op.Key, value}
	case "cas":
		var fromTo [2]string
		must(json.Unmarshal(op.Value, &fromTo))
		return wire.Message{verb, op.Key, fromTo[0], fromTo[1]}
	case "reconfigure":
		// The spec does not say joint, so this names one node in all.
		var change map[string][]struct{ Name, Addr string }
		must(json.Unmarshal(op.Value, &change))
		for action, nodes := range change {
			if len(nodes) > 0 {
				return wire.Message{strings.ToUpper(action), nodes[0].Name, nodes[0].Addr}
			}
		}
	}
	return wire.Message{verb}
}

func complete(op invocation, reply wire.Message) completion {
	done := completion{Process: op.Process}
	switch reply[0] {
	case "OK":
		done.Type, done.Value = "ok", reply[1]
		if op.F == "status" {
			done.Value = json.RawMessage(reply[1])
		}
	case "MISMATCH":
		done.Type, done.Found = "fail", &reply[1]
	case "REFUSED":
		done.Type, done.Error = "fail", reply[1]
	case "UNKNOWN":
		done.Type, done.Error = "info", reply[1]
	default:
		log.Fatalf("the node answered %q", reply)
	}
	return done
}

// must ends the program. loadgen then ends the run, and shows the message.
func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
