package nats

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	natsgo "github.com/nats-io/nats.go"

	"faultline/cluster"
)

// explain adds cluster.ErrDestroyed to an error if the stream is gone. A stream
// that is gone and one that is between leaders fail requests in the same way.
func (c *client) explain(ctx context.Context, err error) error {
	unserved := errors.Is(err, natsgo.ErrNoStreamResponse) || errors.Is(err, natsgo.ErrNoResponders) || errors.Is(err, natsgo.ErrStreamNotFound)
	if !unserved || !c.system.searching.TryLock() {
		return err
	}
	defer c.system.searching.Unlock()
	if gone := c.use(ctx, requireStream); errors.Is(gone, cluster.ErrDestroyed) {
		return fmt.Errorf("%w (%w)", gone, err)
	}
	return err
}

// requireStream returns cluster.ErrDestroyed only with proof. A new leader of the
// cluster's metadata may deny a stream just because it has not replayed its log
// yet. So a witness stream is created, which comes later in that log: a list
// that has the witness must have ours too.
func requireStream(ctx context.Context, c session) error {
	var list struct{ Streams []string }
	const listStreams = "$JS.API.STREAM.NAMES"
	if err := c.call(ctx, listStreams, "", &list); err != nil || slices.Contains(list.Streams, stream) {
		return err
	}
	witness := "witness-" + rand.Text()
	if _, err := c.AddStream(&natsgo.StreamConfig{Name: witness, Storage: natsgo.MemoryStorage}, natsgo.Context(ctx)); err != nil {
		return err
	}
	defer func() { _ = c.DeleteStream(witness, natsgo.Context(ctx)) }() // one that stays does no harm
	if err := c.call(ctx, listStreams, "", &list); err != nil || slices.Contains(list.Streams, stream) || !slices.Contains(list.Streams, witness) {
		return err
	}
	return fmt.Errorf("%w: stream not found, though the cluster lists one that was created after it", cluster.ErrDestroyed)
}
