package apis

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/policy"
)

// consumerProtocol is the only protocol type whose opaque bytes the gateway can read, and so the only one that it lets join.
const consumerProtocol = "consumer"

// allGroupsAnswer is the expected size of a broker's answer to ListGroups, which lists everybody's groups.
const allGroupsAnswer = 1 << 20

func joinGroup(x *Exchange, request *kmsg.JoinGroupRequest) plan[*kmsg.JoinGroupResponse] {
	refuse := func(err *kerr.Error) plan[*kmsg.JoinGroupResponse] {
		return answer(func(response *kmsg.JoinGroupResponse) {
			response.ErrorCode, response.Generation, response.MemberID = err.Code, -1, request.MemberID
		})
	}
	if request.Group == "" { // the broker would not see that the id is empty once it has a prefix
		return refuse(kerr.InvalidGroupID)
	}
	readable := request.ProtocolType == consumerProtocol
	for i := range request.Protocols {
		p := &request.Protocols[i]
		p.Metadata = renameInSubscription(p.Metadata, p.Name, x.memberTopicToBroker)
		readable = readable && p.Metadata != nil
	}
	if !readable {
		return refuse(kerr.InconsistentGroupProtocol)
	}
	// A member that waits for a rebalance needs no heartbeat, and the longest timeout in the group applies to all.
	session := time.Duration(max(request.SessionTimeoutMillis, 0)) * time.Millisecond
	rebalance := max(session, time.Duration(request.RebalanceTimeoutMillis)*time.Millisecond)
	members := membersOwner(request.Group, rebalance+session)
	size := x.Header.Size + len(request.Protocols)*recordSize
	joined := budget.Item{Key: x.findMember(request.Group, request.MemberID, request.InstanceID), Size: memberSize + 2*size}
	if !x.mayUse(budget.ConsumerGroup, request.Group) || !x.mayStore(request.Group, members, joined) {
		return refuse(kerr.GroupAuthorizationFailed)
	}
	x.Attempt.Declared.Written, x.Attempt.Declared.MaxBrokerWait = size, longestJoin
	x.touchMember(request.Group, joined.Key)
	x.store(&request.Group)

	return forward(func(response *kmsg.JoinGroupResponse) {
		isNew := request.MemberID == "" && request.InstanceID == nil
		switch given := memberKey(response.MemberID); {
		case response.MemberID != "" && (isNew || response.ErrorCode == 0):
			x.renameMember(members, joined, given)
			if request.InstanceID != nil {
				x.Charges.Alias(members.Key, instanceKey(*request.InstanceID), given)
			}
		case isNew && response.ErrorCode != 0: // the broker has kept nothing, and the client tries again
			x.Charges.Remove(members.Key, joined.Key)
		}
		if request.InstanceID != nil && request.MemberID == "" && response.ErrorCode == 0 {
			// A static member that comes back makes the broker write the whole group again. Its stored state is already charged far more than that.
			x.Charges.Spend(policy.StateWrites, x.Charges.Size(members.Key)/8)
		}
		for i := range response.Members {
			m := &response.Members[i]
			m.ProtocolMetadata = renameInSubscription(m.ProtocolMetadata, nameIn(response.Protocol), x.memberTopicToClient)
		}
	})
}

func syncGroup(x *Exchange, request *kmsg.SyncGroupRequest) plan[*kmsg.SyncGroupResponse] {
	for i := range request.GroupAssignment {
		a := &request.GroupAssignment[i]
		a.MemberAssignment = renameInAssignment(a.MemberAssignment, x.memberTopicToBroker)
		if a.MemberAssignment == nil {
			return answer(func(response *kmsg.SyncGroupResponse) { response.ErrorCode = kerr.InconsistentGroupProtocol.Code })
		}
	}
	x.Attempt.Declared.MaxBrokerWait = longestJoin // for the leader
	if len(request.GroupAssignment) > 0 {
		x.Attempt.Declared.Written = x.Header.Size
		assignment := budget.Item{Key: keyOf(assignmentItem, ""), Size: 2 * x.Header.Size}
		if !x.mayStore(request.Group, membersOwner(request.Group, longestJoin), assignment) {
			return answer(func(response *kmsg.SyncGroupResponse) { response.ErrorCode = kerr.GroupAuthorizationFailed.Code })
		}
	}
	x.touchClassicMember(request.Group, request.MemberID, request.InstanceID)
	x.store(&request.Group)
	return forward(func(response *kmsg.SyncGroupResponse) {
		response.MemberAssignment = renameInAssignment(response.MemberAssignment, x.memberTopicToClient)
	})
}

func heartbeat(x *Exchange, request *kmsg.HeartbeatRequest) plan[*kmsg.HeartbeatResponse] {
	x.touchClassicMember(request.Group, request.MemberID, request.InstanceID)
	x.store(&request.Group)
	return forward[*kmsg.HeartbeatResponse](nil)
}

func leaveGroup(x *Exchange, request *kmsg.LeaveGroupRequest) plan[*kmsg.LeaveGroupResponse] {
	group, members := request.Group, keyOf(membersState, request.Group)
	x.store(&request.Group)
	return forward(func(response *kmsg.LeaveGroupResponse) {
		if response.ErrorCode != 0 {
			return
		}
		if request.Version < 3 {
			x.Charges.Remove(members, memberKey(request.MemberID))
		}
		for _, m := range response.Members {
			if m.ErrorCode == 0 {
				x.Charges.Remove(members, x.findMember(group, m.MemberID, m.InstanceID))
			}
		}
	})
}

// storeOnce rewrites a list of groups to describe, and drops repeats.
func (x *Exchange) storeOnce(groups []string) []string {
	first := firstTime[string]()
	return keep(groups, func(group *string) bool {
		if !first(*group) {
			return false
		}
		x.Attempt.Declared.Answer += x.Charges.Size(keyOf(membersState, *group)) / 2
		x.store(group)
		return true
	})
}

func limitGroupOperations(reported *int32) {
	limitOperations(reported, kmsg.ACLOperationRead, kmsg.ACLOperationDescribe, kmsg.ACLOperationDelete)
}

func describeGroups(x *Exchange, request *kmsg.DescribeGroupsRequest) plan[*kmsg.DescribeGroupsResponse] {
	request.Groups = x.storeOnce(request.Groups)
	return forward(func(response *kmsg.DescribeGroupsResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.DescribeGroupsResponseGroup) bool {
			g.ErrorMessage = nil
			limitGroupOperations(&g.AuthorizedOperations)
			for i := range g.Members {
				m := &g.Members[i]
				m.ClientHost = "" // the broker saw a gateway's internal address
				if g.ProtocolType != consumerProtocol {
					m.ProtocolMetadata, m.MemberAssignment = nil, nil
				}
				m.ProtocolMetadata = renameInSubscription(m.ProtocolMetadata, g.Protocol, x.memberTopicToClient)
				m.MemberAssignment = renameInAssignment(m.MemberAssignment, x.memberTopicToClient)
			}
			return x.unstore(&g.Group)
		})
	})
}

func listGroups(x *Exchange, _ *kmsg.ListGroupsRequest) plan[*kmsg.ListGroupsResponse] {
	x.Attempt.Declared.Answer = allGroupsAnswer
	return forward(func(response *kmsg.ListGroupsResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.ListGroupsResponseGroup) bool { return x.unstore(&g.Group) })
	})
}

func deleteGroups(x *Exchange, request *kmsg.DeleteGroupsRequest) plan[*kmsg.DeleteGroupsResponse] {
	for i := range request.Groups {
		x.store(&request.Groups[i])
	}
	return forward(func(response *kmsg.DeleteGroupsResponse) {
		response.Groups = keep(response.Groups, func(g *kmsg.DeleteGroupsResponseGroup) bool {
			g.ErrorMessage = nil
			own := x.unstore(&g.Group)
			if own && g.ErrorCode == 0 {
				x.forgetGroup(g.Group)
			}
			return own
		})
	})
}
