package check_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"faultline/check"
	"faultline/history"
)

// Record what concurrent clients see, and check it.
func Example() {
	var (
		store   atomic.Int64 // the system under test
		log     history.Log
		clients sync.WaitGroup
	)
	for client := range 8 {
		clients.Go(func() {
			for i := range int64(100) {
				value := int64(client+1)*1000 + i
				write := log.Invoke(client, "write", "x", value)
				store.Store(value)
				write.OK(nil)
				read := log.Invoke(client, "read", "x", nil)
				read.OK(store.Load())
			}
		})
	}
	clients.Wait()
	h, err := log.History()
	if err != nil {
		panic(err)
	}
	result := check.Check(context.Background(), h, check.Options{Initial: "0"})
	fmt.Println(result)
	// Output: valid
}

func ExampleBudget() {
	var log history.Log
	log.Invoke(0, "write", "x", 1).OK(nil)
	log.Invoke(0, "write", "x", 2).OK(nil)
	log.Invoke(1, "read", "x", nil).OK(1)
	h, err := log.History()
	if err != nil {
		panic(err)
	}
	ctx, cancel := check.Budget{Timeout: 5 * time.Minute, Memory: 1 << 30}.Start(context.Background())
	defer cancel()
	for _, a := range check.Check(ctx, h, check.Options{}).Anomalies {
		fmt.Println(a.Kind, a.Culprit, a.Core)
	}
	// Output: stale-read 5 [0 2 4]
}

var counter = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, output any) (bool, any) {
		call, end := input.(history.Record), output.(history.Record)
		if call.F == "increment" {
			return true, state.(int) + 1
		}
		return end.Type == history.Info || end.Value.Text() == strconv.Itoa(state.(int)), state
	},
}

func ExampleCustom() {
	var log history.Log
	log.Invoke(0, "increment", "hits", nil).OK(nil)
	log.Invoke(1, "count", "hits", nil).OK(1)
	log.Invoke(0, "increment", "hits", nil).OK(nil)
	log.Invoke(1, "count", "hits", nil).OK(1)
	log.Invoke(1, "count", "hits", nil).OK(2)
	h, err := log.History()
	if err != nil {
		panic(err)
	}
	custom := &check.Custom{Model: counter, PerKey: true, ReadOnly: []string{"count"}}
	result := check.Check(context.Background(), h, check.Options{Custom: custom})
	fmt.Println(result.Verdict, result.Anomalies[0].Culprit, result.Anomalies[0].Core)
	// Output: invalid 7 [0 4 6]
}
