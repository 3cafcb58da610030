package filter

import (
	"net/netip"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/schema"
	"github.com/headgate/headgate/filter/trace"
)

// Gateway is all that a connection needs of the process around it. No method blocks.
type Gateway interface {
	// Catalog is the listener's policy and its cluster as they stand now. It is never nil.
	Catalog() *policy.Catalog
	// Identity is how the gateway signs in to brokers, or nil if they need no SASL.
	Identity() sasl.Mechanism
	// Refresh has the directory ask the cluster again. It calls done, unless nil, when that has succeeded or failed.
	Refresh(done func())
	// Compute runs job on another goroutine, with fair turns among addresses. It reports false if too many are waiting.
	Compute(from limit.Address, job func()) bool
	// CheckToken verifies a bearer token as Compute would, and then calls done. It reports false if too many are waiting.
	CheckToken(from limit.Address, token string, done func(Token)) bool
	// KeyWithdrawn reports whether a provider has stopped publishing a key. The gateway wakes its connections when one has.
	KeyWithdrawn(policy.Provider, SigningKey) bool
	// Rules returns those of a virtual topic of the last catalog, or nil while a secret that they need is missing.
	Rules(virtualTopic string, direction policy.Access) *schema.Rules
	// Convert is Compute for records, with fair turns among subscriptions.
	Convert(subscription string, job func()) bool
	// Tally counts what schemas have done to records that still went on.
	Tally(subscription, virtualTopic string, counts schema.Counts)
	// DescribeTransaction asks the coordinator for a transactional id's producer id, which is -1 if it has none, and then calls done.
	DescribeTransaction(id string, done func(producerID int64, err error))
	// Limits is what the gateway's connections share.
	Limits() *limit.Group
	// Draining says that the listener is going away, so its connections should close between requests.
	Draining() bool
	// Traces holds the requests that operators follow.
	Traces() *trace.Recorder
	// Report tells the operator.
	Report(Event)
}

// Peer is what the proxy knows of a client's connection.
type Peer struct {
	// Direct is the socket's other end, and Claimed the client that a PROXY header names. Without one they are equal.
	Direct, Claimed netip.AddrPort
}

// Dialled is what a client asked for, which says which broker it wants, and what it showed in its TLS handshake.
type Dialled struct {
	Port        uint16
	ServerName  string
	Certificate policy.Certificate
}
