package filter

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

// stateWorld has room for a megabyte of state, and an orders of 100 partitions.
func stateWorld(t *testing.T) *world {
	w := newWorld(t)
	w.cluster.Partitions = map[string]int{"internal.orders": 100}
	return w.restrict(&api.Security{Budget: &api.Budget{StateBytes: new(int64(1 << 20))}})
}

// passes reports whether a request reaches the broker, which then answers it.
func (s *socket) passes(request kmsg.Request, fill ...func(kmsg.Request, kmsg.Response)) bool {
	s.send(request)
	for len(s.toBroker)+len(s.toClient) == 0 {
		s.expectOpen(true)
		s.pass(s.wakeAt.Sub(s.now))
	}
	passed := len(s.toBroker) > 0
	if passed {
		s.brokerAnswers(fill...)
		s.toClient = nil
	}
	return passed
}

// commit has 4,000 bytes of metadata for each partition.
func commit(group string, partitions int) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{Version: 8, Group: group, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: "orders", Partitions: listOf(partitions, func(i int) kmsg.OffsetCommitRequestTopicPartition {
			return kmsg.OffsetCommitRequestTopicPartition{Partition: int32(i), Metadata: new(strings.Repeat("m", 4000))}
		}),
	}}}
}

func join(group, member string, userData int) *kmsg.JoinGroupRequest {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}, UserData: make([]byte, userData)}
	return &kmsg.JoinGroupRequest{
		Version: 7, Group: group, MemberID: member, ProtocolType: "consumer", SessionTimeoutMillis: 45_000, RebalanceTimeoutMillis: 300_000,
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}
}

func TestEveryKindOfGroupStateStopsAtTheBudget(t *testing.T) {
	for name, c := range map[string]struct {
		request func(id string) kmsg.Request
		most    int
	}{
		"offsets":     {func(id string) kmsg.Request { return commit(id, 10) }, 13},
		"members":     {func(id string) kmsg.Request { return join("g", id, 50_000) }, 11},
		"new members": {func(string) kmsg.Request { return join("g", "", 50_000) }, 11},
		"assignments": {func(id string) kmsg.Request {
			assignment := kmsg.ConsumerMemberAssignment{UserData: make([]byte, 50_000)}
			return &kmsg.SyncGroupRequest{Group: id, GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberAssignment: assignment.AppendTo(nil)}}}
		}, 11},
		"members that the broker assigns to": {func(id string) kmsg.Request {
			return &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: "g", MemberID: id, RackID: new(strings.Repeat("r", 30_000))}
		}, 18},
		"groups that the broker assigns in": {func(id string) kmsg.Request {
			return &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: id, MemberID: "m", SubscribedTopicNames: []string{"orders"}}
		}, 82},
		"share groups": {func(id string) kmsg.Request {
			return &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: id, MemberID: "m", SubscribedTopicNames: []string{"orders"}}
		}, 11},
		"share offsets": {func(id string) kmsg.Request {
			return &kmsg.AlterShareGroupOffsetsRequest{GroupID: id, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{Topic: "orders"}}}
		}, 11},
		"transactional ids": {func(id string) kmsg.Request {
			return &kmsg.InitProducerIDRequest{TransactionalID: new(id + strings.Repeat("t", 1000))}
		}, 350},
		"partitions of transactions": {func(id string) kmsg.Request {
			return &kmsg.AddPartitionsToTxnRequest{TransactionalID: id, Topics: []kmsg.AddPartitionsToTxnRequestTopic{{
				Topic: "orders", Partitions: listOf(100, func(i int) int32 { return int32(i) }),
			}}}
		}, 55},
	} {
		t.Run(name, func(t *testing.T) {
			s, passed := stateWorld(t).linked(), 0
			for passed <= c.most && s.passes(c.request(fmt.Sprint(passed))) {
				passed++
			}
			if passed > c.most || passed < c.most*3/4 || s.lastEvent(Refused).Reason != policy.StateBytes.String() {
				t.Fatalf("%d passed", passed)
			}
			answer, _ := s.answerTo(c.request(""))
			var codes []int16
			wiretest.Visit(answer, func(field string, v reflect.Value) {
				if field == "ErrorCode" && v.Int() != 0 {
					codes = append(codes, int16(v.Int()))
				}
			})
			if len(codes) == 0 || codes[0] != kerr.GroupAuthorizationFailed.Code && codes[0] != kerr.TransactionalIDAuthorizationFailed.Code {
				t.Errorf("the client is told %v", codes)
			}
		})
	}
}

func TestAFullSubscriptionStillCommitsItsOffsetsAndGetsRoomByDeletingAGroup(t *testing.T) {
	s := stateWorld(t).linked()
	if !s.passes(commit("large", 120)) || s.passes(commit("second", 10)) {
		t.Fatal("the first must fit, and the second must not")
	}
	s.toClient = nil
	if !s.passes(commit("large", 120)) {
		t.Fatal("offsets that are stored already are refused")
	}
	s.passes(&kmsg.DeleteGroupsRequest{Groups: []string{"large"}}, func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.DeleteGroupsResponse).Groups = []kmsg.DeleteGroupsResponseGroup{{Group: "hg.acme.large"}}
	})
	if !s.passes(commit("second", 10)) {
		t.Error("the deleted group still counts")
	}
}

func TestAMemberCountsForAsLongAsItSendsHeartbeatsAndHasNotLeft(t *testing.T) {
	given := func(_ kmsg.Request, response kmsg.Response) { response.(*kmsg.JoinGroupResponse).MemberID = "given" }
	for name, c := range map[string]struct {
		then  kmsg.Request
		freed bool
	}{
		"silent": {&kmsg.HeartbeatRequest{Group: "g", MemberID: "another"}, true},
		"alive":  {&kmsg.HeartbeatRequest{Group: "g", MemberID: "given"}, false},
		"left":   {&kmsg.LeaveGroupRequest{Group: "g", MemberID: "given"}, true},
	} {
		s := stateWorld(t).linked()
		s.passes(join("g", "", 400_000), given)
		s.pass(5 * time.Minute)
		s.passes(c.then)
		if name != "left" {
			s.pass(time.Minute)
		}
		if freed := s.passes(join("other", "", 400_000)); freed != c.freed {
			t.Errorf("%s: freed is %t", name, freed)
		}
	}
}

// joinedAs answers a JoinGroup.
func joinedAs(member string, code int16) func(kmsg.Request, kmsg.Response) {
	return func(_ kmsg.Request, response kmsg.Response) {
		joined := response.(*kmsg.JoinGroupResponse)
		joined.MemberID, joined.ErrorCode = member, code
	}
}

func staticJoin() *kmsg.JoinGroupRequest {
	request := join("g", "", 400_000)
	request.InstanceID = new("instance")
	return request
}

func TestAClassicMemberCountsHoweverItRenewsItsSession(t *testing.T) {
	committing := commit("g", 1)
	committing.MemberID = "given"
	for name, renewal := range map[string]kmsg.Request{
		"a commit":       committing,
		"no instance id": &kmsg.HeartbeatRequest{Version: 4, Group: "g", MemberID: "given"},
	} {
		s := stateWorld(t).linked()
		s.passes(staticJoin(), joinedAs("given", 0))
		s.pass(5 * time.Minute)
		s.passes(renewal)
		s.pass(time.Minute)
		if s.passes(join("other", "", 400_000)) {
			t.Errorf("%s: the member no longer counts", name)
		}
	}
}

func TestAStaticMemberCountsOnceThroughRestartsUntilItsInstanceIsRemoved(t *testing.T) {
	s := stateWorld(t).linked()
	for _, answer := range []func(kmsg.Request, kmsg.Response){joinedAs("a", 0), joinedAs("b", 0), joinedAs("", kerr.NotCoordinator.Code)} {
		if !s.passes(staticJoin(), answer) || s.passes(join("other", "", 400_000)) {
			t.Fatal("it must count exactly once")
		}
		s.toClient = nil
	}
	s.passes(&kmsg.LeaveGroupRequest{Version: 4, Group: "g"}, func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.LeaveGroupResponse).Members = []kmsg.LeaveGroupResponseMember{{InstanceID: new("instance")}}
	})
	if !s.passes(join("other", "", 400_000)) {
		t.Error("it still counts")
	}
}

func TestAJoinThatMakesNoMemberDoesNotCount(t *testing.T) {
	s := stateWorld(t).linked()
	for attempt := range 3 {
		if !s.passes(join("g", "", 400_000), joinedAs("", kerr.CoordinatorLoadInProgress.Code)) {
			t.Fatalf("attempt %d is refused", attempt)
		}
	}
}

// addHundred adds the nth hundred partitions to a transaction.
func addHundred(id string, n int) kmsg.Request {
	return &kmsg.AddPartitionsToTxnRequest{Version: 3, TransactionalID: id, Topics: []kmsg.AddPartitionsToTxnRequestTopic{{
		Topic: "orders", Partitions: listOf(100, func(i int) int32 { return int32(100*n + i) }),
	}}}
}

func TestATransactionalIDCountsForItsLargestTransaction(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{StateBytes: new(int64(1 << 20))}})
	s, ending := w.linked(), &kmsg.EndTxnRequest{Version: 3, TransactionalID: "tx", Commit: true}
	s.passes(addHundred("tx", 0))
	for i := range 60 { // more than fit
		s.toClient = nil
		s.passes(addHundred(fmt.Sprint(i), 0))
	}
	s.toClient = nil
	for n := 1; n < 5; n++ {
		s.passes(ending)
		for range 2 { // a retry adds nothing
			if !s.passes(addHundred("tx", n)) {
				t.Fatalf("transaction %d is refused", n)
			}
		}
	}
	s.passes(ending, func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.EndTxnResponse).ErrorCode = kerr.InvalidProducerEpoch.Code
	})
	if s.passes(addHundred("tx", 0)) {
		t.Error("a transaction that has not ended grows past the budget")
	}
}

func TestACommitCannotAskToBeKeptForLongerThanItCounts(t *testing.T) {
	s := newWorld(t).linked()
	for asked, want := range map[int64]int64{-1: -1, 60_000: 60_000, 8 * 24 * 3_600_000: -1} {
		request := commit("g", 1)
		request.Version, request.RetentionTimeMillis = 4, asked
		s.send(request)
		if got := s.brokerAnswers().(*kmsg.OffsetCommitRequest).RetentionTimeMillis; got != want {
			t.Errorf("%d reaches the broker as %d", asked, got)
		}
	}
}

func TestARefusalSaysWhichBudgetIsFull(t *testing.T) {
	megabyte := &api.Budget{StateBytes: new(int64(1 << 20))}
	for want, security := range map[string]*api.Security{
		"budget.stateBytes allows it 1048576": {Budget: megabyte},
		"totalBudget.stateBytes of 1048576":   {TotalBudget: &api.TotalBudget{StateBytes: megabyte.StateBytes}},
	} {
		s := newWorld(t).restrict(security).linked()
		for i := range 6 { // more than fit
			s.toClient = nil
			s.passes(commit(fmt.Sprint(i), 100))
		}
		if got := s.lastEvent(Refused).Err.Error(); !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestCommitsInALoopAreLimitedToTheRateOfWrites(t *testing.T) {
	s := newWorld(t).linked()
	if rate := s.loop(commit("g", 25)); rate > 11 || s.eventsFor(policy.StateWrites.String()) == 0 {
		t.Errorf("%d commits of 100 KB a second", rate)
	}
}

func TestABrokerIsAskedOnceForWhatARequestRepeats(t *testing.T) {
	s := newWorld(t).linked()
	topic := kmsg.OffsetFetchRequestGroupTopic{Topic: "orders", Partitions: make([]int32, 1000)}
	named, whole := kmsg.OffsetFetchRequestGroup{Group: "g", Topics: []kmsg.OffsetFetchRequestGroupTopic{topic, topic}}, kmsg.OffsetFetchRequestGroup{Group: "g"}
	s.send(&kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{named, whole, named, whole, whole}})
	config := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "orders"}
	s.send(&kmsg.DescribeConfigsRequest{Resources: listOf(1000, func(int) kmsg.DescribeConfigsRequestResource { return config })})
	for range 2 {
		if sent := s.brokerAnswers(); len(wire.RequestFrame(0, nil, sent)) > 150 {
			t.Errorf("the broker got %+v", sent)
		}
	}
}

func TestASubscriptionGetsOnlyItsShareSessions(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{ShareSessions: new(int64(1))}})
	opening := &kmsg.ShareFetchRequest{Version: 1, GroupID: new("g"), MemberID: new("m")}
	first, second := w.linked(), w.linked()
	if !first.passes(opening) || second.passes(opening) || receive[*kmsg.ShareFetchResponse](second, opening).ErrorCode != kerr.ShareSessionLimitReached.Code {
		t.Fatal("the second session was not refused")
	}
	first.conn.Closed("", w.now)
	if !second.passes(opening) {
		t.Error("the first still counts")
	}
}

func TestAListThatABrokerHashesHasFewKeysOfTheClientsChoosing(t *testing.T) {
	numbers := func(count, step int) []int32 { return listOf(count, func(i int) int32 { return int32(i * step) }) }
	adding := func(partitions []int32) kmsg.Request {
		return &kmsg.AddPartitionsToTxnRequest{TransactionalID: "tx", Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "orders", Partitions: partitions}}}
	}
	acknowledging := &kmsg.ShareAcknowledgeRequest{Version: 1, GroupID: new("g"), Topics: listOf(100, func(int) kmsg.ShareAcknowledgeRequestTopic {
		return kmsg.ShareAcknowledgeRequestTopic{TopicID: ordersID}
	})}
	joining := join("g", "", 0)
	joining.Protocols = slices.Repeat(joining.Protocols, 100)
	for name, c := range map[string]struct {
		request kmsg.Request
		passes  bool
	}{
		"partitions that exist":  {adding(numbers(100, 1)), true},
		"partitions that do not": {adding(numbers(100, 201)), false},
		"a repeated partition":   {adding(numbers(100, 0)), false},
		"a repeated topic":       {acknowledging, false},
		"assignors":              {joining, false},
		"a few repeated writes":  {produce(1, 100, slices.Repeat([]string{"orders"}, 10)...), true},
		"many repeated writes":   {produce(1, 100, slices.Repeat([]string{"orders"}, 100)...), false},
		"too much work": {&kmsg.DescribeShareGroupOffsetsRequest{Groups: listOf(2000, func(i int) kmsg.DescribeShareGroupOffsetsRequestGroup {
			return kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: fmt.Sprint(i)}
		})}, false},
	} {
		s := stateWorld(t).linked()
		s.send(c.request)
		s.pass(directoryTimeout)
		if passed := len(s.toBroker) > 0; passed != c.passes || !passed && s.lastEvent(ClientFault).Reason != "request_limit" {
			t.Errorf("%s: passed is %t", name, passed)
		}
	}
}

func TestAStreamingWriteThatRepeatsATopicIsNeverFinished(t *testing.T) {
	s, request := newWorld(t).linked(), produceByID(ordersID)
	request.Topics = slices.Repeat(request.Topics, 100)
	frame := s.frame(request)
	s.write(frame[:200])
	s.write(frame[200:])
	s.pass(directoryTimeout)
	if len(s.toBroker) == 0 || len(s.toBroker) >= len(frame) || s.lastEvent(ClientFault).Reason != "request_limit" {
		t.Errorf("the broker has %d of %d bytes", len(s.toBroker), len(frame))
	}
}
