package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/policy"
)

// In the consumer group protocol of KIP-848 and in share groups, a member subscribes by name and the broker assigns by id.
// A null field means that it has not changed, so null and empty are kept apart throughout.

const (
	joiningEpoch, leavingEpoch = 0, -1
	// regexStep is the gateway's time for one step of a regex's translation, and regexMatch a broker's for each byte of
	// the result and each topic of the cluster.
	regexStep, regexMatch = 125 * time.Nanosecond, 20 * time.Nanosecond
)

// member is one member of a consumer group or share group, as its client names it.
type member struct{ group, id string }

// regexMember is the last member that sent a regex on this connection.
type regexMember struct {
	member
	regex         string
	translatedFor *policy.Subscription
}

// translatedRegex is the last translation, so that a request which has to wait is not translated again.
type translatedRegex struct {
	regex, source string
	subscription  *policy.Subscription
	err           error
}

// translate waits until the subscription has no debt for the gateway's work, since a few bytes of regex can take a tenth of a second.
func (x *Exchange) translate(regex string) (translatedRegex, wait.Wait) {
	if t := x.session.translated; t.regex == regex && t.subscription == x.Subscription {
		return t, wait.Wait{}
	}
	x.Charges.AwaitDebt(policy.GatewayWork)
	if x.InDebt() {
		return translatedRegex{}, wait.For(wait.Budget)
	}
	source, steps, err := sourceRegex(regex, x.Subscription)
	x.Spend(0, exchange.Times(regexStep, steps))
	if len(regex) > MaxRegexSize { // too large to keep
		return translatedRegex{err: err}, wait.Wait{}
	}
	x.session.translated = translatedRegex{regex, source, x.Subscription, err}
	return x.session.translated, wait.Wait{}
}

func consumerGroupHeartbeat(x *Exchange, request *kmsg.ConsumerGroupHeartbeatRequest) plan[*kmsg.ConsumerGroupHeartbeatResponse] {
	refuse := func(code int16, why *string) plan[*kmsg.ConsumerGroupHeartbeatResponse] {
		return answer(func(response *kmsg.ConsumerGroupHeartbeatResponse) {
			response.ErrorCode, response.ErrorMessage = code, why
		})
	}
	who, last := member{request.Group, request.MemberID}, x.session.regexMember
	joined, code := x.admitMember(who, request.MemberEpoch, &request.SubscribedTopicNames, assignedSize)
	if code != 0 {
		return refuse(code, nil)
	}
	x.store(&request.Group)

	switch {
	case request.MemberEpoch < joiningEpoch:
		request.SubscribedTopicRegex = nil
	case request.SubscribedTopicRegex == nil && last.regex != "" && last.member == who && last.translatedFor != x.Subscription:
		request.SubscribedTopicRegex = new(last.regex) // it may match other topics now
	}
	if regex := request.SubscribedTopicRegex; regex != nil {
		t, w := x.translate(*regex)
		if w.Pending() {
			return plan[*kmsg.ConsumerGroupHeartbeatResponse]{wait: w}
		}
		if t.err != nil {
			x.Refuse(exchange.BadRegex, "", *regex)
			return refuse(kerr.InvalidRegularExpression.Code, new(t.err.Error()))
		}
		if !x.mayStoreRegex(who.group, joined, t.source) {
			return refuse(kerr.GroupAuthorizationFailed.Code, nil)
		}
		x.Attempt.IDTooLong = x.Attempt.IDTooLong || len(who.id) > exchange.MaxIDLength
		last, request.SubscribedTopicRegex = regexMember{who, *regex, x.Subscription}, &t.source
	}
	request.Topics = keep(request.Topics, func(owned *kmsg.ConsumerGroupHeartbeatRequestTopic) bool { return x.ownedToBroker(&owned.TopicID) })

	p := forward(func(response *kmsg.ConsumerGroupHeartbeatResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode == 0 {
			x.followMember(who.group, joined, request.MemberEpoch, response.MemberID)
		}
		if response.Assignment != nil {
			for _, t := range response.Assignment.Topics {
				x.noteAssigned(who.group, t.TopicID, len(t.Partitions))
			}
		}
		id := func(t *kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic) *policy.TopicID { return &t.TopicID }
		if response.Assignment != nil && !assignToClient(x, &response.Assignment.Topics, id) {
			*response = kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kerr.FencedMemberEpoch.Code}
		}
	})
	p.sent = func(*Exchange) { x.session.regexMember = last }
	return p
}

func shareGroupHeartbeat(x *Exchange, request *kmsg.ShareGroupHeartbeatRequest) plan[*kmsg.ShareGroupHeartbeatResponse] {
	who := member{request.GroupID, request.MemberID}
	joined, code := x.admitMember(who, request.MemberEpoch, &request.SubscribedTopicNames, sharedSize)
	if code != 0 {
		return answer(func(response *kmsg.ShareGroupHeartbeatResponse) { response.ErrorCode = code })
	}
	x.store(&request.GroupID)
	return forward(func(response *kmsg.ShareGroupHeartbeatResponse) {
		response.ErrorMessage = nil
		if response.ErrorCode == 0 {
			x.followMember(who.group, joined, request.MemberEpoch, response.MemberID)
		}
		id := func(t *kmsg.ShareGroupHeartbeatResponseAssignmentTopicPartition) *policy.TopicID { return &t.TopicID }
		if response.Assignment != nil && !assignToClient(x, &response.Assignment.TopicPartitions, id) {
			*response = kmsg.ShareGroupHeartbeatResponse{ErrorCode: kerr.FencedMemberEpoch.Code}
		}
	})
}

// admitMember rewrites a heartbeat's topics and returns its member's item, or gives the error code for it. As on a broker,
// one refused topic refuses the whole heartbeat. The group keeps partitionSize bytes for each partition of those topics.
func (x *Exchange) admitMember(who member, epoch int32, subscribed *[]string, partitionSize int) (joined budget.Item, code int16) {
	if who.group == "" { // the broker would not see that the id is empty once it has a prefix
		return joined, kerr.InvalidRequest.Code
	}
	if epoch < joiningEpoch { // a member may always leave
		*subscribed = nil
	}
	for i, name := range *subscribed {
		t, code := x.Resolve(policy.Consume, false, []byte(name))
		if t == nil {
			return joined, code
		}
		(*subscribed)[i] = t.Source
	}
	joined = budget.Item{Key: x.findMember(who.group, who.id, nil), Size: memberSize + 2*x.Header.Size}
	x.touchMember(who.group, joined.Key)
	if epoch == joiningEpoch && !x.mayUse(budget.ConsumerGroup, who.group) {
		return joined, kerr.GroupAuthorizationFailed.Code
	}
	changes := epoch == joiningEpoch || *subscribed != nil || epoch > joiningEpoch && x.Header.Size > steadyHeartbeat
	if changes && !x.mayStoreMember(who.group, joined, *subscribed, partitionSize) {
		return joined, kerr.GroupAuthorizationFailed.Code
	}
	return joined, 0
}

// ownedToBroker rewrites the id of a topic of which a member holds partitions. It reports false for one that has been
// deleted or withdrawn, which the member can no longer read.
func (x *Exchange) ownedToBroker(id *policy.TopicID) bool {
	t, known := x.Catalog.ByID(x.Subscription, policy.Consume, *id)
	if t != nil {
		*id = t.SourceID
	} else if !known {
		x.Attempt.NoteUnknownID()
	}
	return t != nil
}

// assignToClient rewrites an assignment, and leaves out the topics that the subscription does not hold.
//
// A broker sends an assignment once, so a topic that is not in the directory yet cannot be left out. The answer waits
// for the directory. If that does not help this reports false, and the member is told to join again, which repeats it.
func assignToClient[Entry any](x *Exchange, assigned *[]Entry, id func(*Entry) *policy.TopicID) (complete bool) {
	missing := map[policy.TopicID]bool{}
	*assigned = keep(*assigned, func(entry *Entry) bool {
		t := x.Catalog.BySourceID(x.Subscription, policy.Consume, *id(entry))
		if t == nil {
			missing[*id(entry)] = true
			return false
		}
		*id(entry) = t.ID
		return true
	})
	if len(missing) > 0 {
		for _, known := range x.Catalog.Cluster.Topics {
			delete(missing, known)
		}
	}
	x.Attempt.WantsRefresh = len(missing) > 0
	return !x.Attempt.WantsRefresh
}
