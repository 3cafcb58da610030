package records

import (
	"bytes"
	"errors"
	"reflect"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/records/recordstest"
)

func nullableBytes() *rapid.Generator[[]byte] {
	return rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 200), rapid.Just(make([]byte, 70_000)))
}

func anyBatch(t *rapid.T) recordstest.Batch {
	b := recordstest.Of(rapid.SliceOfN(nullableBytes(), 1, 5).Draw(t, "values")...)
	b.Header.FirstOffset, b.Header.PartitionLeaderEpoch = rapid.Int64Min(0).Draw(t, "offset"), rapid.Int32().Draw(t, "epoch")
	b.Header.ProducerID, b.Header.FirstSequence = rapid.Int64().Draw(t, "producer"), rapid.Int32().Draw(t, "sequence")
	b.Header.Attributes = rapid.SampledFrom([]int16{0, 8, 16, 64}).Draw(t, "flags")
	for i := range b.Records {
		r := &b.Records[i]
		r.Key, r.TimestampDelta64 = nullableBytes().Draw(t, "key"), rapid.Int64().Draw(t, "time")
		for range rapid.IntRange(0, 2).Draw(t, "headers") {
			r.Headers = append(r.Headers, kmsg.Header{Key: rapid.String().Draw(t, "name"), Value: nullableBytes().Draw(t, "header")})
		}
	}
	return b
}

// recode rebuilds each record from its parts.
func recode(coder *Coder, batch Batch) ([]byte, error) {
	rest, err := coder.Open(batch, 1<<22)
	var rebuilt []byte
	for len(rest) > 0 && err == nil {
		var record Record
		rest, err = record.Read(rest)
		if err == nil {
			var headers Headers
			for name, value := range record.Headers.All() {
				headers.Add(name, value)
			}
			record.Headers = headers
			rebuilt = record.AppendTo(rebuilt)
		}
	}
	if err != nil {
		return nil, err
	}
	return coder.Rebuild(nil, batch, rebuilt)
}

func TestARebuiltBatchKeepsEveryFieldAndItsCodec(t *testing.T) {
	var coder Coder
	rapid.Check(t, func(t *rapid.T) {
		before := anyBatch(t).Encode(rapid.SampledFrom(recordstest.Codecs).Draw(t, "codec"))
		after, err := recode(&coder, before)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := recordstest.Decode(before)
		got, err := recordstest.Decode(after)
		if err != nil || !reflect.DeepEqual(want, got) || isXerial(before[HeaderSize:]) != isXerial(after[HeaderSize:]) {
			t.Fatal(err, cmp.Diff(want, got))
		}
	})
}

func TestEveryCodecOpensUpToTheLimitAndNoFurther(t *testing.T) {
	b := recordstest.Of(make([]byte, 300_000))
	size := len(b.Encode("none")) - HeaderSize
	for _, codec := range recordstest.Codecs {
		var coder Coder
		if _, err := coder.Open(b.Encode(codec), size-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s past the limit: %v", codec, err)
		}
		if opened, err := coder.Open(b.Encode(codec), size); err != nil || len(opened) != size {
			t.Errorf("%s at the limit: %d bytes, %v", codec, len(opened), err)
		}
	}
}

func TestABombCostsNoMoreMemoryThanTheLimitAllows(t *testing.T) {
	for _, codec := range recordstest.Codecs[1:] {
		var header kmsg.RecordBatch
		if err := header.ReadFrom(recordstest.Of(make([]byte, 200_000)).Encode(codec)); err != nil {
			t.Fatal(err)
		}
		switch codec {
		case "xerial":
			header.Records = append(header.Records, bytes.Repeat(header.Records[xerialHeaderSize:], 200)...)
		case "snappy":
			header.Records = append([]byte{0xff, 0xff, 0xff, 0x1f}, header.Records[3:]...) // claims 64 MiB
		default:
			header.Records = bytes.Repeat(header.Records, 200)
		}
		bomb := recordstest.Seal(header)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		opened, err := new(Coder).Open(bomb, 1<<20)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil && len(opened) > 1<<20 || used > 16<<20 {
			t.Errorf("%s: %d bytes opened, %d allocated, %v", codec, len(opened), used, err)
		}
	}
}

func TestARecordThatKafkaCouldReadAnotherWayIsMalformed(t *testing.T) {
	for name, body := range map[string][]byte{
		"a length with surplus bits": {0, 0, 0, 0x80, 0x80, 0x80, 0x80, 0x70, 1, 0},
		"a length below -1":          {0, 0, 0, 3, 1, 0},
		"a null header name":         {0, 0, 0, 1, 1, 2, 1, 1},
		"a negative header count":    {0, 0, 0, 1, 1, 1},
		"more headers than bytes":    {0, 0, 0, 1, 1, 0xfe, 0xff, 0xff, 0xff, 0x0f},
		"bytes after the headers":    {0, 0, 0, 1, 1, 0, 0},
		"nothing":                    {},
	} {
		if _, err := new(Record).Read(append([]byte{byte(2 * len(body))}, body...)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAStandInHasARecordAtEachOffsetThatIsKnown(t *testing.T) {
	dense, gapped := recordstest.Of(nil, nil, nil), recordstest.Of(nil, nil)
	dense.Header.FirstOffset, gapped.Header.FirstOffset, gapped.Header.LastOffsetDelta = 7, 7, 9
	old := (&kmsg.MessageV1{Offset: 41, MessageSize: 23, Magic: 1, Value: []byte("x")}).AppendTo(nil)
	for _, c := range []struct {
		unread []byte
		want   []int64
	}{{dense.Encode("zstd"), []int64{7, 8, 9}}, {gapped.Encode("gzip"), []int64{16}}, {old, []int64{41}}} {
		batches, err := recordstest.Decode(AppendStandIn(nil, c.unread, Headers{}))
		if err != nil {
			t.Fatal(err)
		}
		var offsets []int64
		for _, record := range batches[0].Records {
			if record.Value != nil && len(record.Value) == 0 {
				offsets = append(offsets, batches[0].Header.FirstOffset+int64(record.OffsetDelta))
			}
		}
		if !reflect.DeepEqual(offsets, c.want) {
			t.Errorf("empty values stand at %v, not %v", offsets, c.want)
		}
	}
}

func FuzzWhatOpensIsRebuiltToTheSameRecords(f *testing.F) {
	for _, codec := range recordstest.Codecs {
		f.Add(recordstest.Of([]byte("one"), nil).Encode(codec))
	}
	var coder Coder
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, _, whole := Cut(data)
		if !whole {
			return
		}
		if made := Batch(AppendStandIn(nil, batch, Headers{})); !made.Intact() {
			t.Fatal("the stand-in fails its checksum")
		}
		if !batch.Current() {
			return
		}
		once, err := recode(&coder, batch)
		if err != nil {
			return
		}
		if twice, err := recode(&coder, once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%x became %x: %v", once, twice, err)
		}
	})
}
