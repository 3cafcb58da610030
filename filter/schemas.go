package filter

import (
	"fmt"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// schemas is a connection as its session's [exchange.Schemas].
type schemas Conn

func (c *schemas) Rules(v *policy.VirtualTopic, direction policy.Access) *payload.Rules {
	return c.gateway.Rules(v.Name(), direction)
}

// Converted reports what a consumer is not shown. A Produce that is refused says so itself.
func (c *schemas) Converted(part *payload.Part, direction policy.Access) {
	topic := part.Topic.Virtual.Name()
	if part.Counts != (payload.Counts{}) {
		c.gateway.CountRecords(c.usage.account.Subscription, topic, part.Counts)
	}
	report := func(reason string, err error) {
		c.events.reportEvent(Event{Kind: Refused, Reason: reason, Topic: topic, Err: err})
	}
	if part.Counts.Withheld > 0 {
		report(exchange.RecordWithheld, fmt.Errorf("%d in partition %d of %q", part.Counts.Withheld, part.Partition, part.Topic.Name))
	}
	if direction == policy.Consume && part.Verdict == payload.Waiting {
		report(exchange.SchemaUnavailable, fmt.Errorf("partition %d of %q waits at offset %d", part.Partition, part.Topic.Name, part.FirstUnsentOffset))
	}
}
