// Package wait names what a request or an answer can be waiting for.
package wait

import "time"

// Wait is what a step returns when it cannot finish yet. The zero value says that it has finished.
type Wait struct {
	Reason Reason
	// Until is when to try the step again. If it is zero, the step is tried whenever something happens on the connection.
	Until time.Time
}

// For returns a wait with no set end.
func For(reason Reason) Wait { return Wait{Reason: reason} }

// Pending reports whether the step has to wait.
func (w Wait) Pending() bool { return w.Reason != None }

// Reason is what a step waits for.
type Reason uint8

// What any request or answer may wait for.
const (
	None Reason = iota
	// MoreData is the rest of the frame.
	MoreData
	// Directory is a refresh of the cluster's brokers and topics.
	Directory
	// Conversion is the work of a schema or a redaction on the records.
	Conversion
	// Registry is a refresh of a schema registry.
	Registry

	// RequestMemory is room to keep the rest of the request.
	RequestMemory
	// Queue is room among the requests that await their answers, or a client that reads those answers.
	Queue
	// PreviousFetch is the answer to a fetch under a quota, whose cost decides when the next may go.
	PreviousFetch
	// BrokerConnection is a connection to the broker on which the gateway has authenticated.
	BrokerConnection
	// Quota is a virtual topic's quota, or the rate limit on new producer ids.
	Quota
	// Budget is one of the subscription's budgets.
	Budget
	// AnswerMemory is room for the answer to a fetch.
	AnswerMemory
	// Inspection is the decompression of one batch.
	Inspection
	// Coordinator is the producer id of a transaction.
	Coordinator
	// RefusalDelay slows a client that repeats requests which the gateway answers itself.
	RefusalDelay

	// Backoff slows an address from which authentication keeps failing.
	Backoff
	// CredentialCheck is the hashing of a password, or the verification of a token.
	CredentialCheck
	// VerdictDelay is the time before a client may learn whether it has authenticated.
	VerdictDelay
	// BrokerSocket is room among the clients that are authenticating to a broker.
	BrokerSocket
	// BrokerAnswer is the broker's answer to a request that the gateway has made for the client.
	BrokerAnswer
)
