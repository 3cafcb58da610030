package quota

import (
	"maps"
	"time"
)

// Progress is how far a meter has come, at one moment.
type Progress struct {
	// Messages and Bytes leave out the requests whose cost is not known yet.
	Messages, Bytes int64
	// Cost is the time that the quota takes to allow all that traffic, and Unpaid the part of it that has yet to pass.
	Cost, Unpaid time.Duration
	// Waiting says that a connection is waiting for the quota, at the gateway or asleep as it was told.
	Waiting bool
}

// Progress lets a reader spread a large batch over the time that its client waits for it.
func (m *Bucket) Progress(now time.Time) Progress {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	reading := m.pace.Load().clock(now)
	maps.DeleteFunc(m.waiting, func(_ *Throttle, until time.Time) bool { return !until.After(reading) })
	return Progress{
		Messages: m.Messages.Load() - m.unsettledMessages.Load(), Bytes: m.Bytes.Load() - m.unsettledBytes.Load(),
		Cost: m.settledCost, Unpaid: max(0, m.settledUntil.Sub(reading)), Waiting: len(m.waiting) > 0,
	}
}

// noteWait records until when, on the meter's clock, a connection waits. The caller holds the mutex.
func (m *Bucket) noteWait(l *Throttle, until, reading time.Time) {
	if !until.After(reading) {
		delete(m.waiting, l)
		return
	}
	if m.waiting == nil {
		m.waiting = map[*Throttle]time.Time{}
	}
	m.waiting[l] = until
}

// noteCost is charge without the bookings of the requests that still wait. The caller holds the mutex.
func (m *Bucket) noteCost(cost time.Duration, reading time.Time) {
	m.settledCost += cost
	m.settledUntil = latest(m.settledUntil, reading.Add(-m.pace.Load().kept())).Add(cost)
}

// Close settles the lane of a connection that has ended, and so waits no more.
func (l *Throttle) Close(now time.Time) {
	l.Settle(now)
	l.meter.mutex.Lock()
	defer l.meter.mutex.Unlock()
	delete(l.meter.waiting, l)
}
