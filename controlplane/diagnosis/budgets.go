package diagnosis

import (
	"fmt"

	"github.com/headgate/headgate/policy"
)

// budgets explains each exhausted budget. The reason of such an event is the name of the budget's resource.
var budgets = [policy.Resources]struct{ title, advice string }{
	policy.BrokerWork:        {"Throttled for requests that move no records", "Look for a client that commits, polls or asks for metadata in a loop."},
	policy.GatewayWork:       {"Throttled for the gateway's work on its requests", "Look for a client that sends huge or refused requests in a loop."},
	policy.IdleFetches:       {"Throttled for fetches that get no records", "Have its consumers raise `fetch.max.wait.ms`."},
	policy.StateWrites:       {"Throttled for writes to Kafka's internal topics", "Have its consumers commit less often, or with less metadata."},
	policy.InFlightBytes:     {"Its requests are waiting at the limit on bytes in flight to a broker", "Either the broker is slow, or clients send large requests slowly."},
	policy.InFlightRecords:   {"Too many records at once", "Either the broker is slow, or a producer puts very many records in one request."},
	policy.BrokerConnections: {"At its limit of connections to a broker", "Those of clients that left during a long poll count until that ends."},
	policy.ShareSessions:     {"At its limit of share sessions on a broker", "Each member of a share group has one."},
	policy.RequestMemory:     {"Its requests wait for the gateway's memory", "Requests to topics with a schema are kept until they are whole."},
	policy.WaitingRequests:   {"Too many of its large requests were waiting", "Its producers send more than a quota or a broker takes."},
	policy.AnswerMemory:      {"Its clients leave too many responses unread", "Have slow consumers lower `fetch.max.bytes`."},
	policy.StateBytes:        {"Refused more offsets, members or transactional ids", "Have the partner delete the consumer groups that it no longer uses."},
	policy.ProducerStates:    {"Refused one more producer on a partition", "The client should keep one producer open, not make a new one for each task."},
	policy.LogSegments:       {"Refused records whose timestamps would start too many log segments", "Have the partner write its old records to fewer partitions, since each week of each counts."},
}

func explainBudget(reason string) (e explanation, known bool) {
	for r := range policy.Resources {
		if r.String() == reason {
			advice := fmt.Sprintf("%s Or raise `%s` under `budget` and `totalBudget`.", budgets[r].advice, r.Setting())
			return explanation{budgets[r].title, advice, noDetail}, true
		}
	}
	return explanation{}, false
}
