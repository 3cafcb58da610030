package apis

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/schema"
)

const stalledRetry = 250 * time.Millisecond

// stalled keeps a share group from acquiring records that it could not be sent. A broker gives up on a record after a
// few deliveries.
func (s *Session) stalled(t *policy.Topic) bool {
	rules, converts := s.rulesOf(t, policy.Consume)
	if !converts || !rules.Stalled(s.Subscription.Name) {
		return false
	}
	s.in.retryBy(stalledRetry)
	return true
}

// convertShared puts converted records in a ShareFetch answer, or gives x the job that will make them.
func (s *Session) convertShared(x *Exchange, response *kmsg.ShareFetchResponse, turn *shareTurn) error {
	type wanted struct {
		*sharedPartition
		topic *policy.Topic
		rules *schema.Rules
	}
	var all []wanted
	x.Busy = false
	for _, topic := range response.Topics {
		t := turn.topics[topic.TopicID]
		if t == nil || s.revoked(t, policy.Consume) {
			continue
		}
		rules, converts := s.rulesOf(t, policy.Consume)
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; len(p.Records) > 0 && converts {
				all = append(all, wanted{p, t, rules})
			} else if len(p.Records) > 0 {
				x.Busy = true
			}
		}
	}
	parts := x.Job.Parts()
	if !slices.EqualFunc(all, parts, func(w wanted, p schema.Part) bool { return w.topic == p.Topic && w.rules == p.Rules }) {
		x.startJob()
		for i, w := range all {
			copy(x.Job.Add(i, w.Partition, w.topic, w.rules, len(w.Records)), w.Records)
		}
		return ErrNeedsConversion
	}
	for i, w := range all {
		p := &parts[i]
		s.Schemas.Converted(p, policy.Consume)
		if w.Records = x.Job.Output(p); p.Verdict == schema.Converted {
			continue
		}
		// A client acknowledges an acquired offset that has no record as a gap. One that it is not told of comes again.
		w.AcquiredRecords = keep(w.AcquiredRecords, func(a *kmsg.ShareFetchResponseTopicPartitionAcquiredRecord) bool {
			a.LastOffset = min(a.LastOffset, p.LeftFrom-1)
			return a.FirstOffset <= a.LastOffset
		})
	}
	return nil
}
