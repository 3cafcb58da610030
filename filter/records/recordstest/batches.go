// Package recordstest writes and reads record batches with franz-go, as a second opinion for tests.
package recordstest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Codecs are the names that [Encode] takes.
var Codecs = []string{"none", "gzip", "snappy", "xerial", "lz4", "zstd"}

// Batch is a header, whose Records field is not used, and its records.
type Batch struct {
	Header  kmsg.RecordBatch
	Records []kmsg.Record
}

// Of returns the batch in which a plain producer would send these values.
func Of(values ...[]byte) Batch {
	b := Batch{Header: kmsg.RecordBatch{ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, LastOffsetDelta: int32(len(values) - 1)}}
	for i, value := range values {
		b.Records = append(b.Records, kmsg.Record{OffsetDelta: int32(i), Value: value})
	}
	return b
}

// Values lists the records' values.
func (b Batch) Values() (values [][]byte) {
	for _, record := range b.Records {
		values = append(values, record.Value)
	}
	return values
}

// Encode completes the header, and compresses the records.
func (b Batch) Encode(codec string) []byte {
	var all []byte
	for _, record := range b.Records {
		record.Length = 0
		body := record.AppendTo(nil)[1:]
		all = append(binary.AppendVarint(all, int64(len(body))), body...)
	}
	header := b.Header
	header.NumRecords = int32(len(b.Records))
	if codec == "xerial" {
		header.Records, header.Attributes = xerial.Encode(nil, all), header.Attributes|int16(kgo.CodecSnappy)
		return Seal(header)
	}
	header.Records = all
	if choice, compressed := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[codec]; compressed {
		compressor, _ := kgo.DefaultCompressor(choice) // fails only for a codec that does not exist
		records, kind := compressor.Compress(new(bytes.Buffer), all)
		header.Records, header.Attributes = records, header.Attributes|int16(kind)
	}
	return Seal(header)
}

// Seal gives a batch its magic byte, length and checksum.
func Seal(b kmsg.RecordBatch) []byte {
	b.Magic, b.Length = 2, int32(49+len(b.Records))
	b.CRC = checksum(b.AppendTo(nil))
	return b.AppendTo(nil)
}

func checksum(batch []byte) int32 {
	return int32(crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
}

// Decode reads a partition's batches, which must be whole and intact.
func Decode(partition []byte) (batches []Batch, err error) {
	for len(partition) > 0 {
		var b Batch
		if err := b.Header.ReadFrom(partition); err != nil {
			return nil, err
		}
		if checksum(partition[:12+b.Header.Length]) != b.Header.CRC {
			return nil, errors.New("the checksum fails")
		}
		partition = partition[12+b.Header.Length:]
		all, err := kgo.DefaultDecompressor().Decompress(b.Header.Records, kgo.CompressionCodecType(b.Header.Attributes&7))
		if err != nil {
			return nil, err
		}
		for len(all) > 0 {
			var record kmsg.Record
			if err := record.ReadFrom(all); err != nil {
				return nil, err
			}
			_, n := binary.Varint(all)
			all, record.Length, record.TimestampDelta = all[n+int(record.Length):], 0, 0
			b.Records = append(b.Records, record)
		}
		if len(b.Records) != int(b.Header.NumRecords) {
			return nil, errors.New("the count is not that of the records")
		}
		b.Header.Records, b.Header.Length, b.Header.CRC = nil, 0, 0
		batches = append(batches, b)
	}
	return batches, nil
}
