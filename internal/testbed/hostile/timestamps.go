package hostile

import (
	"time"

	"github.com/headgate/headgate/filter/records/recordstest"
)

var timestampLoads = []Load{
	stepping("stepped-timestamps", "none", func(at time.Time) recordstest.Batch { return BatchAt(at, []byte{0}) }),
	stepping("false-timestamps", "none", withFalseHeader),
	stepping("false-timestamps-zstd", "zstd", withFalseHeader),
}

const (
	// SteppedPartitions is the number of partitions in each timestamp load's topic.
	SteppedPartitions = 10
	// step is longer than the seven days after which a broker rolls a segment.
	step = 8 * 24 * time.Hour
)

// stepping writes one record at a time to empty partitions, each a step later than the last, from 1970 to the present.
func stepping(name, codec string, batch func(at time.Time) recordstest.Batch) Load {
	kept := &topic{partitions: SteppedPartitions, settings: map[string]*string{"retention.ms": new("-1")}}
	return Load{Name: name, Connections: 4, topic: kept, send: func(c *client) error {
		for {
			n := c.next()
			at := time.Unix(0, 0).Add(time.Duration(1+n/SteppedPartitions) * step)
			if at.After(time.Now()) {
				return nil
			}
			request := Produce(c.topic, 1, batch(at).Encode(codec))
			request.Topics[0].Partitions[0].Partition = int32(n % SteppedPartitions)
			if err := c.ask(request); err != nil {
				return err
			}
		}
	}}
}

// withFalseHeader puts the current time in the batch's header. A broker uses the record's own timestamp.
func withFalseHeader(at time.Time) recordstest.Batch {
	b := Batch([]byte{0})
	b.Records[0].TimestampDelta64 = at.UnixMilli() - b.Header.FirstTimestamp
	return b
}
