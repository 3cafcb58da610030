package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// layouts lists every version of the messages, from the first with today's record batches to the last that kmsg knows.
func layouts() (all []wire.Layout) {
	for version := int16(3); version <= new(kmsg.ProduceRequest).MaxVersion(); version++ {
		all = append(all, wire.Layout{Message: wire.ProduceRequest, Version: version}, wire.Layout{Message: wire.ProduceResponse, Version: version})
	}
	for version := int16(4); version <= new(kmsg.FetchRequest).MaxVersion(); version++ {
		all = append(all, wire.Layout{Message: wire.FetchRequest, Version: version}, wire.Layout{Message: wire.FetchResponse, Version: version})
	}
	for version := int16(1); version <= new(kmsg.ShareFetchRequest).MaxVersion(); version++ {
		all = append(all, wire.Layout{Message: wire.ShareFetchResponse, Version: version})
	}
	return all
}

func newMessage(l wire.Layout) wiretest.Message {
	m := [...]wiretest.Message{
		kmsg.NewPtrProduceRequest(), kmsg.NewPtrProduceResponse(), kmsg.NewPtrFetchRequest(), kmsg.NewPtrFetchResponse(),
		kmsg.NewPtrShareFetchResponse(),
	}[l.Message]
	m.SetVersion(l.Version)
	return m
}

// headOf asks kmsg what precedes the topics: the first byte that differs when there are none ends their count.
func headOf(l wire.Layout, m wiretest.Message) []byte {
	topics := reflect.ValueOf(m).Elem().FieldByName("Topics")
	defer topics.Set(reflect.ValueOf(topics.Interface()))
	topics.SetZero()
	none := m.AppendTo(nil)
	topics.Set(reflect.MakeSlice(topics.Type(), 1, 1))
	one, same := m.AppendTo(nil), 0
	for none[same] == one[same] {
		same++
	}
	return none[:same+1-len(wire.AppendLength(nil, 0, l.Flexible()))]
}

// outline is what both the cursor and kmsg can tell of a message.
type outline struct {
	Topics     []string
	Partitions []int32
	Records    [][]byte // of each partition
	Blamed     []int32
}

func (o *outline) addPartition(index int32) {
	o.Partitions, o.Records = append(o.Partitions, index), append(o.Records, nil)
}

func (o *outline) addRecords(b []byte) {
	o.Records[len(o.Records)-1] = append(o.Records[len(o.Records)-1], b...)
}

func outlineByKmsg(l wire.Layout, body []byte) (o outline, err error) {
	m := newMessage(l)
	err = m.ReadFrom(body)
	wiretest.Visit(reflect.ValueOf(m).Elem().FieldByName("Topics").Interface(), func(name string, v reflect.Value) {
		switch {
		case name == "Topic" && !l.ByID():
			o.Topics = append(o.Topics, v.String())
		case name == "TopicID" && l.ByID():
			o.Topics = append(o.Topics, string(v.Bytes()))
		case name == "Partition":
			o.addPartition(int32(v.Int()))
		case name == "Records" || name == "RecordBatches":
			o.addRecords(v.Bytes())
		case name == "RelativeOffset":
			o.Blamed = append(o.Blamed, int32(v.Int()))
		}
	})
	return o, err
}

// walked is what the cursor made of a message's topics and tail.
type walked struct {
	outline
	unknown, tail int
	sent          []byte
}

func walk(l wire.Layout, topics, size int, turns []wiretest.Turn) (w walked, err error) {
	var pipe wiretest.Pipe
	cursor, done := wire.NewCursor(l, topics, size), false
	for _, turn := range turns {
		pipe.Turn(turn, func(e *wire.Editor) {
			for !done {
				var part wire.Part
				err = cursor.Next(e, &part)
				if err != nil {
					done = !errors.Is(err, wire.ErrShort)
					return
				}
				w.note(part, e.Reader(part.Size, l.Flexible()))
				e.Pass(part.Size)
				done = part.Kind == wire.Tail
			}
		})
	}
	w.sent = pipe.Sent
	return w, err
}

func (w *walked) note(part wire.Part, r wire.Reader) {
	switch part.Kind {
	case wire.Topic:
		w.Topics = append(w.Topics, string(part.Topic))
	case wire.Partition:
		w.addPartition(part.Partition)
	case wire.Records:
		w.addRecords(r.Take(part.Size))
	case wire.Errors:
		wire.ReadErrors(&r, func(index int32) { w.Blamed = append(w.Blamed, index) })
	case wire.Tags:
		if part.Unknown {
			w.unknown++
		}
	case wire.Tail:
		w.tail = part.Size
	}
}

var someTopics = []wiretest.Topic{
	{Name: "a", ID: [16]byte{1}}, {Name: "", ID: [16]byte{}}, {Name: strings.Repeat("long", 40), ID: [16]byte{15: 0xff}},
}

// afterHead is the topics and the tail of an encoded message.
func afterHead(l wire.Layout, m wiretest.Message, topics int) []byte {
	return m.AppendTo(nil)[len(wire.AppendLength(headOf(l, m), topics, l.Flexible())):]
}

func TestTheCursorAgreesWithKmsgAtEveryVersionAndForAnySplit(t *testing.T) {
	for _, l := range layouts() {
		t.Run(fmt.Sprintf("%T v%d", newMessage(l), l.Version), rapid.MakeCheck(func(t *rapid.T) {
			m, topics := newMessage(l), rapid.SliceOfN(rapid.SampledFrom(someTopics), 0, 3).Draw(t, "topics")
			wiretest.Draw(t, m, topics)
			want, err := outlineByKmsg(l, m.AppendTo(nil))
			if err != nil {
				t.Fatal(err)
			}
			input := afterHead(l, m, len(topics))
			got, err := walk(l, len(topics), len(input), wiretest.Split(t, input))
			if err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(want, got.outline) {
				t.Fatalf("-kmsg +cursor:\n%s", cmp.Diff(want, got.outline))
			}
			reflect.ValueOf(m).Elem().FieldByName("Topics").SetZero()
			if tail := len(afterHead(l, m, 0)); got.tail != tail || !bytes.Equal(got.sent, input) {
				t.Fatalf("passed %d of %d bytes, with a tail of %d for %d", len(got.sent), len(input), got.tail, tail)
			}
		}))
	}
}

func TestTheCursorVouchesOnlyForKnownTagsOfKnownSizes(t *testing.T) {
	type fetched = kmsg.FetchResponseTopicPartition
	for name, c := range map[string]struct {
		edit    func(*fetched)
		unknown int
	}{
		"none": {func(*fetched) {}, 0},
		"all three that Kafka defines": {func(p *fetched) {
			p.DivergingEpoch.Epoch, p.CurrentLeader.LeaderID, p.SnapshotID.Epoch = 1, 1, 1
		}, 0},
		"the next one":           {func(p *fetched) { p.UnknownTags.Set(3, nil) }, 1},
		"one inside a known one": {func(p *fetched) { p.CurrentLeader.LeaderID = 1; p.CurrentLeader.UnknownTags.Set(0, nil) }, 1},
		"one of an aborted transaction": {func(p *fetched) {
			p.AbortedTransactions = make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, 2)
			p.AbortedTransactions[1].UnknownTags.Set(0, nil)
		}, 1},
	} {
		l, p := wire.Layout{Message: wire.FetchResponse, Version: 13}, kmsg.NewFetchResponseTopicPartition()
		c.edit(&p)
		input := afterHead(l, &kmsg.FetchResponse{Version: l.Version, Topics: []kmsg.FetchResponseTopic{{Partitions: []fetched{p}}}}, 1)
		if got, err := walk(l, 1, len(input), wiretest.Whole(input)); err != nil || got.unknown != c.unknown {
			t.Errorf("%s: %d unknown parts and error %v, want %d", name, got.unknown, err, c.unknown)
		}
	}
}

func TestAHugeTailIsRefusedBeforeItArrives(t *testing.T) {
	_, err := walk(wire.Layout{Message: wire.ProduceRequest, Version: 9}, 0, 2<<20+1, wiretest.Whole([]byte{0}))
	if !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func FuzzCursorAgreesWithKmsg(f *testing.F) {
	all := layouts()
	for i, l := range all {
		f.Add(uint8(i), uint8(2), uint8(i), rapid.Custom(func(t *rapid.T) []byte {
			m := newMessage(l)
			wiretest.Draw(t, m, someTopics[:2])
			return afterHead(l, m, 2)
		}).Example(i))
	}
	f.Fuzz(func(t *testing.T, layout, topics, chunk uint8, input []byte) {
		l := all[int(layout)%len(all)]
		whole, err := walk(l, int(topics), len(input), wiretest.Whole(input))
		if errors.Is(err, wire.ErrShort) {
			t.Fatal("the cursor waits for more of a whole frame")
		}
		split, splitErr := walk(l, int(topics), len(input), append(wiretest.Every(int(chunk)+1, input), nil))
		if !errors.Is(splitErr, err) || !reflect.DeepEqual(whole, split) {
			t.Fatalf("whole: %+v, %v\nsplit: %+v, %v", whole, err, split, splitErr)
		}
		if err != nil {
			return
		}
		// kmsg also reads the tail and the values of tags, so it refuses more.
		body := append(wire.AppendLength(headOf(l, newMessage(l)), int(topics), l.Flexible()), input...)
		if want, err := outlineByKmsg(l, body); err == nil && !reflect.DeepEqual(want, whole.outline) {
			t.Fatalf("-kmsg +cursor:\n%s", cmp.Diff(want, whole.outline))
		}
	})
}
