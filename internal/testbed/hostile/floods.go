package hostile

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const floodConnections = 8

var floods = []Load{
	{Name: "tagged-heartbeats", Connections: 2, Flood: true, send: func(c *client) error { return c.flood(taggedHeartbeat()) }},
	{Name: "offset-fetches", Connections: floodConnections, Flood: true, send: withOffsets(1, 1000, (*client).flood)},
	{Name: "wide-offset-fetches", Connections: 2, Flood: true, send: withOffsets(WidePartitions, WidePartitions, (*client).flood)},
	{Name: "list-offsets-in-large-batch", Connections: 2, Flood: true, topic: &topic{partitions: 1}, send: listInLargeBatch},
	{Name: "repeated-topics", Connections: 1, Flood: true, send: func(c *client) error { return c.flood(repeatedTopics()) }},
	floodOf("metadata", testbed.MetadataRequest(12, WideTopic)),
	floodOf("list-offsets", listByTime(storedTopic)),
	floodOf("heartbeats", heartbeat()),
	floodOf("empty-produces", Produce(WideTopic, 1, []byte{})),
	floodOf("empty-fetches", fetchFromStart(WideTopic)),
}

func floodOf(name string, request kmsg.Request) Load {
	return Load{Name: name, Connections: floodConnections, Flood: true, send: func(c *client) error { return c.flood(request) }}
}

func heartbeat() *kmsg.HeartbeatRequest {
	return &kmsg.HeartbeatRequest{Version: 4, Group: "heartbeats", MemberID: Member}
}

var taggedHeartbeat = sync.OnceValue(func() kmsg.Request {
	request := heartbeat()
	for tag := range uint32(500_000) {
		request.UnknownTags.Set(tag, nil)
	}
	return request
})

// listInLargeBatch has a broker expand the largest batch that a gateway lets through, for each request.
func listInLargeBatch(c *client) error {
	if err := c.conn.Produce(Produce(c.topic, 1, largestNotes())); err != nil {
		return err
	}
	return c.flood(listByTime(c.topic))
}

// repeatedTopics takes a broker quadratic time to read.
func repeatedTopics() kmsg.Request {
	request := Produce(WideTopic, 1, []byte{})
	request.Topics = slices.Repeat(request.Topics, 16_000)
	return request
}
