package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

func initProducerID(x *Exchange, request *kmsg.InitProducerIDRequest) plan[*kmsg.InitProducerIDResponse] {
	refuse := func(err *kerr.Error) plan[*kmsg.InitProducerIDResponse] {
		return answer(func(response *kmsg.InitProducerIDResponse) {
			response.ErrorCode, response.ProducerID, response.ProducerEpoch = err.Code, -1, -1
		})
	}
	switch id := request.TransactionalID; {
	case id == nil && !x.Subscription.Grants(policy.Produce):
		x.Refuse(exchange.NoProduceGrant, "", "")
		return refuse(kerr.ClusterAuthorizationFailed)
	case id != nil && *id == "": // the broker would not see that the id is empty once it has a prefix
		return refuse(kerr.InvalidRequest)
	case id != nil && int64(request.TransactionTimeoutMillis) > x.Catalog.Policy.Security.MaxTransactionTimeout.Milliseconds():
		x.Refuse(exchange.TransactionTooLong, "", *id)
		return refuse(kerr.InvalidTransactionTimeout)
	case id != nil && (!x.mayUse(budget.TransactionalID, *id) || !x.mayStore(*id, transactionOwner(*id), itself(*id))):
		return refuse(kerr.TransactionalIDAuthorizationFailed)
	case id != nil:
		x.Attempt.Declared.Written = recordSize + len(*id)
		x.store(id)
	}
	p := forward(func(response *kmsg.InitProducerIDResponse) {
		if response.ErrorCode != 0 {
			return
		}
		if request.TransactionalID == nil {
			response.ProducerID = x.Subscription.ProducerID(response.ProducerID) // its batches then need no change
		} else {
			x.Limits.LearnTransaction(*request.TransactionalID, response.ProducerID)
		}
		x.Limits.NoteProducer(response.ProducerID)
	})
	p.throttle = x.Limits.ProducerWait(true)
	return p
}

func addPartitionsToTxn(x *Exchange, request *kmsg.AddPartitionsToTxnRequest) plan[*kmsg.AddPartitionsToTxnResponse] {
	type (
		asked    = kmsg.AddPartitionsToTxnRequestTopic
		answered = kmsg.AddPartitionsToTxnResponseTopic
	)
	field := func(t *answered) topicField { return byName(&t.Topic) }
	refuse := func(t asked, code int16) answered {
		return answered{Topic: t.Topic, Partitions: each(t.Partitions, func(partition int32) kmsg.AddPartitionsToTxnResponseTopicPartition {
			return kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: partition, ErrorCode: code}
		})}
	}
	topics := splitByGrant(x, policy.Produce, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	if len(topics.refused) == 0 && !x.mayAddPartitions(request.TransactionalID, topics.permitted) {
		topics.refuseAll(kerr.TransactionalIDAuthorizationFailed.Code)
	}
	request.Topics = topics.permitted
	x.store(&request.TransactionalID)

	// A broker adds all of the partitions or none.
	whole := len(topics.refused) == 0
	return forwardIf(whole, func(response *kmsg.AddPartitionsToTxnResponse) {
		if !whole {
			response.Topics = each(topics.permitted, func(t asked) answered { return refuse(t, kerr.OperationNotAttempted.Code) })
		}
		response.Topics = merge(topics, response.Topics, field, refuse)
	})
}

// mayAddPartitions counts the partitions of a transaction. The coordinator writes them all whenever one is added, and at
// the end a marker to each, which leaves the producer's state there.
//
// An id counts for its largest transaction, so that a full subscription can go on with others of that size. The partitions
// of the open one are noted at a byte each, to tell how many they are.
func (x *Exchange) mayAddPartitions(id string, topics []kmsg.AddPartitionsToTxnRequestTopic) bool {
	const marker, bytesWritten = 20 * time.Microsecond, 4
	var items []budget.Item
	for _, t := range topics {
		topic := budget.KeyOfBytes([]byte(t.Topic))
		for _, partition := range t.Partitions {
			items = append(items, budget.Item{Key: budget.KeyOf(partitionOf{topic, partition}), Size: 1})
		}
	}
	open := budget.Owner{Key: keyOf(openTransactionState, id), Lifetime: x.Catalog.Policy.Security.MaxTransactionTimeout}
	count := x.Charges.SizeWith(open.Key, items...)
	x.Attempt.Declared.Work = exchange.Times(marker, len(items))
	x.Attempt.Declared.Written = recordSize + len(id) + count*bytesWritten + len(items)*recordSize
	if !x.mayStore(id, transactionOwner(id), budget.Item{Key: keyOf(largestTransactionItem, ""), Size: count * transactionPartitionSize}) {
		return false
	}
	x.Charges.Note(open, items...)
	return true
}

func addOffsetsToTxn(x *Exchange, request *kmsg.AddOffsetsToTxnRequest) plan[*kmsg.AddOffsetsToTxnResponse] {
	x.touchTransaction(request.TransactionalID)
	x.store(&request.TransactionalID)
	x.store(&request.Group)
	return forward[*kmsg.AddOffsetsToTxnResponse](nil)
}

func endTxn(x *Exchange, request *kmsg.EndTxnRequest) plan[*kmsg.EndTxnResponse] {
	x.touchTransaction(request.TransactionalID)
	open := keyOf(openTransactionState, request.TransactionalID)
	revision := x.Charges.Revision(open)
	x.store(&request.TransactionalID)
	return forward(func(response *kmsg.EndTxnResponse) {
		if response.ErrorCode == 0 && revision != 0 && x.Charges.Revision(open) == revision { // or the next one has begun
			x.Charges.RemoveOwner(open)
		}
		if response.ErrorCode == 0 && request.Version >= 5 && response.ProducerID >= 0 { // the id changes when the epochs run out
			x.Limits.LearnTransaction(request.TransactionalID, response.ProducerID)
		}
	})
}

// touchTransaction notes a request for which the coordinator writes the transaction's state.
func (x *Exchange) touchTransaction(id string) {
	x.Charges.Touch(transactionOwner(id).Key)
	x.Attempt.Declared.Written = 2 * (recordSize + len(id))
}
