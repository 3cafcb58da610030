package filter

import (
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
)

var (
	errAtCapacity = reason.Errorf("capacity", "the gateway is near its capacity, and closed a connection that had not authenticated")
	errFairShare  = reason.Errorf("fair_share", "the gateway is full, and a subscription with fewer connections needed this one's slot")
	errTotalLimit = reason.Errorf("total_limit", "the gateway is full, and the subscription has its fair share of the connections")
)

// followSlot closes a connection that has been evicted. A newcomer is using its slot already, so it gets little time.
func (c *Conn) followSlot() {
	switch {
	case c.authentication != nil && c.authentication.brokerTicket.Evicted():
		c.abandon(Overloaded, errBrokerSockets)
	case !c.slot.Evicted():
		return
	case c.admitted != nil:
		c.end(Overloaded, errFairShare)
	case c.wait.Reason == wait.Backoff:
		c.authentication.endBackoff()
		c.slot.Release()
		c.slot = c.gateway.Limits().Slots.Take(c.countedAddress(), c.wake)
		return
	default:
		c.abandon(Overloaded, errAtCapacity)
	}
	c.ending.evict(c.now)
}
