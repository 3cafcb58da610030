package apis

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

// In the consumer group protocol of KIP-848 and in share groups, a member subscribes by name and the broker assigns by id.
// A null field means that it has not changed, so null and empty are kept apart throughout.

const (
	joiningEpoch = 0
	// stepsPerEntry is about how many steps of a regex's translation take as long as decoding one list entry.
	stepsPerEntry = 8
)

// member is one member of a consumer group or share group, as its client names it.
type member struct{ group, id string }

// regexMember is the last member that sent a regex on this connection.
type regexMember struct {
	member
	regex         string
	translatedFor *policy.Subscription
}

func consumerGroupHeartbeat(s *Session, request *kmsg.ConsumerGroupHeartbeatRequest) plan[*kmsg.ConsumerGroupHeartbeatResponse] {
	refuse := func(code int16, why *string) plan[*kmsg.ConsumerGroupHeartbeatResponse] {
		return answer(func(response *kmsg.ConsumerGroupHeartbeatResponse) {
			response.ErrorCode, response.ErrorMessage = code, why
		})
	}
	who, last := member{request.Group, request.MemberID}, s.regexMember
	if code := s.admitMember(&request.Group, request.MemberEpoch, &request.SubscribedTopicNames); code != 0 {
		return refuse(code, nil)
	}
	switch {
	case request.MemberEpoch < joiningEpoch:
		request.SubscribedTopicRegex = nil
	case request.SubscribedTopicRegex == nil && last.regex != "" && last.member == who && last.translatedFor != s.Subscription:
		request.SubscribedTopicRegex = new(last.regex) // it may match other topics now
	}
	if regex := request.SubscribedTopicRegex; regex != nil {
		if wait := s.Limits.DecodeWait(); wait > 0 {
			return plan[*kmsg.ConsumerGroupHeartbeatResponse]{wait: wait}
		}
		source, steps, err := sourceRegex(*regex, s.Subscription)
		if s.Limits.NoteDecoded(steps / stepsPerEntry); err != nil {
			s.refuse(BadRegex, "", *regex)
			return refuse(kerr.InvalidRegularExpression.Code, new(err.Error()))
		}
		s.idTooLong = s.idTooLong || len(who.id) > MaxIDLength
		last, request.SubscribedTopicRegex = regexMember{who, *regex, s.Subscription}, &source
	}
	request.Topics = keep(request.Topics, func(owned *kmsg.ConsumerGroupHeartbeatRequestTopic) bool { return s.ownedToBroker(&owned.TopicID) })

	p := forward(func(response *kmsg.ConsumerGroupHeartbeatResponse) {
		response.ErrorMessage = nil
		id := func(t *kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic) *policy.TopicID { return &t.TopicID }
		if response.Assignment != nil && !assignToClient(s, &response.Assignment.Topics, id) {
			*response = kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kerr.FencedMemberEpoch.Code}
		}
	})
	p.sent = func(*Exchange) { s.regexMember = last }
	return p
}

func shareGroupHeartbeat(s *Session, request *kmsg.ShareGroupHeartbeatRequest) plan[*kmsg.ShareGroupHeartbeatResponse] {
	if code := s.admitMember(&request.GroupID, request.MemberEpoch, &request.SubscribedTopicNames); code != 0 {
		return answer(func(response *kmsg.ShareGroupHeartbeatResponse) { response.ErrorCode = code })
	}
	return forward(func(response *kmsg.ShareGroupHeartbeatResponse) {
		response.ErrorMessage = nil
		id := func(t *kmsg.ShareGroupHeartbeatResponseAssignmentTopicPartition) *policy.TopicID { return &t.TopicID }
		if response.Assignment != nil && !assignToClient(s, &response.Assignment.TopicPartitions, id) {
			*response = kmsg.ShareGroupHeartbeatResponse{ErrorCode: kerr.FencedMemberEpoch.Code}
		}
	})
}

// admitMember rewrites a heartbeat's group and topics, or gives the error code for it. As on a broker, one refused topic
// refuses the whole heartbeat.
func (s *Session) admitMember(group *string, epoch int32, subscribed *[]string) int16 {
	if *group == "" { // a prefix would hide this from the broker
		return kerr.InvalidRequest.Code
	}
	if epoch < joiningEpoch { // a member may always leave
		*subscribed = nil
	}
	for i, name := range *subscribed {
		t, code := s.resolve(policy.Consume, false, []byte(name))
		if t == nil {
			return code
		}
		(*subscribed)[i] = t.Source
	}
	if epoch == joiningEpoch && !s.mayUse(limit.ConsumerGroup, *group) {
		return kerr.GroupAuthorizationFailed.Code
	}
	s.store(group)
	return 0
}

// ownedToBroker rewrites the id of a topic of which a member holds partitions. It reports false for one that has been
// deleted or withdrawn, which the member can no longer read.
func (s *Session) ownedToBroker(id *policy.TopicID) bool {
	t, known := s.Catalog.ByID(s.Subscription, policy.Consume, *id)
	if t != nil {
		*id = t.SourceID
	} else if !known {
		s.Stale, s.unknownTopicID = true, true
	}
	return t != nil
}

// assignToClient rewrites an assignment, and leaves out the topics that the subscription does not hold.
//
// A broker sends an assignment once, so a topic that the directory has not heard of cannot be left out. The answer waits
// for the directory. If that does not help this reports false, and the member is told to join again, which repeats it.
func assignToClient[Entry any](s *Session, assigned *[]Entry, id func(*Entry) *policy.TopicID) (complete bool) {
	missing := map[policy.TopicID]bool{}
	*assigned = keep(*assigned, func(entry *Entry) bool {
		t := s.Catalog.BySourceID(s.Subscription, policy.Consume, *id(entry))
		if t == nil {
			missing[*id(entry)] = true
			return false
		}
		*id(entry) = t.ID
		return true
	})
	if len(missing) > 0 {
		for _, known := range s.Catalog.Cluster.Topics {
			delete(missing, known)
		}
	}
	s.unknownTopicID = len(missing) > 0
	return !s.unknownTopicID
}
