package filter

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

func BenchmarkMetadataForTenThousandTopics(b *testing.B) {
	const topics = 10_000
	w := newWorld(b)
	w.spec.VirtualTopics["feed.*"] = &api.PolicyTopic{Source: "internal.feed.*", Produce: &api.ProduceControls{}, Consume: &api.ConsumeControls{}}
	acme := w.spec.Subscriptions["acme"]
	acme.Produce, acme.Consume = []string{"feed.*"}, []string{"feed.*"}
	answer := kmsg.NewPtrMetadataResponse()
	answer.Version = 12
	for i := range topics {
		topic := kmsg.NewMetadataResponseTopic()
		topic.Topic, topic.TopicID = new(fmt.Sprint("internal.feed.", i)), policy.TopicID{2, byte(i), byte(i >> 8)}
		topic.Partitions = []kmsg.MetadataResponseTopicPartition{{Leader: 1, Replicas: []int32{1}, ISR: []int32{1}}}
		answer.Topics = append(answer.Topics, topic)
		w.cluster.Topics[*topic.Topic] = topic.TopicID
	}
	w.publish()
	s := w.linked()
	request := s.frame(&kmsg.MetadataRequest{Version: 12})
	response := wire.ResponseFrame(s.requests, answer)
	b.ReportAllocs()
	for b.Loop() {
		w.now = w.now.Add(BrokerTimeout) // so that the budgets are never in debt
		s.callConn(input{Now: w.now, FromClient: [][]byte{request}})
		s.callConn(input{Now: w.now, FromBroker: [][]byte{response}, Drained: true})
		if s.out.ToClient.Len() < topics {
			b.Fatalf("the client got %d bytes", s.out.ToClient.Len())
		}
		s.callConn(input{Now: w.now, Drained: true})
	}
}
