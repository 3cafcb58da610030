package apis

import (
	"maps"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// A ShareFetch or ShareAcknowledge goes to the broker even if all its topics are refused, since each moves the session's
// epoch on.

const stalledRetry = 250 * time.Millisecond

// shareTurn is what one ShareFetch asks of the broker, under the sources' ids, and what the gateway answers for.
type shareTurn struct {
	topics   routes
	fetching partitionSet
	acks     acknowledgements
	refused  []refusedTopic
	// going are the topics that are fetched, rather than only acknowledged.
	going routes
	// idle is how long the client should rest if there are none.
	idle time.Duration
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
	turn := x.planShareTurn(request, wanted)
	switch {
	case len(request.Topics) > 0 && !x.Transparent() && !x.mayShare(who.group, turn.topics):
		return refuse(kerr.GroupAuthorizationFailed)
	case opening && !x.mayOpenShareSession(who.group):
		return refuse(kerr.ShareSessionLimitReached)
	}
	x.moved.partitions, x.moved.entries = len(turn.fetching), len(wanted)
	x.Decoding += exchange.Times(exchange.DecodedEntry, len(wanted))
	// Acknowledgements never wait, or their records' locks could run out.
	if wait := min(x.session.in.soonest, fetchPatience(request.MaxWaitMillis)-x.Attempt.Throttled); wait > 0 && len(turn.going) == 0 && len(turn.acks) == 0 {
		return plan[*kmsg.ShareFetchResponse]{throttle: wait}
	}
	x.store(request.GroupID)
	moveSession(request, session.atBroker, turn.fetching, turn.acks)
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = x.session.boundFetch(request.MaxWaitMillis, request.MinBytes, request.MaxBytes)

	turn.idle = min(x.session.in.soonest, MaxFetchThrottle)
	return plan[*kmsg.ShareFetchResponse]{sent: func(x *Exchange) {
		x.session.shareSession = shareSession{who, wanted, turn.fetching}
		x.share, x.routes, x.refused = turn, turn.topics.seal(true), turn.refused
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

// mayAcquire keeps a share group from acquiring records that it could not be sent. A broker gives up on a record after a
// few deliveries.
func (x *Exchange) mayAcquire(t *policy.Topic) bool {
	if rules, converts := x.session.rulesOf(t, policy.Consume); converts && rules.Stalled(x.Subscription.Name, x.Now) {
		x.session.in.retryBy(stalledRetry)
		return false
	}
	share := x.session.fetchShare(t)
	if share > 0 { // a ShareFetch has one size for all its partitions, which any of them could use up
		x.session.in.fetchSize = min(x.session.in.fetchSize, share)
	}
	return share > 0
}

// planShareTurn decides on every partition that the client wants or acknowledges. It leaves the quotas' say in x.session.in.
func (x *Exchange) planShareTurn(request *kmsg.ShareFetchRequest, wanted partitionSet) *shareTurn {
	acks, all := acknowledgements{}, maps.Clone(wanted)
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			if key := (partitionKey{t.TopicID, p.Partition}); len(p.AcknowledgementBatches) > 0 {
				acks[key], all[key] = p.AcknowledgementBatches, true
			}
		}
	}
	x.session.in = walk{fetchSize: MaxFetchBytes}
	onlyAcknowledges := request.ShareSessionEpoch == closingEpoch || request.IsRenewAck
	turn := &shareTurn{fetching: partitionSet{}, acks: acknowledgements{}}
	for id, partitions := range all.byTopic() {
		t, code := x.Resolve(policy.Consume, true, id[:])
		if t == nil {
			turn.refused = append(turn.refused, refusedTopic{nameOrID: slices.Clone(id[:]), code: code, partitions: partitions, acknowledged: acks})
			continue
		}
		turn.topics = append(turn.topics, t)
		isWanted := slices.ContainsFunc(partitions, func(p int32) bool { return wanted[partitionKey{id, p}] })
		going := isWanted && (onlyAcknowledges || x.mayAcquire(t))
		if going {
			turn.going = append(turn.going, t)
			x.session.in.heedConversion(t)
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
