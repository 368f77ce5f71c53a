// Command go-system is loadgen with a system of your own built in. This one is
// the store in ../hashicorp-raft, whose server it takes from $KV_SERVER:
//
//	KV_SERVER=examples/hashicorp-raft/bin/server go run ./examples/go-system run
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"faultline/cluster"
	"faultline/loadgen"
)

func main() {
	loadgen.Main(map[string]cluster.System{"mine": store{server: os.Getenv("KV_SERVER")}})
}

// store has only what a system must have. With a Status method the faults would
// aim by role, and with Reconfigure they would also change the members.
type store struct{ server string }

func (s store) Traits() (cluster.Traits, error) {
	if _, err := exec.LookPath(s.server); err != nil {
		return cluster.Traits{}, fmt.Errorf("set KV_SERVER to the server binary: %w", err)
	}
	return cluster.Traits{Name: "mine", Election: 400 * time.Millisecond, Append: true, Delete: true}, nil
}

func (s store) Command(launch cluster.Launch) []string {
	var founders []string
	for _, member := range launch.Members {
		founders = append(founders, member.Name+"="+member.ProxyAddr)
	}
	node := launch.Node
	return []string{
		s.server, "--name", node.Name, "--dir", node.Dir, "--client", node.ClientAddr,
		"--peer", node.PeerAddr, "--advertise", node.ProxyAddr, "--founders", strings.Join(founders, ","),
	}
}

func (store) Client(node cluster.Node) (cluster.Client, error) {
	return &client{addr: node.ClientAddr}, nil
}

type client struct {
	addr string
	conn net.Conn
}

func (c *client) Do(ctx context.Context, req cluster.Request) (cluster.Reply, error) {
	words := []string{strings.ToUpper(string(req.F)), url.QueryEscape(req.Key)}
	switch req.F {
	case cluster.Put, cluster.Append:
		words = append(words, url.QueryEscape(req.Value))
	case cluster.CAS:
		words = append(words, url.QueryEscape(req.From), url.QueryEscape(req.Value))
	}
	line, err := c.exchange(ctx, strings.Join(words, " "))
	if err != nil {
		return cluster.Reply{}, err
	}
	outcome, escaped, _ := strings.Cut(strings.TrimSpace(line), " ")
	text, err := url.QueryUnescape(escaped)
	switch outcome {
	case "OK":
		return cluster.Reply{Value: text}, err
	case "MISMATCH":
		return cluster.Reply{Value: text, Mismatch: true, Found: true}, err
	case "REFUSED":
		return cluster.Reply{}, fmt.Errorf("%w: %s", cluster.ErrNotApplied, text)
	}
	return cluster.Reply{}, errors.New(text)
}

// exchange sends a line once. Only a failure to connect proves that it had no effect.
func (c *client) exchange(ctx context.Context, request string) (string, error) {
	if c.conn == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.addr)
		if err != nil {
			return "", fmt.Errorf("%w: %w", cluster.ErrNotApplied, err)
		}
		c.conn = conn
	}
	conn := c.conn
	disarm := context.AfterFunc(ctx, func() { conn.Close() })
	var reply string
	_, err := fmt.Fprintln(conn, request)
	if err == nil {
		reply, err = bufio.NewReader(conn).ReadString('\n')
	}
	if !disarm() || err != nil {
		c.Close() // or a late reply would pass for the next request's
	}
	return reply, err
}

func (c *client) Close() error {
	if c.conn == nil {
		return nil
	}
	conn := c.conn
	c.conn = nil
	return conn.Close()
}
