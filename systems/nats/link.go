package nats

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"faultline/cluster"
)

const (
	appUser    = "app"
	systemUser = "sys"

	// NATS drops the requests that a change of leader overtakes, without a word. A
	// client that waited for longer would miss the new leader's first seconds.
	requestTimeout = 2 * time.Second
	// A direct get goes to a random replica, even one that is cut off. Clients that
	// waited long for that one would put no load on the others.
	directTimeout = 200 * time.Millisecond
	dialTimeout   = time.Second
)

// link is the way to one node. The library's own reconnection is off, since it
// would move to another node, and buffer requests to send them later.
type link struct {
	addr, user string

	mu      sync.Mutex
	current session
}

// session is one connection. Unlike the newer package jetstream, a
// JetStreamContext can read without first asking a leader for the stream's
// settings, so it works on either side of a partition.
type session struct {
	conn *natsgo.Conn
	natsgo.JetStreamContext
}

// use connects if need be, and gives do the time of one request.
func (l *link) use(ctx context.Context, do func(context.Context, session) error) error {
	c, err := l.connect()
	if err != nil {
		return fmt.Errorf("%w: no connection: %w", cluster.ErrNotApplied, err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return do(ctx, c)
}

func (l *link) connect() (session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current.conn != nil && l.current.conn.IsConnected() {
		return l.current, nil
	}
	conn, err := natsgo.Connect("nats://"+l.addr, natsgo.UserInfo(l.user, l.user), natsgo.NoReconnect(), natsgo.Timeout(dialTimeout),
		natsgo.ErrorHandler(func(*natsgo.Conn, *natsgo.Subscription, error) {})) // the default prints
	if err != nil {
		return session{}, err
	}
	js, err := conn.JetStream()
	if err != nil {
		conn.Close()
		return session{}, err
	}
	l.current = session{conn, js}
	return l.current, nil
}

func (l *link) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current.conn.Close()
	return nil
}

// call makes one of the server's JSON requests for which the library has no
// method. It decodes the answer into result, unless that is nil.
func (c session) call(ctx context.Context, subject, request string, result any) error {
	msg, err := c.conn.RequestWithContext(ctx, subject, []byte(request))
	if err != nil {
		return err
	}
	var answer struct{ Error *natsgo.APIError }
	switch err := json.Unmarshal(msg.Data, &answer); {
	case err != nil:
		return err
	case answer.Error != nil:
		return answer.Error
	case result == nil:
		return nil
	}
	return json.Unmarshal(msg.Data, result)
}
