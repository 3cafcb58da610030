package limit

import (
	"maps"
	"time"

	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

// Flow is one subscription's use of one virtual topic in one direction.
type Flow struct {
	Subscription, Topic string
	Direction           policy.Access
}

// Traffic is what the token buckets of a flow have counted.
type Traffic struct {
	Messages, Bytes int64
	Throttled       time.Duration
}

// Traffic sums each flow over its accounts, since each of a broker's users has its own. Dropped ones still count.
func (g *Group) Traffic() map[Flow]Traffic {
	accounts, sums := g.accountsAndDropped()
	for _, a := range accounts {
		for _, b := range a.Buckets() {
			addTraffic(sums, a.Subscription, b)
		}
	}
	return sums
}

// accountsAndDropped takes both at one moment, so that no account is in both or in neither.
func (g *Group) accountsAndDropped() ([]*Account, map[Flow]Traffic) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.listAccounts(), maps.Clone(g.dropped)
}

func addTraffic(sums map[Flow]Traffic, subscription string, b *quota.Bucket) {
	flow := Flow{subscription, b.Topic, b.Direction}
	sum := sums[flow]
	sums[flow] = Traffic{sum.Messages + b.Messages.Load(), sum.Bytes + b.Bytes.Load(), sum.Throttled + time.Duration(b.Throttled.Load())}
}
