package filter

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// mechanisms are franz-go's clients, which share no code with the gateway's side.
func mechanisms(username, password string) []sasl.Mechanism {
	auth := scram.Auth{User: username, Pass: password}
	return []sasl.Mechanism{plain.Auth{User: username, Pass: password}.AsMechanism(), auth.AsSha256Mechanism(), auth.AsSha512Mechanism()}
}

// converse authenticates as a client would. After a failure it leaves the last answer, if any, unread.
func converse(t *testing.T, s *socket, version int16, mechanism sasl.Mechanism) (authenticated bool) {
	if offered := call[*kmsg.SASLHandshakeResponse](s, handshake(version, mechanism.Name())).SupportedMechanisms; !slices.Contains(offered, mechanism.Name()) {
		t.Fatalf("the handshake lists %v", offered)
	}
	session, message, err := mechanism.Authenticate(t.Context(), "")
	for done := false; !done && err == nil; {
		request := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message}
		if version == 0 {
			s.write(append(wire.AppendInt32(nil, int32(len(message))), message...))
		} else {
			s.send(request)
		}
		switch {
		case len(s.toClient) == 0:
			return false
		case version == 0:
			done, message, err = session.Challenge(s.cut(&s.toClient)[4:])
		default:
			done, message, err = session.Challenge(receive[*kmsg.SASLAuthenticateResponse](s, request).SASLAuthBytes)
		}
	}
	return err == nil
}

func TestEveryMechanismAuthenticatesAfterEitherHandshakeWithNoBroker(t *testing.T) {
	for version := range int16(2) {
		for _, mechanism := range mechanisms("acme", password) {
			s := newWorld(t).connect(firstPort)
			if !converse(t, s, version, mechanism) || s.lastEvent(Authenticated).Credential.Username != "acme" || s.dial != nil {
				t.Errorf("%s after handshake %d: dial %v, events %+v", mechanism.Name(), version, s.dial, s.events)
			}
		}
	}
}

func TestEveryFailedAuthenticationLooksAndTakesTheSame(t *testing.T) {
	for version := range int16(2) {
		var first []byte
		for i, mechanism := range slices.Concat(mechanisms("acme", "wrong"), mechanisms("nobody", password), mechanisms("acme", password)) {
			w := newWorld(t)
			if expired := i >= 6; expired {
				w.spec.Subscriptions["acme"].Credentials[0].Expires = timestamppb.New(epoch)
				w.publish()
			}
			s := w.connect(firstPort)
			if converse(t, s, version, mechanism) {
				t.Fatalf("case %d authenticated", i)
			}
			w.pass(auth.FailureDelay - 1)
			if len(s.toClient) > 0 {
				t.Fatalf("case %d was answered early", i)
			}
			w.pass(1)
			seen := s.toClient[min(8, len(s.toClient)):] // past the correlation id
			if i == 0 {
				first = seen
			}
			if !bytes.Equal(seen, first) || s.dial != nil || (len(seen) > 0) != (version == 1) {
				t.Errorf("case %d after handshake %d was told %q, and the first %q", i, version, seen, first)
			}
			w.lastEvent(AuthenticationFailed)
			w.pass(time.Minute)
			s.expectOpen(false)
		}
	}
}

func TestAnUnknownUsernameIsNotReported(t *testing.T) {
	s := newWorld(t).connect(firstPort)
	s.send(handshake(1, policy.Plain), plainLogin(password, "acme"))
	if event := s.lastEvent(AuthenticationFailed); event.Credential != nil || bytes.Contains([]byte(event.Err.Error()), []byte(password)) {
		t.Errorf("reported %+v", event)
	}
}

func TestRequestsSentBehindAuthenticationWaitForItsOutcome(t *testing.T) {
	for _, given := range []string{password, "wrong"} {
		s := newWorld(t).connect(firstPort)
		s.send(handshake(1, policy.Plain), plainLogin("acme", given), produce(1, 100, "orders"))
		s.pass(time.Second)
		if reached := s.dial != nil; reached != (given == password) {
			t.Errorf("with password %q, dial is %v", given, s.dial)
		}
	}
}

func TestAnUnauthenticatedClientThatBreaksTheRulesIsClosedAndCostsNoBroker(t *testing.T) {
	for name, misbehave := range map[string]func(*socket){
		"skips authentication": func(s *socket) { s.send(&kmsg.MetadataRequest{}) },
		"claims a big frame":   func(s *socket) { s.write(wire.AppendInt32(nil, MaxSASLFrame)) },
		"claims a negative":    func(s *socket) { s.write(wire.AppendInt32(nil, -1)) },
		"sends half a header":  func(s *socket) { s.write([]byte{0, 0, 0, 2, 0, 18}) },
		"speaks TLS":           func(s *socket) { s.write([]byte{0x16, 3, 1, 0, 0xc8}) },
		"asks for ever":        func(s *socket) { s.send(slices.Repeat([]kmsg.Request{versions()}, MaxSASLFrames+1)...) },
		"skips the handshake":  func(s *socket) { s.send(plainLogin("acme", password)) },
		"shakes hands twice":   func(s *socket) { s.send(handshake(1, policy.Plain), handshake(1, policy.Plain)) },
		"says nothing":         func(s *socket) { s.pass(AuthenticationTimeout) },
		"drips": func(s *socket) {
			for _, b := range s.frame(versions())[:10] {
				s.write([]byte{b})
				s.pass(AuthenticationTimeout / 10)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t).connect(firstPort)
			misbehave(s)
			s.lastEvent(ClientFault)
			s.pass(time.Minute)
			s.expectOpen(false)
			if s.dial != nil {
				t.Error("a broker was dialled")
			}
		})
	}
}

func TestAnUnknownMechanismIsToldWhichAreSpoken(t *testing.T) {
	s := newWorld(t).connect(firstPort)
	answer := call[*kmsg.SASLHandshakeResponse](s, handshake(1, "GSSAPI"))
	if answer.ErrorCode != kerr.UnsupportedSaslMechanism.Code || !slices.Equal(answer.SupportedMechanisms, policy.Mechanisms) {
		t.Errorf("got %+v", answer)
	}
}

func TestAnAuthenticatedClientCannotAuthenticateAsAnother(t *testing.T) {
	s := newWorld(t).connect(firstPort).authenticate()
	if code := call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.Plain)).ErrorCode; code != kerr.IllegalSaslState.Code {
		t.Errorf("got code %d", code)
	}
}

func TestBusyHashersCloseTheClientWithoutBlamingItsPassword(t *testing.T) {
	w := newWorld(t)
	w.busy = true
	s := w.connect(firstPort)
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.Plain))
	s.send(plainLogin("acme", password))
	s.expectOpen(false)
	if len(s.toClient) > 0 || !errors.Is(w.lastEvent(Overloaded).Err, auth.ErrHashersBusy) {
		t.Errorf("the client was told %q", s.toClient)
	}
}

func TestAnOpenConnectionEndsWithItsCredential(t *testing.T) {
	for name, revoke := range map[string]func(*world){
		"removed": func(w *world) { delete(w.spec.Subscriptions, "acme") },
		"changed": func(w *world) {
			w.spec.Subscriptions["acme"].Credentials[0].Verifier = policy.NewVerifier("acme", "new").String()
		},
		"expired":         func(w *world) { w.spec.Subscriptions["acme"].Credentials[0].Expires = timestamppb.New(w.now) },
		"another cluster": func(w *world) { w.cluster = newCluster(); w.cluster.ID = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.linked()
			s.send(fetch())
			_, id := s.brokerReads()
			revoke(w)
			w.publish()
			s.brokerWrites(wire.ResponseFrame(id, fetched(batch(100, 1))))
			s.expectOpen(false)
			if len(s.toClient) > 0 {
				t.Error("the answer was delivered")
			}
			w.lastEvent(Revoked)
		})
	}
}

func TestAPasswordWhoseCredentialMovesDuringItsAuthenticationIsClosedAndNotRefused(t *testing.T) {
	w := newWorld(t).restrict(locking(0, 300, 0))
	s := w.connect(firstPort)
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.Plain))
	w.spec.Subscriptions = map[string]*api.PolicySubscription{"renamed": w.spec.Subscriptions["acme"]}
	w.publish()
	s.send(plainLogin("acme", password))
	s.await()
	s.expectOpen(false)
	if len(s.toClient) > 0 {
		t.Errorf("the client was told %q", s.toClient)
	}
	w.connect(firstPort).authenticate()
}
