package budget

import (
	"time"

	"github.com/headgate/headgate/policy"
)

// freeAllowance is how much of each capacity any connection may hold without a reservation.
var freeAllowance = [policy.Resources]int{
	policy.InFlightBytes: 16 << 10, policy.InFlightRecords: 64,
	policy.RequestMemory: UnreservedBytes, policy.WaitingRequests: 2 * UnreservedBytes, policy.AnswerMemory: UnreservedBytes,
}

// Charges is one connection's use of its account's budgets.
//
// Each charge to a rate limit adds to the account's debt, and the connection waits until the debt up to that charge is repaid. So
// connections are served in order, and one that is charged nothing never waits, whatever the debt of the others.
type Charges struct {
	// The connection keeps these current.
	Rules *policy.Security
	Now   time.Time

	account string
	wake    func()
	workers int
	scope   *Scope

	// repaidAt is when the last of the charges to rate limits is repaid, and debtResource is the resource of that charge.
	repaidAt     time.Time
	debtResource policy.Resource
	// precharged is the cost of the work that the current request will cause once it has waited.
	precharged [policy.InFlightBytes]time.Duration

	reservations [policy.StateBytes]*Reservation
	// awaited is the capacity whose reservation has to grow to wanted, which is zero if none has.
	awaited policy.Resource
	wanted  int
	// sent is reserved for the requests that the broker has yet to answer, and current for the request that is about to be sent.
	sent, current InFlight
	// askedForMore says that the current request has asked for more than that, which may be granted at any time.
	askedForMore bool
}

// InFlight is what a broker holds for requests until it has answered them.
type InFlight struct{ Bytes, Records int }

// Add returns the sum.
func (f InFlight) Add(more InFlight) InFlight {
	return InFlight{f.Bytes + more.Bytes, f.Records + more.Records}
}

// NeedsReservation reports whether f is more than a connection may have in flight without a reservation.
func (f InFlight) NeedsReservation() bool {
	return f.Bytes > freeAllowance[policy.InFlightBytes] || f.Records > freeAllowance[policy.InFlightRecords]
}

// NewCharges starts a connection's charges. They call wake, from any goroutine, when a reservation is granted or revoked.
func (b *Budgets) NewCharges(account string, wake func()) *Charges {
	return &Charges{account: account, wake: wake, workers: b.Workers, scope: b.Gateway}
}

// MoveTo says which broker the connection is for. It comes before any resource of a broker is used.
func (c *Charges) MoveTo(scope *Scope) {
	for r, held := range c.reservations {
		if scope != c.scope && policy.Resource(r).PerBroker() {
			held.Shrink(0, c.Now)
			c.reservations[r] = nil
		}
	}
	c.scope = scope
}

// Budget returns the connection's current budget for a resource.
func (c *Charges) Budget(r policy.Resource) policy.Budget {
	budget := c.Rules.Budgets[r]
	switch {
	case r == policy.GatewayWork && budget.Total != policy.NoBudget:
		budget.Total *= c.workers
	case r == policy.BrokerConnections && c.Rules.PerSubscription != policy.Unlimited:
		// A client that restarts may leave a broker connection behind, and a few clients may restart often.
		const spare = 50
		budget.Own = min(budget.Own, 2*c.Rules.PerSubscription+spare)
	}
	return budget
}

// Spend charges a rate limit for work that has been done. A negative amount corrects an earlier charge.
func (c *Charges) Spend(r policy.Resource, amount int) {
	if amount != 0 {
		c.spend(r, amount)
	}
}

// Precharge charges a rate limit for work that the current request is about to cause. That is refunded if the connection ends while it waits.
func (c *Charges) Precharge(r policy.Resource, amount int) {
	if amount != 0 {
		c.precharged[r] += c.spend(r, amount)
	}
}

// Confirm says that the precharged work has been done, so it is not refunded.
func (c *Charges) Confirm(r policy.Resource) { c.precharged[r] = 0 }

// AwaitDebt has the connection wait until its account's whole debt to a rate limit is repaid.
func (c *Charges) AwaitDebt(r policy.Resource) { c.spend(r, 0) }

func (c *Charges) spend(r policy.Resource, amount int) (cost time.Duration) {
	repaidAt, cost := c.scope.Rates[r].Spend(c.account, amount, c.Budget(r), c.Now)
	if amount >= 0 && repaidAt.After(c.repaidAt) {
		c.repaidAt, c.debtResource = repaidAt, r
	}
	return cost
}

// Debt is how long it is until the connection's charges are repaid, and which rate limit takes longest.
func (c *Charges) Debt() (time.Duration, policy.Resource) {
	if !c.repaidAt.After(c.Now) {
		return 0, c.debtResource
	}
	return c.repaidAt.Sub(c.Now), c.debtResource
}

func (c *Charges) reservation(r policy.Resource) *Reservation {
	if c.reservations[r] == nil {
		c.reservations[r] = c.scope.Capacities[r].NewReservation(c.account, c.wake)
	}
	return c.reservations[r]
}

// Reserve asks for size of a capacity in all, and reports whether the connection has it. If not, the connection is queued
// for it, and [Charges.Awaited] returns that capacity.
func (c *Charges) Reserve(r policy.Resource, size int) bool {
	granted := size <= freeAllowance[r] || c.reservation(r).Reserve(size, c.Budget(r), c.Now)
	if !granted {
		c.awaited, c.wanted = r, size
	} else if c.awaited == r {
		c.wanted = 0
	}
	return granted
}

// Awaited is the capacity of the last reservation that was not granted.
func (c *Charges) Awaited() policy.Resource { return c.awaited }

// Queued asks for that reservation again, and reports whether it is still in its queue.
func (c *Charges) Queued() bool { return c.wanted > 0 && !c.Reserve(c.awaited, c.wanted) }

// Shrink lowers what the connection holds of a capacity, and ends its wait for more.
func (c *Charges) Shrink(r policy.Resource, size int) {
	if size <= freeAllowance[r] {
		size = 0
	}
	c.reservations[r].Shrink(size, c.Now)
	if c.awaited == r {
		c.wanted = 0
	}
}

// Set counts memory that is in use already, and so cannot wait for a reservation.
func (c *Charges) Set(r policy.Resource, size int) {
	c.Shrink(r, size)
	if size > freeAllowance[r] {
		c.reservation(r).Grow(size, c.Budget(r), c.Now)
	}
}

// Pressure says how full a capacity is for the connection's account.
func (c *Charges) Pressure(r policy.Resource) Pressure {
	return c.scope.Capacities[r].Pressure(c.account, c.Budget(r))
}

// MostlyFree reports whether less than half of a capacity's total is in use.
func (c *Charges) MostlyFree(r policy.Resource) bool {
	return c.scope.Capacities[r].Used() < c.Budget(r).Total/2
}

// Revoked returns a capacity that the connection must release.
func (c *Charges) Revoked() (r policy.Resource, revoked bool) {
	for r := policy.InFlightBytes; r < policy.StateBytes; r++ {
		if c.reservations[r].Revoked() {
			return r, true
		}
	}
	return 0, false
}

// ReserveBytes is Reserve for what the broker will allocate for the current request.
func (c *Charges) ReserveBytes(size int) bool {
	return c.reserveInFlight(policy.InFlightBytes, c.sent.Bytes, size, &c.current.Bytes)
}

// ReserveRecords is Reserve for the records of the current request. It must come after ReserveBytes, or two requests could
// each wait for what the other holds.
func (c *Charges) ReserveRecords(count int) bool {
	return c.reserveInFlight(policy.InFlightRecords, c.sent.Records, count, &c.current.Records)
}

// reserveInFlight lets one request be larger than the budget, but not several together. Those wait for an answer.
func (c *Charges) reserveInFlight(r policy.Resource, sent, more int, current *int) bool {
	if sent > freeAllowance[r] && sent+more > c.Budget(r).Own {
		c.awaited, c.wanted = r, 0
		return false
	}
	if !c.Reserve(r, sent+more) {
		c.askedForMore = true
		return false
	}
	*current = more
	return true
}

// EndRequest ends the current request. If it was forwarded, pass the result to Release once the broker has answered.
func (c *Charges) EndRequest(forwarded bool) (reserved InFlight) {
	reserved = c.current
	c.current = InFlight{}
	clear(c.precharged[:])
	c.sent = c.sent.Add(reserved)
	if c.askedForMore {
		c.askedForMore = false
		c.Shrink(policy.InFlightBytes, c.sent.Bytes)
		c.Shrink(policy.InFlightRecords, c.sent.Records)
	}
	if !forwarded {
		c.Release(reserved)
		return InFlight{}
	}
	return reserved
}

// Release gives back what was reserved for requests that the broker has answered.
func (c *Charges) Release(answered InFlight) {
	c.sent = c.sent.Add(InFlight{-answered.Bytes, -answered.Records})
	if answered.Bytes > 0 {
		c.Shrink(policy.InFlightBytes, c.sent.Bytes+c.current.Bytes)
	}
	if answered.Records > 0 {
		c.Shrink(policy.InFlightRecords, c.sent.Records+c.current.Records)
	}
}

// Abandon refunds what was precharged for a request that will never be forwarded, and ends its wait for a reservation.
func (c *Charges) Abandon() {
	for r, cost := range c.precharged {
		if cost > 0 && c.repaidAt.After(c.Now) {
			c.scope.Rates[r].Refund(c.account, cost)
		}
	}
	clear(c.precharged[:])
	if c.wanted > 0 {
		c.reservations[c.awaited].Shrink(c.wanted-1, c.Now)
		c.wanted = 0
	}
}

// LeaveBroker releases all that the connection holds at its broker. A broker notices a close only once it has answered
// the request in progress, so the account stays charged until then.
func (c *Charges) LeaveBroker(noticedAt time.Time) {
	for r, held := range c.reservations {
		if policy.Resource(r).PerBroker() {
			held.ReleaseAt(noticedAt, c.Now)
		}
	}
}

// Close is LeaveBroker, and also releases all that the connection holds in the gateway.
func (c *Charges) Close(noticedAt time.Time) {
	c.LeaveBroker(noticedAt)
	for _, held := range c.reservations {
		held.Shrink(0, c.Now)
	}
}
