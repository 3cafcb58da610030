package datapath

import (
	"bytes"
	"time"

	"github.com/headgate/headgate/policy"
)

// stalledRetry is how soon a ShareFetch tries again a topic whose records cannot be converted.
const stalledRetry = 250 * time.Millisecond

// SharePlan is the data path's part in a ShareFetch, whose request package apis decodes: which topics may be fetched, how
// much may be asked for, and what the answer will need.
type SharePlan struct {
	x        *Transfer
	resolver resolver
	limits   fetchLimits
	// granted are the topics that go to the broker, and fetched those of them that are more than acknowledged.
	granted, fetched []*route
	refused          []refusedTopic
}

// NewSharePlan starts an attempt at a ShareFetch. The transfer does not change until the plan's Commit.
func (x *Transfer) NewSharePlan() *SharePlan {
	return &SharePlan{x: x, resolver: x.newResolver(policy.Consume, true), limits: fetchLimits{size: MaxFetchBytes}}
}

// AddTopic returns the topic that the client means by id. If there is none, the answer will refuse these partitions, and
// the acknowledgements of those that have any.
func (p *SharePlan) AddTopic(id policy.TopicID, partitions []int32, hasAcknowledgements func(partition int32) bool) *policy.Topic {
	r, code := p.resolver.resolve(id[:])
	if r == nil {
		p.refused = append(p.refused, refusedTopic{nameOrID: bytes.Clone(id[:]), code: code, partitions: partitions, acknowledged: hasAcknowledgements})
		return nil
	}
	p.granted = append(p.granted, r)
	return r.Topic
}

// TryFetch fetches the topic that was granted last, unless its quota or its rules make it wait. A request that acquires
// no records never waits.
func (p *SharePlan) TryFetch(acquires bool) bool {
	r := p.granted[len(p.granted)-1]
	if acquires {
		// A broker gives up on a record after a few deliveries, so none is acquired that could not be sent on.
		if rules, converts := p.x.rulesOf(r); converts && rules.Stalled(p.x.Subscription.Name, p.x.Now) {
			p.limits.retryWithin(stalledRetry)
			return false
		}
		share := p.x.fetchShare(&p.limits, r)
		if share == 0 {
			return false
		}
		p.limits.size = min(p.limits.size, share) // one size serves all the partitions, and any of them could use it up
	}
	p.limits.converts = p.limits.converts || r.converts
	p.fetched = append(p.fetched, r)
	return true
}

// Delay is how much longer the request waits at the gateway. It is positive only if no topic can be fetched yet.
func (p *SharePlan) Delay(maxWait int32) time.Duration {
	if len(p.fetched) > 0 {
		return 0
	}
	return p.x.fetchDelay(&p.limits, maxWait)
}

// Limit lowers what the request asks for.
func (p *SharePlan) Limit(asked FetchSizes) FetchSizes { return p.x.limitFetch(asked, &p.limits) }

// Commit prepares for the answer, once the request has gone to the broker.
func (p *SharePlan) Commit() {
	for _, r := range p.granted {
		p.x.routes.add(r)
	}
	p.resolver = resolver{} // so that a long poll does not keep the route cache alive
	p.x.share, p.x.refused = p, p.refused
}
