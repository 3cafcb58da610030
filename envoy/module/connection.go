package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/headgate/headgate/filter"
)

// The filter state by which tcp_proxy and an ORIGINAL_DST cluster are told where to connect.
const (
	stateAddress    = "envoy.network.transport_socket.original_dst_address"
	stateServerName = "envoy.network.upstream_server_name"
	stateAltNames   = "envoy.network.upstream_subject_alt_names"
)

// statePort is the socket's own port, where a PROXY header or the balancing filter has replaced the local address.
const statePort = "headgate.port"

// maxPrependBytes is the largest piece that is worth copying twice.
const maxPrependBytes = 2 << 10

// firstDialCheck is how soon after a dial the module looks for its failure. Each later wait is twice as long.
const firstDialCheck = 50 * time.Millisecond

// connection joins one of Envoy's connections to a [filter.Conn].
type connection struct {
	host    host
	worker  *worker
	conn    *filter.Conn
	waker   waker
	buffers buffers
	// digests are those of [filter.Dial].
	digests []string
	// dialledAt is set from the dial until the broker's first bytes.
	dialledAt time.Time

	heard, ended, congested, paused, disabled, flushing, closed bool
}

func newConnection(listener filter.Gateway, h host) *connection {
	c := &connection{host: h, worker: workerOf(h), waker: waker{scheduler: h.newScheduler()}}
	c.buffers.configured = h.bufferLimit()
	c.buffers.current = c.buffers.configured
	c.conn = filter.NewConn(listener, filter.Peer{Direct: h.directAddress(), Claimed: h.remoteAddress()}, c.waker.wake, time.Now())
	return c
}

func (c *connection) dialled() filter.Dialled {
	dialled := filter.Dialled{Port: c.host.localPort(), ServerName: c.host.serverName(), Certificate: c.host.certificate()}
	if port, err := strconv.ParseUint(c.host.state(statePort), 10, 16); err == nil {
		dialled.Port = uint16(port)
	}
	return dialled
}

// receive handles Envoy's buffer for one direction, and reports whether what is left in it should go on.
func (c *connection) receive(d direction, length int, ended bool) (passOn bool) {
	defer recoverPanic(c)
	if d == toClient && !c.dialledAt.IsZero() {
		c.dialledAt = time.Time{}
		c.checkBrokerCertificate()
	}
	if c.closed {
		c.host.drain(d, length)
		return false
	}
	if !c.heard {
		c.heard, c.conn.Dialled = true, c.dialled()
	}
	c.ended = c.ended || ended // Envoy would pass an end of stream on with whatever it is given back
	now := time.Now()
	in := filter.Input{Now: now, Bytes: c.host.chunks(d, &c.worker.chunks), Ended: ended}
	out := &c.worker.out
	edit := &out.ToBroker
	if d == toBroker {
		in.Drained = c.drained()
		in.Congested = c.congested
		c.conn.ClientBytes(in, out)
	} else {
		in.Congested = c.congested
		c.conn.BrokerBytes(in, out)
		edit = &out.ToClient
	}

	head := c.worker.prefix[:0]
	if len(edit.Pieces) == 1 && len(edit.Pieces[0]) <= maxPrependBytes && out.Dial == nil && out.Close == filter.StayOpen && !out.EndBroker && !out.EndClient && !c.ended {
		// Putting a new head in the old one's place spares a second pass through tcp_proxy.
		head, edit.Pieces = append(head, edit.Pieces[0]...), nil
		c.worker.prefix = head
	}
	c.act(now)
	if c.closed {
		edit.InPlace, head = 0, nil
	}
	if edit.InPlace < length {
		c.host.drain(d, length-edit.InPlace)
	}
	if len(head) > 0 {
		c.host.prepend(d, head)
	}
	return len(head)+edit.InPlace > 0
}

func (c *connection) wakeUp() {
	defer recoverPanic(c)
	if !c.closed && !c.dialledAt.IsZero() {
		c.checkDial()
	}
	if c.closed {
		return
	}
	in := filter.Input{Now: time.Now(), Unread: !c.paused && !c.flushing && !c.host.reading()}
	in.Drained = c.drained()
	in.Congested = c.congested
	c.conn.Wake(in, &c.worker.out)
	c.act(in.Now)
}

// act carries out a turn's actions. Any call into Envoy may close the connection.
func (c *connection) act(now time.Time) {
	out := &c.worker.out
	if out.Dial != nil && !c.aim(out.Dial) {
		log.Error("Envoy did not take the broker's address; was it built without its original_dst and TLS extensions?")
		c.abort()
	}
	if out.Dial != nil {
		c.dialledAt = now
		c.waker.wakeBy(now.Add(firstDialCheck), now)
	}
	if out.KeepOpen {
		c.hold(true)
	}
	c.send(toBroker, out.ToBroker.Pieces)
	c.send(toClient, out.ToClient.Pieces)
	if out.EndBroker && !c.closed {
		c.host.inject(toBroker, nil, true)
	}
	if out.EndClient && !c.closed {
		c.hold(false)
		c.host.inject(toClient, nil, true)
	}
	if out.Paused != c.paused && !c.closed && !c.flushing {
		c.paused = out.Paused
		c.host.pauseReads(c.paused)
	}
	c.buffers.watchUnsent = out.WatchUnsent
	if !c.closed && !c.flushing {
		c.limitBuffers(out.BufferLimit)
	}
	switch {
	case c.closed:
	case out.Close == filter.Flush:
		c.hold(false)
		c.flushing = true // Envoy must no longer be asked about reads
		c.host.close(closeFlushWrite)
	case out.Close == filter.Abort:
		c.abort()
	case out.Close == filter.Reset:
		c.reset("")
	}
	if !c.closed {
		c.waker.wakeBy(out.WakeAt, now)
	}
}

// aim must succeed before tcp_proxy sees a byte, or it would connect to wherever the client seemed to be going.
func (c *connection) aim(dial *filter.Dial) bool {
	c.digests = dial.Digests
	return c.host.setState(stateAddress, dial.Address.String()) &&
		(dial.Digests != nil || c.host.setState(stateAltNames, strings.Join(dial.Names, ","))) &&
		(dial.ServerName == "" || c.host.setState(stateServerName, dial.ServerName))
}

func (c *connection) send(d direction, pieces [][]byte) {
	for _, piece := range pieces {
		if !c.closed {
			c.host.inject(d, piece, false)
		}
	}
}

// setCongested may be called in the middle of a turn, so it only asks for the next.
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

func (c *connection) hold(disabled bool) {
	if disabled != c.disabled && !c.closed {
		c.disabled = disabled
		c.host.disableClose(disabled)
	}
}

func (c *connection) abort() {
	c.hold(false)
	c.onClosed("")
	c.host.close(closeNoFlush)
}

// reset overrides a hold. Releasing that first could let tcp_proxy's own close go ahead.
func (c *connection) reset(brokerFailure string) {
	c.onClosed(brokerFailure)
	c.host.close(closeReset)
}

// checkDial resets a client whose broker Envoy has failed to reach and is about to try again. Envoy calls no hook for
// that, and when it gives up it sends an end of stream, which a client with no SASL may not retry.
func (c *connection) checkDial() {
	if failure := c.host.attribute(attributeUpstreamFailure); failure != "" {
		c.reset(failure)
		return
	}
	now := time.Now()
	c.waker.wakeBy(now.Add(max(firstDialCheck, now.Sub(c.dialledAt))), now)
}

func (c *connection) onEnd() {
	if !c.heard && !c.closed {
		c.reportHandshake()
	}
	c.onClosed(c.host.attribute(attributeUpstreamFailure))
}

// reportHandshake takes the TLS library's last complaint from Envoy's list of them. A balancer's probe that sends nothing
// leaves none, or only the kernel's.
func (c *connection) reportHandshake() {
	defer recoverPanic(nil)
	const library = ":SSL routines:"
	failure := c.host.attribute(attributeDownstreamFailure)
	if at := strings.LastIndex(failure, library); at >= 0 {
		_, fault, _ := strings.Cut(failure[at+len(library):], ":") // after the function's name
		c.conn.FailedHandshake(strings.TrimSuffix(fault, ":TLS_error_end"))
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
