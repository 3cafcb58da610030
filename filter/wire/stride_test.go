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

// tally is what a walk must find, however it takes its steps.
type tally struct {
	topics, unusual, recordBytes int
	messages, batchBytes         int64
	malformed                    bool
}

func tallyOf(l wire.Layout, topics int, input []byte, turns []wiretest.Turn, striding bool) (found tally, sent []byte) {
	var pipe wiretest.Pipe
	var batches wire.Batches
	cursor, done := wire.NewCursor(l, topics, len(input)), false
	endPartition := func() {
		found.messages, found.batchBytes = found.messages+batches.Messages, found.batchBytes+batches.Bytes
		batches.Restart()
	}
	for _, turn := range turns {
		pipe.Turn(turn, func(e *wire.Editor) {
			for part := new(wire.Part); !done; done = part.Kind == wire.Tail {
				if striding && cursor.AtPartition() {
					found.recordBytes += cursor.Stride(e, &batches)
				}
				if err := cursor.Next(e, part); err != nil {
					done = !errors.Is(err, wire.ErrShort)
					found.malformed = done
					return
				}
				switch {
				case part.Kind == wire.Topic:
					found.topics++
				case part.Unknown || part.Texts:
					found.unusual++
				}
				if part.Kind == wire.Records {
					found.recordBytes += part.Size
					batches.Scan(e, part.Size)
				} else {
					endPartition()
				}
				e.Pass(part.Size)
			}
		})
	}
	endPartition()
	return found, pipe.Sent
}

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

func TestAStrideFindsWhatThePartsWouldEvenInADamagedFrame(t *testing.T) {
	for _, l := range layouts() {
		t.Run(fmt.Sprintf("%T v%d", newMessage(l), l.Version), rapid.MakeCheck(func(t *rapid.T) {
			input := drawRuns(t, l)
			if rapid.Bool().Draw(t, "damaged") {
				input[rapid.IntRange(0, len(input)-1).Draw(t, "at")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
			}
			want, passed := tallyOf(l, 2, input, wiretest.Whole(input), false)
			for _, turns := range [][]wiretest.Turn{wiretest.Whole(input), wiretest.Split(t, input)} {
				if got, sent := tallyOf(l, 2, input, turns, true); got != want || !slices.Equal(sent, passed) {
					t.Fatalf("passed %d bytes and found %+v, want %d and %+v", len(sent), got, len(passed), want)
				}
			}
		}))
	}
}
