package main

import (
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/filter"
)

// The keys of the filter state that tells tcp_proxy and an ORIGINAL_DST cluster where to connect.
const (
	stateAddress    = "envoy.network.transport_socket.original_dst_address"
	stateServerName = "envoy.network.upstream_server_name"
	stateAltNames   = "envoy.network.upstream_subject_alt_names"
)

// firstDialCheck is how soon after a dial the module checks whether it has failed. Each later wait is twice as long.
const firstDialCheck = 50 * time.Millisecond

// dial chooses the broker. tcp_proxy connects to it when it is given its first bytes.
func (c *connection) dial(to *filter.Dial, now time.Time) {
	c.digests = to.Digests
	accepted := c.setUpstream(to)
	if !accepted {
		log.Error("Envoy did not take the broker's address; was it built without its original_dst and TLS extensions?")
		c.abort()
		return
	}
	c.dialledAt = now
	c.waker.wakeBy(now.Add(firstDialCheck), now)
}

// setUpstream must succeed before tcp_proxy sees a byte. Otherwise it would connect to the client's original destination.
func (c *connection) setUpstream(to *filter.Dial) bool {
	ok := c.host.setState(stateAddress, to.Address.String())
	if ok && to.Digests == nil {
		ok = c.host.setState(stateAltNames, strings.Join(to.Names, ","))
	}
	if ok && to.ServerName != "" {
		ok = c.host.setState(stateServerName, to.ServerName)
	}
	return ok
}

// checkDial resets the client if Envoy has failed to reach its broker and is about to retry. Envoy calls no hook for
// that, and when it gives up it sends an end of stream, which a client without SASL may not retry.
func (c *connection) checkDial() {
	if failure := c.host.attribute(attributeUpstreamFailure); failure != "" {
		c.reset(failure)
		return
	}
	now := time.Now()
	c.waker.wakeBy(now.Add(max(firstDialCheck, now.Sub(c.dialledAt))), now)
}

// onBrokerConnected checks a pinned certificate before the filter sees the broker's first response. Until then the filter
// has sent only ApiVersions or SaslHandshake, and so no credential and no record.
func (c *connection) onBrokerConnected() {
	c.dialledAt = time.Time{}
	if c.digests != nil && !slices.Contains(c.digests, c.host.attribute(attributeUpstreamDigest)) {
		c.reset("its certificate is not the one that the directory last verified")
	}
}
