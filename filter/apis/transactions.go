package apis

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

func initProducerID(s *Session, request *kmsg.InitProducerIDRequest) plan[*kmsg.InitProducerIDResponse] {
	refuse := func(err *kerr.Error) plan[*kmsg.InitProducerIDResponse] {
		return answer(func(response *kmsg.InitProducerIDResponse) {
			response.ErrorCode, response.ProducerID, response.ProducerEpoch = err.Code, -1, -1
		})
	}
	switch id := request.TransactionalID; {
	case id == nil && !s.Subscription.Grants(policy.Produce):
		s.refuse(NoProduceGrant, "", "")
		return refuse(kerr.ClusterAuthorizationFailed)
	case id != nil && *id == "": // a prefix would hide this from the broker
		return refuse(kerr.InvalidRequest)
	case id != nil && int64(request.TransactionTimeoutMillis) > s.Catalog.Policy.Security.MaxTransactionTimeout.Milliseconds():
		s.refuse(TransactionTooLong, "", *id)
		return refuse(kerr.InvalidTransactionTimeout)
	case id != nil && !s.mayUse(limit.TransactionalID, *id):
		return refuse(kerr.TransactionalIDAuthorizationFailed)
	case id != nil:
		s.store(id)
	}
	p := forward(func(response *kmsg.InitProducerIDResponse) {
		if response.ErrorCode == 0 {
			s.Limits.NoteProducer(response.ProducerID)
		}
	})
	p.wait = s.Limits.ProducerWait(true)
	return p
}

func addPartitionsToTxn(s *Session, request *kmsg.AddPartitionsToTxnRequest) plan[*kmsg.AddPartitionsToTxnResponse] {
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
	topics := sift(s, policy.Produce, request.Topics, func(t *asked) topicField { return byName(&t.Topic) })
	request.Topics = topics.permitted
	s.store(&request.TransactionalID)

	// A broker adds all of the partitions or none.
	whole := len(topics.refused) == 0
	return forwardIf(whole, func(response *kmsg.AddPartitionsToTxnResponse) {
		if !whole {
			response.Topics = each(topics.permitted, func(t asked) answered { return refuse(t, kerr.OperationNotAttempted.Code) })
		}
		response.Topics = merge(topics, response.Topics, field, refuse)
	})
}

func addOffsetsToTxn(s *Session, request *kmsg.AddOffsetsToTxnRequest) plan[*kmsg.AddOffsetsToTxnResponse] {
	s.store(&request.TransactionalID)
	s.store(&request.Group)
	return forward[*kmsg.AddOffsetsToTxnResponse](nil)
}

func endTxn(s *Session, request *kmsg.EndTxnRequest) plan[*kmsg.EndTxnResponse] {
	s.store(&request.TransactionalID)
	return forward[*kmsg.EndTxnResponse](nil)
}
