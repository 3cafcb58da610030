package filter

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/policy"
)

// A capacity of 32 holds 30 connections, of which 28 may have authenticated.
const capacity, usable, usableAuthenticated = 32, 30, 28

func smallWorld(t *testing.T) *world {
	w := newWorld(t)
	w.limits.Slots.SetCapacity(capacity)
	w.spec.Subscriptions["globex"] = &api.PolicySubscription{
		Credentials: []*api.PolicyCredential{{Username: "globex", Verifier: policy.NewVerifier("globex", password).String()}}, Produce: []string{"orders"},
	}
	w.publish()
	return w
}

func (w *world) open() (open int) {
	w.pass(0)
	for _, s := range w.sockets {
		if s.closed == StayOpen {
			open++
		}
	}
	return open
}

func (w *world) eventsFor(reason string) (count int) {
	for _, event := range w.events {
		if event.Reason == reason {
			count++
		}
	}
	return count
}

func TestNearCapacityDelayedClosesGoFirstAndThenThoseOfTheLargestAddress(t *testing.T) {
	w := smallWorld(t)
	authenticated, slow, held := w.linked(), w.connectAs(from(home), firstPort), w.connectAs(from(office), firstPort)
	held.send(heartbeat())
	for range usable - 2 {
		w.connectAs(from(outsider), firstPort)
	}
	if w.open() != usable || w.eventsFor("capacity") != 0 {
		t.Errorf("%d are open; events: %+v", w.open(), w.events)
	}
	held.expectOpen(false)

	for range capacity {
		w.connectAs(from(outsider), firstPort)
	}
	if w.open() != usable || w.eventsFor("capacity") != capacity {
		t.Errorf("%d are open, and %d were reported", w.open(), w.eventsFor("capacity"))
	}
	authenticated.expectOpen(true)
	slow.authenticate()
	w.connectAs(from(outsider), firstPort).authenticate()
}

func TestAFloodFromManyAddressesDoesNotSingleOutAClientWithTwoConnections(t *testing.T) {
	w := smallWorld(t)
	flood := func(count int) {
		for range count {
			w.connectAs(from(fmt.Sprint("203.0.113.", len(w.sockets))), firstPort)
		}
	}
	flood(capacity)
	first, second := w.connect(firstPort), w.connect(firstPort)
	flood(capacity / 2)
	first.authenticate()
	second.authenticate()
}

func TestNearCapacityAFloodCannotEvictAClientThatTheGatewayKeepsWaiting(t *testing.T) {
	w := smallWorld(t)
	w.fail(20, home, "nobody")
	good := w.try(home, "acme", password)
	for range 2 * capacity {
		w.connectAs(from(home), firstPort)
		w.pass(time.Millisecond)
	}
	if got := good.outcome(); got != "in" {
		t.Error(got)
	}
}

func TestASubscriptionDisplacesTheLargestUntilTheirSharesAreEven(t *testing.T) {
	for total, setting := range map[int]int64{usableAuthenticated: -1, 10: 10} {
		w := smallWorld(t).restrict(&api.Security{Connection: &api.ConnectionSecurity{TotalLimit: &setting}})
		for _, username := range []string{"acme", "globex"} {
			for range capacity {
				w.try(home, username, password)
			}
		}
		acme, globex := len(w.limits.Account("acme").OpenConnections()), len(w.limits.Account("globex").OpenConnections())
		if acme != total/2 || globex != total/2 || w.open() > usable {
			t.Errorf("of %d, they have %d and %d, and %d are open", total, acme, globex, w.open())
		}
		if displaced, refused := w.eventsFor("fair_share"), w.eventsFor("total_limit"); displaced != total/2 || refused != 2*capacity-total-total/2 {
			t.Errorf("of %d, %d were displaced and %d refused", total, displaced, refused)
		}
		w.sockets[0].expectOpen(true)
	}
}

func TestADisplacedConnectionIsGoneSoonWhateverItsClientAndBrokerDo(t *testing.T) {
	w := smallWorld(t).restrict(&api.Security{Connection: &api.ConnectionSecurity{TotalLimit: new(int64(2))}})
	w.linked()
	closing := w.linked()
	closing.send(produce(1, 100, "orders"), &kmsg.HeartbeatRequest{Version: 50})
	w.expect("in", home, "globex", password)
	w.pass(2 * RevokeTimeout)
	if closing.closed != Abort {
		t.Errorf("close is %d", closing.closed)
	}
}

func TestEveryClosedConnectionGivesItsSlotBack(t *testing.T) {
	w := smallWorld(t)
	w.linked()
	w.connect(firstPort).send(heartbeat())
	w.connect(firstPort)
	before, _ := w.limits.Slots.Usage()
	for _, s := range w.sockets {
		s.conn.Closed("", w.now)
	}
	if after, _ := w.limits.Slots.Usage(); before != 3 || after != 0 {
		t.Errorf("%d were taken, and then %d", before, after)
	}
}

func brokerLimitWorld(t *testing.T) *world {
	w := sidecarWorld(t).restrict(&api.Security{Connection: &api.ConnectionSecurity{UnauthenticatedBrokerLimit: new(int64(5))}})
	for range 20 {
		w.connect(firstPort).send(versions())
	}
	return w
}

func (w *world) atBroker() []*socket {
	return slices.DeleteFunc(slices.Clone(w.sockets), func(s *socket) bool { return s.dial == nil || s.closed != StayOpen || s.conn.admitted != nil })
}

func TestUnauthenticatedClientsHoldFewBrokerSocketsAndANewcomerGetsOne(t *testing.T) {
	w := brokerLimitWorld(t)
	for range 40 {
		w.pass(100 * time.Millisecond)
		if len(w.atBroker()) != 5 {
			t.Fatalf("after %v, %d are at a broker", w.now.Sub(epoch), len(w.atBroker()))
		}
	}
	if got := w.connect(firstPort).viaBroker("ada", password); got != "in" || w.eventsFor("unauthenticated_broker_limit") != 16 {
		t.Errorf("%s; events: %+v", got, w.events)
	}
	if w.limits.AtBroker.Len() != 4 {
		t.Errorf("%d still count", w.limits.AtBroker.Len())
	}
}

func TestClientsThatStartTogetherAllReachTheBroker(t *testing.T) {
	w := brokerLimitWorld(t)
	for range 4 {
		for _, s := range w.atBroker() {
			s.brokerAnswers()
			s.answerTo(versions())
			s.viaBroker("ada", password)
		}
		w.pass(brokerRetry)
	}
	if connections := len(w.limits.UserAccount("direct", "ada").OpenConnections()); connections != 20 {
		t.Errorf("%d of 20 got in; events: %+v", connections, w.events)
	}
}

func TestASocketThatHasNoConnYetCountsAndIsEvicted(t *testing.T) {
	for reason, restrict := range map[string]func(*limit.Group){
		"capacity":        func(g *limit.Group) { g.Slots.SetCapacity(2) },
		"handshake_limit": func(g *limit.Group) { g.Handshakes = admission.NewQueue(2, 2) },
	} {
		w, woken := newWorld(t), false
		restrict(w.limits)
		oldest := Accept(w.limits, from(outsider).Direct, func() { woken = true })
		Accept(w.limits, from(outsider).Direct, nil).End()
		w.connect(firstPort)
		if _, evicted := oldest.Eviction(); evicted {
			t.Errorf("%s: it was evicted while there was room", reason)
		}
		w.connect(firstPort)
		if event, evicted := oldest.Eviction(); !evicted || !woken || event.Reason != reason {
			t.Errorf("%s: evicted %t, woken %t, with %+v", reason, evicted, woken, event)
		}
	}
}
