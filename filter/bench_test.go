package filter

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// oneRecord is a batch of an idempotent producer, under the id that the gateway would have given it.
func oneRecord(s *socket) []byte {
	b := recordstest.Of(make([]byte, 100))
	b.Header.ProducerID = s.conn.session.Subscription.ProducerID(1)
	b.Header.FirstTimestamp, b.Header.MaxTimestamp = s.now.UnixMilli(), s.now.UnixMilli()
	return b.Encode("none")
}

// BenchmarkExchange relays a request and its answer through a connection, with a quota on each topic and no proxy.
func BenchmarkExchange(b *testing.B) {
	for _, size := range []struct{ topics, partitions int }{{1, 1}, {100, 1}, {1, 1000}} {
		for _, version := range []int16{12, 13} { // by name and by id
			name := fmt.Sprintf("%dx%d/v%d", size.topics, size.partitions, version)
			b.Run("produce/"+name, func(b *testing.B) {
				s, topics := withQuotaTopics(b, size.topics)
				request, response := wideProduce(version, topics, size.partitions, oneRecord(s))
				replay(b, s, request, response)
			})
			b.Run("fetch/"+name, func(b *testing.B) {
				s, topics := withQuotaTopics(b, size.topics)
				request, response := wideFetch(version, topics, size.partitions, oneRecord(s))
				replay(b, s, request, response)
			})
		}
	}
}

func withQuotaTopics(b *testing.B, count int) (s *socket, topics []policy.Topic) {
	b.Helper()
	w := newWorld(b)
	subscription, quota := w.spec.GetSubscriptions()["acme"], &api.Quota{BytesPerSecond: new(int64(1 << 40))}
	for i := range count {
		t := policy.Topic{Name: fmt.Sprint("topic-", i), Source: fmt.Sprint("internal.topic-", i), SourceID: policy.TopicID{2, byte(i)}}
		t.ID = t.PublicID(t.SourceID)
		topics = append(topics, t)
		w.cluster.Topics[t.Source] = t.SourceID
		w.spec.VirtualTopics[t.Name] = &api.PolicyTopic{
			Source: t.Source, Produce: &api.ProduceControls{Quota: quota}, Consume: &api.ConsumeControls{Quota: quota},
		}
		subscription.Produce, subscription.Consume = append(subscription.Produce, t.Name), append(subscription.Consume, t.Name)
	}
	w.spec.Security = &api.Security{Request: &api.RequestSecurity{InspectOneIn: new(api.Default_RequestSecurity_InspectOneIn)}}
	w.publish()
	return w.linked(), topics
}

func wideProduce(version int16, topics []policy.Topic, partitions int, records []byte) (kmsg.Request, kmsg.Response) {
	request, response := &kmsg.ProduceRequest{Version: version, Acks: -1}, &kmsg.ProduceResponse{Version: version}
	for _, t := range topics {
		asked, answered := kmsg.ProduceRequestTopic{Topic: t.Name, TopicID: t.ID}, kmsg.ProduceResponseTopic{Topic: t.Source, TopicID: t.SourceID}
		for i := range int32(partitions) {
			written := kmsg.NewProduceResponseTopicPartition()
			written.Partition = i
			asked.Partitions = append(asked.Partitions, kmsg.ProduceRequestTopicPartition{Partition: i, Records: records})
			answered.Partitions = append(answered.Partitions, written)
		}
		request.Topics, response.Topics = append(request.Topics, asked), append(response.Topics, answered)
	}
	slices.Reverse(response.Topics) // a broker keeps no order
	return request, response
}

func wideFetch(version int16, topics []policy.Topic, partitions int, records []byte) (kmsg.Request, kmsg.Response) {
	request, response := fetch(), &kmsg.FetchResponse{Version: version}
	wanted := request.Topics[0].Partitions[0]
	request.Version, request.Topics = version, nil
	for _, t := range topics {
		asked, answered := kmsg.FetchRequestTopic{Topic: t.Name, TopicID: t.ID}, kmsg.FetchResponseTopic{Topic: t.Source, TopicID: t.SourceID}
		for i := range int32(partitions) {
			read := kmsg.NewFetchResponseTopicPartition()
			wanted.Partition, read.Partition, read.RecordBatches = i, i, records
			asked.Partitions, answered.Partitions = append(asked.Partitions, wanted), append(answered.Partitions, read)
		}
		request.Topics, response.Topics = append(request.Topics, asked), append(response.Topics, answered)
	}
	return request, response
}

func replay(b *testing.B, s *socket, request kmsg.Request, response kmsg.Response) {
	b.Helper()
	asked, answered := wire.RequestFrame(1, nil, request), wire.ResponseFrame(1, response)
	fromClient, fromBroker := [][]byte{slices.Clone(asked)}, [][]byte{slices.Clone(answered)}
	b.ReportAllocs()
	for b.Loop() {
		s.now = s.now.Add(time.Microsecond)
		copy(fromClient[0], asked) // the connection edits the proxy's buffers
		copy(fromBroker[0], answered)
		s.conn.ClientBytes(Input{Now: s.now, Bytes: fromClient, Drained: true}, &s.out)
		forwarded := s.out.ToBroker.Len()
		s.conn.BrokerBytes(Input{Now: s.now, Bytes: fromBroker}, &s.out)
		if forwarded == 0 || s.out.ToClient.Len() == 0 {
			b.Fatalf("the exchange did not go through: %+v", s.events)
		}
	}
}
