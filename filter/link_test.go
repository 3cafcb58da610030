package filter

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

func dialFor(w *world, port uint16) *Dial {
	s := w.connect(port).authenticate()
	s.send(heartbeat())
	return s.dial
}

func TestTheDialledPortChoosesTheBrokerAndTheNameToVerify(t *testing.T) {
	w := newWorld(t)
	for port, want := range map[uint16]*Dial{
		firstPort:     {netip.MustParseAddrPort("192.0.2.1:9092"), "kafka-1", []string{"kafka-1"}, nil},
		firstPort + 1: {netip.MustParseAddrPort("192.0.2.2:9092"), "", []string{"192.0.2.2"}, nil},
	} {
		if got := dialFor(w, port); !reflect.DeepEqual(got, want) {
			t.Errorf("port %d dials %+v, want %+v", port, got, want)
		}
	}
}

func TestASidecarDialsItsOwnBrokerUnderAnyOfTheClustersNames(t *testing.T) {
	w := newWorld(t)
	w.spec.Routing = &api.Policy_Sidecar{Sidecar: &api.SidecarRouting{Broker: "127.0.0.1:9093", Brokers: "{host}:9292"}}
	w.publish()
	want := &Dial{netip.MustParseAddrPort("127.0.0.1:9093"), "", []string{"127.0.0.1", "kafka-1", "192.0.2.2"}, nil}
	if got := dialFor(w, 9292); !reflect.DeepEqual(got, want) {
		t.Errorf("dials %+v", got)
	}
}

func TestBootstrapConnectionsGoOnlyToBrokersThatAnswer(t *testing.T) {
	w := newWorld(t)
	w.cluster.Brokers[0].Address = netip.AddrPort{}
	for range 20 {
		if got := dialFor(w, bootstrapPort).Address; got != w.cluster.Brokers[1].Address {
			t.Fatalf("dials %v", got)
		}
	}
}

func TestAnUnknownBrokerIsLookedForOnceAndNeverReplacedByAnother(t *testing.T) {
	w := newWorld(t)
	early := w.connect(firstPort + 2).authenticate()
	early.send(heartbeat())
	w.publish()
	early.expectOpen(false)

	late, third := w.connect(firstPort+2).authenticate(), netip.MustParseAddrPort("192.0.2.3:9092")
	late.send(heartbeat())
	w.cluster = newCluster()
	w.cluster.Brokers = append(w.cluster.Brokers, policy.Broker{ID: 3, Host: "kafka-3", Address: third})
	w.publish()
	if early.dial != nil || late.dial.Address != third {
		t.Errorf("dialled %+v and %+v", early.dial, late.dial)
	}
}

// acceptGateway plays a broker's side of one authentication, and checks that nothing else is sent meanwhile.
func acceptGateway(t *testing.T, s *socket, lifetime time.Duration) {
	credential := &policy.Credential{Verifier: policy.NewVerifier("gateway", "own secret")}
	var conversation auth.Conversation
	for done := false; !done; {
		s.brokerAnswers(func(request kmsg.Request, response kmsg.Response) {
			if len(s.toBroker) > 0 {
				t.Fatalf("%d bytes followed %T", len(s.toBroker), request)
			}
			if conversation == nil {
				conversation = auth.Start(request.(*kmsg.SASLHandshakeRequest).Mechanism, func(string) *policy.Credential { return credential })
				return
			}
			step := conversation.Step(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
			done = step.Done
			if step.Err != nil {
				t.Fatal(step.Err)
			}
			answer := response.(*kmsg.SASLAuthenticateResponse)
			answer.SASLAuthBytes, answer.SessionLifetimeMillis = step.Reply, lifetime.Milliseconds()
		})
	}
}

func withIdentity(t *testing.T, mechanism string) *socket {
	w := newWorld(t)
	var err error
	w.identity, err = auth.NewIdentity(mechanism, "gateway", "own secret")
	if err != nil {
		t.Fatal(err)
	}
	s := w.connect(firstPort).authenticate()
	s.send(heartbeat())
	return s
}

func TestTheGatewayAuthenticatesAsItselfAndAgainBeforeThatExpires(t *testing.T) {
	for _, mechanism := range policy.Mechanisms {
		s := withIdentity(t, mechanism)
		for range 2 {
			acceptGateway(t, s, time.Hour)
			if group := s.brokerAnswers().(*kmsg.HeartbeatRequest).Group; group != "hg.acme.readers" {
				t.Errorf("the broker saw group %q", group)
			}
			s.answerTo(heartbeat())
			if len(s.toClient) > 0 {
				t.Errorf("the client also saw %q", s.toClient)
			}
			s.pass(50 * time.Minute)
			s.send(heartbeat())
		}
	}
}

func TestABrokersFaultIsExplainedToTheOperatorAndIsOnlyACloseToTheClient(t *testing.T) {
	for want, fail := range map[string]func(*socket){
		"UNSUPPORTED_SASL_MECHANISM": func(s *socket) {
			s.brokerAnswers(func(_ kmsg.Request, r kmsg.Response) {
				r.(*kmsg.SASLHandshakeResponse).ErrorCode = kerr.UnsupportedSaslMechanism.Code
			})
		},
		"SASL_AUTHENTICATION_FAILED": func(s *socket) {
			s.brokerAnswers()
			s.brokerAnswers(func(_ kmsg.Request, r kmsg.Response) {
				r.(*kmsg.SASLAuthenticateResponse).ErrorCode = kerr.SaslAuthenticationFailed.Code
			})
		},
		"closed the connection": func(s *socket) { s.call(input{BrokerEnded: true}) },
		"authenticate within":   func(s *socket) { s.pass(BrokerTimeout) },
		"no request":            func(s *socket) { s.brokerWrites(wire.ResponseFrame(7, &kmsg.SASLHandshakeResponse{})) },
	} {
		t.Run(want, func(t *testing.T) {
			s := withIdentity(t, policy.Plain)
			fail(s)
			s.expectOpen(false)
			if why := s.lastEvent(BrokerFault).Err.Error(); !strings.Contains(why, want) || !strings.Contains(why, "192.0.2.1") || len(s.toClient) > 0 {
				t.Errorf("the operator was told %q, and the client %q", why, s.toClient)
			}
		})
	}
}

func TestABrokerThatCannotProveItKnowsTheGatewaysPasswordGetsNoTraffic(t *testing.T) {
	s := withIdentity(t, policy.ScramSHA256)
	s.brokerAnswers()
	impostor := auth.Start(policy.ScramSHA256, func(string) *policy.Credential { return nil })
	s.brokerAnswers(func(request kmsg.Request, response kmsg.Response) {
		response.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes = impostor.Step(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes).Reply
	})
	s.brokerAnswers(func(_ kmsg.Request, r kmsg.Response) {
		r.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes = []byte("v=AAAA")
	})
	s.expectOpen(false)
	if len(s.toBroker) > 0 {
		t.Errorf("the broker was sent %q", s.toBroker)
	}
}

func TestTheProxysReasonForAFailedConnectionIsReported(t *testing.T) {
	s := withIdentity(t, policy.Plain)
	s.conn.Closed("connection refused", epoch)
	if why := s.lastEvent(BrokerFault).Err.Error(); !strings.Contains(why, "connection refused") || len(s.refreshes) != 1 {
		t.Errorf("reported %q, with %d refreshes", why, len(s.refreshes))
	}
}

func TestADialNamesItsBrokerAsEnvoyMatchesItOrElsePinsItsCertificate(t *testing.T) {
	plain := policy.Broker{Host: "b1.kafka.test.", Certificate: policy.BrokerCertificate{Digest: "01"}}
	pinned := policy.Broker{Host: "b2.kafka.test", Certificate: policy.BrokerCertificate{Digest: "02", Pinned: true}}
	for _, c := range []struct {
		brokers        []policy.Broker
		names, digests []string
	}{
		{[]policy.Broker{plain, {Host: "2001:DB8:0:0:0:0:0:1"}}, []string{"b1.kafka.test", "b1.kafka.test.", "2001:db8::1"}, nil},
		{[]policy.Broker{plain, pinned, {Host: "silent.kafka.test"}}, nil, []string{"01", "02"}},
	} {
		var dial Dial
		dial.expect(c.brokers...)
		if !slices.Equal(dial.Names, c.names) || !slices.Equal(dial.Digests, c.digests) {
			t.Errorf("got %+v, want %q and %q", dial, c.names, c.digests)
		}
	}
}
