package apis

import (
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// This is what a broker keeps, writes and computes for the members of the groups in which it assigns the partitions.

// steadyHeartbeat is larger than any heartbeat that leaves its member unchanged. A larger one may have a new rack.
const steadyHeartbeat = 512

// mayStoreMember counts a member, and the partitions of the sources that it subscribes to.
func (x *Exchange) mayStoreMember(group string, joined budget.Item, sources []string, partitionSize int) bool {
	var topics []budget.Item
	names := budget.Item{Key: partKey(joined.Key, subscriptionItem)}
	for _, source := range sources {
		topics = append(topics, x.partitionsItem(source, partitionSize, 1))
		names.Size += recordSize + 2*len(source)
	}
	if !x.mayStore(group, membersOwner(group, longestSession), joined, names) {
		return false
	}
	x.Attempt.Declared.Written = x.Header.Size + names.Size
	grown, ok := x.storeState(group, groupOwner(group), append(topics, itself(group))...)
	x.chargeNewPartitions(grown / partitionSize)
	return ok
}

// chargeNewPartitions charges for a first assignment of so many partitions, and in a share group for their state.
func (x *Exchange) chargeNewPartitions(count int) {
	const each = 10 * time.Microsecond
	x.Spend(exchange.Times(each, count), 0)
	x.Charges.Spend(policy.StateWrites, count*recordSize)
}

// mayStoreRegex counts a member's regex. A broker matches one that is new to the group against every topic.
func (x *Exchange) mayStoreRegex(group string, joined budget.Item, source string) bool {
	if !x.mayStore(group, membersOwner(group, longestSession), budget.Item{Key: partKey(joined.Key, regexItem), Size: 2 * len(source)}) {
		return false
	}
	x.Attempt.Declared.Written += len(source)
	grown, ok := x.storeState(group, groupOwner(group), budget.Item{Key: keyOf(regexItem, source), Size: memberSize + 2*len(source)})
	if grown > 0 {
		x.Spend(exchange.Times(regexMatch, len(source)*(1+len(x.Catalog.Cluster.Topics))), 0)
	}
	return ok
}

// followMember updates a member's stored state after the broker has accepted its heartbeat.
func (x *Exchange) followMember(group string, joined budget.Item, epoch int32, givenID *string) {
	switch {
	case epoch == leavingEpoch:
		x.Charges.Remove(keyOf(membersState, group), joined.Key, partKey(joined.Key, subscriptionItem), partKey(joined.Key, regexItem))
	case epoch == joiningEpoch && givenID != nil:
		x.renameMember(membersOwner(group, longestSession), joined, memberKey(*givenID))
	}
}

// noteAssigned counts a topic that a member has been assigned, which is the only sign of one that a regex has matched.
// The broker has it already, so a subscription with no room for it is charged at its rate of writes instead.
func (x *Exchange) noteAssigned(group string, sourceID policy.TopicID, partitions int) {
	const bytesWritten = 8
	written := partitions * bytesWritten
	if t := x.Catalog.BySourceID(x.Subscription, policy.Consume, sourceID); t != nil {
		item := x.partitionsItem(t.Source, assignedSize, partitions)
		if _, ok := x.Charges.Store(policy.StateBytes, groupOwner(group), item); !ok {
			written += item.Size
		}
	}
	x.Charges.Spend(policy.StateWrites, written)
}
