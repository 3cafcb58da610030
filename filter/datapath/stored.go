package datapath

import (
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/policy"
)

// Nearly every batch names a producer that the budget has already counted for its partition. The budget's storage is shared
// by all of a broker's connections, and notes a use only to the second. So a route remembers what each partition has stored,
// and asks again only for another item or in another second.

// storedKind is something that a broker keeps for a partition.
type storedKind struct {
	resource policy.Resource
	owner    budget.Owner
	// slot is its position in a storedItems.
	slot int
}

var (
	// producerStates last for Kafka's default producer.id.expiration.ms.
	producerStates = &storedKind{policy.ProducerStates, budget.Owner{Lifetime: 24 * time.Hour}, 0}
	// logSegments are counted for Kafka's default retention.
	logSegments = &storedKind{policy.LogSegments, budget.Owner{Lifetime: 7 * 24 * time.Hour}, 1}
)

// storedItems has the last item of each kind that one partition has stored.
type storedItems [2]storedItem

type storedItem struct {
	id int64
	// second is the Unix time at which it was stored, plus one so that it is never zero.
	second int64
}

// maxStoredPartitions bounds the partitions for which one connection's routes remember that.
const maxStoredPartitions = 4096

// partitionItem identifies an item in the budget. It has no padding, and so hashes in one step.
type partitionItem struct {
	topic         budget.Key
	partition, id int64
}

// store counts an item of the current batch's partition, if the budget has room for it. added is 1 for a new one.
func (b *batchRules) store(kind *storedKind, id int64) (added int, ok bool) {
	r, target := b.check.route, b.check.target
	partition, item := int(target.partition), storedItem{id, b.now/1000 + 1}
	if r != nil && partition >= 0 && partition < len(r.stored) && r.stored[partition][kind.slot] == item {
		return 0, true
	}
	key := budget.KeyOf(partitionItem{target.topic, int64(partition), id})
	added, ok = b.Charges.Store(kind.resource, kind.owner, budget.Item{Key: key, Size: 1})
	if ok && r != nil && b.resolver.table.tryReserveStored(r, partition) {
		r.stored[partition][kind.slot] = item
	}
	return added, ok
}

// tryReserveStored makes room in r for a partition, unless the table has too many.
func (t *routeTable) tryReserveStored(r *route, partition int) bool {
	more := partition + 1 - len(r.stored)
	if partition < 0 || more > maxStoredPartitions-t.storedPartitions {
		return false
	}
	if more > 0 {
		r.stored = append(r.stored, make([]storedItems, more)...)
		t.storedPartitions += more
	}
	return true
}
