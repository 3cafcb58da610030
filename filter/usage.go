package filter

import (
	"time"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

// usage charges what one connection does to its subscription's account.
type usage struct {
	conn    *Conn
	account *limit.Account
	lanes   [2]map[string]*limit.Lane // by direction and virtual topic
	// recent spares the look-up when a topic is asked about several times in a row.
	recent [2]struct {
		topic *policy.Topic
		lane  *limit.Lane
	}
	// going holds, by direction, the lanes whose turn the request in progress is using.
	going [2][]*limit.Lane

	lastProducer *int64
	// newProducer says that the request in hand has brought a new producer id, and settledProducer that the last Produce did
	// not, so that the next need not ask whether it may.
	newProducer, settledProducer bool
}

var _ apis.Limits = (*usage)(nil)

func (u *usage) lane(t *policy.Topic, direction policy.Access) *limit.Lane {
	recent := &u.recent[direction]
	if recent.topic != t || recent.lane.Forgotten() {
		recent.topic, recent.lane = t, u.laneOf(t.Virtual.Name(), direction)
	}
	return recent.lane
}

func (u *usage) laneOf(name string, direction policy.Access) *limit.Lane {
	lane := u.lanes[direction][name]
	if lane == nil || lane.Forgotten() {
		if u.lanes[direction] == nil {
			u.lanes[direction] = map[string]*limit.Lane{}
		}
		lane = u.account.Meter(name, direction).NewLane()
		u.lanes[direction][name] = lane
	}
	return lane
}

func (u *usage) Wait(t *policy.Topic, direction policy.Access) time.Duration {
	lane := u.lane(t, direction)
	if lane.Going() {
		return 0
	}
	size := 1
	if direction == policy.Produce {
		size = u.conn.intake.current.Header.Size
	}
	wait := lane.Wait(t.Virtual.Quota(direction), size, u.conn.now)
	if lane.Going() {
		u.going[direction] = append(u.going[direction], lane)
	}
	return wait
}

func (u *usage) FetchSize(t *policy.Topic) int {
	return u.lane(t, policy.Consume).FetchSize(u.conn.now)
}

func (u *usage) Debt(t *policy.Topic, direction policy.Access) time.Duration {
	return u.lane(t, direction).Debt(u.conn.now)
}

func (u *usage) Carry(t *policy.Topic, direction policy.Access, messages, bytes int64) {
	u.lane(t, direction).Carry(messages, bytes)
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
			lane.Settle(u.conn.now)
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

func (u *usage) MayUse(kind limit.IDKind, id string) bool {
	most := u.conn.rules().MaxConsumerGroups
	if kind == limit.TransactionalID {
		most = u.conn.rules().MaxTransactionalIDs
	}
	return u.account.MayUse(kind, id, most, u.conn.now)
}

func (u *usage) NoteDecoded(entries int) { u.account.Spend(limit.Decoding, entries, u.conn.now) }

func (u *usage) DecodeWait() time.Duration { return u.account.Spend(limit.Decoding, 0, u.conn.now) }
