package filter

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/policy"
)

const (
	// ReservationTimeout is how long a request may wait for room. It is the request timeout of Kafka's own client.
	ReservationTimeout = 30 * time.Second
	// reservationRetry is how often it asks again, which lets the room of others expire or be revoked.
	reservationRetry = 250 * time.Millisecond
	// usualQueueing is a wait for room that is not reported: the request could have waited as long in the broker's own queue.
	usualQueueing = time.Second
	// abandonedWork is how long a broker is taken to go on with a large request whose client has left.
	abandonedWork = 2 * time.Second
)

// overBudget is the error about a resource, whose reason is the resource's name.
func overBudget(r policy.Resource, what string) error {
	return reason.Errorf(r.String(), "%s; the setting is %s, under security.budget and security.totalBudget", what, r.Setting())
}

// openCharges starts to charge the connection to an account, once the client has authenticated. On a transparent listener,
// it is already connected to its broker by then.
func (c *Conn) openCharges(account *limit.Account) {
	c.charges = c.gateway.Limits().Budgets.NewCharges(account.Name(), c.wake)
	c.charges.Rules, c.charges.Now = c.rules(), c.now
	c.session.Charges, c.memory.charges = c.charges, c.charges
	if c.link.dialled() {
		c.chargeTo(c.link.crossing.broker)
		c.charges.Set(policy.BrokerConnections, 1)
	}
}

// chargeTo has the connection use the budgets of one broker.
func (c *Conn) chargeTo(brokerID int32) {
	c.link.crossing.broker = brokerID
	if c.charges != nil {
		c.charges.MoveTo(c.gateway.Limits().Budgets.At(budget.Broker{Cluster: c.clusterID, ID: brokerID}))
	}
}

// awaitBudget has the current request wait until its charges are paid, or else until there is room for it.
func (c *Conn) awaitBudget(e *entry) (waiting, error) {
	if owed, rate := c.charges.Debt(); owed > 0 {
		e.BudgetWait += owed
		c.reportThrottled(rate, owed)
		return waitUntil(wait.Budget, c.now.Add(owed)), nil
	}
	c.request.reservingSince = cmp.Or(c.request.reservingSince, c.now)
	capacity, waited := c.charges.Awaited(), c.now.Sub(c.request.reservingSince)
	if waited >= usualQueueing {
		e.BudgetWait = max(e.BudgetWait, waited)
		c.reportThrottled(capacity, waited)
	}
	if waited >= ReservationTimeout {
		return waiting{}, &serverError{Overloaded, overBudget(capacity, fmt.Sprintf("a request has found no room for %v", ReservationTimeout))}
	}
	c.wakeBy(c.now.Add(reservationRetry))
	return waitFor(wait.Budget), nil
}

// noteDebt tells the account how long the client is throttled. The client may spend that time with no request at the gateway.
func (c *Conn) noteDebt() {
	if c.charges == nil {
		return
	}
	if owed, rate := c.charges.Debt(); owed > 0 {
		c.usage.account.NoteBudgetWait(rate, c.now.Add(owed))
	}
}

// reportThrottled reports each request once.
func (c *Conn) reportThrottled(r policy.Resource, delay time.Duration) {
	c.usage.account.NoteBudgetWait(r, c.now)
	if !c.request.throttleReported {
		c.request.throttleReported = true
		c.events.report(Throttled, overBudget(r, fmt.Sprint("a request waits ", max(delay, time.Millisecond).Round(time.Millisecond))))
	}
}

// chargeForDial charges once for a broker connection, and reports whether the subscription has paid for it and has room for it.
func (c *Conn) chargeForDial() bool {
	if c.link.state < linkCharged {
		c.link.state = linkCharged
		c.charges.Precharge(policy.BrokerWork, int(exchange.BrokerConnection))
	}
	owed, _ := c.charges.Debt()
	return owed == 0 && c.charges.Reserve(policy.BrokerConnections, 1)
}

// keepReservation stores a request's in-flight reservation in its entry, to be released with the answer. A write with acks=0
// gets no answer, so its reservation goes to the next request that does.
func (c *Conn) keepReservation(e *entry) {
	l := &c.link
	l.reservedForAcksZero = l.reservedForAcksZero.Add(c.charges.EndRequest(e.Outcome != exchange.Answered))
	if e.Outcome == exchange.Forwarded {
		e.reserved, l.reservedForAcksZero = l.reservedForAcksZero, budget.InFlight{}
	}
}

// confirmWrites sends ApiVersions after writes with acks=0, because only an answer shows that the broker is done with them and
// their reservation can be released. It must go before the next write starts: that write may have to wait for the same budget,
// and nothing else can be sent while it streams.
func (c *Conn) confirmWrites() {
	l := &c.link
	switch {
	case !l.reservedForAcksZero.NeedsReservation() || c.session.RequestBytesLeft() > 0 || l.state == linkAuthenticating:
	case !l.ready(c.now):
		c.authenticateToBroker()
	default:
		ask(c, &kmsg.ApiVersionsRequest{}, func(*kmsg.ApiVersionsResponse) error { return nil })
		c.queue.tail.reserved, l.reservedForAcksZero = l.reservedForAcksZero, budget.InFlight{}
	}
}

// noteAbandoned works out when the broker will notice a close. It reads nothing while it has a request, such as a long
// poll, and may have taken the next before it learns that the first answer went nowhere.
func (c *Conn) noteAbandoned() {
	head := c.queue.head
	if head == nil || c.broker.ended {
		return
	}
	var next time.Duration
	for e := head.next; e != nil; e = e.next {
		next = max(next, e.MaxBrokerWait)
	}
	c.link.noticedAt = head.Started.Add(head.MaxBrokerWait + next)
	for e := head; e != nil; e = e.next {
		if done := c.now.Add(abandonedWork); e.reserved.NeedsReservation() && done.After(c.link.noticedAt) {
			c.link.noticedAt = done
		}
	}
}

// followReservations closes a connection whose reservation has been revoked for another subscription.
func (c *Conn) followReservations() {
	if c.charges == nil {
		return
	}
	r, revoked := c.charges.Revoked()
	if revoked && r == policy.AnswerMemory && c.memory.expected > 0 {
		c.memory.expected = 0
		c.memory.chargeAnswers()
		r, revoked = c.charges.Revoked()
	}
	if !revoked || c.ending.urgency == evicted || r == policy.AnswerMemory && c.memory.mayStillRead() {
		return
	}
	if r == policy.AnswerMemory {
		// The broker has sent records in vain, and the client may be about to ask for them again.
		c.charges.Spend(policy.BrokerWork, int(exchange.UnreadAnswer))
		c.abandon(Overloaded, overBudget(r, "the client has left its answers unread while others need the memory"))
	} else {
		c.end(Overloaded, overBudget(r, "the connection's room has gone to another"))
	}
	c.ending.evict(c.now)
}
