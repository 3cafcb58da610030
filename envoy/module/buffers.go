package main

import "github.com/headgate/headgate/filter"

// buffers is the limit on Envoy's buffers for one client.
type buffers struct {
	// configured is the listener's limit, and current the one in force.
	configured, current int
	// watchUnsent says that the filter wants to know whether the client has taken what it was sent.
	watchUnsent bool
	// probing says that the watermarks' hooks are running only because of that.
	probing bool
}

// limitBuffers takes zero for the listener's own limit.
func (c *connection) limitBuffers(limit int) {
	b := &c.buffers
	if limit == 0 || b.configured > 0 && limit > b.configured {
		limit = b.configured
	}
	if limit != b.current {
		b.current = limit
		c.host.setBufferLimit(limit)
	}
}

// drained reports whether Envoy holds next to nothing for the client. Envoy does not say how much it holds, but it does
// call a hook if that is more than the limit, so the limit is lowered for a moment.
func (c *connection) drained() bool {
	b := &c.buffers
	if !b.watchUnsent || c.congested || c.flushing {
		return false
	}
	if b.current == filter.SmallBuffer {
		return true
	}
	b.probing = true
	c.host.setBufferLimit(filter.SmallBuffer)
	drained := !c.congested
	c.host.setBufferLimit(b.current)
	b.probing = false
	return drained
}
