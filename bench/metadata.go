package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const listedPrefix = "listed"

func metadataCases() []benchCase {
	on := func(all bool) func(int) benchCase {
		return func(topics int) benchCase { return benchCase{table: requestTable, load: metadataLoad(topics, all)} }
	}
	one := atTwoSizes("metadata/%d/one", 10_000, on(false))
	all := atTwoSizes("metadata/%d/all", 10_000, on(true))
	all[1].target = allMetadataTarget
	// In this order the cluster only grows.
	return []benchCase{one[0], all[0], one[1], all[1]}
}

// metadataLoad asks a cluster of count topics for all of them, or for one. A single prefix publishes them.
func metadataLoad(count int, all bool) load {
	topics := numbered(count, topic{name: listedPrefix, partitions: 1})
	prefix := topic{name: listedPrefix + "-*"}
	return load{kind: "metadata", topics: topics, published: []topic{prefix}, alone: true, open: func(t testbed.T, p *proxy, _ int) exchange {
		request := testbed.MetadataRequest(12)
		want := count
		if !all {
			request = testbed.MetadataRequest(12, p.nameOf(topics[0]))
			want = 1
		}
		return askMetadata(p.connect(t), request, strings.TrimSuffix(p.nameOf(prefix), "*"), want)
	}}
}

// askMetadata checks that the response lists want topics apart from Kafka's internal ones, all with the prefix.
func askMetadata(conn *testbed.Conn, request *kmsg.MetadataRequest, prefix string, want int) exchange {
	return func() (int, error) {
		response, err := ask[*kmsg.MetadataResponse](conn, request)
		if err != nil {
			return 0, err
		}
		listed := slices.DeleteFunc(response.Topics, func(topic kmsg.MetadataResponseTopic) bool { return topic.IsInternal })
		if err := checkCount("topics", len(listed), want); err != nil {
			return 0, err
		}
		for _, topic := range listed {
			if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
				return 0, err
			}
			if !strings.HasPrefix(*topic.Topic, prefix) || len(topic.Partitions) == 0 {
				return 0, fmt.Errorf("the response lists %q with %d partitions", *topic.Topic, len(topic.Partitions))
			}
		}
		return 0, nil
	}
}
