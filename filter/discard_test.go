package filter

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
)

// closings each leave a connection open that takes no more requests.
var closings = map[string]func(*socket){
	"a fault":           func(s *socket) { s.send(handshake(1, "PLAIN")) },
	"a malformed frame": func(s *socket) { s.write([]byte{0xff, 0xff, 0xff, 0xff}) },
	"an old version":    func(s *socket) { s.send(&kmsg.HeartbeatRequest{Version: 50}) },
	"a drain behind a long poll": func(s *socket) {
		s.send(fetch())
		s.draining = true
		s.write(nil)
	},
}

func TestAWriteWithNoAcksEndsAClosingConnectionAtOnce(t *testing.T) {
	for name, start := range closings {
		for _, version := range []int16{2, 7, 9} {
			s := newWorld(t).linked()
			start(s)
			s.pass(time.Second)
			s.expectOpen(true)
			write := produce(0, 100, "orders")
			write.Version = version
			for _, b := range s.frame(write)[:40] {
				s.write([]byte{b})
			}
			if s.closed == StayOpen {
				t.Errorf("after %s, a write of version %d was dropped in silence", name, version)
			}
		}
	}
}

func TestAWriteWithNoAcksIsFoundBehindOtherRequests(t *testing.T) {
	s := newWorld(t).linked()
	s.send(handshake(1, "PLAIN"), heartbeat(), produce(1, 1000, "orders"))
	s.expectOpen(true)
	s.send(heartbeat(), produce(0, 100, "orders"))
	s.expectOpen(false)
}

func TestAClientThatIsLeftUnreadGetsNoCloseDelay(t *testing.T) {
	s := newWorld(t).linked()
	s.send(handshake(1, "PLAIN"), produce(1, 1<<20, "orders"))
	s.expectOpen(false)
}

func TestAFaultyWriteGetsNoCloseDelay(t *testing.T) {
	s, write := newWorld(t).linked(), produce(0, 100, "orders")
	write.Version = 50
	s.send(write)
	s.expectOpen(false)
}

func TestAWriterWithNoAcksSeesTheCloseWhileTheBrokerTakesItsLastWrites(t *testing.T) {
	for name, start := range map[string]func(*socket){
		"a fault": closings["a fault"],
		"a drain": func(s *socket) { s.draining = true },
		"a kick":  func(s *socket) { s.conn.admitted.Kick() },
	} {
		s := newWorld(t).linked()
		s.send(produce(0, 100, "orders"))
		start(s)
		s.write(nil)
		s.expectOpen(true)
		if !s.clientEnded || !s.brokerEnded {
			t.Errorf("after %s, the client was told: %t, and the broker: %t", name, s.clientEnded, s.brokerEnded)
		}
		s.call(input{BrokerEnded: true})
		s.expectOpen(false)
	}
}

func TestAClientOverALimitThatNeedsNoSASLIsDelayedOnlyUntilItWrites(t *testing.T) {
	w := sidecarWorld(t)
	w.spec.SignIn = "none"
	w.restrict(&api.Security{Connection: &api.ConnectionSecurity{PerSubLimit: new(int64(1))}})
	w.connect(firstPort).send(versions())
	extra := w.connect(firstPort)
	extra.send(versions())
	extra.expectOpen(true)
	if len(extra.toClient) > 0 {
		t.Errorf("it was told %q", extra.toClient)
	}
	extra.send(produce(0, 100, "orders"))
	extra.expectOpen(false)
}

func TestAClientOverALimitIsToldThatItHasAuthenticatedOnlyWhereItWillNotWrite(t *testing.T) {
	w := newWorld(t).restrict(&api.Security{Connection: &api.ConnectionSecurity{PerSubLimit: new(int64(1))}})
	w.linked()
	w.connect(bootstrapPort).authenticate()
	if writer := w.try(home, "acme", password); len(writer.toClient) > 0 {
		t.Errorf("a writer was told %q", writer.toClient)
	}
	w.spec.Subscriptions["acme"].Produce = nil
	w.publish()
	w.connect(firstPort).authenticate()
	if refused := w.eventsFor("connection_limit"); refused != 3 {
		t.Errorf("%d were refused", refused)
	}
}

func TestADrainDoesNotKeepAWriterWithNoAcksWaitingForItsLongPoll(t *testing.T) {
	s := newWorld(t).linked()
	s.send(produce(0, 100, "orders"), fetch())
	s.draining = true
	s.call(input{})
	if !s.clientEnded {
		t.Error("the client was not told of the close, so its next write would be lost")
	}
}
