package filter

import (
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/policy"
)

// usage is one connection's [exchange.Limits]. It applies the quotas and the limits on ids of its subscription's account.
type usage struct {
	conn    *Conn
	account *limit.Account
	// throttles are by direction and virtual topic.
	throttles [2]map[string]*topicThrottle
	// attempt counts the attempts at requests.
	attempt uint64
	// admitted holds, by direction, the throttles that have admitted the current request.
	admitted [2][]*quota.Throttle

	transaction lastTransaction
	sampler     sampler

	lastProducer *int64
	// newProducer says that the current request has brought a new producer id, and knownProducer that the last Produce did
	// not, so that the next need not ask whether it may.
	newProducer, knownProducer bool
}

var _ exchange.Limits = (*usage)(nil)

// topicThrottle is a quota.Throttle with what one attempt has found. All the topics under one quota get the same answer
// within an attempt, although another goroutine may meanwhile change the token bucket's rate or remove it.
type topicThrottle struct {
	*quota.Throttle

	attempt    uint64
	wait       time.Duration
	partitions int
}

// throttle returns the connection's throttle for the route's virtual topic.
func (u *usage) throttle(r *exchange.Route) *topicThrottle {
	t, cached := r.QuotaState.(*topicThrottle)
	if !cached {
		t = u.findThrottle(r.Virtual.Name(), r.Direction)
		r.QuotaState = t
	}
	if t.attempt != u.attempt {
		t.attempt, t.wait, t.partitions = u.attempt, 0, 0
		if t.Removed() {
			t.Throttle = u.account.Bucket(r.Virtual.Name(), r.Direction).NewThrottle()
		}
	}
	return t
}

func (u *usage) findThrottle(name string, direction policy.Access) *topicThrottle {
	t := u.throttles[direction][name]
	if t == nil {
		if u.throttles[direction] == nil {
			u.throttles[direction] = map[string]*topicThrottle{}
		}
		t = &topicThrottle{Throttle: u.account.Bucket(name, direction).NewThrottle(), attempt: u.attempt}
		u.throttles[direction][name] = t
	}
	return t
}

func (u *usage) Wait(r *exchange.Route) time.Duration {
	t := u.throttle(r)
	if t.Admitted() || t.wait > 0 {
		return t.wait
	}
	size := 1
	if r.Direction == policy.Produce {
		size = u.conn.request.entry.Header.Size
	}
	t.wait = t.Wait(r.Virtual.Quota(r.Direction), size, u.conn.now)
	if t.Admitted() {
		u.admitted[r.Direction] = append(u.admitted[r.Direction], t.Throttle)
	}
	return t.wait
}

func (u *usage) FetchSize(r *exchange.Route) int { return u.throttle(r).FetchSize(u.conn.now) }

func (u *usage) AddPartitions(r *exchange.Route, more int) int {
	t := u.throttle(r)
	t.partitions += more
	return t.partitions
}

func (u *usage) Debt(r *exchange.Route) time.Duration { return u.throttle(r).ThrottleTime(u.conn.now) }

func (u *usage) CountTraffic(r *exchange.Route, messages, bytes int64) {
	u.throttle(r).Count(messages, bytes)
}

// settle charges the quotas for what one direction's request has carried.
func (u *usage) settle(direction policy.Access) {
	for _, t := range u.admitted[direction] {
		t.Settle(u.conn.now)
	}
	u.admitted[direction] = u.admitted[direction][:0]
}

// release ends the connection's use of every quota.
func (u *usage) release() {
	for _, throttles := range u.throttles {
		for _, t := range throttles {
			t.Close(u.conn.now)
		}
	}
}

func (u *usage) NoteProducer(id int64) {
	if perMinute := u.conn.rules().ProducerIDsPerMinute; perMinute != policy.Unlimited && (u.lastProducer == nil || id != *u.lastProducer) {
		u.lastProducer = new(id)
		u.newProducer = u.account.NoteProducer(id, perMinute, u.conn.now) || u.newProducer
	}
}

// produced charges the quotas for a Produce that has been consumed.
func (u *usage) produced() {
	u.settle(policy.Produce)
	u.knownProducer, u.newProducer = !u.newProducer, false
}

func (u *usage) ProducerWait(asking bool) time.Duration {
	if perMinute := u.conn.rules().ProducerIDsPerMinute; perMinute != policy.Unlimited && (asking || !u.knownProducer) {
		return u.account.ProducerWait(perMinute, u.conn.now)
	}
	return 0
}

func (u *usage) MayUse(kind budget.IDKind, id string) bool {
	most := u.conn.rules().MaxConsumerGroups
	if kind == budget.TransactionalID {
		most = u.conn.rules().MaxTransactionalIDs
	}
	return u.account.MayUse(kind, id, most, u.conn.now)
}

func (u *usage) ShouldInspect() bool {
	oneIn := u.conn.rules().InspectOneIn
	return oneIn != policy.Unlimited && (u.sampler.next(oneIn) || u.account.InspectsAll(u.conn.now))
}

func (u *usage) InspectAll() { u.account.InspectAll(u.conn.now) }

func (u *usage) TryInspect(inspection *records.Inspection) bool {
	return u.conn.offloader().inspectInline(inspection)
}
