package hostile

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/internal/testbed"
)

// Each batch holds one record of zeros, and is under a broker's 1 MB.
var expansionLoads = []Load{
	expanding("expanding-zstd", kgo.CodecZstd, func() []byte { return compress(newZstd, hugeRecord(1900)...) }),
	expanding("expanding-lz4", kgo.CodecLz4, func() []byte { return compress(newLz4, hugeRecord(200)...) }),
	expanding("expanding-gzip", kgo.CodecGzip, func() []byte { return compress(newGzip, hugeRecord(600)...) }),
	expanding("expanding-gzip-members", kgo.CodecGzip, func() []byte { return gzipMembers(600) }),
	// Snappy expands 21 times at most, but a broker allocates what a block says that it holds.
	expanding("expanding-snappy", kgo.CodecSnappy, func() []byte { return append(binary.AppendUvarint(nil, 1900*mebibyte), zeros[:64]...) }),
}

// expanding returns a load that writes the batch and then makes the broker decompress it.
func expanding(name string, codec kgo.CompressionCodecType, records func() []byte) Load {
	compressed := sync.OnceValue(records)
	return Load{Name: name, Connections: 2, topic: &topic{partitions: 1}, send: func(c *client) error {
		for {
			if err := c.ask(Produce(c.topic, 1, compressedBatch(codec, 1, compressed()))); err != nil {
				return err
			}
			if _, err := testbed.Ask[*kmsg.ListOffsetsResponse](c.conn, listByTime(c.topic)); err != nil {
				return err
			}
		}
	}}
}

func compressedBatch(codec kgo.CompressionCodecType, count int32, records []byte) []byte {
	header := Batch().Header
	header.Attributes = int16(codec)
	header.NumRecords = count
	header.LastOffsetDelta = count - 1
	header.Records = records
	return recordstest.Seal(header)
}

var zeros = make([]byte, mebibyte)

// hugeRecord returns an encoded record in parts, so that its value is never held whole.
func hugeRecord(mebibytes int) [][]byte {
	const noKey = 1 // -1 as a varint
	size := int64(mebibytes) * mebibyte
	head := binary.AppendVarint([]byte{0, 0, 0, noKey}, size)
	noHeaders := []byte{0}
	length := binary.AppendVarint(nil, int64(len(head)+len(noHeaders))+size)
	return slices.Concat([][]byte{append(length, head...)}, slices.Repeat([][]byte{zeros}, mebibytes), [][]byte{noHeaders})
}

// gzipMembers ends with a member of one byte, so the final gzip trailer claims a size of one byte.
func gzipMembers(mebibytes int) []byte {
	parts := hugeRecord(mebibytes)
	return slices.Concat(compress(newGzip, parts[0]), bytes.Repeat(compress(newGzip, zeros), mebibytes), compress(newGzip, parts[len(parts)-1]))
}

// compress writes to memory, which cannot fail.
func compress(open func(io.Writer) io.WriteCloser, parts ...[]byte) []byte {
	var compressed bytes.Buffer
	writer := open(&compressed)
	for _, part := range parts {
		_, _ = writer.Write(part)
	}
	_ = writer.Close()
	return compressed.Bytes()
}

func newGzip(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }
func newLz4(w io.Writer) io.WriteCloser  { return lz4.NewWriter(w) }

func newZstd(w io.Writer) io.WriteCloser {
	writer, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)) // Only a wrong option fails.
	return writer
}
