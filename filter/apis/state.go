package apis

import (
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/policy"
)

// These estimate what coordinators keep in memory, beside names and opaque bytes. Each of those is counted twice, since
// Java may keep a character in two bytes.
const (
	ownerSize, memberSize, offsetSize = 1 << 10, 512, 256
	// A group of the newer protocols keeps something for every partition that it subscribes to.
	assignedSize, sharedSize = 128, 1 << 10
	transactionPartitionSize = 192
	// recordSize is that of a record in an internal topic, beside its names.
	recordSize = 64
)

// These are Kafka's defaults, or above them.
const (
	offsetsRetention, transactionalIDExpiry = 7 * 24 * time.Hour, 7 * 24 * time.Hour
	// longestSession is for the protocols in which the broker chooses it.
	longestSession = 10 * time.Minute
	// longestJoin is how long a broker keeps a new member waiting for a rebalance.
	longestJoin = 5 * time.Minute
)

// stateName identifies stored state by the names that the client uses.
type stateName struct {
	kind   stateKind
	name   string
	number int64
}

type stateKind uint8

const (
	// A consumer group's offsets and partitions outlast its members.
	groupState stateKind = iota
	membersState
	transactionState
	openTransactionState

	ownItem
	topicItem
	regexItem
	memberItem
	staticMemberItem
	newMemberItem
	subscriptionItem
	assignmentItem
	largestTransactionItem
)

func keyOf(kind stateKind, name string) budget.Key {
	return budget.KeyOf(stateName{kind: kind, name: name})
}

func groupOwner(group string) budget.Owner {
	return budget.Owner{Key: keyOf(groupState, group), Lifetime: offsetsRetention, Together: true}
}

func membersOwner(group string, lifetime time.Duration) budget.Owner {
	return budget.Owner{Key: keyOf(membersState, group), Lifetime: min(lifetime, offsetsRetention)}
}

func transactionOwner(id string) budget.Owner {
	return budget.Owner{Key: keyOf(transactionState, id), Lifetime: transactionalIDExpiry, Together: true}
}

// itself is the item that counts a group or a transactional id, even if nothing is stored under it.
func itself(id string) budget.Item {
	return budget.Item{Key: keyOf(ownItem, ""), Size: ownerSize + 2*len(id)}
}

// memberKey names a static member too, since a broker lets that leave its instance id out.
func memberKey(memberID string) budget.Key { return keyOf(memberItem, memberID) }

// instanceKey is a static member's key until the broker has given it a member id, and from then on its alias.
func instanceKey(instanceID string) budget.Key { return keyOf(staticMemberItem, instanceID) }

// findMember is memberKey for a request that may have no member id. The broker makes a new member for each that has no
// instance id either.
func (x *Exchange) findMember(group, memberID string, instanceID *string) budget.Key {
	switch {
	case memberID != "":
		return memberKey(memberID)
	case instanceID != nil:
		return x.Charges.Resolve(keyOf(membersState, group), instanceKey(*instanceID))
	}
	return budget.KeyOf(stateName{kind: newMemberItem, number: x.serial()})
}

// renameMember moves a member to the id that the broker has given it.
func (x *Exchange) renameMember(owner budget.Owner, joined budget.Item, given budget.Key) {
	if given != joined.Key {
		x.Charges.Rename(owner.Key, joined.Key, given)
		x.Charges.Store(policy.StateBytes, owner, budget.Item{Key: given, Size: joined.Size}) // it may have expired meanwhile
	}
}

// mayStore reports whether the subscription has room for what a request makes a coordinator keep under that id.
func (x *Exchange) mayStore(id string, under budget.Owner, items ...budget.Item) bool {
	_, ok := x.storeState(id, under, items...)
	return ok
}

// storeState is mayStore, and also says how much of that is new.
func (x *Exchange) storeState(id string, under budget.Owner, items ...budget.Item) (grown int, ok bool) {
	grown, ok = x.Charges.Store(policy.StateBytes, under, items...)
	if !ok && x.Refusal.Reason == "" {
		x.Refuse(policy.StateBytes.String(), "", id)
		x.Refusal.Detail = x.Charges.Shortage(policy.StateBytes)
	}
	return grown, ok
}

// partitionsItem is what a group keeps for the partitions of a source topic, at so many bytes each.
func (x *Exchange) partitionsItem(source string, each, atLeast int) budget.Item {
	return budget.Item{Key: keyOf(topicItem, source), Size: each * max(atLeast, x.Catalog.Cluster.Partitions[source])}
}

// mayShare counts the state that a share group has for every partition of these topics.
func (x *Exchange) mayShare(group string, topics routes) bool {
	items := each(topics, func(t *policy.Topic) budget.Item { return x.partitionsItem(t.Source, sharedSize, 1) })
	return x.mayStore(group, groupOwner(group), append(items, itself(group))...)
}

// touchMember notes that a member is alive, and with it its group.
func (x *Exchange) touchMember(group string, member budget.Key) {
	x.Charges.Touch(keyOf(groupState, group))
	x.Charges.Touch(keyOf(membersState, group), member, partKey(member, subscriptionItem), partKey(member, regexItem), keyOf(assignmentItem, ""))
}

// touchClassicMember is touchMember for the requests that renew a classic member's session.
func (x *Exchange) touchClassicMember(group, memberID string, instanceID *string) {
	x.touchMember(group, memberKey(memberID))
	if instanceID != nil { // the gateway may not have seen the answer to its JoinGroup
		x.Charges.Touch(keyOf(membersState, group), instanceKey(*instanceID))
	}
}

// partKey names a part of a member that a heartbeat can change by itself.
func partKey(member budget.Key, part stateKind) budget.Key {
	return budget.KeyOf(stateName{kind: part, number: int64(member)})
}

// forgetGroup releases the state of a deleted group, for which the broker writes a tombstone for each of its offsets.
func (x *Exchange) forgetGroup(group string) {
	x.Charges.Spend(policy.StateWrites, x.Charges.Size(keyOf(groupState, group))/offsetSize*recordSize)
	x.Charges.RemoveOwner(keyOf(groupState, group))
	x.Charges.RemoveOwner(keyOf(membersState, group))
}

// partitionOf identifies a partition in a budget.
type partitionOf struct {
	topic     budget.Key
	partition int32
}
