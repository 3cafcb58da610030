package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// drawRuns gives each topic runs of partitions that differ only in their index and their records.
func drawRuns(t *rapid.T, l wire.Layout) []byte {
	m := newMessage(l)
	wiretest.Draw(t, m, someTopics[:2])
	wiretest.Visit(m, func(name string, v reflect.Value) {
		if name != "Partitions" || v.Type().Elem().Kind() != reflect.Struct {
			return
		}
		runs := reflect.Zero(v.Type())
		for i := range rapid.IntRange(1, 12).Draw(t, "partitions") {
			runs = reflect.Append(runs, v.Index(i/3%v.Len()))
			if p := runs.Index(i); i%6 < 3 && rapid.IntRange(0, 3).Draw(t, "plain") > 0 {
				p.SetZero()
			}
		}
		v.Set(runs)
	})
	wiretest.Visit(m, func(name string, v reflect.Value) {
		if (name == "Records" || name == "RecordBatches") && rapid.Bool().Draw(t, "batches") {
			size := rapid.IntRange(0, 100).Draw(t, "size")
			batch := &kmsg.RecordBatch{Length: int32(49 + size), Magic: 2, ProducerID: int64(size % 3), NumRecords: int32(size), Records: make([]byte, size)}
			v.SetBytes(bytes.Repeat(batch.AppendTo(nil), 2)[:rapid.IntRange(0, 2*(61+size)).Draw(t, "cut")])
		}
	})
	return afterHead(l, m, 2)
}

// In chunks of one byte no partition is plain, so the parser takes all its steps.
func TestPlainPartitionsParseAsTheStepsWouldEvenInADamagedFrame(t *testing.T) {
	for _, l := range layouts() {
		t.Run(fmt.Sprintf("%T v%d", newMessage(l), l.Version), rapid.MakeCheck(func(t *rapid.T) {
			input := drawRuns(t, l)
			if rapid.Bool().Draw(t, "damaged") {
				input[rapid.IntRange(0, len(input)-1).Draw(t, "at")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
			}
			want, wantErr := parse(l, 2, len(input), []wiretest.Delivery{slices.Collect(slices.Chunk(input, 1))}, 0)
			for _, deliveries := range [][]wiretest.Delivery{wiretest.Whole(input), wiretest.Split(t, input)} {
				got, err := parse(l, 2, len(input), deliveries, rapid.IntRange(0, 5).Draw(t, "window"))
				if !errors.Is(err, wantErr) || !reflect.DeepEqual(got, want) {
					t.Fatalf("found %+v and %v, want %+v and %v", got, err, want, wantErr)
				}
			}
		}))
	}
}
