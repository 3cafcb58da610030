package filter

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

const week = 7 * 24 * time.Hour

// storeIntact answers as a broker does: it refuses each batch whose checksum fails.
func storeIntact(request kmsg.Request, response kmsg.Response) {
	acknowledgeEach(request, response)
	for i, p := range request.(*kmsg.ProduceRequest).Topics[0].Partitions {
		if !records.Batch(p.Records).Intact() {
			response.(*kmsg.ProduceResponse).Topics[0].Partitions[i].ErrorCode = kerr.CorruptMessage.Code
		}
	}
}

// outcomes returns what the broker was sent of a request that has been written, and the client's error codes.
func (s *socket) outcomes(request *kmsg.ProduceRequest) (sent []records.Batch, codes []int16) {
	for len(s.toBroker)+len(s.toClient) == 0 {
		s.expectOpen(true)
		s.pass(s.wakeAt.Sub(s.now))
	}
	if len(s.toBroker) > 0 {
		for _, p := range s.brokerAnswers(storeIntact).(*kmsg.ProduceRequest).Topics[0].Partitions {
			sent = append(sent, p.Records)
		}
	}
	for _, p := range receive[*kmsg.ProduceResponse](s, request).Topics[0].Partitions {
		codes = append(codes, p.ErrorCode)
	}
	return sent, codes
}

func (s *socket) writeBatches(batches ...[]byte) (sent []records.Batch, codes []int16) {
	request := produceBatches(9, batches...)
	s.send(request)
	return s.outcomes(request)
}

func byProducer(id int64, attributes int16) []byte {
	b := recordstest.Of([]byte("value"))
	b.Header.ProducerID, b.Header.Attributes = id, attributes
	return b.Encode("none")
}

// dated has a record of one time, under a header that claims another.
func dated(claimed, actual time.Time) []byte {
	b := recordstest.Of([]byte("value"))
	b.Header.FirstTimestamp, b.Header.MaxTimestamp = claimed.UnixMilli(), claimed.UnixMilli()
	b.Records[0].TimestampDelta64 = actual.Sub(claimed).Milliseconds()
	return b.Encode("none")
}

func TestBatchesThatExpandTooFarAreRefusedAndTheirNeighboursStoredForAnySplit(t *testing.T) {
	type sample struct {
		batch []byte
		code  int16
	}
	var samples []sample
	for _, codec := range recordstest.Codecs {
		samples = append(samples, sample{recordstest.Of(bytes.Repeat([]byte("ordinary"), 200)).Encode(codec), 0})
	}
	for _, codec := range []string{"gzip", "lz4", "zstd"} {
		samples = append(samples, sample{recordstest.Of(make([]byte, 2<<20)).Encode(codec), kerr.MessageTooLarge.Code})
	}
	samples = append(samples, sample{byProducer(7, 0), 0})
	rapid.Check(t, func(t *rapid.T) {
		s := newWorld(t).restrict(&api.Security{Request: &api.RequestSecurity{
			MaxExpandedBytes: new(int64(1 << 20)), InspectOneIn: new(rapid.SampledFrom([]int64{-1, 1}).Draw(t, "one in")),
		}}).linked()
		var batches [][]byte
		var want []int16
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(samples)-1), 1, 4).Draw(t, "batches") {
			batches, want = append(batches, samples[i].batch), append(want, samples[i].code)
		}
		request := produceBatches(rapid.Int16Range(3, 13).Draw(t, "version"), batches...)
		request.Topics[0].TopicID = ordersID
		for _, delivery := range wiretest.Split(t, s.frame(request)) {
			s.call(input{FromClient: delivery})
			s.pass(0)
		}
		sent, codes := s.outcomes(request)
		if !slices.Equal(codes, want) {
			t.Fatalf("got %v, not %v", codes, want)
		}
		for i, batch := range sent {
			if batch.Intact() != (want[i] == 0) || want[i] == 0 && !bytes.Equal(batch[records.HeaderSize:], batches[i][records.HeaderSize:]) {
				t.Fatalf("batch %d reached the broker intact: %t", i, batch.Intact())
			}
		}
	})
}

func TestAGzipBatchIsMeasuredByAllItsMembersAndNotByItsTrailer(t *testing.T) {
	large, small := recordstest.Of(make([]byte, 20<<20)).Encode("gzip"), recordstest.Of(nil).Encode("gzip")
	both := recordstest.Seal(kmsg.RecordBatch{Attributes: 1, ProducerID: -1, NumRecords: 2, Records: slices.Concat(large[records.HeaderSize:], small[records.HeaderSize:])})
	s := newWorld(t).linked()
	if _, codes := s.writeBatches(both); codes[0] != kerr.MessageTooLarge.Code || s.lastEvent(Refused).Reason != exchange.BatchTooLarge {
		t.Error(codes)
	}
}

func TestABatchForATopicWithASchemaIsRefusedBeforeItIsExpanded(t *testing.T) {
	w := newWorld(t)
	w.withSchema("json")
	sent, codes := w.linked().writeBatches(recordstest.Of(make([]byte, 58<<20)).Encode("zstd"))
	if len(sent) > 0 || codes[0] != kerr.MessageTooLarge.Code || w.lastEvent(Refused).Reason != exchange.BatchTooLarge {
		t.Error(codes)
	}
}

func TestExtremeExpansionIsChargedAsWork(t *testing.T) {
	s := modestWorld(t).linked()
	if rate := s.loop(produceBatches(9, recordstest.Of(make([]byte, 2<<20)).Encode("zstd")), acknowledge); rate > 5 {
		t.Errorf("%d a second", rate)
	}
}

func TestARefusedBatchWithNoAcksClosesTheConnection(t *testing.T) {
	s, request := newWorld(t).linked(), produceBatches(9, recordstest.Of(make([]byte, 20<<20)).Encode("zstd"))
	request.Acks = 0
	s.send(request)
	if s.lastEvent(ClientFault).Reason != "refused_acks_0" {
		t.Error(s.events)
	}
}

func TestARequestHasNoMoreRecordsThanTheBudgetAndTheRestAreRetried(t *testing.T) {
	s := newWorld(t).restrict(&api.Security{Budget: &api.Budget{InFlightRecords: new(int64(1000))}}).linked()
	_, codes := s.writeBatches(batchOf(nil, 600), batchOf(nil, 600), batchOf(nil, 1001), batchOf(nil, 400))
	if want := []int16{0, kerr.NotEnoughReplicas.Code, kerr.MessageTooLarge.Code, 0}; !slices.Equal(codes, want) {
		t.Errorf("got %v, not %v", codes, want)
	}
}

func TestARequestsLastBytesWaitUntilThereIsRoomForItsRecords(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{InFlightRecords: new(int64(1000))}})
	first, second := w.linked(), w.linked()
	first.send(produceBatches(9, batchOf(nil, 600)))
	frame := second.frame(produceBatches(7, batchOf(nil, 600)))
	second.write(frame[:200])
	second.write(frame[200:])
	sent := len(second.toBroker)
	first.brokerAnswers(acknowledge)
	if len(second.toBroker) == sent || sent == 0 {
		t.Fatalf("%d bytes had gone, and now %d", sent, len(second.toBroker))
	}
	second.brokerReads()
}

func segmentWorld(t *testing.T, oneIn int64) *world {
	return newWorld(t).restrict(&api.Security{Budget: &api.Budget{LogSegments: new(int64(10))}, Request: &api.RequestSecurity{InspectOneIn: &oneIn}})
}

// weeksStored writes a batch for each week since 1970 until one is refused.
func (s *socket) weeksStored(most int, batch func(at time.Time) []byte) (weeks int) {
	for ; weeks < most; weeks++ {
		if _, codes := s.writeBatches(batch(time.Unix(0, 0).Add(time.Duration(weeks) * week))); codes[0] != 0 {
			break
		}
	}
	return weeks
}

func TestOldTimestampsStartNoMoreSegmentsThanTheBudgetAndABackfillOfThoseWeeksGoesOn(t *testing.T) {
	s := segmentWorld(t, -1).linked()
	if weeks := s.weeksStored(100, func(at time.Time) []byte { return dated(at, at) }); weeks != 10 || s.lastEvent(Refused).Reason != policy.LogSegments.String() {
		t.Fatalf("%d weeks were stored", weeks)
	}
	for _, at := range []time.Time{time.Unix(1000, 0), time.Unix(0, 0).Add(9*week + time.Hour), s.now, s.now.Add(-6 * 24 * time.Hour)} {
		if _, codes := s.writeBatches(dated(at, at)); codes[0] != 0 {
			t.Errorf("a record of %v gets %v", at, codes)
		}
	}
}

func TestOneSampleThatDiffersFromItsHeaderHasEveryBatchInspected(t *testing.T) {
	w := segmentWorld(t, 1)
	s, lying := w.linked(), func(at time.Time) []byte { return dated(epoch, at) }
	s.writeBatches(lying(time.Unix(0, 0)))
	w.restrict(&api.Security{Budget: &api.Budget{LogSegments: new(int64(10))}, Request: &api.RequestSecurity{InspectOneIn: new(int64(1<<31 - 2))}})
	if weeks := s.weeksStored(100, lying); weeks != 10 {
		t.Errorf("%d weeks were stored", weeks)
	}
}

func TestAnIdempotentProducerWritesUnderAnIDOfItsSubscriptionsOwnWhateverItClaims(t *testing.T) {
	s := newWorld(t).linked()
	own := s.catalog.Policy.Credential("acme").Subscription.ProducerID(7)
	init := &kmsg.InitProducerIDRequest{Version: 4}
	s.send(init)
	s.brokerAnswers(func(_ kmsg.Request, response kmsg.Response) { response.(*kmsg.InitProducerIDResponse).ProducerID = 7 })
	if given := receive[*kmsg.InitProducerIDResponse](s, init).ProducerID; given != own {
		t.Errorf("the producer is given %d", given)
	}
	const neighbours = 1<<62 | 1<<40 | 7
	sent, codes := s.writeBatches(byProducer(own, 0), byProducer(7, 0), byProducer(neighbours, 0))
	for i, batch := range sent {
		if batch.ProducerID() != own || codes[i] != 0 {
			t.Errorf("batch %d has the producer id %d, and the code %d", i, batch.ProducerID(), codes[i])
		}
	}
}

func TestNewProducersOnAPartitionStopAtTheBudgetAndKnownOnesGoOn(t *testing.T) {
	s := newWorld(t).restrict(&api.Security{Budget: &api.Budget{ProducerStates: new(int64(2))}}).linked()
	_, first := s.writeBatches(byProducer(1, 0), byProducer(1, 0), byProducer(1, 0))
	_, again := s.writeBatches(byProducer(1, 0), byProducer(2, 0), byProducer(-1, 0))
	s.pass(25 * time.Hour)
	_, later := s.writeBatches(byProducer(3, 0))
	if got := fmt.Sprint(first, again, later); got != "[0 0 44] [0 44 0] [0]" {
		t.Error(got)
	}
}

func TestATransactionalBatchNeedsTheProducerIDOfItsOwnTransactionalID(t *testing.T) {
	const transactional = 0x10
	w := newWorld(t)
	write := func(producerID int64) int16 {
		s, request := w.linked(), produceBatches(9, byProducer(producerID, transactional))
		request.TransactionID = new("tx")
		s.send(request)
		sent, codes := s.outcomes(request)
		if passed := sent[0].ProducerID(); passed != producerID && codes[0] == 0 || passed != -1 && codes[0] != 0 {
			t.Errorf("the broker got the id %d, and the client error %d", passed, codes[0])
		}
		return codes[0]
	}
	s, request := w.linked(), produceBatches(9, byProducer(5, transactional))
	request.TransactionID = new("tx")
	s.send(request)
	if len(s.toBroker) > 0 || w.open() > 0 || w.eventsFor(exchange.CoordinatorUnavailable) != 1 {
		t.Errorf("with no coordinator the broker got %d bytes, and the events are %+v", len(s.toBroker), w.events)
	}
	w.producers = map[string]int64{"hg.acme.tx": 5, "hg.rival.tx": 6}
	got := []int16{write(5), write(5), write(6)}
	if want := []int16{0, 0, kerr.InvalidProducerIDMapping.Code}; !slices.Equal(got, want) || w.lookups != 3 {
		t.Errorf("got %v, not %v, after %d lookups", got, want, w.lookups)
	}
	if open := w.limits.Transactions.MaybeOpen(w.limits.Transactions.Writers()[0], w.now); !slices.Equal(open, []string{"hg.acme.tx"}) {
		t.Errorf("the transactions that may be open are %q", open)
	}
}

func TestOffsetsAreNotCommittedUnderAnothersProducerID(t *testing.T) {
	s := newWorld(t).linked()
	s.producers = map[string]int64{}
	s.passes(&kmsg.InitProducerIDRequest{TransactionalID: new("tx")}, func(_ kmsg.Request, response kmsg.Response) {
		response.(*kmsg.InitProducerIDResponse).ProducerID = 5
	})
	request := &kmsg.TxnOffsetCommitRequest{TransactionalID: "tx", Group: "g", ProducerID: 5, Topics: []kmsg.TxnOffsetCommitRequestTopic{
		{Topic: "orders", Partitions: make([]kmsg.TxnOffsetCommitRequestTopicPartition, 1)},
	}}
	if !s.passes(request) || s.lookups != 0 {
		t.Fatalf("its own id is refused, or was looked up %d times", s.lookups)
	}
	request.ProducerID = 6
	if s.passes(request) || receive[*kmsg.TxnOffsetCommitResponse](s, request).Topics[0].Partitions[0].ErrorCode != kerr.InvalidProducerIDMapping.Code {
		t.Error("another's id passes")
	}
}

func TestARememberedProducerLetsNoOtherPastTheBudget(t *testing.T) {
	s := newWorld(t).restrict(&api.Security{Budget: &api.Budget{ProducerStates: new(int64(1))}}).linked()
	refused := kerr.PolicyViolation.Code
	for _, c := range []struct {
		producers []int64 // by partition
		want      []int16
	}{
		{[]int64{7}, []int16{0}},
		{[]int64{7}, []int16{0}},
		{[]int64{8}, []int16{refused}},
		{[]int64{8}, []int16{refused}},
		{[]int64{7, 7}, []int16{0, refused}},
	} {
		var batches [][]byte
		for _, id := range c.producers {
			batches = append(batches, byProducer(id, 0))
		}
		if _, codes := s.writeBatches(batches...); !slices.Equal(codes, c.want) {
			t.Errorf("producers %v got %v, not %v", c.producers, codes, c.want)
		}
	}
}
