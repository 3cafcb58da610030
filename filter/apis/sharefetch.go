package apis

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/wire"
)

// A ShareFetch or ShareAcknowledge goes to the broker even if all its topics are refused, since each moves the session's
// epoch on.

type sharedPartition = kmsg.ShareFetchResponseTopicPartition

// shareTurn is what one ShareFetch asks of the broker, under the sources' ids, and what the gateway answers for.
type shareTurn struct {
	topics   map[policy.TopicID]*policy.Topic
	fetching partitionSet
	acks     acknowledgements
	refused  []kmsg.ShareFetchResponseTopic
	// going are the topics that are fetched, rather than only acknowledged.
	going routes
}

func shareFetch(s *Session, request *kmsg.ShareFetchRequest) plan[*kmsg.ShareFetchResponse] {
	refuse := func(err *kerr.Error) plan[*kmsg.ShareFetchResponse] {
		return answer(func(response *kmsg.ShareFetchResponse) { response.ErrorCode = err.Code })
	}
	who, session := member{nameIn(request.GroupID), nameIn(request.MemberID)}, s.shareSession
	opening := request.ShareSessionEpoch == openingEpoch
	switch {
	case who.group == "" || who.id == "" || len(who.id) > MaxIDLength:
		return refuse(kerr.InvalidRequest)
	case !opening && session.member != who: // the topics of a session from another connection are not known here
		return refuse(kerr.ShareSessionNotFound)
	case session.member != who && session.member != member{}:
		return plan[*kmsg.ShareFetchResponse]{err: errSecondShareMember}
	case !s.transparent() && !s.mayUse(limit.ConsumerGroup, who.group):
		return refuse(kerr.GroupAuthorizationFailed)
	case opening:
		session.atBroker = nil
	}
	wanted := session.after(request)
	if len(wanted) > MaxSharePartitions {
		return plan[*kmsg.ShareFetchResponse]{err: errShareSessionTooLarge}
	}
	turn := s.planShareTurn(request, wanted)
	// Acknowledgements never wait, or their records' locks could run out.
	if wait := min(s.in.soonest, fetchPatience(request.MaxWaitMillis)-s.Waited); wait > 0 && len(turn.going) == 0 && len(turn.acks) == 0 {
		return plan[*kmsg.ShareFetchResponse]{wait: wait}
	}
	s.store(request.GroupID)
	moveSession(request, session.atBroker, turn.fetching, turn.acks)
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = s.boundFetch(request.MaxWaitMillis, request.MinBytes, request.MaxBytes)

	idle := min(s.in.soonest, MaxFetchThrottle)
	p := forward(func(response *kmsg.ShareFetchResponse) {
		s.finishShareFetch(response, turn)
		throttle := idle
		if len(turn.going) > 0 {
			throttle = s.throttleTime(turn.going, policy.Consume)
		}
		response.ThrottleMillis = max(response.ThrottleMillis, int32(throttle.Milliseconds()))
	})
	if s.in.ceiling != 0 {
		p.convert = func(x *Exchange, response *kmsg.ShareFetchResponse) error { return s.convertShared(x, response, turn) }
	}
	p.sent = func() { s.shareSession = shareSession{who, wanted, turn.fetching} }
	return p
}

// planShareTurn decides on every partition that the client wants or acknowledges. It leaves the quotas' say in s.in.
func (s *Session) planShareTurn(request *kmsg.ShareFetchRequest, wanted partitionSet) *shareTurn {
	acks, all := acknowledgements{}, maps.Clone(wanted)
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			if key := (partitionKey{t.TopicID, p.Partition}); len(p.AcknowledgementBatches) > 0 {
				acks[key], all[key] = p.AcknowledgementBatches, true
			}
		}
	}
	s.in = walk{fetchSize: MaxFetchBytes}
	onlyAcknowledges := request.ShareSessionEpoch == closingEpoch || request.IsRenewAck
	turn := &shareTurn{topics: map[policy.TopicID]*policy.Topic{}, fetching: partitionSet{}, acks: acknowledgements{}}
	for id, partitions := range all.byTopic() {
		t, code := s.resolve(policy.Consume, true, id[:])
		if t == nil {
			turn.refused = append(turn.refused, kmsg.ShareFetchResponseTopic{TopicID: id, Partitions: each(partitions, func(p int32) sharedPartition {
				refused := sharedPartition{Partition: p, ErrorCode: code, Records: []byte{}}
				refused.CurrentLeader.LeaderID, refused.CurrentLeader.LeaderEpoch = -1, -1
				if acks[partitionKey{id, p}] != nil {
					refused.AcknowledgeErrorCode = code
				}
				return refused
			})})
			continue
		}
		turn.topics[t.SourceID] = t
		isWanted := slices.ContainsFunc(partitions, func(p int32) bool { return wanted[partitionKey{id, p}] })
		going := isWanted && (onlyAcknowledges || !s.stalled(t) && s.mayFetch(t))
		if going {
			turn.going = append(turn.going, t)
			s.in.heedConversion(t)
		}
		for _, p := range partitions {
			key, source := partitionKey{id, p}, partitionKey{t.SourceID, p}
			if going && wanted[key] {
				turn.fetching[source] = true
			}
			if acks[key] != nil {
				turn.acks[source] = acks[key]
			}
		}
	}
	return turn
}

func (s *Session) finishShareFetch(response *kmsg.ShareFetchResponse, turn *shareTurn) {
	hideTexts := !s.transparent()
	if hideTexts {
		response.ErrorMessage = nil
	}
	response.Topics = keep(response.Topics, func(topic *kmsg.ShareFetchResponseTopic) bool {
		t := turn.topics[topic.TopicID]
		if t == nil {
			return false
		}
		revoked := s.revoked(t, policy.Consume) // while the request waited at the broker
		var batches wire.Batches
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			if hideTexts {
				p.ErrorMessage, p.AcknowledgeErrorMessage = nil, nil
			}
			if revoked || !turn.fetching[partitionKey{t.SourceID, p.Partition}] || p.Records == nil {
				p.Records, p.AcquiredRecords = []byte{}, nil
			}
			batches.Add(p.Records)
		}
		if batches.Bytes > 0 {
			s.Limits.Carry(t, policy.Consume, batches.Messages, batches.Bytes)
		}
		topic.TopicID = t.ID
		return true
	})
	if response.ErrorCode == 0 {
		response.Topics = append(response.Topics, turn.refused...)
	}
	response.NodeEndpoints = keep(response.NodeEndpoints, func(b *kmsg.ShareFetchResponseNodeEndpoint) bool {
		return s.advertise(b.NodeID, &b.Host, &b.Port)
	})
}

func shareAcknowledge(s *Session, request *kmsg.ShareAcknowledgeRequest) plan[*kmsg.ShareAcknowledgeResponse] {
	type (
		asked     = kmsg.ShareAcknowledgeRequestTopic
		answered  = kmsg.ShareAcknowledgeResponseTopic
		partition = kmsg.ShareAcknowledgeResponseTopicPartition
	)
	if nameIn(request.GroupID) == "" {
		return answer(func(response *kmsg.ShareAcknowledgeResponse) { response.ErrorCode = kerr.InvalidRequest.Code })
	}
	topics := sift(s, policy.Consume, request.Topics, func(t *asked) topicField { return topicField{id: &t.TopicID} })
	request.Topics = topics.permitted
	s.store(request.GroupID)

	return forward(func(response *kmsg.ShareAcknowledgeResponse) {
		if response.ErrorMessage = nil; response.ErrorCode != 0 {
			topics.refused = nil // as on a broker, the session's error stands alone
		}
		for _, t := range response.Topics {
			for i := range t.Partitions {
				t.Partitions[i].ErrorMessage = nil
			}
		}
		response.Topics = merge(topics, response.Topics, func(t *answered) topicField { return topicField{id: &t.TopicID} },
			func(t asked, code int16) answered {
				return answered{TopicID: t.TopicID, Partitions: each(t.Partitions, func(p kmsg.ShareAcknowledgeRequestTopicPartition) partition {
					refused := partition{Partition: p.Partition, ErrorCode: code}
					refused.CurrentLeader.LeaderID, refused.CurrentLeader.LeaderEpoch = -1, -1
					return refused
				})}
			})
		response.NodeEndpoints = keep(response.NodeEndpoints, func(b *kmsg.ShareAcknowledgeResponseNodeEndpoint) bool {
			return s.advertise(b.NodeID, &b.Host, &b.Port)
		})
	})
}
