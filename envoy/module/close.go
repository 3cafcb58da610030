package main

import (
	"strings"
	"time"

	"github.com/headgate/headgate/filter"
)

func (c *connection) close(how filter.Close) {
	switch how {
	case filter.Flush:
		c.setCloseDisabled(false)
		c.flushing = true
		c.host.close(closeFlushWrite)
	case filter.Abort:
		c.abort()
	case filter.Reset:
		c.reset("")
	}
}

// setCloseDisabled sets whether the client's side stays open when tcp_proxy tries to close it.
func (c *connection) setCloseDisabled(disabled bool) {
	if disabled != c.closeDisabled && !c.closed {
		c.closeDisabled = disabled
		c.host.disableClose(disabled)
	}
}

func (c *connection) abort() {
	c.setCloseDisabled(false)
	c.onClosed("")
	c.host.close(closeNoFlush)
}

// reset works even while closing is disabled. Enabling it first could let tcp_proxy's own pending close happen instead.
func (c *connection) reset(brokerFailure string) {
	c.onClosed(brokerFailure)
	c.host.close(closeReset)
}

// onEnd handles Envoy's event that either side has closed the connection.
func (c *connection) onEnd() {
	if !c.receivedData && !c.closed {
		c.reportHandshakeFailure()
	}
	c.onClosed(c.host.attribute(attributeUpstreamFailure))
}

// reportHandshakeFailure reports the TLS library's last error in Envoy's list of errors. A load balancer's health check
// that sends nothing leaves no error, or only the kernel's, and is not reported.
func (c *connection) reportHandshakeFailure() {
	defer recoverPanic(nil)
	const library = ":SSL routines:"
	failure := c.host.attribute(attributeDownstreamFailure)
	if at := strings.LastIndex(failure, library); at >= 0 {
		_, reason, _ := strings.Cut(failure[at+len(library):], ":") // after the function's name
		c.conn.FailedHandshake(strings.TrimSuffix(reason, ":TLS_error_end"))
	}
}

func (c *connection) onDestroy() { c.onClosed("") }

func (c *connection) onClosed(brokerFailure string) {
	defer recoverPanic(nil)
	if !c.closed {
		c.closed = true
		c.waker.stop()
		c.conn.Closed(brokerFailure, time.Now())
	}
}
