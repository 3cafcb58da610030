package limit

import (
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

// Account is what one subscription uses of a gateway: its connections, its token buckets and its IDs.
type Account struct {
	Subscription string
	// User is empty unless the broker authenticated the clients. Several accounts then have one subscription.
	User string

	*admission.ConnectionSet
	*quota.BucketSet
	budget.IDTracker

	// The group's mutex guards these. lookedUp says that the account has been asked for since the last Forget, and
	// usedAt is when a Forget last found it in use.
	lookedUp bool
	usedAt   time.Time

	inspectUntil atomic.Int64 // in Unix time
	// budgetWaits has, for each resource, when the last wait for it ends, in Unix nanoseconds.
	budgetWaits [policy.Resources]atomic.Int64
}

func newAccount(subscription, user string, g *Group) *Account {
	return &Account{
		Subscription: subscription, User: user,
		ConnectionSet: g.connections.NewConnectionSet(subscription, user),
		BucketSet:     g.shares.NewBucketSet(subscription, user),
	}
}

// Name is unique among accounts, since a subscription's name holds no dot.
func (a *Account) Name() string { return a.Subscription + "." + a.User }

// NoteBudgetWait records that a request waits for a budget, at least until then. It may be called on nil.
func (a *Account) NoteBudgetWait(r policy.Resource, until time.Time) {
	if a != nil && until.UnixNano() > a.budgetWaits[r].Load() {
		a.budgetWaits[r].Store(until.UnixNano())
	}
}

// BudgetWaits lists the resources for which a request has waited, or will wait, after that moment.
func (a *Account) BudgetWaits(after time.Time) (resources []policy.Resource) {
	for r := range policy.Resources {
		if a.budgetWaits[r].Load() > after.UnixNano() {
			resources = append(resources, r)
		}
	}
	return resources
}
