package apis

import (
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

// consumerProtocol is the only protocol type whose opaque bytes the gateway can read, and so the only one that it lets join.
const consumerProtocol = "consumer"

// allGroupsAnswer is what ListGroups is expected to draw from a broker, which lists everybody's groups.
const allGroupsAnswer = 1 << 20

func joinGroup(s *Session, request *kmsg.JoinGroupRequest) plan[*kmsg.JoinGroupResponse] {
	refuse := func(err *kerr.Error) plan[*kmsg.JoinGroupResponse] {
		return answer(func(response *kmsg.JoinGroupResponse) {
			response.ErrorCode, response.Generation, response.MemberID = err.Code, -1, request.MemberID
		})
	}
	if request.Group == "" { // a prefix would hide this from the broker
		return refuse(kerr.InvalidGroupID)
	}
	readable := request.ProtocolType == consumerProtocol
	for i := range request.Protocols {
		p := &request.Protocols[i]
		p.Metadata = renameInSubscription(p.Metadata, p.Name, s.memberTopicToBroker)
		readable = readable && p.Metadata != nil
	}
	if !readable {
		return refuse(kerr.InconsistentGroupProtocol)
	}
	// A member that waits for a rebalance needs no heartbeat, and the longest timeout in the group holds for all.
	session := time.Duration(max(request.SessionTimeoutMillis, 0)) * time.Millisecond
	rebalance := max(session, time.Duration(request.RebalanceTimeoutMillis)*time.Millisecond)
	members := membersOwner(request.Group, rebalance+session)
	size := s.inHand.Header.Size + len(request.Protocols)*recordSize
	joined := budget.Item{Key: s.findMember(request.Group, request.MemberID, request.InstanceID), Size: memberSize + 2*size}
	if !s.mayUse(budget.ConsumerGroup, request.Group) || !s.mayStore(request.Group, members, joined) {
		return refuse(kerr.GroupAuthorizationFailed)
	}
	s.declared.written, s.declared.waits = size, longestJoin
	s.touchMember(request.Group, joined.Key)
	s.store(&request.Group)

	return forward(func(response *kmsg.JoinGroupResponse) {
		isNew := request.MemberID == "" && request.InstanceID == nil
		switch given := memberKey(response.MemberID); {
		case response.MemberID != "" && (isNew || response.ErrorCode == 0):
			s.renameMember(members, joined, given)
			if request.InstanceID != nil {
				s.Charges.Alias(members.Key, instanceKey(*request.InstanceID), given)
			}
		case isNew && response.ErrorCode != 0: // the broker has kept nothing, and the client tries again
			s.Charges.Remove(members.Key, joined.Key)
		}
		if request.InstanceID != nil && request.MemberID == "" && response.ErrorCode == 0 {
			// A static member that comes back makes the broker write the whole group again. Its items count far more than that.
			s.Charges.Spend(policy.StateWrites, s.Charges.Size(members.Key)/8)
		}
		for i := range response.Members {
			m := &response.Members[i]
			m.ProtocolMetadata = renameInSubscription(m.ProtocolMetadata, nameIn(response.Protocol), s.memberTopicToClient)
		}
	})
}

func syncGroup(s *Session, request *kmsg.SyncGroupRequest) plan[*kmsg.SyncGroupResponse] {
	for i := range request.GroupAssignment {
		a := &request.GroupAssignment[i]
		a.MemberAssignment = renameInAssignment(a.MemberAssignment, s.memberTopicToBroker)
		if a.MemberAssignment == nil {
			return answer(func(response *kmsg.SyncGroupResponse) { response.ErrorCode = kerr.InconsistentGroupProtocol.Code })
		}
	}
	s.declared.waits = longestJoin // for the leader
	if len(request.GroupAssignment) > 0 {
		s.declared.written = s.inHand.Header.Size
		assignment := budget.Item{Key: keyOf(assignmentItem, ""), Size: 2 * s.inHand.Header.Size}
		if !s.mayStore(request.Group, membersOwner(request.Group, longestJoin), assignment) {
			return answer(func(response *kmsg.SyncGroupResponse) { response.ErrorCode = kerr.GroupAuthorizationFailed.Code })
		}
	}
	s.touchClassicMember(request.Group, request.MemberID, request.InstanceID)
	s.store(&request.Group)
	return forward(func(response *kmsg.SyncGroupResponse) {
		response.MemberAssignment = renameInAssignment(response.MemberAssignment, s.memberTopicToClient)
	})
}

func heartbeat(s *Session, request *kmsg.HeartbeatRequest) plan[*kmsg.HeartbeatResponse] {
	s.touchClassicMember(request.Group, request.MemberID, request.InstanceID)
	s.store(&request.Group)
	return forward[*kmsg.HeartbeatResponse](nil)
}

func leaveGroup(s *Session, request *kmsg.LeaveGroupRequest) plan[*kmsg.LeaveGroupResponse] {
	group, members := request.Group, keyOf(membersState, request.Group)
	s.store(&request.Group)
	return forward(func(response *kmsg.LeaveGroupResponse) {
		if response.ErrorCode != 0 {
			return
		}
		if request.Version < 3 {
			s.Charges.Remove(members, memberKey(request.MemberID))
		}
		for _, m := range response.Members {
			if m.ErrorCode == 0 {
				s.Charges.Remove(members, s.findMember(group, m.MemberID, m.InstanceID))
			}
		}
	})
}

// storeOnce rewrites a list of groups to describe, and drops repeats.
func (s *Session) storeOnce(groups []string) []string {
	first := firstTime[string]()
	return keep(groups, func(group *string) bool {
		if !first(*group) {
			return false
		}
		s.declared.answer += s.Charges.Size(keyOf(membersState, *group)) / 2
		s.store(group)
		return true
	})
}

func limitGroupOperations(reported *int32) {
	limitOperations(reported, kmsg.ACLOperationRead, kmsg.ACLOperationDescribe, kmsg.ACLOperationDelete)
}

func describeGroups(s *Session, request *kmsg.DescribeGroupsRequest) plan[*kmsg.DescribeGroupsResponse] {
	request.Groups = s.storeOnce(request.Groups)
	return forward(func(response *kmsg.DescribeGroupsResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.DescribeGroupsResponseGroup) bool {
			g.ErrorMessage = nil
			limitGroupOperations(&g.AuthorizedOperations)
			for i := range g.Members {
				m := &g.Members[i]
				m.ClientHost = "" // the broker saw a gateway's inside address
				if g.ProtocolType != consumerProtocol {
					m.ProtocolMetadata, m.MemberAssignment = nil, nil
				}
				m.ProtocolMetadata = renameInSubscription(m.ProtocolMetadata, g.Protocol, s.memberTopicToClient)
				m.MemberAssignment = renameInAssignment(m.MemberAssignment, s.memberTopicToClient)
			}
			return s.unstore(&g.Group)
		})
	})
}

func listGroups(s *Session, _ *kmsg.ListGroupsRequest) plan[*kmsg.ListGroupsResponse] {
	s.declared.answer = allGroupsAnswer
	return forward(func(response *kmsg.ListGroupsResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.ListGroupsResponseGroup) bool { return s.unstore(&g.Group) })
	})
}

func deleteGroups(s *Session, request *kmsg.DeleteGroupsRequest) plan[*kmsg.DeleteGroupsResponse] {
	for i := range request.Groups {
		s.store(&request.Groups[i])
	}
	return forward(func(response *kmsg.DeleteGroupsResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.DeleteGroupsResponseGroup) bool {
			g.ErrorMessage = nil
			own := s.unstore(&g.Group)
			if own && g.ErrorCode == 0 {
				s.forgetGroup(g.Group)
			}
			return own
		})
	})
}
