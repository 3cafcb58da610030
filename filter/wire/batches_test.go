package wire

import (
	"bytes"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestOnlyWholeBatchesCountWhereverTheirBytesAreCut(t *testing.T) {
	batch := func(attributes int16, producer int64, records int32) []byte {
		return (&kmsg.RecordBatch{Length: 49 + 30, Magic: 2, Attributes: attributes, ProducerID: producer, NumRecords: records, Records: make([]byte, 30)}).AppendTo(nil)
	}
	old := (&kmsg.MessageV1{MessageSize: 22, Magic: 1}).AppendTo(nil)
	whole := slices.Concat(batch(0, -1, 5), old, batch(0, 3, -9), batch(0, 7, 100), batch(0x20, 8, 1))
	for size := 1; size < len(whole); size++ {
		var b Batches
		for chunk := range slices.Chunk(append(bytes.Clone(whole), batch(0, 9, 1000)[:70]...), size) {
			b.Add(chunk)
		}
		if b.Messages != 5+1+1+100 || b.Bytes != int64(len(whole)) {
			t.Fatalf("in chunks of %d: %d messages, %d bytes", size, b.Messages, b.Bytes)
		}
	}
}
