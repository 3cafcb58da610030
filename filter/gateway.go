package filter

import (
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// Gateway is all that a connection needs of the process around it. No method blocks.
type Gateway interface {
	auth.Checker
	// Catalog is the listener's current policy, applied to its cluster. It is never nil.
	Catalog() *policy.Catalog
	// Identity is how the gateway authenticates to brokers, or nil if they need no SASL.
	Identity() sasl.Mechanism
	// Refresh has the directory ask the cluster again. It calls done, unless nil, when that has succeeded or failed.
	Refresh(done func())
	// Rules returns those of a virtual topic of the last catalog, or nil while a secret that they need is missing.
	Rules(virtualTopic string, direction policy.Access) *payload.Rules
	// Convert runs a job on records, and shares the goroutines fairly among subscriptions. It reports false if too many are waiting.
	Convert(subscription string, job func()) bool
	// CountRecords counts what schemas have done to the records that were sent on.
	CountRecords(subscription, virtualTopic string, counts payload.Counts)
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
