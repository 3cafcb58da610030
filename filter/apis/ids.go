package apis

import (
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
)

// mayUse is called for the requests that make a broker remember an id, before they rewrite it.
func (x *Exchange) mayUse(kind budget.IDKind, id string) bool {
	if len(id) > exchange.MaxIDLength || x.Limits.MayUse(kind, id) {
		return true // one that is too long ends the connection instead
	}
	x.Refuse([...]string{budget.ConsumerGroup: exchange.TooManyConsumerGroups, budget.TransactionalID: exchange.TooManyTransactionalIDs}[kind], "", id)
	return false
}

// store rewrites a consumer group or transactional id for the broker.
func (x *Exchange) store(id *string) {
	x.Attempt.IDTooLong = x.Attempt.IDTooLong || len(*id) > exchange.MaxIDLength
	*id = x.Subscription.StoredID(*id)
}

// unstore rewrites an id for the client, and reports false if it is another's.
func (x *Exchange) unstore(id *string) (own bool) {
	*id, own = x.Subscription.ClientID(*id)
	return own
}
