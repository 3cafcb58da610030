package filter

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// The connection takes ApiVersions and the two SASL APIs itself. They are all that a client may send before it has authenticated.

// versionsTimeout is how long ApiVersions waits for a directory that is still starting. It then gets the gateway's own
// table, since clients take a close at this point for a very old broker or a wrong password.
const versionsTimeout = 2 * time.Second

func isOwn(header wire.RequestHeader) bool {
	key := kmsg.Key(header.Key)
	return key == kmsg.ApiVersions || key == kmsg.SASLHandshake || key == kmsg.SASLAuthenticate
}

func (c *Conn) takeOwn(header wire.RequestHeader) (waiting, error) {
	switch kmsg.Key(header.Key) {
	case kmsg.ApiVersions:
		return c.takeVersions(header)
	case kmsg.SASLHandshake:
		return c.takeHandshake(header)
	case kmsg.SASLAuthenticate:
		return c.takeAuthenticate(header)
	}
	return waiting{}, c.authentication.refuseUnauthenticated(header)
}

// decodeOwn decodes and consumes a request, unless it has to wait.
func (c *Conn) decodeOwn(header wire.RequestHeader, request kmsg.Request) (waiting, error) {
	if !apis.Offers(nil, header.Key, header.Version) {
		return waiting{}, notOffered(header)
	}
	if header.Size > MaxSASLFrame {
		return waiting{}, fmt.Errorf("%w: %s has more than %d bytes", exchange.ErrLimit, describe(header), MaxSASLFrame)
	}
	if _, err := wire.DecodeRequest(&c.out.requests, header, request); err != nil {
		return waiting{}, err
	}
	if c.transparent() {
		w, err := c.reachBroker()
		if err != nil || w.Pending() {
			return w, err
		}
	}
	c.dropOwn(header.Size)
	return waiting{}, nil
}

// dropOwn consumes a frame, and counts it against the limit of the connection's phase.
func (c *Conn) dropOwn(size int) {
	c.out.requests.Drop(size)
	c.admitted.SetSoftware(c.software)
	if c.phase == relaying {
		c.session.ChargeOwn(size)
	} else {
		c.authentication.frames++
	}
	c.endRequest()
}

func (c *Conn) answer(request wire.RequestHeader, response kmsg.Response) {
	c.answerFrame(wire.ResponseFrame(request.CorrelationID, response))
}

// answerFrame queues an answer that the connection has made.
func (c *Conn) answerFrame(frame []byte) {
	e := c.queue.newEntry(wire.RequestHeader{Key: kmsg.ApiVersions.Int16()}) // any key but that of Produce
	e.Outcome, e.Answer = exchange.Answered, frame
	c.queue.push(e, c.now)
}

func (c *Conn) takeVersions(header wire.RequestHeader) (waiting, error) {
	cluster := c.session.Catalog.Cluster
	if header.Version > 0 && !apis.Offers(cluster, header.Key, header.Version) {
		if err := c.out.requests.Need(header.Size); err != nil {
			return waiting{}, err
		}
		c.dropOwn(header.Size)
		c.answer(header, apis.VersionsTooNew())
		return c.slowRepeatedVersions(), nil
	}
	if cluster == nil && !c.transparent() {
		w := c.refreshOnce(versionsTimeout)
		if w.Pending() {
			return w, nil
		}
	}
	request := kmsg.NewPtrApiVersionsRequest()
	w, err := c.decodeOwn(header, request)
	if err != nil || w.Pending() {
		return w, err
	}
	c.session.NoteSoftware(request.ClientSoftwareName)
	if c.transparent() {
		return c.relayVersions(header, request), nil
	}
	response := apis.Versions(cluster, request)
	if response.ErrorCode == 0 && c.misrouted(request) {
		response = request.ResponseKind().(*kmsg.ApiVersionsResponse)
		response.ErrorCode = kerr.RebootstrapRequired.Code
	}
	c.answer(header, response)
	return c.slowRepeatedVersions(), nil
}

// misrouted reports whether the client meant another cluster or broker (KIP-1242). Only an authenticated client is told,
// so nobody else can use it to guess ids.
func (c *Conn) misrouted(request *kmsg.ApiVersionsRequest) bool {
	if c.phase != relaying || request.ClusterID == nil || c.clusterID == "" {
		return false
	}
	broker := c.route().BrokerID
	return *request.ClusterID != c.clusterID || broker != policy.AnyBroker && broker != request.NodeID
}

// slowRepeatedVersions treats a loop on ApiVersions like a loop on a refused request. No broker slows either.
func (c *Conn) slowRepeatedVersions() waiting {
	if c.phase != relaying {
		return waiting{}
	}
	c.timeouts.versionsRequests++
	if c.timeouts.versionsRequests <= MaxSASLFrames {
		return waiting{}
	}
	return c.refusalDelay()
}
