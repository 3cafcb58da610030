package filter

import (
	"bytes"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

func sidecarWorld(t *testing.T) *world {
	w := newWorld(t)
	w.identity, _ = auth.NewIdentity(policy.Plain, "gateway", "must never be used here")
	w.spec.SignIn, w.spec.Subscription = "broker", "direct"
	w.spec.VirtualTopics = map[string]*api.PolicyTopic{"*": {Source: "*", Produce: &api.ProduceControls{Quota: batchesASecond(1)}}}
	w.spec.Subscriptions = map[string]*api.PolicySubscription{"direct": {Produce: []string{"*"}}}
	w.publish()
	return w
}

// brokerDecides plays a broker whose users all have the same password, until the gateway has no more to ask.
func (s *socket) brokerDecides(conversation *auth.Conversation) {
	for len(s.toBroker) > 0 {
		s.brokerAnswers(func(request kmsg.Request, response kmsg.Response) {
			if hello, ok := request.(*kmsg.SASLHandshakeRequest); ok {
				*conversation = auth.Start(hello.Mechanism, func(name string) *policy.Credential {
					return &policy.Credential{Verifier: policy.NewVerifier(name, password)}
				})
				return
			}
			step, answer := (*conversation).Step(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), response.(*kmsg.SASLAuthenticateResponse)
			answer.SASLAuthBytes, answer.SessionLifetimeMillis = step.Reply, 60_000
			if step.Err != nil {
				answer.ErrorCode = kerr.SaslAuthenticationFailed.Code
			}
		})
	}
}

func (s *socket) viaBroker(username, password string) string {
	s.proveToBroker(username, password)
	return s.outcome()
}

func (s *socket) proveToBroker(username, password string) {
	var conversation auth.Conversation
	s.send(handshake(1, policy.Plain))
	s.brokerDecides(&conversation)
	s.answerTo(handshake(1, ""))
	s.send(plainLogin(username, password))
	for len(s.toBroker) == 0 {
		s.pass(10 * time.Millisecond)
	}
	s.brokerDecides(&conversation)
	if s.conn.link.state == linkRefused {
		s.call(input{BrokerEnded: true})
	}
}

func TestTheBrokersVerdictIsRelayedForEveryMechanismAndHandshake(t *testing.T) {
	for version := range int16(2) {
		for _, mechanism := range mechanisms("a,b", password) {
			s := sidecarWorld(t).connect(firstPort)
			var conversation auth.Conversation
			s.send(handshake(version, mechanism.Name()))
			s.brokerDecides(&conversation)
			s.answerTo(handshake(version, ""))
			session, message, err := mechanism.Authenticate(t.Context(), "")
			for done := false; !done && err == nil; {
				request := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}
				if version == 0 {
					s.write(append(wire.AppendInt32(nil, int32(len(message))), message...))
					s.brokerDecides(&conversation)
					done, message, err = session.Challenge(s.cut(&s.toClient)[4:])
				} else {
					s.send(request)
					s.brokerDecides(&conversation)
					done, message, err = session.Challenge(receive[*kmsg.SASLAuthenticateResponse](s, request).SASLAuthBytes)
				}
			}
			if err != nil || s.lastEvent(Authenticated).Credential.Username != "a,b" {
				t.Errorf("%s after handshake %d: %v, %+v", mechanism.Name(), version, err, s.events)
			}
		}
	}
}

func TestABrokersUsersAreLockedAndTheirOwnersProtected(t *testing.T) {
	w := sidecarWorld(t).restrict(locking(1, 300, 0))
	for _, c := range [][4]string{
		{"in", home, "alice", password},
		{"wrong", outsider, "alice", "x"},
		{"wrong", outsider, "alice", "x"},
		{"locked", outsider, "alice", password},
		{"in", home, "alice", password},
		{"wrong", outsider, "bob", "x"},
		{"wrong", outsider, "bob", "x"},
		{"locked", outsider, "bob", password},
	} {
		if got := w.connectAs(from(c[1]), firstPort).viaBroker(c[2], c[3]); got != c[0] {
			t.Fatalf("%q: %s", c, got)
		}
	}
}

func TestEachOfABrokersUsersHasTheLimitsToItself(t *testing.T) {
	w := sidecarWorld(t).restrict(&api.Security{Connection: &api.ConnectionSecurity{PerSubLimit: new(int64(1))}})
	for _, user := range []string{"alice", "bob"} {
		s := w.connect(firstPort)
		s.viaBroker(user, password)
		s.send(produce(0, 60*batchBytes, "internal.orders"), produce(0, batchBytes, "__not.in.any.grant"))
		if went := framesIn(s); went != 1 {
			t.Errorf("%d of %s's writes went", went, user)
		}
	}
	w.connect(firstPort).proveToBroker("alice", password)
	w.lastEvent(ClientFault)
}

func TestATransparentListenerChangesNothingButAddresses(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	s.viaBroker("alice", password)
	write := produce(1, 100, "internal.orders")
	write.TransactionID = new("mine")
	for _, request := range []kmsg.Request{heartbeat(), write, &kmsg.CreateTopicsRequest{Version: 7}, &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true}} {
		frame := s.frame(request)
		s.write(frame)
		if !bytes.Equal(s.toBroker, frame) {
			t.Errorf("%T became %q", request, s.toBroker)
		}
		s.brokerAnswers(acknowledge)
		s.answerTo(request)
	}
	for request, answer := range map[kmsg.Request]kmsg.Response{
		&kmsg.MetadataRequest{Version: 12}:        &kmsg.MetadataResponse{Version: 12, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 2, Host: "secret"}}},
		&kmsg.FindCoordinatorRequest{Version: 2}:  &kmsg.FindCoordinatorResponse{Version: 2, NodeID: 2, Host: "secret"},
		&kmsg.FindCoordinatorRequest{Version: 4}:  &kmsg.FindCoordinatorResponse{Version: 4, Coordinators: []kmsg.FindCoordinatorResponseCoordinator{{NodeID: 2, Host: "secret"}, {NodeID: 99, Host: "secret"}}},
		&kmsg.DescribeClusterRequest{}:            &kmsg.DescribeClusterResponse{Brokers: []kmsg.DescribeClusterResponseBroker{{NodeID: 99, Host: "secret"}, {NodeID: 2, Host: "secret"}}},
		&kmsg.ShareAcknowledgeRequest{Version: 1}: &kmsg.ShareAcknowledgeResponse{Version: 1, NodeEndpoints: []kmsg.ShareAcknowledgeResponseNodeEndpoint{{NodeID: 2, Host: "secret"}}},
	} {
		s.send(request)
		_, id := s.brokerReads()
		s.brokerWrites(wire.ResponseFrame(id, answer))
		if seen := s.cut(&s.toClient); bytes.Contains(seen, []byte("secret")) || bytes.Count(seen, []byte("gateway")) != 1 {
			t.Errorf("%T: %q", answer, seen)
		}
	}
}

func TestTheBrokerAnswersApiVersionsAndNothingElseReachesItBeforeAuthentication(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	s.send(versions(), &kmsg.MetadataRequest{})
	s.brokerAnswers(func(_ kmsg.Request, r kmsg.Response) {
		r.(*kmsg.ApiVersionsResponse).ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: 3, MaxVersion: 99}, {ApiKey: 19, MaxVersion: 2}, {ApiKey: 999}}
	})
	keys := receive[*kmsg.ApiVersionsResponse](s, versions()).ApiKeys
	if len(keys) != 2 || keys[0].MaxVersion != (&kmsg.MetadataRequest{}).MaxVersion() || keys[1].MaxVersion != 2 || len(s.toBroker) > 0 {
		t.Errorf("offered %+v, and forwarded %q", keys, s.toBroker)
	}
}

func TestAClientRenewsItsAuthenticationWithTheBroker(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	s.viaBroker("alice", password)
	s.pass(55 * time.Second)
	if got := s.viaBroker("alice", password); got != "in" {
		t.Fatal(got)
	}
	s.pass(55 * time.Second)
	s.send(heartbeat())
	s.brokerReads()
}

func TestAMechanismThatTheGatewayCannotReadIsLeftToTheBroker(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	for _, request := range []kmsg.Request{handshake(1, "GSSAPI"), plainLogin("", ""), plainLogin("", ""), heartbeat()} {
		s.send(request)
		s.brokerAnswers()
		s.answerTo(request)
	}
	s.lastEvent(Authenticated)
}

func TestAnAuthenticationBegunAtTheGatewayNeverEndsOnATransparentListener(t *testing.T) {
	w := newWorld(t)
	s := w.connect(firstPort)
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.Plain))
	w.spec.SignIn, w.spec.Subscription, w.spec.VirtualTopics["orders"].Source = "broker", "acme", "orders"
	w.publish()
	s.send(plainLogin("acme", password), &kmsg.CreateTopicsRequest{})
	s.expectOpen(false)
	if s.dial != nil {
		t.Error("it reached the broker")
	}
}

func TestATokenThatTheBrokerWouldReadAsAnothersIsNotRelayed(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	s.send(handshake(1, policy.OAuthBearer))
	s.brokerAnswers()
	s.answerTo(handshake(1, ""))
	s.send(&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("n,,\x01auth=Bearer victims\x01auth=Bearer own\x01\x01")})
	if got := s.outcome(); got != "wrong" || len(s.toBroker) > 0 {
		t.Errorf("%s, with %q relayed", got, s.toBroker)
	}
}

func TestDelegationTokensDoNotMultiplyAUsersLimits(t *testing.T) {
	observer := auth.Observer{Mechanism: policy.ScramSHA256}
	observer.Sent([]byte("n,,n=token-id,r=nonce,tokenauth=true"))
	if observer.Username != "" {
		t.Errorf("it counts as %q", observer.Username)
	}
}

func TestControllersAddressesAreNotTakenForBrokersOfTheSameId(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	s.viaBroker("alice", password)
	s.send(&kmsg.DescribeQuorumRequest{Version: 2})
	_, id := s.brokerReads()
	answer := wire.ResponseFrame(id, &kmsg.DescribeQuorumResponse{Version: 2, Nodes: []kmsg.DescribeQuorumResponseNode{
		{NodeID: 1, Listeners: []kmsg.DescribeQuorumResponseNodeListener{{Host: "controller-1", Port: 9093}}},
	}})
	s.brokerWrites(answer)
	if !bytes.Equal(s.toClient, answer) {
		t.Errorf("the answer became %q", s.toClient)
	}
}

func TestAUserWhoseListenerIsRemovedWhileTheBrokerDecidesIsClosedAndNotRefused(t *testing.T) {
	s := sidecarWorld(t).connect(firstPort)
	var conversation auth.Conversation
	s.send(handshake(1, policy.Plain))
	s.brokerDecides(&conversation)
	s.answerTo(handshake(1, ""))
	s.send(plainLogin("alice", password))
	s.spec.Subscriptions, s.draining = nil, true
	s.publish()
	s.brokerDecides(&conversation)
	s.await()
	s.expectOpen(false)
	if len(s.toClient) > 0 || len(s.events) > 0 {
		t.Errorf("the client was told %q; events: %+v", s.toClient, s.events)
	}
}
