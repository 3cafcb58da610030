package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const shareVersion = 1

func shareCases() []benchCase {
	return []benchCase{
		bulkCase("share-fetch/bulk", shareLoad(batch{records: 1000, size: kibibyte, codec: "none"})),
		requestCase("share-fetch/one-record", shareLoad(oneRecord.batch)),
	}
}

// shareLoad writes a batch straight to the broker and acquires it through the proxy, since a share group reads nothing twice.
func shareLoad(b batch) load {
	topics := numbered(2, topic{name: fmt.Sprint("shared-", b.records), partitions: 1})
	return load{kind: "share", topics: topics, single: true, open: func(t testbed.T, p *proxy, _ int) exchange {
		own := p.ownTopic(topics)
		records := b.encode()
		write := produce(testbed.Connect(t, p.broker, nil), []testbed.Topic{{Name: own.source()}}, 1, byName, records)
		member := joinShareGroup(t, p, own)
		exchange := func() (int, error) {
			if _, err := write(); err != nil {
				return 0, err
			}
			acquired, err := member.acquire()
			if err != nil {
				return 0, err
			}
			return len(acquired), checkCount("bytes", len(acquired), len(records))
		}
		// The group starts wherever the partition ends when its first fetch arrives.
		testbed.Eventually(t, func() error { _, err := member.acquire(); return err })
		return exchange
	}}
}

type shareMember struct {
	conn  *testbed.Conn
	topic testbed.Topic
	// request is the next of its session.
	request *kmsg.ShareFetchRequest
}

func joinShareGroup(t testbed.T, p *proxy, wanted topic) *shareMember {
	conn := p.connect(t)
	group := rand.Text()
	id := rand.Text()
	found := p.lookUp(t, conn, []topic{wanted})[0]
	heartbeat := &kmsg.ShareGroupHeartbeatRequest{Version: shareVersion, GroupID: group, MemberID: id, SubscribedTopicNames: []string{found.Name}}
	testbed.Eventually(t, func() error {
		// The first search for a coordinator creates its topic.
		testbed.MustAsk[*kmsg.FindCoordinatorResponse](t, conn, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: group})
		response := testbed.MustAsk[*kmsg.ShareGroupHeartbeatResponse](t, conn, heartbeat)
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
		heartbeat.MemberEpoch = response.MemberEpoch
		if response.Assignment == nil || len(response.Assignment.TopicPartitions) == 0 {
			return errors.New("the member has no partition")
		}
		return nil
	})
	return &shareMember{conn: conn, topic: found, request: &kmsg.ShareFetchRequest{
		Version: shareVersion, GroupID: &group, MemberID: &id, MaxWaitMillis: 500, MinBytes: 1, MaxBytes: 2 * mebibyte, MaxRecords: 1000, BatchSize: 1000,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: found.ID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}}
}

// acquire accepts the records that it returned last, and returns the next.
func (m *shareMember) acquire() (records []byte, err error) {
	response, err := ask[*kmsg.ShareFetchResponse](m.conn, m.request)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	m.request.ShareSessionEpoch++
	next := &m.request.Topics[0].Partitions[0]
	next.AcknowledgementBatches = nil
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := checkPartition([]testbed.Topic{m.topic}, "", topic.TopicID, cmp.Or(partition.ErrorCode, partition.AcknowledgeErrorCode)); err != nil {
				return nil, err
			}
			records = partition.Records
			for _, acquired := range partition.AcquiredRecords {
				const accept = 1
				next.AcknowledgementBatches = append(next.AcknowledgementBatches, kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch{
					FirstOffset: acquired.FirstOffset, LastOffset: acquired.LastOffset, AcknowledgeTypes: []int8{accept},
				})
			}
		}
	}
	return records, nil
}
