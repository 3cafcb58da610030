package apis

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

type beat = kmsg.ConsumerGroupHeartbeatRequest

func beatOf(epoch int32, regex *string, names ...string) *beat {
	return &beat{Version: 1, Group: "mine", MemberID: "m", MemberEpoch: epoch, SubscribedTopicRegex: regex, SubscribedTopicNames: names}
}

func sourcesMatching(regex *string) []string {
	return slices.DeleteFunc(slices.Clone(allSources), func(source string) bool { return !whole(*regex).MatchString(source) })
}

func TestAHeartbeatKeepsNullAndEmptyApart(t *testing.T) {
	r := newRelay(t)
	unchanged := r.send(beatOf(3, nil)).(*beat)
	expect(t, "null", []bool{unchanged.SubscribedTopicNames == nil, unchanged.SubscribedTopicRegex == nil, unchanged.Topics == nil}, []bool{true, true, true})
	expect(t, "no assignment", r.answer(unchanged.ResponseKind()).(*kmsg.ConsumerGroupHeartbeatResponse).Assignment, nil)

	request := beatOf(3, new(""), []string{}...)
	request.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{{TopicID: virtual("theirs").ID}}
	none := r.send(request).(*beat)
	expect(t, "empty", []bool{none.SubscribedTopicNames != nil, *none.SubscribedTopicRegex == "", none.Topics != nil && len(none.Topics) == 0}, []bool{true, true, true})

	for _, names := range [][]string{nil, {}} {
		sent := r.send(&kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: "mine", SubscribedTopicNames: names})
		expect(t, "null in a share group", sent.(*kmsg.ShareGroupHeartbeatRequest).SubscribedTopicNames == nil, names == nil)
	}
}

func TestOneRefusedTopicRefusesAHeartbeatUnlessItsMemberIsLeaving(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat} {
		atEachVersion(t, key, func(t *testing.T, version int16) {
			r := newRelay(t)
			expect(t, "topics", valuesOf[string](r.send(sampleRequest(key, version, "orders", "prices")), "SubscribedTopicNames"), []string{"secret.orders.v1", "secret.prices"})
			for _, name := range []string{"theirs", "nothing", "inbox", "secret.orders.v1"} {
				expect(t, name, valuesOf[int16](r.refuse(sampleRequest(key, version, "orders", name)), "ErrorCode"), []int16{kerr.TopicAuthorizationFailed.Code})
			}
		})
	}
	leaving := newRelay(t).send(beatOf(-1, new("("), "theirs")).(*beat)
	expect(t, "the subscription", valuesOf[string](leaving, "SubscribedTopicNames", "SubscribedTopicRegex"), nil)
}

func TestAHeartbeatNeedsAGroup(t *testing.T) {
	for _, request := range []kmsg.Request{&beat{Version: 1}, &kmsg.ShareGroupHeartbeatRequest{Version: 1}} {
		expect(t, "errors", valuesOf[int16](newRelay(t).refuse(request), "ErrorCode"), []int16{kerr.InvalidRequest.Code})
	}
}

type noRoomForIDs struct{ unlimited }

func (noRoomForIDs) MayUse(budget.IDKind, string) bool { return false }

func TestWhatCreatesAGroupIsHeldToTheBoundOnGroups(t *testing.T) {
	r := newRelay(t)
	r.Limits = noRoomForIDs{}
	for _, key := range []kmsg.Key{kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat, kmsg.ShareFetch, kmsg.AlterShareGroupOffsets} {
		atEachVersion(t, key, func(t *testing.T, version int16) {
			expect(t, "errors", valuesOf[int16](r.refuse(sampleRequest(key, version, "orders")), "ErrorCode"), []int16{kerr.GroupAuthorizationFailed.Code})
			expect(t, "the reason", r.step.Refusal.Reason, exchange.TooManyConsumerGroups)
		})
	}
	expect(t, "a member that has joined goes on", r.send(beatOf(3, nil)) != nil, true)
}

func TestARegexIsMatchedAgainstVirtualNamesAndDescribedAsItWasWritten(t *testing.T) {
	for regex, want := range map[string][]string{
		`feed\..*|o.*s`: {"secret.feed.eu", "secret.orders.v1"},
		"secret.*":      nil,
		"theirs|inbox":  nil,
	} {
		stored := newRelay(t).send(beatOf(0, &regex)).(*beat).SubscribedTopicRegex
		expect(t, regex, sourcesMatching(stored), want)

		other := newRelay(t)
		other.send(&kmsg.ConsumerGroupDescribeRequest{Groups: []string{"mine"}})
		described := &kmsg.ConsumerGroupDescribeResponse{Groups: []kmsg.ConsumerGroupDescribeResponseGroup{{
			Group: "hg.acme.mine", Members: []kmsg.ConsumerGroupDescribeResponseGroupMember{{SubscribedTopicRegex: stored}},
		}}}
		other.x.finish(described) // the relay's search would take the client's own word for a secret
		expect(t, "described", valuesOf[string](described, "SubscribedTopicRegex"), []string{regex})
	}
}

func TestABadRegexIsRefusedWithTheReason(t *testing.T) {
	r := newRelay(t)
	got := r.refuse(beatOf(0, new("orders("))).(*kmsg.ConsumerGroupHeartbeatResponse)
	expect(t, "the answer", []any{got.ErrorCode, *got.ErrorMessage, r.step.Refusal.Reason},
		[]any{kerr.InvalidRegularExpression.Code, "error parsing regexp: missing closing ): `orders(`", exchange.BadRegex})
}

func TestANewGrantReachesARegexThatIsNotSentAgain(t *testing.T) {
	r := relayFor(t, nil, []string{"orders"})
	r.send(beatOf(0, new("orders|prices")))
	expect(t, "while nothing changes", r.send(beatOf(1, nil)).(*beat).SubscribedTopicRegex, nil)

	later := newSession(t, nil, []string{"orders", "prices"})
	r.Catalog, r.Subscription = later.Catalog, later.Subscription
	neighbour := beatOf(1, nil)
	neighbour.MemberID = "another"
	expect(t, "another member's", r.send(neighbour).(*beat).SubscribedTopicRegex, nil)
	expect(t, "sources", sourcesMatching(r.send(beatOf(1, nil)).(*beat).SubscribedTopicRegex), []string{"secret.orders.v1", "secret.prices"})
	expect(t, "afterwards", r.send(beatOf(1, nil)).(*beat).SubscribedTopicRegex, nil)
}

func TestAnAssignmentIsNeverCutShortByADirectoryThatIsBehind(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat} {
		atEachVersion(t, key, func(t *testing.T, version int16) {
			r := relayFor(t, nil, []string{"feed.eu", "orders"})
			response, current := sampleResponse(r.send(sampleRequest(key, version, "orders"))), r.Catalog
			behind := catalogWithout(current, "secret.feed.eu")

			r.Catalog, r.mayRefresh = behind, true
			expectError(t, r.tryAnswer(wire.ResponseFrame(correlationID, response)), waitingFor(wait.Directory))
			expect(t, "bytes sent", len(r.toClient.Sent), 0)

			r.Catalog = current
			r.send(sampleRequest(key, version, "orders"))
			expect(t, "once it has caught up", valuesOf[[16]byte](r.answer(response), "TopicID"), [][16]byte{virtual("feed.eu").ID, virtual("orders").ID})

			r.Catalog, r.mayRefresh = behind, false
			r.send(sampleRequest(key, version, "orders"))
			got := r.answer(response)
			expect(t, "if it does not", valuesOf[int16](got, "ErrorCode"), []int16{kerr.FencedMemberEpoch.Code})
			expect(t, "topics", valuesOf[[16]byte](got, "TopicID"), nil)
		})
	}
}

func TestMembersAreDescribedUnderVirtualNamesAndIds(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.ConsumerGroupDescribe, kmsg.ShareGroupDescribe} {
		atEachVersion(t, key, func(t *testing.T, version int16) {
			r := relayFor(t, producible, []string{"orders"})
			got := r.answer(sampleResponse(r.send(sampleRequest(key, version))))
			expect(t, "names", slices.Compact(valuesOf[string](got, topicFields...)), []string{"orders"})
			expect(t, "ids", slices.Compact(valuesOf[[16]byte](got, "TopicID")), [][16]byte{virtual("orders").ID})
		})
	}
}
