package policy

import (
	"time"

	"github.com/headgate/headgate/api"
)

// MaxCost keeps a count that a client has made up from overflowing a duration.
const MaxCost = 24 * time.Hour

// Quota is a rate in a second. A zero field does not limit.
type Quota struct{ Messages, Bytes int64 }

// Limits reports whether there is any limit.
func (q Quota) Limits() bool { return q != Quota{} }

// Cost is how much of the rate so much traffic uses up.
func (q Quota) Cost(messages, bytes int64) time.Duration {
	var seconds float64
	if q.Messages > 0 {
		seconds = float64(messages) / float64(q.Messages)
	}
	if q.Bytes > 0 {
		seconds = max(seconds, float64(bytes)/float64(q.Bytes))
	}
	return time.Duration(min(seconds, MaxCost.Seconds()) * float64(time.Second))
}

func compileQuota(spec *api.Quota, at location) Quota {
	if spec == nil {
		return Quota{}
	}
	if spec.MessagesPerSecond == nil && spec.BytesPerSecond == nil {
		at.report("the quota has no rate; add messagesPerSecond, bytesPerSecond or both")
	}
	check := func(field string, rate *int64) {
		if rate != nil && *rate < 1 {
			at.at(field).report("a rate is at least 1; for no limit, leave %s out", field)
		}
	}
	check("messagesPerSecond", spec.MessagesPerSecond)
	check("bytesPerSecond", spec.BytesPerSecond)
	return Quota{Messages: spec.GetMessagesPerSecond(), Bytes: spec.GetBytesPerSecond()}
}
