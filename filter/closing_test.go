package filter

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/wire"
)

func TestAnswersOwedAreDeliveredBeforeTheGatewayCloses(t *testing.T) {
	s := newWorld(t).linked()
	s.send(produce(1, 100, "orders"), &kmsg.HeartbeatRequest{Version: 50}, heartbeat())
	s.expectOpen(true)
	s.brokerAnswers(acknowledge)
	s.answerTo(produce(1, 100))
	s.pass(DrainTimeout)
	s.expectOpen(false)
	if len(s.toBroker) > 0 {
		t.Error("a request behind the bad one was forwarded")
	}
}

func TestWritesOfAClientThatHasLeftStillReachTheBroker(t *testing.T) {
	s := newWorld(t).connect(firstPort).authenticate()
	s.send(produce(0, 100, "orders"), produce(0, 100, "orders"))
	s.call(input{ClientEnded: true})
	s.brokerAnswers()
	s.brokerReads()
	s.brokerReads()
	s.expectOpen(true)
	if !s.brokerEnded {
		t.Fatal("the broker was not told that nothing follows")
	}
	s.call(input{BrokerEnded: true})
	s.pass(DrainTimeout)
	s.expectOpen(false)
}

func TestARefusedWriteWithNoAcksClosesAtOnce(t *testing.T) {
	s := newWorld(t).connect(firstPort).authenticate()
	s.send(produce(0, 100, "refused"))
	s.expectOpen(false)
	if len(s.toClient) > 0 || s.dial != nil {
		t.Errorf("sent %q, dial %v", s.toClient, s.dial)
	}
}

func TestAWriteThatTheBrokerNeverAnsweredIsNeverAcknowledged(t *testing.T) {
	s := newWorld(t).linked()
	s.send(produce(1, 100, "orders"), produce(1, 100, "orders"), versions())
	request, id := s.brokerReads()
	response := request.ResponseKind()
	acknowledge(request, response)
	s.call(input{FromBroker: [][]byte{wire.ResponseFrame(id, response)}, BrokerEnded: true})
	s.answerTo(request)
	s.expectOpen(false)
	if len(s.toClient) > 0 {
		t.Errorf("also sent %q", s.toClient)
	}
}

func TestBytesThatNoRequestAskedForNeverReachTheClient(t *testing.T) {
	s := newWorld(t).linked()
	s.brokerWrites(wire.ResponseFrame(s.requests, fetched(batch(100, 1))))
	s.expectOpen(false)
	if len(s.toClient) > 0 {
		t.Errorf("sent %q", s.toClient)
	}
}

func TestNeitherASilentBrokerNorADeafClientKeepsAClosingConnection(t *testing.T) {
	s := newWorld(t).linked()
	s.pass(admission.ShortLived)
	s.send(heartbeat())
	s.call(input{ClientEnded: true})
	s.pass(leftTimeout)
	if s.closed != Flush {
		t.Fatalf("close is %d", s.closed)
	}
	s.pass(FlushTimeout)
	if s.closed != Abort {
		t.Errorf("close is %d", s.closed)
	}
}

func TestAFaultIsAnsweredAndTheBrokerReleasedAtOnceAndTheClientsCloseIsDelayed(t *testing.T) {
	w := newWorld(t)
	var sockets []*socket
	for range 200 {
		s := w.connectAs(from(fmt.Sprint("198.51.100.", len(sockets))), firstPort).authenticate().link()
		s.send(handshake(1, "PLAIN"))
		s.answerTo(handshake(1, ""))
		if !s.brokerEnded || !w.out.KeepOpen {
			t.Fatalf("broker released: %t, client held: %t", s.brokerEnded, w.out.KeepOpen)
		}
		s.call(input{ClientEnded: true})
		s.call(input{BrokerEnded: true})
		sockets = append(sockets, s)
	}
	w.pass(8*time.Second - 1)
	closedBy := func(length time.Duration) (closed int) {
		w.pass(length)
		for _, s := range sockets {
			if s.closed != StayOpen {
				closed++
			}
		}
		return closed
	}
	if early, half, all := closedBy(0), closedBy(2*time.Second), closedBy(2*time.Second+1); early != 0 || half < 50 || half > 150 || all != 200 {
		t.Errorf("closed by 8, 10 and 12 s: %d, %d, %d", early, half, all)
	}
	if w.limits.Delayed.Len() != 0 {
		t.Errorf("%d are still counted as held", w.limits.Delayed.Len())
	}
}

func TestOnlyAShortLivedConnectionGetsTheCloseDelayWhenItsClientEndsIt(t *testing.T) {
	w := newWorld(t)
	old := w.linked()
	w.pass(admission.ShortLived)
	young, probe := w.linked(), w.connect(firstPort)
	for _, s := range []*socket{old, young, probe} {
		s.call(input{ClientEnded: true})
		s.expectOpen(s == young)
	}
}

func TestTooManyDelayedClosesReleaseTheOldest(t *testing.T) {
	w := newWorld(t)
	w.limits.Delayed = admission.NewQueue(2, 2)
	for range 3 {
		w.connect(firstPort).send(heartbeat())
	}
	w.sockets[0].expectOpen(false)
	w.sockets[1].expectOpen(true)
}

func TestAClientInTheCloseDelayThatKeepsSendingIsLeftUnreadAndHoldsNoMemory(t *testing.T) {
	s := newWorld(t).connect(firstPort)
	s.send(heartbeat())
	s.write(make([]byte, 1<<20))
	if !s.paused || s.conn.client.backlog.Len() > 0 {
		t.Errorf("paused %t, with %d bytes held", s.paused, s.conn.client.backlog.Len())
	}
}

func TestAKickedClientGetsItsProduceAnswersAndNoOthersAndNoDelay(t *testing.T) {
	w := newWorld(t)
	answered, stuck := w.linked(), w.linked()
	answered.send(produce(1, 100, "orders"), fetch())
	stuck.send(produce(1, 100, "orders"))
	for _, connection := range w.limits.Account("acme").OpenConnections() {
		connection.Kick()
	}
	w.pass(0)
	answered.brokerAnswers(acknowledge)
	answered.answerTo(produce(1, 100))
	answered.expectOpen(false)
	w.pass(RevokeTimeout)
	stuck.expectOpen(false)
}

func TestAnIdleConnectionEndsWhenItsCredentialExpires(t *testing.T) {
	w := newWorld(t)
	w.spec.Subscriptions["acme"].Credentials[0].Expires = timestamppb.New(epoch.Add(time.Hour))
	w.publish()
	s := w.linked()
	w.pass(time.Hour - 1)
	s.expectOpen(true)
	w.pass(1)
	s.expectOpen(false)
}

func TestWhatWasTakenBeforeAnExpiryIsAnsweredButForFetches(t *testing.T) {
	w := newWorld(t)
	w.spec.Subscriptions["acme"].Credentials[0].Expires = timestamppb.New(epoch.Add(time.Second))
	w.publish()
	writer, reader, stuck := w.linked(), w.linked(), w.linked()
	writer.send(heartbeat(), produce(1, 100, "orders"))
	reader.send(fetch())
	stuck.send(produce(1, 100, "orders"))
	w.pass(time.Second)
	reader.expectOpen(false)

	writer.send(produce(1, 100, "orders"))
	w.publish()
	w.pass(DrainTimeout - 1)
	writer.brokerAnswers()
	writer.answerTo(heartbeat())
	writer.brokerAnswers(acknowledge)
	writer.answerTo(produce(1, 100))
	writer.expectOpen(false)
	if len(writer.toBroker) > 0 {
		t.Error("a write went on after the expiry")
	}
	w.pass(1)
	stuck.expectOpen(false)
}

func TestAWithdrawnGrantStopsHalfSentFramesAndLongPollsAndNothingElse(t *testing.T) {
	w := newWorld(t)
	writer, reader, polling, idle := w.linked(), w.linked(), w.linked(), w.linked()
	polling.send(fetch())
	idle.send(produce(1, 100, "orders"))
	write := writer.frame(produce(1, 1<<20, "orders"))
	writer.write(write[:1000])
	reader.send(fetch())
	_, id := reader.brokerReads()
	read := wire.ResponseFrame(id, fetched(batch(1<<20, 1)))
	reader.brokerWrites(read[:1000])
	w.spec.Subscriptions["acme"].Produce, w.spec.Subscriptions["acme"].Consume = []string{"fresh"}, nil
	w.publish()
	writer.write(write[1000:])
	reader.brokerWrites(read[1000:])
	polling.write(nil)
	polling.expectOpen(false)
	idle.brokerAnswers(acknowledge)
	idle.expectOpen(true)
	if len(writer.toBroker) > 2000 || len(reader.toClient) > 2000 {
		t.Errorf("%d bytes were written and %d read", len(writer.toBroker), len(reader.toClient))
	}
}

func TestADrainClosesBetweenRequests(t *testing.T) {
	s := newWorld(t).linked()
	frame := s.frame(produce(1, 1<<20, "orders"))
	s.write(frame[:1000])
	s.draining = true
	s.write(nil)
	s.write(frame[1000:])
	s.expectOpen(true)
	s.brokerAnswers(acknowledge)
	s.answerTo(produce(1, 100))
	s.expectOpen(false)
}

func TestALongPollDoesNotKeepTheBrokerForAClientAtFault(t *testing.T) {
	s := newWorld(t).linked()
	s.send(fetch(), handshake(1, "PLAIN"))
	if !s.brokerEnded {
		t.Error("the broker was not released")
	}
}

func TestOnlyAClientWithNoSASLAndNoAnswerYetIsResetAndOnlyIfItShouldRetry(t *testing.T) {
	withSASL := newWorld(t).connect(firstPort).authenticate()
	w := newWorld(t)
	w.spec.SignIn, w.spec.Subscription = "none", "acme"
	w.publish()
	fresh, answered, faulty := w.connect(firstPort), w.connect(firstPort).link(), w.connect(firstPort)
	call[*kmsg.ApiVersionsResponse](fresh, &kmsg.ApiVersionsRequest{})
	faulty.write([]byte{0, 0, 0, 1, 0})
	for s, want := range map[*socket]Close{fresh: Reset, withSASL: Flush, answered: Flush} {
		s.send(heartbeat())
		s.call(input{BrokerEnded: true})
		if s.closed != want {
			t.Errorf("closed as %d, want %d: %+v", s.closed, want, s.events)
		}
	}
	faulty.await()
	if faulty.closed != Flush {
		t.Errorf("a client at fault is closed as %d", faulty.closed)
	}
}

func TestADrainWaitsForNoClientThatHasLeft(t *testing.T) {
	w := newWorld(t)
	shortLived, joining := w.connect(firstPort).authenticate(), w.linked()
	joining.send(&kmsg.JoinGroupRequest{Version: 5, Group: "readers", SessionTimeoutMillis: 10000, RebalanceTimeoutMillis: 60000})
	for _, s := range []*socket{shortLived, joining} {
		s.call(input{ClientEnded: true})
		s.expectOpen(true)
	}
	w.draining = true
	w.limits.Slots.WakeAuthenticated()
	w.pass(0)
	shortLived.expectOpen(false)
	joining.expectOpen(false)
}
