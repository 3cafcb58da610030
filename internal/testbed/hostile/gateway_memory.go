package hostile

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var gatewayMemoryLoads = []Load{
	{Name: "unread-offsets", Connections: 2, send: withOffsets(1, 20_000, unread(7))},
	{Name: "unread-wide-offsets", Connections: 8, send: withOffsets(WidePartitions, WidePartitions, unread(100))},
	{Name: "unread-fetches", Connections: 1000, send: func(c *client) error {
		request := fetchFromStart(storedTopic)
		request.Topics[0].Partitions[0].PartitionMaxBytes = storedMebibytes * mebibyte
		return unread(1)(c, request)
	}},
	{Name: unfinishedProduces, Connections: 16, topic: &topic{partitions: unfinishedPartitions}, send: func(c *client) error {
		if err := c.write(unfinished()); err != nil {
			return err
		}
		return c.awaitClose()
	}},
}

const unfinishedProduces, unfinishedPartitions = "unfinished-produces", 30

// unfinished is a Produce for two topics, without its last bytes. A gateway cannot tell its size under the sources' names
// until it has seen the second, and the first has 30 MB.
var unfinished = sync.OnceValue(func() []byte {
	request := Produce(unfinishedProduces, unfinishedPartitions, Batch(zeros[:1_000_000]).Encode("none"))
	request.Topics = append(request.Topics, Produce(SharedTopic, 1, nil).Topics...)
	frame := new(kmsg.RequestFormatter).AppendRequest(nil, request, 0)
	return frame[:len(frame)-len(SharedTopic)-16]
})

// unread sends a request the given number of times, and reads no response.
func unread(times int) func(*client, kmsg.Request) error {
	return func(c *client, request kmsg.Request) error {
		// The kernel would otherwise buffer megabytes that the gateway is meant to be left with.
		err := c.socket().SetReadBuffer(4 * kibibyte)
		for i := 0; i < times && err == nil; i++ {
			err = c.write(c.conn.Frame(request))
		}
		return err
	}
}
