package hostile

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var producerLoads = []Load{
	{Name: "neighbours-producer-id", Connections: 1, send: impersonate},
	{Name: "producer-states", Connections: 4, topic: &topic{partitions: statePartitions}, send: func(c *client) error {
		const neverIssued = 1 << 40
		return c.repeat(func() kmsg.Request { return Producer{ID: neverIssued + c.next()}.Produce(c.topic, statePartitions, "") })
	}},
	{Name: "open-transaction", Connections: 1, topic: &topic{partitions: 1}, send: func(c *client) error {
		producer, err := InitProducer(c.conn, new(c.newName()))
		if err != nil {
			return err
		}
		return c.ask(producer.Produce(c.topic, 1, "never committed"))
	}},
}

// statePartitions each keep an entry for every producer id that has written to them.
const statePartitions = 100

// impersonate writes the neighbour's next batch before it does, so that a broker takes the real one for a duplicate.
func impersonate(c *client) error {
	return c.repeat(func() kmsg.Request {
		time.Sleep(5 * pace)
		return c.scenario.Neighbour.producer().Produce(SharedTopic, 1, "forged")
	})
}
