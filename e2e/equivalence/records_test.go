//go:build e2e

package equivalence

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// batch is made once, so that both sides' logs hold the same timestamps.
var batch = testbed.Batch([]byte("first"), []byte("second"))

func produceRequest(version int16, topics ...testbed.Topic) *kmsg.ProduceRequest {
	request := testbed.ProduceRequest(version, topics[0], 0, batch)
	request.Topics = each(topics, func(t testbed.Topic) kmsg.ProduceRequestTopic {
		return testbed.ProduceRequest(version, t, 0, batch).Topics[0]
	})
	return request
}

func (c *client) produce(version int16) {
	c.eachMix(func(step string, topics []testbed.Topic) {
		request := produceRequest(version, topics...)
		c.ask(step, request)
		if version >= 3 {
			c.sendUnanswered(step, request)
		}
	})
	request := produceRequest(version, c.topic(orders))
	partition := &request.Topics[0].Partitions[0]
	partition.Partition = 9
	c.ask("no such partition", request)
	partition.Partition = 0
	partition.Records[len(partition.Records)-1]++
	c.ask("corrupt", request)
}

// sendUnanswered writes with acks=0, and records whether the connection outlives that.
func (c *client) sendUnanswered(step string, request *kmsg.ProduceRequest) {
	request.Acks = 0
	conn := c.authenticate(c.t)
	// Conn expects an answer to all that it numbers.
	_, err := conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 0))
	testbed.Must(c.t, err)
	_, err = testbed.Ask[kmsg.Response](conn, testbed.MetadataRequest(12, orders))
	c.seen[heading(step+" with acks=0", request)+"closed"] = fmt.Sprint(err != nil)
}

func (c *client) fetch(version int16) {
	c.eachMix(func(step string, topics []testbed.Topic) {
		request := testbed.FetchRequest(version, topics[0], 0, 0)
		request.Topics = each(topics, func(t testbed.Topic) kmsg.FetchRequestTopic { return testbed.FetchRequest(version, t, 0, 0).Topics[0] })
		c.ask(step, request)
		request.IsolationLevel = 1
		c.ask(step+" read_committed", request)
	})
	c.ask("out of range", testbed.FetchRequest(version, c.topic(orders), 0, 1<<40))

	request := testbed.FetchRequest(version, c.topic(orders), 0, 0)
	request.SessionEpoch = 0
	c.ask("opening a session", request)
	request.SessionID, request.SessionEpoch = 12345, 1
	c.ask("in an unknown session", request)

	request = testbed.FetchRequest(version, c.topic(orders), 0, 0)
	request.ReplicaID = 2
	if version >= 15 {
		request.ReplicaState.ID = 2
	}
	c.ask("as a replica", request)
}

func (c *client) listOffsets(version int16) {
	c.eachMix(func(step string, topics []testbed.Topic) {
		for when, timestamp := range map[string]int64{" latest": -1, " earliest": -2, " by time": 1} {
			c.ask(step+when, &kmsg.ListOffsetsRequest{
				Version: version, ReplicaID: -1, TimeoutMillis: 30000,
				Topics: each(topics, func(t testbed.Topic) kmsg.ListOffsetsRequestTopic {
					return kmsg.ListOffsetsRequestTopic{Topic: t.Name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: timestamp}}}
				}),
			})
		}
	})
}

func (c *client) offsetForLeaderEpoch(version int16) {
	c.eachMix(func(step string, topics []testbed.Topic) {
		c.ask(step, &kmsg.OffsetForLeaderEpochRequest{
			Version: version, ReplicaID: -1,
			Topics: each(topics, func(t testbed.Topic) kmsg.OffsetForLeaderEpochRequestTopic {
				return kmsg.OffsetForLeaderEpochRequestTopic{Topic: t.Name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}}}
			}),
		})
	})
}
