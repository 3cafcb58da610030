package policy

import (
	"time"

	"github.com/headgate/headgate/api"
)

// MaxCost caps the result of [Quota.Cost], so that a count which a client has invented cannot overflow a duration.
const MaxCost = 24 * time.Hour

// Quota is a rate limit, per second. A zero field means no limit.
type Quota struct{ Messages, Bytes int64 }

// IsLimited reports whether the quota has any limit.
func (q Quota) IsLimited() bool { return q != Quota{} }

// Cost returns how long the given traffic takes at the quota's rate.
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
