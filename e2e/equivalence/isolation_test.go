//go:build e2e

package equivalence

import (
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Every connection here has the same client id, and share and consumer group members have the same member id too.
func TestNothingThatASubscriptionSendsTouchesAnothersGroupsOrTransactionsOfTheSameId(t *testing.T) {
	neighbour := subscription(globex)
	neighbour.ids = viaGateway.ids
	for name, establish := range map[string]func(*client){
		"classic":     func(c *client) { c.offsetCommit(8); c.stable(3) },
		"idle":        func(c *client) { c.offsetCommit(8) },
		"consumer":    func(c *client) { c.consumerGroupHeartbeat(1) },
		"share":       func(c *client) { c.share(1) },
		"idle-share":  func(c *client) { c.alterShareGroupOffsets(0) },
		"transaction": func(c *client) { c.addPartitionsToTxn(3) },
	} {
		owner := newClient(t, viaGateway, "same-"+name)
		establish(owner)
		before := owner.snapshot()
		// The neighbour tries the owner's id, and the name that it has in Kafka, with the owner's member and producer ids.
		for _, id := range []string{owner.id, owner.idPrefix + owner.id} {
			otherClient := newClient(t, neighbour, "")
			otherClient.id = id
			otherClient.interfere(owner.privateIDs())
			if changes := compare(before, owner.snapshot()); len(changes) > 0 {
				t.Errorf("%s, under the id %s: %q", name, id, changes)
			}
		}
		// From the owner the same requests do have an effect.
		owner.interfere(owner.privateIDs())
		if maps.Equal(before, owner.snapshot()) {
			t.Errorf("%s: the requests change nothing even for their owner", name)
		}
	}
}

func (c *client) snapshot() transcript {
	c.seen = transcript{}
	c.inspect()
	return maps.Clone(c.seen)
}

// privateIDs are what Kafka has told only the client: its member id and its producer id.
func (c *client) privateIDs() (member string, producer int64) {
	member = memberID
	if members := c.ask("own", &kmsg.DescribeGroupsRequest{Groups: []string{c.id}}).(*kmsg.DescribeGroupsResponse).Groups[0].Members; len(members) > 0 {
		member = members[0].MemberID
	}
	described, _ := cluster.Admin.DescribeTransactions(c.t.Context(), c.idPrefix+c.id)
	return member, described[c.idPrefix+c.id].ProducerID
}

// interfere sends requests that would end or change the groups and the transaction of the client's id.
func (c *client) interfere(member string, producer int64) {
	const leaving = -1
	for _, request := range []kmsg.Request{
		&kmsg.LeaveGroupRequest{Version: 2, Group: c.id, MemberID: member},
		&kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: c.id, MemberID: member, MemberEpoch: leaving, RebalanceTimeoutMillis: -1},
		&kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: c.id, MemberID: member, MemberEpoch: leaving},
		&kmsg.OffsetDeleteRequest{Group: c.id, Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: orders, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}}}},
		&kmsg.DeleteShareGroupOffsetsRequest{GroupID: c.id, Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: orders}}},
		&kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{c.id}},
		&kmsg.AddOffsetsToTxnRequest{Version: 3, TransactionalID: c.id, ProducerID: producer, Group: c.id},
		&kmsg.EndTxnRequest{Version: 3, TransactionalID: c.id, ProducerID: producer},
		initRequest(4, &c.id),
	} {
		c.ask("interfering", request)
	}
	c.commit("interfering", 8, each([]string{orders}, c.topic))
}
