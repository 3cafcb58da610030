package filter

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// counted is a write whose header has that count of records.
func counted(acks int16, size, count int) *kmsg.ProduceRequest {
	request := produce(acks, size, "orders")
	request.Topics[0].Partitions[0].Records = batch(size, count)
	return request
}

// takeWrites has the broker take the requests that are whole, and counts the writes among them.
func (s *socket) takeWrites() (writes int) {
	for len(s.toBroker) > 4 && len(s.toBroker) >= 4+int((&kbin.Reader{Src: s.toBroker}).Int32()) {
		request, isWrite := peekWrite(s.toBroker).(*kmsg.ProduceRequest)
		if !isWrite {
			s.brokerAnswers()
			continue
		}
		writes++
		if request.Acks == 0 {
			s.brokerReads()
		} else {
			s.brokerAnswers(acknowledge)
		}
	}
	return writes
}

// peekWrite decodes no more of a frame than tells a write with acks=0 from other requests.
func peekWrite(frame []byte) kmsg.Request {
	r := kbin.Reader{Src: frame[4:]}
	request := kmsg.RequestForKey(r.Int16())
	if write, isWrite := request.(*kmsg.ProduceRequest); isWrite {
		r.Span(6)
		r.NullableString()
		kmsg.SkipTags(&r)
		r.CompactNullableString()
		write.Acks = r.Int16()
	}
	return request
}

func TestWritesThatCompeteForABrokersRoomAllGetThereInAnyOrder(t *testing.T) {
	const writers, each = 4, 8
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t).restrict(&api.Security{Budget: &api.Budget{InFlightBytes: new(int64(300_000))}})
		sockets, unsent := make([]*socket, writers), make([][]byte, writers)
		for i := range sockets {
			sockets[i] = w.linked()
			acks := int16(random.IntN(2))
			for range each {
				unsent[i] = append(unsent[i], sockets[i].frame(counted(acks, 1000+random.IntN(200_000), 1+random.IntN(200_000)))...)
			}
		}

		written := 0
		for step := 0; written < writers*each; step++ {
			i := random.IntN(writers)
			switch s := sockets[i]; {
			case step > 5000 || w.open() < writers:
				t.Fatalf("seed %d: %d writes have passed, and the last event is %+v", seed, written, w.events[len(w.events)-1])
			case random.IntN(4) == 0:
				written += s.takeWrites()
			case len(unsent[i]) > 0:
				size := min(len(unsent[i]), 1+random.IntN(400_000))
				s.write(unsent[i][:size])
				unsent[i] = unsent[i][size:]
			}
			w.pass(10 * time.Millisecond)
		}
		for _, s := range sockets {
			s.takeWrites()
		}
		if held := []int{w.held(policy.InFlightBytes), w.held(policy.InFlightRecords)}; slices.Max(held) > 0 {
			t.Errorf("seed %d: bytes and records are still reserved: %d", seed, held)
		}
	}
}

func TestAWriteWithNoAcksDoesNotWaitForAConfirmationThatCannotBeSent(t *testing.T) {
	s := newWorld(t).linked()
	for _, count := range []int{5000, 240_000, 15_000} {
		frame := s.frame(counted(0, 100_000, count))
		s.write(frame[:200])
		s.write(frame[200:])
	}
	if written := s.takeWrites(); written != 3 {
		t.Errorf("%d writes have passed", written)
	}
}

func TestAWriteStaysReservedAfterItsClientHasReset(t *testing.T) {
	w := newWorld(t)
	first, second := w.linked(), w.linked()
	first.send(counted(1, 1000, 250_000))
	first.conn.Closed("", w.now)
	first.wakeAt = time.Time{}
	second.send(counted(1, 1000, 250_000))
	early := len(second.toBroker)
	w.pass(abandonedWork + reservationRetry)
	if early > 0 || len(second.toBroker) == 0 {
		t.Errorf("the broker got %d bytes at once, and %d later", early, len(second.toBroker))
	}
}

// gatewayWorkOf is how long the subscription has to pay for what act does.
func (w *world) gatewayWorkOf(act func()) time.Duration {
	budget, rate := w.catalog.Policy.Security.Budgets[policy.GatewayWork], w.scope().Rates[policy.GatewayWork]
	before, _ := rate.Spend("acme.", budget.Own*20, budget, w.now)
	act()
	after, _ := rate.Spend("acme.", 0, budget, w.now)
	return after.Sub(before)
}

func TestARequestThatWasDecodedIsChargedThoughItsClientLeaves(t *testing.T) {
	s := newWorld(t).linked()
	s.useUp(policy.BrokerWork)
	if paid := s.gatewayWorkOf(func() {
		s.send(join("g", "m", 1_500_000))
		s.conn.Closed("", s.now)
	}); paid <= 0 {
		t.Errorf("it pays for %v", paid)
	}
}

func TestEachRepeatOfATaggedFieldIsCharged(t *testing.T) {
	const repeats = 500_000
	s := newWorld(t).linked()
	frame := s.frame(heartbeat())
	frame = append(kbin.AppendUvarint(frame[:len(frame)-1], repeats), bytes.Repeat([]byte{9, 0}, repeats)...)
	if paid := s.gatewayWorkOf(func() { s.write(wire.SetSize(frame, 0)) }); paid < time.Second {
		t.Errorf("it pays for %v", paid)
	}
}

func TestARefusedBatchIsReportedWithItsTopicAndPartition(t *testing.T) {
	s := newWorld(t).linked()
	s.send(counted(1, 1000, 300_000))
	const want = `Produce for "orders": partition 0: the batch has 300000 records`
	if event := s.events[len(s.events)-1]; event.Topic != "orders" || event.Err.Error() != want {
		t.Errorf("got %+v", event)
	}
}
