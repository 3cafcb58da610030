package filter

import (
	"errors"
	"time"

	"github.com/headgate/headgate/filter/policy"
)

const (
	// brokerGrace is how long a client has to authenticate to a broker before a newcomer can take its socket. It is also
	// the longest that a newcomer waits for one. So clients that start together take turns, and a flood delays nobody for long.
	brokerGrace = 2 * time.Second
	brokerRetry = 50 * time.Millisecond
)

var (
	errAtCapacity    = because("capacity", "the gateway is near its capacity, and closed a connection that had not authenticated")
	errFairShare     = because("fair_share", "the gateway is full, and a subscription with fewer connections needed this one's slot")
	errTotalLimit    = because("total_limit", "the gateway is full, and the subscription has its fair share of the connections")
	errBrokerSockets = because("unauthenticated_broker_limit", "too many newer connections are waiting to authenticate to a broker")
)

// followSlot closes a connection that has been evicted. A newcomer is using its slot already, so it gets little time.
func (c *Conn) followSlot() {
	switch s := c.signIn; {
	case s != nil && s.atBroker.Lost():
		c.abandon(Overloaded, errBrokerSockets)
	case !c.slot.Lost():
		return
	case c.seat != nil:
		c.end(Overloaded, errFairShare)
	case s.paced && !c.closing.started():
		// The gateway made it wait, so it is not made to pay for that.
		s.paced, c.hold.until = false, c.now
		c.slot.Release()
		c.slot = c.gateway.Limits().Slots.Take(c.countedAddress(), c.wake)
		return
	default:
		c.abandon(Overloaded, errAtCapacity)
	}
	c.evict()
}

// evict hurries a connection that is closing.
func (c *Conn) evict() {
	if s := &c.closing; !s.evicted {
		s.evicted, s.urgent, s.deadline = true, true, c.now.Add(RevokeTimeout)
	}
}

// reserveBrokerSocket counts a client that has not authenticated among those at a broker. It reports false if that has to wait.
func (c *Conn) reserveBrokerSocket() bool {
	s := c.signIn
	if c.seat != nil || s.atBroker != nil {
		return true
	}
	if s.brokerBy.IsZero() {
		s.brokerBy = c.now.Add(brokerGrace)
	}
	grace := brokerGrace
	if !c.now.Before(s.brokerBy) {
		grace = 0
	}
	s.atBroker = c.gateway.Limits().AtBroker.EnterWithin(c.rules().UnauthenticatedAtBroker, grace, c.countedAddress(), c.wake, c.now)
	if s.atBroker == nil {
		c.delaySignIn(brokerRetry, nil)
	}
	return s.atBroker != nil
}

// refuseSlot closes a client that is over a connection limit, after the close delay. Told that it has failed, it would
// give up. Told that it has succeeded, it would take writes with acks=0 for delivered, so one that may write is told
// nothing. Any other is told that it has succeeded, because KafkaJS gives up on a close before the verdict too.
func (c *Conn) refuseSlot(p *proof, reply []byte, why error) {
	route := c.route()
	bootstrap := route.BrokerID == policy.AnyBroker && !route.Address.IsValid()
	if bootstrap || !c.credential.Subscription.Grants(policy.Produce) {
		c.replySASL(p, reply)
	}
	kind := Overloaded
	if errors.Is(why, errNoSeat) {
		kind = ClientFault
	}
	c.report(kind, why)
	c.closing.retriable = true
	c.startClosing(delayed)
}
