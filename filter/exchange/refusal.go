package exchange

import "github.com/headgate/headgate/policy"

// Refusal says why a request was answered with an error, in whole or in part. It is zero if none was.
type Refusal struct {
	// Reason is one of the constants below.
	Reason string
	// Topic is the configured name of the virtual topic, if there is one, and Asked what the client wrote.
	Topic, Asked string
	// Detail may say more. It holds nothing of a record.
	Detail string
}

// The reasons for a refusal, beside the name of each policy.Resource.
const (
	TopicNotGranted         = "topic_not_granted"
	UnknownTopicID          = "unknown_topic_id"
	APIWithheld             = "api_withheld"
	RequestTooLarge         = "request_too_large"
	TooManyConsumerGroups   = "too_many_consumer_groups"
	TooManyTransactionalIDs = "too_many_transactional_ids"
	TransactionTooLong      = "transaction_too_long"
	NoProduceGrant          = "no_produce_grant"
	BadRegex                = "bad_regex"
	WeakAcks                = "weak_acks"
	InvalidRecord           = "invalid_record"
	RecordsTooLarge         = "records_too_large"
	SchemaUnavailable       = "schema_unavailable"
	RecordWithheld          = "record_withheld"
	BatchTooLarge           = "batch_too_large"
	BadBatch                = "bad_batch"
	ForeignProducerID       = "foreign_producer_id"
	CoordinatorUnavailable  = "coordinator_unavailable"
)

// Refuse records a refusal, unless the request already has one.
func (x *Exchange) Refuse(reason, topic, asked string) {
	if x.Refusal.Reason == "" {
		x.Refusal = Refusal{Reason: reason, Topic: topic, Asked: asked[:min(len(asked), policy.MaxTopicName)]}
	}
}

// RefuseTopic is Refuse for a topic as the client wrote it.
func (x *Exchange) RefuseTopic(reason string, byID bool, nameOrID []byte) {
	if x.Refusal.Reason != "" {
		return
	}
	asked := string(nameOrID)
	if byID {
		asked = x.Catalog.NameOf(policy.TopicID(nameOrID))
	}
	x.Refuse(reason, x.Catalog.PublishedName(byID, nameOrID), asked)
}
