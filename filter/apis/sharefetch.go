package apis

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// A ShareFetch or ShareAcknowledge goes to the broker even if all its topics are refused, since each moves the session's
// epoch on.

// shareRequest is what one ShareFetch asks of the broker, under the sources' ids.
type shareRequest struct {
	*datapath.SharePlan

	topics   []*policy.Topic
	fetching partitionSet
	acks     acknowledgements
}

func shareFetch(x *Exchange, request *kmsg.ShareFetchRequest) plan[*kmsg.ShareFetchResponse] {
	refuse := func(err *kerr.Error) plan[*kmsg.ShareFetchResponse] {
		return answer(func(response *kmsg.ShareFetchResponse) { response.ErrorCode = err.Code })
	}
	who, session := member{nameIn(request.GroupID), nameIn(request.MemberID)}, x.session.shareSession
	opening := request.ShareSessionEpoch == openingEpoch
	switch {
	case who.group == "" || who.id == "" || len(who.id) > exchange.MaxIDLength:
		return refuse(kerr.InvalidRequest)
	case !opening && session.member != who: // the topics of a session from another connection are not known here
		return refuse(kerr.ShareSessionNotFound)
	case session.member != who && session.member != member{}:
		return plan[*kmsg.ShareFetchResponse]{err: errSecondShareMember}
	case !x.Transparent() && !x.mayUse(budget.ConsumerGroup, who.group):
		return refuse(kerr.GroupAuthorizationFailed)
	case opening:
		session.atBroker = nil
	}
	wanted := session.after(request)
	if len(wanted) > MaxSharePartitions {
		return plan[*kmsg.ShareFetchResponse]{err: errShareSessionTooLarge}
	}
	decided := x.decideShareFetch(request, wanted)
	switch {
	case len(request.Topics) > 0 && !x.Transparent() && !x.mayShare(who.group, decided.topics):
		return refuse(kerr.GroupAuthorizationFailed)
	case opening && !x.mayOpenShareSession(who.group):
		return refuse(kerr.ShareSessionLimitReached)
	}
	x.Partitions, x.Entries = len(decided.fetching), len(wanted)
	x.Decoding += exchange.Times(exchange.DecodedEntry, len(wanted))
	// Acknowledgements never wait, or their records' locks could run out.
	if delay := decided.Delay(request.MaxWaitMillis); delay > 0 && len(decided.acks) == 0 {
		return plan[*kmsg.ShareFetchResponse]{throttle: delay}
	}
	x.store(request.GroupID)
	moveSession(request, session.atBroker, decided.fetching, decided.acks)
	sizes := decided.Limit(datapath.FetchSizes{MaxWait: request.MaxWaitMillis, MinBytes: request.MinBytes, MaxBytes: request.MaxBytes})
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = sizes.MaxWait, sizes.MinBytes, sizes.MaxBytes

	return plan[*kmsg.ShareFetchResponse]{sent: func(x *Exchange) {
		x.session.shareSession = shareSession{who, wanted, decided.fetching}
		decided.Commit()
		x.Kept += len(wanted) * exchange.EntryWeight // which the request need not have listed
	}}
}

// mayOpenShareSession takes one of the broker's few share sessions, for as long as the connection lasts.
func (x *Exchange) mayOpenShareSession(group string) bool {
	if x.Charges.Reserve(policy.ShareSessions, 1) {
		return true
	}
	x.Charges.Shrink(policy.ShareSessions, 0)
	x.Refuse(policy.ShareSessions.String(), "", group)
	return false
}

// decideShareFetch decides on every partition that the client wants or acknowledges.
func (x *Exchange) decideShareFetch(request *kmsg.ShareFetchRequest, wanted partitionSet) *shareRequest {
	acks, all := acknowledgements{}, maps.Clone(wanted)
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			if key := (partitionKey{t.TopicID, p.Partition}); len(p.AcknowledgementBatches) > 0 {
				acks[key], all[key] = p.AcknowledgementBatches, true
			}
		}
	}
	onlyAcknowledges := request.ShareSessionEpoch == closingEpoch || request.IsRenewAck
	decided := &shareRequest{SharePlan: x.NewSharePlan(), fetching: partitionSet{}, acks: acknowledgements{}}
	for id, partitions := range all.byTopic() {
		t := decided.AddTopic(id, partitions, func(p int32) bool { return acks[partitionKey{id, p}] != nil })
		if t == nil {
			continue
		}
		decided.topics = append(decided.topics, t)
		isWanted := slices.ContainsFunc(partitions, func(p int32) bool { return wanted[partitionKey{id, p}] })
		fetched := isWanted && decided.TryFetch(!onlyAcknowledges)
		for _, p := range partitions {
			key, source := partitionKey{id, p}, partitionKey{t.SourceID, p}
			if fetched && wanted[key] {
				decided.fetching[source] = true
			}
			if acks[key] != nil {
				decided.acks[source] = acks[key]
			}
		}
	}
	return decided
}

func shareAcknowledge(x *Exchange, request *kmsg.ShareAcknowledgeRequest) plan[*kmsg.ShareAcknowledgeResponse] {
	type (
		asked     = kmsg.ShareAcknowledgeRequestTopic
		answered  = kmsg.ShareAcknowledgeResponseTopic
		partition = kmsg.ShareAcknowledgeResponseTopicPartition
	)
	if nameIn(request.GroupID) == "" {
		return answer(func(response *kmsg.ShareAcknowledgeResponse) { response.ErrorCode = kerr.InvalidRequest.Code })
	}
	topics := splitByGrant(x, policy.Consume, request.Topics, func(t *asked) topicField { return topicField{id: &t.TopicID} })
	request.Topics, x.Attempt.Declared.Written = topics.permitted, x.Header.Size
	x.store(request.GroupID)

	return forward(func(response *kmsg.ShareAcknowledgeResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode != 0 {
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
			return x.Advertise(b.NodeID, &b.Host, &b.Port)
		})
	})
}
