package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/records/recordstest"
)

func compressedAs(codec int16, records []byte) Batch {
	return recordstest.Seal(kmsg.RecordBatch{Attributes: codec, NumRecords: 1, Records: records})
}

func TestFramingBoundsWhatEveryCodecsBatchExpandsTo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(nullableBytes(), rapid.Just(bytes.Repeat([]byte("abc"), 100_000))), 1, 8).Draw(t, "values")
		codec := rapid.SampledFrom(recordstest.Codecs).Draw(t, "codec")
		batch := Batch(recordstest.Of(values...).Encode(codec))
		opened, err := new(Coder).Open(batch, 1<<30)
		f := FramingOf(batch)
		if err != nil || f.Malformed || f.Bound < len(opened) || f.Least() > 2*len(opened) {
			t.Fatalf("%d bytes, %v: %+v", len(opened), err, f)
		}
		if codec != "gzip" && f.Bound > 2*len(opened)+4<<20 {
			t.Fatalf("the bound for %d bytes is %d", len(opened), f.Bound)
		}
	})
}

func TestFramingCountsEveryFrameAndTrustsNoStatedSize(t *testing.T) {
	encoder, err := zstd.NewWriter(nil, zstd.WithSingleSegment(false))
	if err != nil {
		t.Fatal(err)
	}
	small, large := encoder.EncodeAll([]byte("x"), nil), encoder.EncodeAll(make([]byte, 20<<20), nil)
	understated := slices.Clone(large)
	binary.LittleEndian.PutUint32(understated[6:], 1) // after the magic, the flags and the window
	skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9}
	for name, records := range map[string][]byte{"second": slices.Concat(small, skippable, large, small), "understated": understated} {
		if f := FramingOf(compressedAs(zstdCodec, records)); f.Malformed || f.Bound < 20<<20 {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestFramingThatWouldMakeABrokerAllocateForNothingIsMalformed(t *testing.T) {
	xerial := append([]byte(xerialMark), 0, 0, 0, 1, 0, 0, 0, 1)
	for name, batch := range map[string]Batch{
		"snappy claims a gigabyte":        compressedAs(snappyCodec, binary.AppendUvarint(nil, 1<<30)),
		"xerial claims a long block":      compressedAs(snappyCodec, append(xerial, 0x10, 0, 0, 0, 1, 0, 0)),
		"a zstd frame of an older format": compressedAs(zstdCodec, []byte{0x27, 0xb5, 0x2f, 0xfd, 0, 0, 0, 0}),
		"lz4 with bytes after its frame":  compressedAs(lz4Codec, append(recordstest.Of(nil).Encode("lz4")[HeaderSize:], 1)),
		"a codec that does not exist":     compressedAs(7, []byte{1}),
	} {
		if !FramingOf(batch).Malformed {
			t.Errorf("%s passes", name)
		}
	}
}

func FuzzFramingBoundsWhatADecoderMakes(f *testing.F) {
	for _, codec := range recordstest.Codecs {
		batch := recordstest.Of([]byte("a value, a value")).Encode(codec)
		f.Add(batch[flagsAt], batch[HeaderSize:])
	}
	f.Fuzz(func(t *testing.T, codec byte, records []byte) {
		batch := compressedAs(int16(codec&codecMask), records)
		framing := FramingOf(batch)
		opened, err := new(Coder).Open(batch, 1<<24)
		if err == nil && !framing.Malformed && len(opened) > framing.Bound {
			t.Fatalf("%d bytes under a bound of %d", len(opened), framing.Bound)
		}
	})
}

func TestAnInspectionTakesTimestampsFromTheRecordsAndStopsAtItsLimit(t *testing.T) {
	b := recordstest.Of([]byte("first"), make([]byte, 5000), nil)
	b.Header.FirstTimestamp, b.Header.MaxTimestamp, b.Records[1].TimestampDelta64 = 1000, 1000, 777
	for _, codec := range recordstest.Codecs {
		i := Inspection{Batch: b.Encode(codec), Limit: 6000}
		i.Run(1 << 20)
		if i.Err != nil || i.Latest != 1777 || i.Batch.Latest() != 1000 || i.Expanded < 5000 {
			t.Errorf("%s: %v, latest %d, %d bytes", codec, i.Err, i.Latest, i.Expanded)
		}
		i.Run(4000)
		if !errors.Is(i.Err, ErrTooLarge) {
			t.Errorf("%s: %v", codec, i.Err)
		}
	}
}

func TestANewProducerIDKeepsTheChecksumRightOrWrong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := recordstest.Of(rapid.SliceOfN(nullableBytes(), 1, 5).Draw(t, "values")...)
		b.Header.ProducerID = rapid.Int64().Draw(t, "before")
		patched, spoiled := Batch(b.Encode("none")), Batch(b.Encode("none"))
		spoiled.Spoil()
		b.Header.ProducerID = rapid.Int64().Draw(t, "after")
		patched[:HeaderSize].SetProducerID(b.Header.ProducerID)
		spoiled[:HeaderSize].SetProducerID(b.Header.ProducerID)
		if !bytes.Equal(patched, b.Encode("none")) || spoiled.Intact() {
			t.Fatalf("the patched batch differs, or the spoiled one is intact")
		}
	})
}

func TestAnInspectionOfGzipTakesNoMemoryForWhatItExpandsTo(t *testing.T) {
	i := Inspection{Batch: recordstest.Of(make([]byte, 15<<20)).Encode("gzip"), Limit: 16 << 20}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	i.Run(i.Limit)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; i.Err != nil || i.Expanded < 15<<20 || allocated > 1<<20 {
		t.Errorf("%v, with %d bytes allocated for %d", i.Err, allocated, i.Expanded)
	}
}

func TestARecordThatClaimsMoreThanItsBatchHasIsMalformed(t *testing.T) {
	i := Inspection{Batch: compressedAs(snappyCodec, s2.EncodeSnappy(nil, append(binary.AppendVarint(nil, 1<<30), 0, 0, 0))), Limit: 1 << 20}
	i.Run(i.Limit)
	if !errors.Is(i.Err, ErrMalformed) {
		t.Error(i.Err)
	}
}
