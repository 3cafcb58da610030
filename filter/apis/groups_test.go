package apis

import (
	"bytes"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTheBrokerReadsSourceNamesInAMembersBytesAndTheLeaderVirtualOnes(t *testing.T) {
	// Names that may not be consumed come back as they went.
	mine, brokers := []string{"orders", "inbox", "open?", "?open"}, []string{"secret.orders.v1", "?inbox", "?open?", "??open"}
	atEachVersion(t, kmsg.JoinGroup, func(t *testing.T, version int16) {
		for layout := range int16(4) {
			r := newRelay(t)
			sent := r.send(&kmsg.JoinGroupRequest{Version: version, Group: "g", ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{
				{Name: "sticky", Metadata: subscriptionTo(layout, mine...)},
			}}).(*kmsg.JoinGroupRequest).Protocols[0].Metadata
			expect(t, "the broker's", sent, subscriptionTo(layout, brokers...))
			got := r.answer(&kmsg.JoinGroupResponse{Version: version, Protocol: new("sticky"), Members: []kmsg.JoinGroupResponseMember{{ProtocolMetadata: sent}}})
			expect(t, "the leader's", got.(*kmsg.JoinGroupResponse).Members[0].ProtocolMetadata, subscriptionTo(layout, mine...))
		}
	})
	atEachVersion(t, kmsg.SyncGroup, func(t *testing.T, version int16) {
		r := newRelay(t)
		sent := r.send(&kmsg.SyncGroupRequest{Version: version, GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{
			{MemberAssignment: assignmentOf(mine...)}, {MemberAssignment: nil},
		}}).(*kmsg.SyncGroupRequest).GroupAssignment
		expect(t, "the broker's", [][]byte{sent[0].MemberAssignment, sent[1].MemberAssignment}, [][]byte{assignmentOf(brokers...), nil})
		got := r.answer(&kmsg.SyncGroupResponse{Version: version, MemberAssignment: sent[0].MemberAssignment})
		expect(t, "the member's", got.(*kmsg.SyncGroupResponse).MemberAssignment, assignmentOf(mine...))
	})
}

func TestWhatTheGatewayCannotReadDoesNotJoin(t *testing.T) {
	join := func(group, protocolType string, metadata []byte) kmsg.Request {
		return &kmsg.JoinGroupRequest{Version: 5, Group: group, ProtocolType: protocolType, Protocols: []kmsg.JoinGroupRequestProtocol{{Metadata: metadata}}}
	}
	for request, want := range map[kmsg.Request]*kerr.Error{
		join("", "consumer", subscriptionTo(0, "orders")):                                                              kerr.InvalidGroupID,
		join("g", "connect", subscriptionTo(0, "orders")):                                                              kerr.InconsistentGroupProtocol,
		join("g", "consumer", subscriptionTo(0, "orders")[:9]):                                                         kerr.InconsistentGroupProtocol,
		&kmsg.SyncGroupRequest{GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberAssignment: []byte{0}}}}: kerr.InconsistentGroupProtocol,
	} {
		expect(t, "errors", valuesOf[int16](newRelay(t).refuse(request), "ErrorCode"), []int16{want.Code})
	}
}

func TestListGroupsShowsOwnAndKeptIdsOnly(t *testing.T) {
	r := newRelay(t)
	r.send(&kmsg.ListGroupsRequest{})
	stored := []string{"hg.acme.mine", "kept-1", "hg.acme.kept-2", "hg.acme2.mine", "hg.acm", "mine"}
	got := r.answer(&kmsg.ListGroupsResponse{Groups: each(stored, func(id string) kmsg.ListGroupsResponseGroup { return kmsg.ListGroupsResponseGroup{Group: id} })})
	expect(t, "groups", valuesOf[string](got, "Group"), []string{"mine", "kept-1"})
}

func TestAGroupIsDescribedOnceAndWithoutBytesOfAnotherProtocol(t *testing.T) {
	r := newRelay(t)
	sent := r.send(&kmsg.DescribeGroupsRequest{Groups: []string{"kept-1", "mine", "kept-1"}})
	expect(t, "asked", valuesOf[string](sent, "Groups"), []string{"kept-1", "hg.acme.mine"})
	got := r.answer(&kmsg.DescribeGroupsResponse{Groups: []kmsg.DescribeGroupsResponseGroup{{
		Group: "kept-1", ProtocolType: "connect",
		Members: []kmsg.DescribeGroupsResponseGroupMember{{MemberID: "m", MemberAssignment: append(assignmentOf(), realHost...)}},
	}}})
	expect(t, "members", got.(*kmsg.DescribeGroupsResponse).Groups[0].Members, []kmsg.DescribeGroupsResponseGroupMember{{MemberID: "m"}})
}

func TestAGroupsOwnErrorStandsAlone(t *testing.T) {
	r, code := newRelay(t), kerr.NotCoordinator.Code
	r.send(sampleRequest(kmsg.OffsetDelete, 0, "orders", "theirs"))
	expect(t, "OffsetDelete", valuesOf[int16](r.answer(&kmsg.OffsetDeleteResponse{ErrorCode: code}), "ErrorCode"), []int16{code})
	r.send(sampleRequest(kmsg.OffsetFetch, 7, "orders", "theirs"))
	expect(t, "OffsetFetch", valuesOf[int16](r.answer(&kmsg.OffsetFetchResponse{Version: 7, ErrorCode: code}), "ErrorCode"), []int16{code})
}

func TestASubscriptionsOtherBytesPassAsTheyStand(t *testing.T) {
	s := exchangeOf(newSession(t, nil, consumable))
	for name, of := range map[string]func(topic string) []byte{
		"a newer version": func(topic string) []byte { return append(subscriptionTo(9, topic), "new fields"...) },
		"a lone generation": func(topic string) []byte {
			return (&kmsg.ConsumerMemberMetadata{Version: 1, Topics: []string{topic}, UserData: []byte{0, 0, 0, 1}}).AppendTo(nil)
		},
		"version 1 without owned partitions": func(topic string) []byte { return slices.Concat([]byte{0, 1}, subscriptionTo(0, topic)[2:]) },
	} {
		expect(t, name, renameInSubscription(of("orders"), "sticky", s.memberTopicToBroker), of("secret.orders.v1"))
	}
}

func FuzzMemberBytesComeBackAsTheyWent(f *testing.F) {
	for version := range int16(4) {
		f.Add(subscriptionTo(version, "orders", "feed.x", "theirs", "?orders"), version%2 == 0)
	}
	f.Add(assignmentOf("orders", "nothing"), false)
	s := exchangeOf(newSession(f, nil, consumable))
	same := func(name []byte) (string, bool) {
		_, ok := s.memberTopicToBroker(name)
		return string(name), ok
	}
	f.Fuzz(func(t *testing.T, input []byte, sticky bool) {
		assignor := map[bool]string{true: "sticky", false: "range"}[sticky]
		for _, rewrite := range []func([]byte, renamer) []byte{
			renameInAssignment, func(b []byte, rename renamer) []byte { return renameInSubscription(b, assignor, rename) },
		} {
			if sent := rewrite(input, s.memberTopicToBroker); sent != nil {
				if got, want := rewrite(sent, s.memberTopicToClient), rewrite(input, same); !bytes.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		}
	})
}
