package cluster

import (
	"fmt"
	"strings"

	"faultline/internal/crash"
	"faultline/internal/nodelog"
)

// ExitError says that a node exited unasked.
type ExitError struct {
	Node    string
	Outcome string // such as "exit status 2"
	crash.Report

	remark string // on its last start
	tail   string // a sentence that quotes the end of its log
}

func (e *ExitError) Error() string {
	if e.Message != "" {
		return strings.TrimSuffix(fmt.Sprintf("node %s crashed: %s\nIt exited unasked (%s)%s. Its log has:\n%s",
			e.Node, e.Message, e.Outcome, e.remark, e.Excerpt), " Its log has:\n")
	}
	outcome := e.Outcome
	if strings.HasSuffix(outcome, ExitedWell) {
		outcome += "; a server must stay in the foreground"
	} else if strings.HasSuffix(outcome, "signal: killed") {
		outcome += "; the machine may be out of memory"
	}
	return fmt.Sprintf("node %s exited unasked (%s)%s. %s", e.Node, outcome, e.remark, e.tail)
}

// explainExit reads only what was logged after the node's last start, so an earlier panic is not blamed.
func (c *Cluster) explainExit(name, outcome, remark string, logged int64) *ExitError {
	return &ExitError{
		Node: name, Outcome: outcome, Report: crash.Read(outcome, nodelog.Since(c.LogPath(name), logged)), remark: remark, tail: c.LogTail(name),
	}
}

// LastExit says how a node ended, if it is down and was not asked to be.
func (c *Cluster) LastExit(name string) *ExitError {
	if p := c.process(name); p != nil && !p.alive() {
		return p.exit
	}
	return nil
}
