// Package exchange holds what every Kafka API needs to relay a request and its answer: the client's grants, the cost of
// a request, refusals, and the state of one exchange. Package datapath builds on it for the APIs that carry records, and
// package apis for all others.
package exchange

import (
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// Client is an authenticated client as its requests see it. Its connection keeps the exported fields current.
type Client struct {
	Catalog      *policy.Catalog
	Subscription *policy.Subscription
	Limits       Limits
	Charges      *budget.Charges
	Schemas      Schemas
	Now          time.Time
}

// Route is a topic that a connection produces to or consumes.
type Route struct {
	*policy.Topic

	Direction policy.Access
	// QuotaState belongs to [Limits], which keeps there what it would otherwise look up for each request.
	QuotaState any
}

// Limits is told what a client uses, and says when it must wait.
type Limits interface {
	// Wait is how long it is until the route's quota admits a request. Within one attempt its answer stays the same.
	Wait(r *Route) time.Duration
	// FetchSize is the most that a fetch which has been admitted may ask for.
	FetchSize(r *Route) int
	// AddPartitions counts more partitions under the route's quota, and returns how many this attempt has counted there.
	AddPartitions(r *Route, more int) int
	// Debt is how long the next request would wait.
	Debt(r *Route) time.Duration
	// CountTraffic counts traffic that has passed.
	CountTraffic(r *Route, messages, bytes int64)

	// NoteProducer counts a producer id.
	NoteProducer(id int64)
	// ProducerWait is how long a request that is asking for a producer id waits, or a Produce that could bring a new one.
	ProducerWait(asking bool) time.Duration
	// ShouldInspect says whether to read the next batch's records. After InspectAll it says so of every batch, for a long time.
	ShouldInspect() bool
	InspectAll()
	// TryInspect runs an inspection at once, and reports false if it is too large for that.
	TryInspect(inspection *records.Inspection) bool
	// LearnTransaction records the producer id that the coordinator has given to a transactional id. UseTransaction reports
	// whether that is the id which a write has. Both take the transactional id as the broker stores it.
	LearnTransaction(id string, producerID int64)
	UseTransaction(id []byte, producerID int64) bool
	// MayUse reports whether the subscription has room for a consumer group or transactional id.
	MayUse(kind budget.IDKind, id string) bool
}

// Schemas supplies the rules for a topic's records, and is told the result of applying them.
type Schemas interface {
	// Rules is nil while the gateway lacks a secret that they need.
	Rules(v *policy.VirtualTopic, direction policy.Access) *payload.Rules
	// Converted is told of each partition whose records have been through the rules.
	Converted(part *payload.Part, direction policy.Access)
}

// Transparent reports whether the listener leaves authentication and authorization to the brokers.
func (c *Client) Transparent() bool { return c.Catalog.Policy.Authentication == policy.AtBroker }

// Advertise replaces a broker's real address with the listener's. It reports false if the listener cannot reach the broker.
func (c *Client) Advertise(brokerID int32, host *string, port *int32) (ok bool) {
	*host, *port, ok = c.Catalog.Advertise(brokerID, *host)
	return ok
}
