package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/budget"
)

// These steps run under the default budgets.

func expanding(ctx context.Context, s *environment) error {
	const size = 64 << 20
	client, err := s.clientAs(rookie, s.Password,
		kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(size+1<<10))
	if err != nil {
		return err
	}
	defer client.Close()
	s.show("maxExpandedBytes", "%d MiB for a batch, once expanded", api.Default_RequestSecurity_MaxExpandedBytes>>20)
	err = client.ProduceSync(ctx, &kgo.Record{Topic: clicks, Value: make([]byte, size)}).FirstErr()
	return s.showRefusal(fmt.Sprintf("%d MiB of zeros, in zstd", size>>20), err, kerr.MessageTooLarge)
}

func flooding(ctx context.Context, s *environment) error {
	const partitions = 3000
	client, err := s.clientAs(rookie, s.Password)
	if err != nil {
		return err
	}
	defer client.Close()
	latest := kmsg.NewListOffsetsRequestTopicPartition()
	latest.Timestamp = -1
	request := &kmsg.ListOffsetsRequest{Topics: []kmsg.ListOffsetsRequestTopic{{Topic: clicks}}}
	for range partitions {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, latest)
	}
	s.show("brokerWorkMsPerSecond", "%d, of which %v can be used at once", api.Default_Budget_BrokerWorkMsPerSecond, budget.BurstWindow)
	for sent, began := 1, time.Now(); ; sent++ {
		answer, err := request.RequestWith(ctx, client.Broker(0))
		if err != nil {
			return err
		}
		if answer.ThrottleMillis > 0 {
			s.show(fmt.Sprint(sent, " requests"), "each for %d offsets, in %.1f s", partitions, time.Since(began).Seconds())
			s.show("the last answer", "throttle_time_ms is %d", answer.ThrottleMillis)
			return s.showOtherPartner(ctx)
		}
	}
}
