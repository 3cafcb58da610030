package filter

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

// versionsTimeout is how long ApiVersions waits for a directory that is still starting. It then gets the gateway's own
// table, since clients take a close at this point for a very old broker or a wrong password.
const versionsTimeout = 2 * time.Second

func (c *Conn) answerVersions(header wire.RequestHeader) error {
	cluster := c.session.Catalog.Cluster
	if header.Version > 0 && !apis.Offers(cluster, header.Key, header.Version) {
		if err := c.out.requests.Need(header.Size); err != nil {
			return err
		}
		c.out.requests.Drop(header.Size)
		c.answer(wire.ResponseFrame(header.CorrelationID, apis.VersionsTooNew()))
		return nil
	}
	if cluster == nil && !c.transparent() && c.awaitDirectory(versionsTimeout) {
		return errWait
	}
	request := kmsg.NewPtrApiVersionsRequest()
	if err := c.consume(header, request); err != nil {
		return err
	}
	c.session.NoteSoftware(request.ClientSoftwareName)
	if c.transparent() {
		c.relayVersions(header, request)
		return nil
	}
	response := apis.Versions(cluster, request)
	if response.ErrorCode == 0 && c.misrouted(request) {
		response = request.ResponseKind().(*kmsg.ApiVersionsResponse)
		response.ErrorCode = kerr.RebootstrapRequired.Code
	}
	c.answer(wire.ResponseFrame(header.CorrelationID, response))
	return nil
}

// misrouted reports whether the client meant another cluster or broker (KIP-1242). Strangers cannot use it to guess ids.
func (c *Conn) misrouted(request *kmsg.ApiVersionsRequest) bool {
	if c.signIn != nil || request.ClusterID == nil || c.clusterID == "" {
		return false
	}
	broker := c.route().BrokerID
	return *request.ClusterID != c.clusterID || broker != policy.AnyBroker && broker != request.NodeID
}

// noteVersions slows a client that loops on ApiVersions as it would one that loops on a refusal. No broker paces either.
func (c *Conn) noteVersions() {
	if c.intake.versions++; c.intake.versions > MaxSignInFrames {
		if wait := c.usage.account.NoteRefusal(c.countedAddress(), c.now); wait > 0 {
			c.hold = hold{until: c.now.Add(wait)}
		}
	}
}
