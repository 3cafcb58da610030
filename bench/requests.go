package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A naming says whether requests identify a topic by ID or by name, which depends on their version.
type naming struct {
	name                         string
	produceVersion, fetchVersion int16
}

var (
	byID    = naming{"id", 13, 17}
	byName  = naming{"name", 12, 12}
	namings = []naming{byID, byName}
)

var errShortResponse = errors.New("the response is short")

// ask gives each request the full timeout, however old its connection is.
func ask[R kmsg.Response](conn *testbed.Conn, request kmsg.Request) (R, error) {
	_ = conn.SetDeadline(time.Now().Add(testbed.Timeout)) // fails only on a closed connection, as Ask then does
	return testbed.Ask[R](conn, request)
}

// produce writes one batch to each of the topics' partitions.
func produce(conn *testbed.Conn, topics []testbed.Topic, partitions int, n naming, records []byte) exchange {
	request := &kmsg.ProduceRequest{Version: n.produceVersion, Acks: -1, TimeoutMillis: int32(testbed.Timeout.Milliseconds())}
	written := make([]kmsg.ProduceRequestTopicPartition, partitions)
	for i := range written {
		written[i] = kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: records}
	}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: topic.Name, TopicID: topic.ID, Partitions: written})
	}
	return func() (int, error) {
		response, err := ask[*kmsg.ProduceResponse](conn, request)
		if err != nil {
			return 0, err
		}
		answered := 0
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := checkPartition(topics, topic.Topic, topic.TopicID, partition.ErrorCode); err != nil {
					return 0, err
				}
				answered++
			}
		}
		return answered * len(records), checkCount("partitions", answered, len(topics)*partitions)
	}
}

// A partitionCheck is given the batches that came for one partition, and returns how many bytes of payload they are.
type partitionCheck func(partition []byte) (int, error)

// fetch reads all that the topics' partitions hold.
func fetch(conn *testbed.Conn, topics []testbed.Topic, partitions int, n naming, check partitionCheck) exchange {
	request := kmsg.NewPtrFetchRequest()
	request.Version = n.fetchVersion
	read := make([]kmsg.FetchRequestTopicPartition, partitions)
	for i := range read {
		read[i] = kmsg.NewFetchRequestTopicPartition()
		read[i].Partition = int32(i)
		read[i].PartitionMaxBytes = 2 * mebibyte
	}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: topic.Name, TopicID: topic.ID, Partitions: read})
	}
	return func() (int, error) {
		response, err := ask[*kmsg.FetchResponse](conn, request)
		if err != nil {
			return 0, err
		}
		answered, carried := 0, 0
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := checkPartition(topics, topic.Topic, topic.TopicID, partition.ErrorCode); err != nil {
					return 0, err
				}
				payload, err := check(partition.RecordBatches)
				if err != nil {
					return 0, err
				}
				answered, carried = answered+1, carried+payload
			}
		}
		return carried, checkCount("partitions", answered, len(topics)*partitions)
	}
}

// checkPartition fails if a proxy refused the request or did not rewrite the topic's name. Either would make it seem fast.
func checkPartition(asked []testbed.Topic, name string, id [16]byte, code int16) error {
	if !slices.ContainsFunc(asked, func(topic testbed.Topic) bool { return name == topic.Name || name == "" && id == topic.ID }) {
		return fmt.Errorf("the response is about %q (id %x), which was not asked for", name, id)
	}
	return kerr.ErrorForCode(code)
}

func checkCount(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%w: it has %d %s, want %d", errShortResponse, got, what, want)
	}
	return nil
}

func countBatches(partition []byte) (batches int, err error) {
	const lengthAt, lengthCovers = 8, 12
	for ; len(partition) > 0; batches++ {
		size := lengthCovers
		if len(partition) >= size {
			size += int(binary.BigEndian.Uint32(partition[lengthAt:]))
		}
		if len(partition) < size {
			return 0, fmt.Errorf("%w: a batch is cut off", errShortResponse)
		}
		partition = partition[size:]
	}
	return batches, nil
}
