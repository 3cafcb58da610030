package filter

import (
	"math/rand/v2"
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/quota"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/policy"
)

// usage charges what one connection does to its subscription's account.
type usage struct {
	conn    *Conn
	account *limit.Account
	lanes   [2]map[string]*lane // by direction and virtual topic
	// recent spares the look-up when a topic is asked about several times in a row.
	recent [2]struct {
		topic *policy.Topic
		lane  *lane
	}
	// attempt counts the calls of Request. One walks a frame twice and must come to the same size, so it is given the same
	// answers, although another goroutine may meanwhile change a meter's pace or forget it.
	attempt uint64
	// going holds, by direction, the lanes whose turn the request in progress is using.
	going [2][]*quota.Throttle

	transaction lastTransaction

	lastProducer *int64
	// newProducer says that the current request has brought a new producer id, and settledProducer that the last Produce did
	// not, so that the next need not ask whether it may.
	newProducer, settledProducer bool
}

var _ apis.Limits = (*usage)(nil)

// lane is a quota.Throttle with what the current attempt has learnt of it.
type lane struct {
	*quota.Throttle

	attempt    uint64
	wait       time.Duration
	partitions int
}

func (u *usage) lane(t *policy.Topic, direction policy.Access) *lane {
	recent := &u.recent[direction]
	if recent.topic != t {
		recent.topic, recent.lane = t, u.laneOf(t.Virtual.Name(), direction)
	}
	l := recent.lane
	if l.attempt != u.attempt {
		*l = (lane{Throttle: l.Throttle, attempt: u.attempt})
		if l.Removed() {
			l.Throttle = u.account.Bucket(t.Virtual.Name(), direction).NewThrottle()
		}
	}
	return l
}

func (u *usage) laneOf(name string, direction policy.Access) *lane {
	l := u.lanes[direction][name]
	if l == nil {
		if u.lanes[direction] == nil {
			u.lanes[direction] = map[string]*lane{}
		}
		l = &lane{Throttle: u.account.Bucket(name, direction).NewThrottle(), attempt: u.attempt}
		u.lanes[direction][name] = l
	}
	return l
}

func (u *usage) Wait(t *policy.Topic, direction policy.Access) time.Duration {
	l := u.lane(t, direction)
	if l.Admitted() || l.wait > 0 {
		return l.wait
	}
	size := 1
	if direction == policy.Produce {
		size = u.conn.request.entry.Header.Size
	}
	l.wait = l.Wait(t.Virtual.Quota(direction), size, u.conn.now)
	if l.Admitted() {
		u.going[direction] = append(u.going[direction], l.Throttle)
	}
	return l.wait
}

func (u *usage) FetchSize(t *policy.Topic) int {
	return u.lane(t, policy.Consume).FetchSize(u.conn.now)
}

func (u *usage) AddPartitions(t *policy.Topic, more int) int {
	l := u.lane(t, policy.Consume)
	l.partitions += more
	return l.partitions
}

func (u *usage) Debt(t *policy.Topic, direction policy.Access) time.Duration {
	return u.lane(t, direction).ThrottleTime(u.conn.now)
}

func (u *usage) Carry(t *policy.Topic, direction policy.Access, messages, bytes int64) {
	u.lane(t, direction).Count(messages, bytes)
}

// settle ends the turns of one direction's request.
func (u *usage) settle(direction policy.Access) {
	for _, lane := range u.going[direction] {
		lane.Settle(u.conn.now)
	}
	u.going[direction] = u.going[direction][:0]
}

// release gives up every place in every line.
func (u *usage) release() {
	for _, lanes := range u.lanes {
		for _, lane := range lanes {
			lane.Close(u.conn.now)
		}
	}
}

func (u *usage) NoteProducer(id int64) {
	if perMinute := u.conn.rules().ProducerIDsPerMinute; perMinute != policy.Unlimited && (u.lastProducer == nil || id != *u.lastProducer) {
		u.lastProducer = new(id)
		u.newProducer = u.account.NoteProducer(id, perMinute, u.conn.now) || u.newProducer
	}
}

// produced ends a Produce.
func (u *usage) produced() {
	u.settle(policy.Produce)
	u.settledProducer, u.newProducer = !u.newProducer, false
}

func (u *usage) ProducerWait(asking bool) time.Duration {
	if perMinute := u.conn.rules().ProducerIDsPerMinute; perMinute != policy.Unlimited && (asking || !u.settledProducer) {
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
	return oneIn != policy.Unlimited && (rand.IntN(oneIn) == 0 || u.account.InspectsAll(u.conn.now))
}

func (u *usage) InspectAll() { u.account.InspectAll(u.conn.now) }
