// Package wire is the store's own protocol: over TCP, one line of URL-escaped
// words for a request, and one for its reply.
//
//	GET key | PUT key value | APPEND key value | DELETE key | CAS key from to
//	STATUS | ADD name address | PROMOTE name address | REMOVE name address
//
// A reply is two words, of which the second may be empty:
//
//	OK value          it was done
//	MISMATCH value    a CAS found this value instead
//	REFUSED reason    it was not done, and never will be
//	UNKNOWN reason    it may or may not be done
package wire

import (
	"bufio"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// Message is the words of a request or a reply.
type Message []string

func (m Message) String() string {
	escaped := make([]string, len(m))
	for i, word := range m {
		escaped[i] = url.QueryEscape(word)
	}
	return strings.Join(escaped, " ")
}

// Parse splits a line into words. A badly escaped line is one empty word, which
// is neither a request nor a reply.
func Parse(line string) Message {
	var m Message
	for escaped := range strings.SplitSeq(line, " ") {
		word, err := url.QueryUnescape(escaped)
		if err != nil {
			return Message{""}
		}
		m = append(m, word)
	}
	return m
}

// Conn carries messages.
type Conn struct {
	net.Conn
	reader *bufio.Reader
}

// NewConn wraps a connection.
func NewConn(conn net.Conn) *Conn { return &Conn{conn, bufio.NewReader(conn)} }

// Send writes one message.
func (c *Conn) Send(m Message) error {
	_, err := fmt.Fprintln(c, m)
	return err
}

// Receive reads one message. A line that was cut short is an error.
func (c *Conn) Receive() (Message, error) {
	line, err := c.reader.ReadString('\n')
	if err != nil {
		return nil, err
	}
	return Parse(strings.TrimRight(line, "\r\n")), nil
}

// Caller sends requests to one node, each of them once, and connects as needed.
type Caller struct {
	Dial func() (net.Conn, error)
	conn *Conn
}

// Call returns the node's reply, or its own REFUSED or UNKNOWN.
func (c *Caller) Call(req Message, timeout time.Duration) Message {
	if c.conn == nil {
		conn, err := c.Dial()
		if err != nil {
			return Message{"REFUSED", err.Error()}
		}
		c.conn = NewConn(conn)
	}
	reply, err := c.exchange(req, timeout)
	if err != nil {
		c.Close() // or a late reply would pass for the next request's
		return Message{"UNKNOWN", err.Error()}
	}
	return reply
}

func (c *Caller) exchange(req Message, timeout time.Duration) (Message, error) {
	if err := c.conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	if err := c.conn.Send(req); err != nil {
		return nil, err
	}
	return c.conn.Receive()
}

// Close drops the connection, if there is one.
func (c *Caller) Close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}
