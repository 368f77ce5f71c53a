package etcd_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"faultline/cluster"
	"faultline/internal/runtest"
	"faultline/systems/etcd"
)

func TestActionsTakeEffect(t *testing.T) {
	t.Parallel()
	sys := etcd.New(etcd.Options{Bin: runtest.Etcd(t)})
	defer sys.Close()
	c := start(t, sys, 2, 0)
	voters := c.Lookup(c.Founders())
	logged := map[string]string{"compact": "finished scheduled compaction", "defragment": "defragmenting", "transfer-leader": "leadership transfer finished"}
	for _, action := range sys.Actions() {
		tries := 0
		eventually(t, func(ctx context.Context) error {
			tries++
			at := voters[tries%2] // one of them leads
			if _, err := action.Do(ctx, at, voters); err != nil {
				return err
			}
			log, err := os.ReadFile(c.LogPath(at.Name))
			if !strings.Contains(string(log), logged[action.Name]) {
				return errors.Join(err, errors.New("the log shows no "+action.Name))
			}
			return nil
		})
	}
	watch := cluster.Request{F: cluster.Watch, Key: "started", Revision: 1, Wait: time.Minute}
	if reply, err := newClient(t, sys, voters[0]).Do(t.Context(), watch); err != nil || reply.Compacted < 2 {
		t.Errorf("a watch from before the compaction gives %+v, %v", reply, err)
	}
}
