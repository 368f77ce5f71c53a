package spec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"faultline/cluster"
	"faultline/internal/supervise"
	"faultline/internal/yamlfile"
)

const (
	// probeTimeout bounds one look over the network, so that a node which took a
	// connection too early to answer is asked again.
	probeTimeout = 2 * time.Second
	// maxAnswerBytes is how much of an answer expect is matched against.
	maxAnswerBytes = 64 << 10
)

// probe is one readiness check. It has one of command, http and tcp.
type probe struct {
	command   command
	http, tcp template
	send      template
	expect    *regexp.Regexp
}

// parseReady reads a command, a check, or a list of checks.
func (p *parser) parseReady(n *yaml.Node) {
	switch {
	case n.Kind == yaml.MappingNode:
		p.ready = []probe{p.parseProbe(n)}
	case len(n.Content) == 0 || yamlfile.Resolve(n.Content[0]).Kind != yaml.MappingNode || isUnquotedPlaceholder(n.Content[0]):
		for _, c := range p.parseCommands(n) {
			p.ready = append(p.ready, probe{command: c})
		}
	default:
		for _, item := range n.Content {
			p.ready = append(p.ready, p.parseProbe(yamlfile.Resolve(item)))
		}
	}
}

func (p *parser) parseProbe(n *yaml.Node) (pr probe) {
	found := p.mapping(n, "a readiness check", fields{
		"command": func(n *yaml.Node) { pr.command = p.parseCommand(n, p.forServer) },
		"http":    func(n *yaml.Node) { pr.http = p.template(n, p.forServer) },
		"tcp":     func(n *yaml.Node) { pr.tcp = p.template(n, p.forServer) },
		"send":    func(n *yaml.Node) { pr.send = p.template(n, p.forServer) },
		"expect": func(n *yaml.Node) {
			text, _ := p.text(n)
			var err error
			if pr.expect, err = regexp.Compile(text); err != nil {
				p.note(n, "%v", err)
			}
		},
	})
	ways := 0
	for _, way := range []string{"command", "http", "tcp"} {
		if found[way] != nil {
			ways++
		}
	}
	switch {
	case n.Kind != yaml.MappingNode:
	case ways != 1:
		p.note(n, "a readiness check has one of command, http and tcp")
	case found["send"] != nil && found["tcp"] == nil:
		p.note(found["send"], "send is only for tcp")
	case len(pr.http) > 0 && !pr.http[0].placeholder && !strings.HasPrefix(pr.http[0].text, "http://"),
		len(pr.http) > 0 && pr.http[0].placeholder && p.lists[pr.http[0].text].format == nil:
		p.note(found["http"], `expected a URL such as "http://{client_addr}/health"`)
	}
	return pr
}

// checkReady looks once. A set-up step with no check waits for the client port.
func (s *spec) checkReady(ctx context.Context, launch cluster.Launch) error {
	probes := s.ready
	if probes == nil && s.setUp != nil {
		probes = []probe{{tcp: template{{text: "client_addr", placeholder: true}}}}
	}
	for _, pr := range probes {
		if err := pr.look(ctx, s.scope(launch)); err != nil {
			return err
		}
	}
	return nil
}

func (pr probe) look(ctx context.Context, sc scope) (err error) {
	var what, answer string
	switch {
	case pr.command != nil:
		program := sc.program(pr.command, sc.env)
		what = fmt.Sprintf("%q", program.Args)
		answer, err = runToEnd(ctx, program)
	case pr.http != nil:
		what = pr.http.fill(sc.text)
		answer, err = askHTTP(ctx, what)
	default:
		what = pr.tcp.fill(sc.text)
		answer, err = askTCP(ctx, what, pr.send.fill(sc.text), pr.expect)
	}
	if err == nil && pr.expect != nil && !pr.expect.MatchString(answer) {
		err = fmt.Errorf("the answer lacks %#q", pr.expect)
	}
	if err != nil {
		return fmt.Errorf("%s: %w%s", what, err, quoteEnd(answer))
	}
	return nil
}

// direct uses no proxy, and keeps no connection to a node that may be killed.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: probeTimeout}

func askHTTP(ctx context.Context, url string) (answer string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	resp, err := direct.Do(req)
	if err != nil {
		return "", errors.Unwrap(err) // without the URL
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if resp.StatusCode/100 != 2 {
		err = fmt.Errorf("status %d", resp.StatusCode)
	}
	return string(body), err
}

// askTCP reads until the answer is as expected, or no more of it comes.
func askTCP(ctx context.Context, addr, send string, expect *regexp.Regexp) (answer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, send); err != nil {
		return "", err
	}
	buffer, size := make([]byte, maxAnswerBytes), 0
	for err == nil && expect != nil && !expect.Match(buffer[:size]) && size < len(buffer) {
		var n int
		n, err = conn.Read(buffer[size:])
		size += n
		_ = conn.SetReadDeadline(time.Now().Add(probeTimeout / 20)) // the server may keep the connection open
	}
	return string(buffer[:size]), nil
}

// runSetUp runs each command once, since a second try might do its work twice.
func (s *spec) runSetUp(ctx context.Context, launch cluster.Launch) error {
	for _, c := range s.setUp {
		program := s.scope(launch).program(c, s.env)
		output, err := runToEnd(ctx, program)
		if err == nil {
			continue
		}
		if s.ready == nil {
			err = fmt.Errorf("%w. It ran as soon as the client ports were open; a ready check can make it wait for more", err)
		}
		return fmt.Errorf("%q: %w%s", program.Args, err, quoteEnd(output))
	}
	return nil
}

// runToEnd runs a program beside the clients, and returns the end of its output.
func runToEnd(ctx context.Context, program cluster.Program) (output string, err error) {
	cmd, printed := program.Cmd(), tail{limit: maxAnswerBytes}
	cmd.Stdout, cmd.Stderr = &printed, &printed
	running, err := supervise.Start(cmd)
	if err != nil {
		return "", err
	}
	spare := context.AfterFunc(ctx, running.Kill)
	switch outcome := running.Wait(); {
	case !spare():
		err = errors.New("it did not end in time")
	case outcome != cluster.ExitedWell:
		err = errors.New(outcome)
	}
	return string(printed.text), err
}

// quoteEnd returns the end of some output as the last words of an error.
func quoteEnd(output string) string {
	const most = 500
	if output = strings.TrimSpace(output); output == "" {
		return ""
	}
	return fmt.Sprintf(" (it said %q)", output[max(0, len(output)-most):])
}
