package quota

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// Burst is how much unused rate is kept. It covers the time that a throttled client takes to come back.
	Burst = 250 * time.Millisecond
	// fetchShare is how much of the rate one Fetch may ask for, beyond what is unused.
	fetchShare = 100 * time.Millisecond
)

// Bucket counts one subscription's traffic on one virtual topic in one direction, and holds it to the topic's quota.
//
// Traffic is paid for with time. A request goes when all before it are paid for, and books its own likely cost as it
// joins the line. So connections take turns in order of arrival, and together get the rate. What a request then really
// costs corrects the booking, as debt or as credit. With a ledger that time passes on the meter's own clock, its pace.
type Bucket struct {
	Topic     string
	Direction policy.Access
	// Throttled is how many nanoseconds requests were made, or clients told, to wait.
	Messages, Bytes, Throttled atomic.Int64

	set       *BucketSet
	forgotten atomic.Bool
	pace      atomic.Pointer[pace]
	// These are the part of Messages and Bytes whose cost Settle has yet to charge.
	unsettledMessages, unsettledBytes atomic.Int64

	mutex     sync.Mutex
	quota     policy.Quota
	paidUntil time.Time
	last      sample // that cost anything
	// These are for Progress.
	waiting      map[*Throttle]time.Time
	settledCost  time.Duration
	settledUntil time.Time
	// The rest is for the meter's stake, if it is enlisted with a ledger: what has happened since that last looked.
	enlisted, used, spilled bool
	spent                   time.Duration
}

// sample is what a request of some size has cost.
type sample struct {
	cost time.Duration
	size int
}

// scaled foresees the cost of another request. All requests whose size says nothing have size 1.
func (s sample) scaled(size int) time.Duration {
	return time.Duration(min(float64(s.cost)*float64(size)/float64(max(1, s.size)), float64(policy.MaxCost)))
}

// Throttle is one connection's use of a meter. It has at most one place in the line.
type Throttle struct {
	meter *Bucket
	quota policy.Quota

	// turn is zero while the lane has no place. The booking is a guess until the lane has had a cost of its own.
	turn            time.Time
	booked          time.Duration
	size            int
	going           bool
	messages, bytes int64

	countedUntil time.Time
	hasCost      bool
	last         sample
	lastBytes    int64
}

// NewThrottle returns a lane with no place in the line.
func (m *Bucket) NewThrottle() *Throttle { return &Throttle{meter: m} }

// charge moves the end of the line. The caller holds the mutex.
func (m *Bucket) charge(cost time.Duration, reading time.Time) {
	if oldest := reading.Add(-m.pace.Load().kept()); m.paidUntil.Before(oldest) {
		m.paidUntil, m.spilled = oldest, true
	}
	m.paidUntil = m.paidUntil.Add(cost)
}

// Wait takes a place in the line unless the lane has one, and returns how far off its turn is.
// Once that is zero the lane is going, until Settle.
func (l *Throttle) Wait(quota policy.Quota, size int, now time.Time) time.Duration {
	if l.going || !quota.Limits() {
		return 0
	}
	m := l.meter
	if p := m.pace.Load(); quota == l.quota && p.clock(now).Before(l.turn) {
		return p.wait(l.turn.Sub(p.clock(now)))
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if quota != m.quota { // debt at another rate would mean another wait
		m.quota, m.paidUntil, m.last = quota, time.Time{}, sample{}
		m.settledUntil, m.waiting = time.Time{}, nil
	}
	if quota != l.quota {
		*l = Throttle{meter: m, quota: quota}
	}
	m.enlist(now)
	p := m.pace.Load()
	reading := p.clock(now)
	if badGuess := !l.hasCost && m.last.scaled(size) > 2*l.booked; l.turn.IsZero() || badGuess {
		m.paidUntil = m.paidUntil.Add(-l.booked)
		l.size, l.booked = size, l.last.scaled(size)
		if !l.hasCost {
			l.booked = cmp.Or(m.last.scaled(size), p.part(fetchShare))
		}
		m.charge(l.booked, reading)
		l.turn = m.paidUntil.Add(-l.booked)
		l.countWait(p.foresee(l.turn.Sub(reading)), now)
		m.noteWait(l, l.turn, reading)
	}
	l.going = !reading.Before(l.turn)
	return p.wait(l.turn.Sub(reading))
}

// Admitted reports whether the lane's turn has come and is not settled yet.
func (l *Throttle) Admitted() bool { return l.going }

// FetchSize is how many bytes a Fetch may ask for on a lane that is going. A broker returns one batch however small it is.
func (l *Throttle) FetchSize(now time.Time) int {
	p := l.meter.pace.Load()
	share := p.part(fetchShare) + min(max(0, p.clock(now).Sub(l.turn)), p.kept())
	if l.lastBytes > 0 {
		return int(min(float64(l.lastBytes)*float64(share)/float64(max(1, l.last.cost)), math.MaxInt32))
	}
	// Nothing is known of the records' size, and the lane may be one of many that wait for the same new ones. However well
	// they compress, each takes about a byte.
	rate := cmp.Or(min(l.quota.Messages, l.quota.Bytes), l.quota.Messages, l.quota.Bytes)
	return int(min(float64(rate)*p.part(fetchShare).Seconds(), math.MaxInt32))
}

// Count counts traffic.
func (l *Throttle) Count(messages, bytes int64) {
	if l.going {
		l.messages, l.bytes = l.messages+messages, l.bytes+bytes
		l.meter.unsettledMessages.Add(messages)
		l.meter.unsettledBytes.Add(bytes)
	}
	l.meter.Messages.Add(messages)
	l.meter.Bytes.Add(bytes)
}

// Settle gives up the lane's place, and pays for what it has carried since its turn came.
func (l *Throttle) Settle(now time.Time) {
	if l.turn.IsZero() {
		return
	}
	m, cost := l.meter, l.quota.Cost(l.messages, l.bytes)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.unsettledMessages.Add(-l.messages)
	m.unsettledBytes.Add(-l.bytes)
	if m.quota == l.quota {
		reading := m.pace.Load().clock(now)
		m.paidUntil = m.paidUntil.Add(-l.booked)
		m.charge(cost, reading)
		m.noteCost(cost, reading)
		if cost > 0 {
			m.enlist(now)
			m.last, m.spent = sample{cost, l.size}, m.spent+cost
		}
	}
	*l = Throttle{meter: m, quota: l.quota, countedUntil: l.countedUntil, hasCost: true, last: sample{cost, l.size}, lastBytes: l.bytes}
}

// ThrottleTime is how long it is until all that the meter has carried and booked is paid for.
func (l *Throttle) ThrottleTime(now time.Time) time.Duration {
	l.meter.mutex.Lock()
	defer l.meter.mutex.Unlock()
	p := l.meter.pace.Load()
	debt := p.foresee(l.meter.paidUntil.Sub(p.clock(now)))
	l.countWait(debt, now)
	l.meter.noteWait(l, l.meter.paidUntil, p.clock(now))
	return debt
}

// countWait counts time once, whether the client spends it asleep or at the gateway.
func (l *Throttle) countWait(wait time.Duration, now time.Time) {
	if from, until := latest(now, l.countedUntil), now.Add(wait); until.After(from) {
		l.meter.Throttled.Add(int64(until.Sub(from)))
		l.countedUntil = until
	}
}
