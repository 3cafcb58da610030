package filter

import "time"

// clock is the time of the call in progress, and the earliest deadline of the connection.
type clock struct {
	now time.Time
	// nextDeadline may be earlier than any deadline that still stands, which costs one needless wake. It is zero if there is none.
	nextDeadline time.Time
}

// wakeBy makes sure of a wake no later than deadline, unless that is zero.
func (c *clock) wakeBy(deadline time.Time) {
	if !deadline.IsZero() && (c.nextDeadline.IsZero() || deadline.Before(c.nextDeadline)) {
		c.nextDeadline = deadline
	}
}

func (c *clock) deadlineReached() bool {
	return !c.nextDeadline.IsZero() && !c.now.Before(c.nextDeadline)
}

// overdue reports whether deadline has come, and otherwise asks for a wake when it does. A zero deadline never comes.
func (c *clock) overdue(deadline time.Time) bool {
	if deadline.IsZero() {
		return false
	}
	if !c.now.Before(deadline) {
		return true
	}
	c.wakeBy(deadline)
	return false
}
