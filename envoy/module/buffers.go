package main

import "github.com/headgate/headgate/filter"

// buffers is the limit on Envoy's buffers for one client.
type buffers struct {
	// configured is the listener's limit, and current is the one in effect.
	configured, current int
	// watchUnsent means that the filter wants to know whether the client has read what it was sent.
	watchUnsent bool
	// probing means that the watermark hooks are running only because of probeDrained.
	probing bool
}

// limitBuffers lowers the limit below the listener's. Zero restores the listener's.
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

// probeDrained reports whether Envoy's buffer for the client is almost empty. Envoy does not expose its size, but it calls a
// hook when the size exceeds the limit, so this lowers the limit for a moment.
func (c *connection) probeDrained() bool {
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
