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

// outline is what both the parser and kmsg can tell of a message.
type outline struct {
	Topics     []string
	Partitions []int32
	Records    [][]byte // of each partition
	Rejected   []int32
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
			o.Rejected = append(o.Rejected, int32(v.Int()))
		}
	})
	return o, err
}

// parsed is what the parser made of a message's topics and tail.
type parsed struct {
	outline
	unknown, texts, tail int
	// These count the whole batches, and failed the partitions with an error code.
	messages, batchBytes int64
	failed               int
	// ends are the offsets at which the partitions and the topics end.
	ends []int
	sent []byte

	batches wire.Batches
}

// parse takes windows of at most so many entries, or with zero of any number.
func parse(l wire.Layout, topics, size int, deliveries []wiretest.Delivery, entries int) (p parsed, err error) {
	var pipe wiretest.Pipe
	var plan wire.Plan
	parser := wire.NewParser(l, topics, 0, size)
	for _, delivery := range deliveries {
		pipe.Deliver(delivery, func(e *wire.Editor) {
			for more := err == nil && !plan.Complete; more; more = err == nil && plan.Full {
				err = parser.Parse(e, wire.Window{Front: parser.At(), End: size, MaxEntries: entries}, &plan)
				p.note(&plan)
				e.Pass(plan.End - plan.Start)
			}
		})
	}
	if err == nil && !plan.Complete {
		err = wire.ErrShort
	}
	p.sent, p.batches = pipe.Sent, wire.Batches{}
	return p, err
}

func (p *parsed) note(plan *wire.Plan) {
	for i, t := range plan.Topics {
		if !plan.Continues(t.At) {
			p.Topics = append(p.Topics, string(plan.Name(&t)))
		}
		for _, partition := range plan.Partitions(i) {
			p.notePartition(plan, partition)
		}
		if t.End <= plan.End {
			p.ends = append(p.ends, t.End)
		}
		for _, extra := range plan.Extras(i) {
			p.noteExtra(plan, extra)
		}
	}
	if plan.Complete {
		p.tail = plan.Size - plan.TailAt
	}
}

func (p *parsed) notePartition(plan *wire.Plan, partition wire.PartitionEntry) {
	if !plan.Continues(partition.At) {
		p.addPartition(partition.Index)
		p.batches.Restart()
		if partition.Code != 0 {
			p.failed++
		}
	}
	if at, size := plan.Clip(partition.RecordsAt, partition.RecordsEnd()); size > 0 {
		p.addRecords(plan.Bytes(at, size))
		plan.CountBatches(&p.batches, at, size)
		if at+size == partition.RecordsEnd() {
			p.messages += p.batches.Messages
			p.batchBytes += p.batches.Bytes
		}
	}
	if partition.End <= plan.End {
		p.ends = append(p.ends, partition.End)
	}
}

func (p *parsed) noteExtra(plan *wire.Plan, extra wire.Extra) {
	switch extra.Kind {
	case wire.UnknownTags, wire.AcquiredWithTags:
		p.unknown++
	case wire.SharedTexts:
		p.texts++
	case wire.ErrorTexts:
		p.texts++
		r := plan.Reader(extra.At, extra.Size)
		wire.ReadErrors(&r, func(index int32) { p.Rejected = append(p.Rejected, index) })
	}
}

var someTopics = []wiretest.Topic{
	{Name: "a", ID: [16]byte{1}}, {Name: "", ID: [16]byte{}}, {Name: strings.Repeat("long", 40), ID: [16]byte{15: 0xff}},
}

// afterHead is the topics and the tail of an encoded message.
func afterHead(l wire.Layout, m wiretest.Message, topics int) []byte {
	return m.AppendTo(nil)[len(wire.AppendLength(headOf(l, m), topics, l.Flexible())):]
}

func TestTheParserAgreesWithKmsgAtEveryVersionAndForAnySplit(t *testing.T) {
	for _, l := range layouts() {
		t.Run(fmt.Sprintf("%T v%d", newMessage(l), l.Version), rapid.MakeCheck(func(t *rapid.T) {
			m, topics := newMessage(l), rapid.SliceOfN(rapid.SampledFrom(someTopics), 0, 3).Draw(t, "topics")
			wiretest.Draw(t, m, topics)
			want, err := outlineByKmsg(l, m.AppendTo(nil))
			if err != nil {
				t.Fatal(err)
			}
			input := afterHead(l, m, len(topics))
			got, err := parse(l, len(topics), len(input), wiretest.Split(t, input), rapid.IntRange(0, 3).Draw(t, "window"))
			if err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(want, got.outline) {
				t.Fatalf("-kmsg +parser:\n%s", cmp.Diff(want, got.outline))
			}
			reflect.ValueOf(m).Elem().FieldByName("Topics").SetZero()
			if tail := len(afterHead(l, m, 0)); got.tail != tail || !bytes.Equal(got.sent, input) {
				t.Fatalf("passed %d of %d bytes, with a tail of %d for %d", len(got.sent), len(input), got.tail, tail)
			}
		}))
	}
}

func TestTheParserPassesOnlyKnownTagsOfKnownSizes(t *testing.T) {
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
		if got, err := parse(l, 1, len(input), wiretest.Whole(input), 0); err != nil || got.unknown != c.unknown {
			t.Errorf("%s: %d unknown tags and error %v, want %d", name, got.unknown, err, c.unknown)
		}
	}
}

func TestAHugeTailIsRefusedBeforeItArrives(t *testing.T) {
	_, err := parse(wire.Layout{Message: wire.ProduceRequest, Version: 9}, 0, 2<<20+1, wiretest.Whole([]byte{0}), 0)
	if !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func FuzzParserAgreesWithKmsg(f *testing.F) {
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
		whole, err := parse(l, int(topics), len(input), wiretest.Whole(input), 0)
		if errors.Is(err, wire.ErrShort) {
			t.Fatal("the parser waits for more of a whole frame")
		}
		split, splitErr := parse(l, int(topics), len(input), append(wiretest.Every(int(chunk)+1, input), nil), int(chunk)%4)
		if !errors.Is(splitErr, err) || !reflect.DeepEqual(whole, split) {
			t.Fatalf("whole: %+v, %v\nsplit: %+v, %v", whole, err, split, splitErr)
		}
		if err != nil {
			return
		}
		// kmsg also reads the tail and the values of tags, so it refuses more.
		body := append(wire.AppendLength(headOf(l, newMessage(l)), int(topics), l.Flexible()), input...)
		if want, err := outlineByKmsg(l, body); err == nil && !reflect.DeepEqual(want, whole.outline) {
			t.Fatalf("-kmsg +parser:\n%s", cmp.Diff(want, whole.outline))
		}
	})
}
