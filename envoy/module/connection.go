package main

import (
	"strconv"
	"time"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/wire"
)

// statePort is the socket's own port, where a PROXY header or the balancing filter has replaced the local address.
const statePort = "headgate.port"

// maxPrependBytes is the largest piece for which an extra copy is cheaper than an extra pass through tcp_proxy.
const maxPrependBytes = 2 << 10

// connection joins one of Envoy's connections to a [filter.Conn]. It has two entry points, receive and wakeUp. Each makes
// one call into the filter, which fills the worker's [filter.Output], and then carries that out with act.
type connection struct {
	host    host
	worker  *worker
	conn    *filter.Conn
	waker   waker
	buffers buffers
	// digests, if set, are those of the certificates that the broker may present. See [filter.Dial].
	digests []string
	// dialledAt is set from the dial until the broker's first bytes.
	dialledAt time.Time

	// What Envoy has reported.
	receivedData bool
	streamEnded  bool // in either direction
	congested    bool // the buffer for the client is above its high watermark

	// What the module has asked of Envoy.
	readsPaused   bool
	closeDisabled bool
	flushing      bool // Envoy closes the connection once it has written what it has

	// closed means that the filter has been told of the close, and must not be called again.
	closed bool
}

func newConnection(listener filter.Gateway, h host) *connection {
	c := &connection{host: h, worker: workerOf(h), waker: waker{scheduler: h.newScheduler()}}
	c.buffers.configured = h.bufferLimit()
	c.buffers.current = c.buffers.configured
	c.conn = filter.NewConn(listener, filter.Peer{Direct: h.directAddress(), Claimed: h.remoteAddress()}, c.waker.wake, time.Now())
	return c
}

// dialled is complete only after the TLS handshake, so it is read when the first data arrives.
func (c *connection) dialled() filter.Dialled {
	dialled := filter.Dialled{Port: c.host.localPort(), ServerName: c.host.serverName(), Certificate: c.host.certificate()}
	if port, err := strconv.ParseUint(c.host.state(statePort), 10, 16); err == nil {
		dialled.Port = uint16(port)
	}
	return dialled
}

// receive handles the length bytes that Envoy has buffered for one direction. It leaves in that buffer what should be
// forwarded, and reports whether there is any.
//
// The filter answers with a [wire.Edit]: some pieces to send, followed by a tail of the buffer that stays in place and
// is never copied.
func (c *connection) receive(d direction, length int, ended bool) (forward bool) {
	defer recoverPanic(c)
	if d == toClient && !c.dialledAt.IsZero() {
		c.onBrokerConnected()
	}
	if c.closed {
		c.host.drain(d, length)
		return false
	}
	if !c.receivedData {
		c.receivedData = true
		c.conn.Dialled = c.dialled()
	}
	if ended {
		c.streamEnded = true
	}

	now := time.Now()
	edit := c.callFilter(d, ended, now)
	var prefix []byte
	if c.canPrepend(edit) {
		prefix = c.worker.takePrefix(edit)
	}
	c.act(now)
	if c.closed {
		c.host.drain(d, length)
		return false
	}

	// Replace all but the tail with the prefix.
	if edit.InPlace < length {
		c.host.drain(d, length-edit.InPlace)
	}
	if len(prefix) > 0 {
		c.host.prepend(d, prefix)
	}
	return len(prefix)+edit.InPlace > 0
}

// callFilter gives the filter Envoy's buffer, and returns the part of its output that is for the same direction.
func (c *connection) callFilter(d direction, ended bool, now time.Time) *wire.Edit {
	in := filter.Input{Now: now, Bytes: c.host.chunks(d, &c.worker.chunks), Ended: ended}
	out := &c.worker.out
	if d == toClient {
		in.Congested = c.congested
		c.conn.BrokerBytes(in, out)
		return &out.ToClient
	}
	in.Drained = c.probeDrained()
	in.Congested = c.congested
	c.conn.ClientBytes(in, out)
	return &out.ToBroker
}

// canPrepend reports whether the edit's only piece, usually a rewritten header, can go in front of the tail in Envoy's
// buffer. That saves injecting it, which is a second pass through tcp_proxy. But the buffer is forwarded after all the
// other actions, so there must be none that has to follow the piece. And Envoy would forward an end of stream with it.
func (c *connection) canPrepend(edit *wire.Edit) bool {
	out := &c.worker.out
	return len(edit.Pieces) == 1 && len(edit.Pieces[0]) <= maxPrependBytes && !c.streamEnded &&
		out.Dial == nil && out.Close == filter.StayOpen && !out.EndBroker && !out.EndClient
}

// wakeUp calls the filter with no new bytes: as the connection starts, and after the waker has fired.
func (c *connection) wakeUp() {
	defer recoverPanic(c)
	if !c.closed && !c.dialledAt.IsZero() {
		c.checkDial()
	}
	if c.closed {
		return
	}
	in := filter.Input{Now: time.Now(), BrokerCongested: !c.readsPaused && !c.flushing && !c.host.reading()}
	in.Drained = c.probeDrained()
	in.Congested = c.congested
	c.conn.Wake(in, &c.worker.out)
	c.act(in.Now)
}

// act carries out the filter's output, in the order of [filter.Actions]. Any call into Envoy may close the connection
// before it returns, so each step checks for that again.
func (c *connection) act(now time.Time) {
	out := &c.worker.out
	if out.Dial != nil {
		c.dial(out.Dial, now)
	}
	if out.KeepOpen {
		c.setCloseDisabled(true)
	}
	c.send(toBroker, out.ToBroker.Pieces)
	c.send(toClient, out.ToClient.Pieces)
	if out.EndBroker && !c.closed {
		c.host.inject(toBroker, nil, true)
	}
	if out.EndClient && !c.closed {
		c.setCloseDisabled(false)
		c.host.inject(toClient, nil, true)
	}
	if out.Paused != c.readsPaused && c.open() {
		c.readsPaused = out.Paused
		c.host.pauseReads(c.readsPaused)
	}
	c.buffers.watchUnsent = out.WatchUnsent
	if c.open() {
		c.limitBuffers(out.BufferLimit)
	}
	if out.Close != filter.StayOpen && !c.closed {
		c.close(out.Close)
	}
	if !c.closed {
		c.waker.wakeBy(out.WakeAt, now)
	}
}

// open reports whether Envoy may still be asked to change how it reads.
func (c *connection) open() bool { return !c.closed && !c.flushing }

func (c *connection) send(d direction, pieces [][]byte) {
	for _, piece := range pieces {
		if !c.closed {
			c.host.inject(d, piece, false)
		}
	}
}

// setCongested can run inside act, while the filter's output is in use. So it schedules a call, and does not make one.
func (c *connection) setCongested(congested bool) {
	c.congested = congested
	switch {
	case c.buffers.probing:
	case congested:
		now := time.Now()
		c.waker.wakeBy(now.Add(time.Minute), now) // in case nothing else happens
	default:
		c.waker.wake()
	}
}
