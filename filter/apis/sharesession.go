package apis

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// MaxSharePartitions is for one share session, which is what one member reads from one broker.
const MaxSharePartitions = 4096

const openingEpoch, closingEpoch = 0, -1

var (
	errShareSessionTooLarge = fmt.Errorf("%w: the share session has more than %d partitions", exchange.ErrLimit, MaxSharePartitions)
	// A broker has room for few share sessions, and when a connection ends it frees only the last that was opened on it.
	errSecondShareMember = fmt.Errorf("%w: a connection carries the share session of one member", exchange.ErrLimit)
)

// shareSession follows the connection's share session. A ShareFetch names only what has changed, and is answered for all
// that the session holds. So the broker's session is kept to those of the client's partitions that may be fetched now.
type shareSession struct {
	member
	// wanted is the session as the client believes it to be, and atBroker as it is, under the sources' ids.
	wanted, atBroker partitionSet
}

type partitionKey struct {
	topic     policy.TopicID
	partition int32
}

type partitionSet map[partitionKey]bool

// after gives the partitions that the client wants once it has sent request.
func (session *shareSession) after(request *kmsg.ShareFetchRequest) partitionSet {
	wanted := partitionSet{}
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			wanted[partitionKey{t.TopicID, p.Partition}] = true
		}
	}
	if request.ShareSessionEpoch == openingEpoch {
		return wanted
	}
	maps.Copy(wanted, session.wanted)
	for _, t := range request.ForgottenTopicsData {
		for _, p := range t.Partitions {
			delete(wanted, partitionKey{t.TopicID, p})
		}
	}
	return wanted
}

// byTopic lists each topic with its partitions, in order.
func (set partitionSet) byTopic() iter.Seq2[policy.TopicID, []int32] {
	keys := slices.SortedFunc(maps.Keys(set), func(a, b partitionKey) int {
		return cmp.Or(bytes.Compare(a.topic[:], b.topic[:]), cmp.Compare(a.partition, b.partition))
	})
	return func(yield func(policy.TopicID, []int32) bool) {
		var partitions []int32
		for i, key := range keys {
			partitions = append(partitions, key.partition)
			if i+1 < len(keys) && keys[i+1].topic == key.topic {
				continue
			}
			if !yield(key.topic, partitions) {
				return
			}
			partitions = nil
		}
	}
}

type acknowledgements = map[partitionKey][]kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch

// moveSession makes request carry acks, and take the broker's session from the partitions that it has to others.
// A broker adds every partition that is listed, and then removes the forgotten ones.
func moveSession(request *kmsg.ShareFetchRequest, from, to partitionSet, acks acknowledgements) {
	listed, forgotten := partitionSet{}, partitionSet{}
	for key := range to {
		if !from[key] {
			listed[key] = true
		}
	}
	for key := range acks {
		listed[key] = true
	}
	for _, set := range []partitionSet{from, listed} {
		for key := range set {
			if !to[key] {
				forgotten[key] = true
			}
		}
	}
	request.Topics, request.ForgottenTopicsData = nil, nil
	for topic, partitions := range listed.byTopic() {
		request.Topics = append(request.Topics, kmsg.ShareFetchRequestTopic{TopicID: topic, Partitions: each(partitions,
			func(p int32) kmsg.ShareFetchRequestTopicPartition {
				return kmsg.ShareFetchRequestTopicPartition{Partition: p, AcknowledgementBatches: acks[partitionKey{topic, p}]}
			})})
	}
	for topic, partitions := range forgotten.byTopic() {
		request.ForgottenTopicsData = append(request.ForgottenTopicsData, kmsg.ShareFetchRequestForgottenTopicsData{TopicID: topic, Partitions: partitions})
	}
}
