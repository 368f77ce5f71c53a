package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"

	natsgo "github.com/nats-io/nats.go"

	"faultline/cluster"
)

// The server's codes for a publish whose expected sequence does not hold. It
// gives both in place of storing the message.
const (
	wrongSequence natsgo.ErrorCode = 10071
	// writeInFlight says that another write to the subject is not applied yet.
	writeInFlight natsgo.ErrorCode = 10164
)

func hasCode(err error, code natsgo.ErrorCode) bool {
	refusal, ok := errors.AsType[*natsgo.APIError](err)
	return ok && refusal.ErrorCode == code
}

// revision is a key's value, and the sequence of the message that holds it. A missing key has 0.
type revision struct {
	value    string
	sequence uint64
}

func subject(key string) string { return "keys." + key }

// Client implements cluster.System.
func (s *System) Client(node cluster.Node) (cluster.Client, error) {
	return &client{system: s, link: link{addr: node.ClientAddr, user: appUser}}, nil
}

type client struct {
	system *System
	link
}

func (c *client) Do(ctx context.Context, req cluster.Request) (reply cluster.Reply, err error) {
	switch req.F {
	case cluster.Get:
		reply.Value, err = c.get(ctx, req)
	case cluster.Read:
		reply.Values, err = c.readSet(ctx, req)
	case cluster.Put, cluster.Add:
		err = c.publish(ctx, req.Key, req.Value)
	case cluster.CAS:
		reply.Mismatch, err = c.cas(ctx, req)
	default:
		err = fmt.Errorf("%w: NATS has no %s", cluster.ErrNotApplied, req.F)
	}
	return reply, c.explain(ctx, err)
}

// publish sends a message once. By default, the library tries twice more when nobody listens.
func (c *client) publish(ctx context.Context, key, value string, conditions ...natsgo.PubOpt) error {
	return c.use(ctx, func(ctx context.Context, s session) error {
		ack, err := s.Publish(subject(key), []byte(value), append(conditions, natsgo.Context(ctx), natsgo.RetryAttempts(0))...)
		switch {
		case err == nil:
			c.system.revisions.Store(key, revision{value, ack.Sequence})
		case errors.Is(err, natsgo.ErrNoStreamResponse), // the client's own node has passed the message to nobody
			(hasCode(err, wrongSequence) || hasCode(err, writeInFlight)) && !c.system.opts.DoubtRefusals:
			return fmt.Errorf("%w: %w", cluster.ErrNotApplied, err)
		}
		return err
	})
}

// fetch returns the message that get finds, or the zero revision if there is none.
func (c *client) fetch(ctx context.Context, get func(session, natsgo.JSOpt) (*natsgo.RawStreamMsg, error)) (found revision, err error) {
	err = c.use(ctx, func(ctx context.Context, s session) error {
		msg, err := get(s, natsgo.Context(ctx))
		if err == nil {
			found = revision{string(msg.Data), msg.Sequence}
		} else if !errors.Is(err, natsgo.ErrMsgNotFound) {
			return err
		}
		return nil
	})
	return found, err
}

// last asks the stream's leader for a key, or with DirectGet any replica. Either may be behind.
func (c *client) last(ctx context.Context, key string, opts ...natsgo.JSOpt) (revision, error) {
	return c.fetch(ctx, func(s session, limit natsgo.JSOpt) (*natsgo.RawStreamMsg, error) {
		return s.GetLastMsg(stream, subject(key), append(opts, limit)...)
	})
}

// get makes a final read current by writing back what it read, on condition that
// this is still the key's last message. After a plain write as a barrier, a
// deposed leader could still be the one to answer.
func (c *client) get(ctx context.Context, req cluster.Request) (string, error) {
	if !req.Final {
		ctx, cancel := context.WithTimeout(ctx, directTimeout)
		defer cancel()
		found, err := c.last(ctx, req.Key, natsgo.DirectGet())
		return found.value, err
	}
	found, err := c.last(ctx, req.Key)
	if err != nil {
		return "", err
	}
	return found.value, c.publish(ctx, req.Key, found.value, natsgo.ExpectLastSequencePerSubject(found.sequence))
}

// readSet follows a key's messages from the first. Whichever replicas answer, the
// result is a prefix of them. A final read proves that it has them all as get does, with an empty message.
func (c *client) readSet(ctx context.Context, req cluster.Request) (elements []string, err error) {
	var last uint64
	for {
		brief, cancel := context.WithTimeout(ctx, directTimeout)
		next, err := c.fetch(brief, func(s session, limit natsgo.JSOpt) (*natsgo.RawStreamMsg, error) {
			return s.GetMsg(stream, last+1, natsgo.DirectGetNext(subject(req.Key)), limit)
		})
		cancel()
		if err != nil {
			return nil, err
		}
		if next.sequence == 0 {
			break
		}
		last, elements = next.sequence, append(elements, next.value)
	}
	if req.Final {
		err = c.publish(ctx, req.Key, "", natsgo.ExpectLastSequencePerSubject(last))
	}
	return slices.DeleteFunc(elements, func(element string) bool { return element == "" }), err
}

// cas publishes on condition that the message which holds From is still the key's
// last. A mismatch tells nothing of what the key holds, since the leader refuses
// from its own state, without asking the others.
func (c *client) cas(ctx context.Context, req cluster.Request) (mismatch bool, err error) {
	var from revision
	if known, ok := c.system.revisions.Load(req.Key); ok && known.(revision).value == req.From {
		from = known.(revision)
	} else if ok || req.From != "" {
		if from, err = c.last(ctx, req.Key); err != nil {
			return false, fmt.Errorf("%w: reading the revision: %w", cluster.ErrNotApplied, err)
		}
	}
	if from.value != req.From {
		return true, nil
	}
	err = c.publish(ctx, req.Key, req.Value, natsgo.ExpectLastSequencePerSubject(from.sequence))
	if hasCode(err, wrongSequence) && errors.Is(err, cluster.ErrNotApplied) {
		return true, nil
	}
	return false, err
}
