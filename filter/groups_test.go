package filter

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// assignUnknownTopic has the broker assign a topic that the directory has not heard of, and answer one request more.
func assignUnknownTopic(t *testing.T, id policy.TopicID) (*socket, kmsg.Request) {
	s, beat := newWorld(t).linked(), &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: "readers"}
	s.send(beat, heartbeat())
	s.brokerAnswers(func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.ConsumerGroupHeartbeatResponse).Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{
			Topics: []kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{{TopicID: id}},
		}
	})
	s.brokerAnswers()
	if len(s.toClient) > 0 || len(s.refreshes) != 1 {
		t.Fatalf("%d bytes left at once, and %d refreshes were asked for", len(s.toClient), len(s.refreshes))
	}
	return s, beat
}

func TestAnAssignmentWaitsForTheDirectoryAndKeepsItsPlace(t *testing.T) {
	id := policy.TopicID{9}
	s, beat := assignUnknownTopic(t, id)
	s.cluster = newCluster()
	s.cluster.Topics["internal.orders"] = id
	s.publish()
	want := (&policy.Topic{Name: "orders", Source: "internal.orders"}).PublicID(id)
	if got := receive[*kmsg.ConsumerGroupHeartbeatResponse](s, beat); got.Assignment.Topics[0].TopicID != want {
		t.Errorf("got %+v", got.Assignment)
	}
	s.answerTo(heartbeat())
}

func TestAMemberJoinsAgainIfTheDirectoryDoesNotAnswer(t *testing.T) {
	s, beat := assignUnknownTopic(t, policy.TopicID{9})
	s.pass(directoryTimeout)
	if got := receive[*kmsg.ConsumerGroupHeartbeatResponse](s, beat); got.ErrorCode != kerr.FencedMemberEpoch.Code {
		t.Errorf("got %+v", got)
	}
	s.answerTo(heartbeat())
}

// sharer is a member that names its partition once and ignores throttle times, against a broker that always has records.
type sharer struct {
	*socket
	epoch            int32
	asked, inSession bool
	batches          int
}

func (c *sharer) request(acknowledges bool) *kmsg.ShareFetchRequest {
	request := &kmsg.ShareFetchRequest{Version: 2, GroupID: new("readers"), MemberID: new("m"), ShareSessionEpoch: c.epoch, MaxWaitMillis: 500, MaxBytes: 1 << 20}
	var partition kmsg.ShareFetchRequestTopicPartition
	if acknowledges {
		partition.AcknowledgementBatches = make([]kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch, 1)
	}
	if acknowledges || c.epoch == 0 {
		request.Topics = []kmsg.ShareFetchRequestTopic{{TopicID: ordersID, Partitions: []kmsg.ShareFetchRequestTopicPartition{partition}}}
	}
	c.epoch++
	return request
}

func (c *sharer) serve(request kmsg.Request, response kmsg.Response) {
	asked := request.(*kmsg.ShareFetchRequest)
	c.inSession = (c.inSession || len(asked.Topics) > 0) && len(asked.ForgottenTopicsData) == 0
	if c.inSession {
		whole := max(1, int(asked.MaxBytes)/batchBytes)
		c.batches += whole
		response.(*kmsg.ShareFetchResponse).Topics = []kmsg.ShareFetchResponseTopic{{
			TopicID: sourceID, Partitions: []kmsg.ShareFetchResponseTopicPartition{{Records: bytes.Repeat(batch(batchBytes, 10), whole)}},
		}}
	}
}

func TestAQuotaAppliesToShareGroupsAndNeverDelaysAcknowledgements(t *testing.T) {
	const rate, seconds = 20, 30
	for _, acknowledges := range []bool{false, true} {
		w := newWorld(t).limitRate(batchesASecond(rate))
		members := []*sharer{{socket: w.linked()}, {socket: w.linked()}, {socket: w.linked()}}
		for w.now.Sub(epoch) < seconds*time.Second {
			w.pass(10 * time.Millisecond)
			for _, c := range members {
				if !c.asked {
					c.send(c.request(acknowledges && c.epoch > 0))
					c.asked = true
					if acknowledges && c.epoch > 1 && len(c.toBroker) == 0 {
						t.Fatal("an acknowledgement was held")
					}
				}
				if len(c.toBroker) > 0 {
					c.brokerAnswers(c.serve)
					c.answerTo(&kmsg.ShareFetchRequest{Version: 2})
					c.asked = false
				}
			}
		}
		total := 0
		for _, c := range members {
			total += c.batches
			if c.batches < rate*seconds/len(members)/2 {
				t.Errorf("one member got %d batches", c.batches)
			}
		}
		bucket := w.limits.Account("acme").Buckets()[0]
		if math.Abs(float64(total)/(rate*seconds)-1) > 0.05 || bucket.Bytes.Load() != int64(total*batchBytes) || bucket.Messages.Load() != int64(total*10) {
			t.Errorf("%d batches, counted as %d bytes and %d messages", total, bucket.Bytes.Load(), bucket.Messages.Load())
		}
	}
}

func TestATransparentListenerAppliesQuotasToShareGroupsAndRenamesNothing(t *testing.T) {
	w := sidecarWorld(t)
	w.spec.VirtualTopics["*"].Consume, w.spec.Subscriptions["direct"].Consume = &api.ConsumeControls{Quota: batchesASecond(1)}, []string{"*"}
	w.publish()
	c := &sharer{socket: w.connect(firstPort)}
	c.viaBroker("alice", password)
	opening := c.request(false)
	opening.Topics[0].TopicID = sourceID
	c.send(opening)
	sent := c.brokerAnswers(c.serve, func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.ShareFetchResponse).ErrorMessage = new("the broker's words")
	}).(*kmsg.ShareFetchRequest)
	got := receive[*kmsg.ShareFetchResponse](c.socket, opening)
	if *sent.GroupID != "readers" || got.Topics[0].TopicID != sourceID || len(got.Topics[0].Partitions[0].Records) != batchBytes || got.ErrorMessage == nil {
		t.Errorf("the broker got %+v, and the client %+v", sent, got)
	}
	c.send(c.request(false))
	if len(c.toBroker) > 0 {
		t.Error("the next request went at once")
	}
}
