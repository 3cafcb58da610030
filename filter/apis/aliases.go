package apis

import "github.com/headgate/headgate/filter/exchange"

// These types have moved to package exchange.
type (
	Conditions = exchange.Conditions
	Limits     = exchange.Limits
	Refusal    = exchange.Refusal
	Schemas    = exchange.Schemas
)

// These errors have moved to package exchange.
var ErrLimit, ErrNoCoordinator = exchange.ErrLimit, exchange.ErrNoCoordinator

// These constants have moved to package exchange.
const (
	Answered                = exchange.Answered
	Forwarded               = exchange.Forwarded
	Silent                  = exchange.Silent
	BatchTooLarge           = exchange.BatchTooLarge
	BrokerACL               = exchange.BrokerACL
	BrokerConnection        = exchange.BrokerConnection
	CoordinatorUnavailable  = exchange.CoordinatorUnavailable
	InvalidRecord           = exchange.InvalidRecord
	MaxChosenKeys           = exchange.MaxChosenKeys
	MaxRequestSize          = exchange.MaxRequestSize
	RecordWithheld          = exchange.RecordWithheld
	RequestTooLarge         = exchange.RequestTooLarge
	SchemaUnavailable       = exchange.SchemaUnavailable
	TooManyConsumerGroups   = exchange.TooManyConsumerGroups
	TooManyTransactionalIDs = exchange.TooManyTransactionalIDs
	TopicNotGranted         = exchange.TopicNotGranted
	UnknownTopicID          = exchange.UnknownTopicID
	UnreadAnswer            = exchange.UnreadAnswer
)
