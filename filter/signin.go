package filter

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/signin"
	"github.com/headgate/headgate/filter/wire"
)

// Limits on a client that has not signed in.
const (
	SignInTimeout   = 10 * time.Second
	MaxSignInFrame  = 16 << 10
	MaxSignInFrames = 8
)

var (
	errSignInTimeout = because("sign_in_timeout", "the client did not sign in within %v", SignInTimeout)
	errSignInFrame   = because("sign_in_limit", "a frame before sign-in has more than %d bytes; is the client speaking TLS to a plaintext listener?", MaxSignInFrame)
	errSignInFrames  = because("sign_in_limit", "the client sent more than %d frames or %d bytes without signing in", MaxSignInFrames, limit.Unmetered)
	errMechanism     = because("mechanism", "the client asked for a SASL mechanism that the gateway does not speak")
	errSASLOrder     = because("sasl_order", "a SASL request came out of order")
	errTurnedOut     = because("handshake_limit", "too many newer connections are waiting to sign in")
)

// signIn is the state of a client that has not signed in yet.
type signIn struct {
	deadline time.Time
	frames   int
	// mechanism is set by the handshake, and with it a conversation for a password or an observer for a broker's sign-in.
	mechanism    string
	conversation signin.Conversation
	observer     *signin.Observer
	lapses       time.Time // as the broker last said
	// implicit says that the client is not waiting for a verdict, and may be sending requests already.
	implicit bool
	// bare says that SASL messages come as frames of their own, as they do after version 0 of the handshake.
	bare  bool
	place *limit.Place
	// atBroker is its place among those with a broker's socket, for which it waits until brokerBy at most.
	atBroker *limit.Place
	brokerBy time.Time
	// paced says that it waits for its address's failures.
	paced bool
	// needless tells a hasher that nobody waits for its result.
	needless *atomic.Bool
}

// end may be called more than once, and on nil.
func (s *signIn) end() {
	if s == nil {
		return
	}
	s.place.Leave()
	s.atBroker.Leave()
	if s.needless != nil {
		s.needless.Store(true)
	}
}

func (c *Conn) watchSignIn() {
	switch {
	case c.signIn.place.Lost() && c.signIn.paced:
		// The gateway made it wait, so it is not made to pay for that.
		c.signIn.paced, c.hold.until = false, c.now
		c.signIn.place = c.gateway.Limits().Handshakes.Enter(c.countedAddress(), c.wake)
	case c.signIn.place.Lost():
		c.end(Overloaded, errTurnedOut)
	case c.out.requests.Len() > limit.Unmetered && !c.signIn.implicit:
		c.end(ClientFault, errSignInFrames)
	case c.overdue(c.signIn.deadline):
		c.end(ClientFault, errSignInTimeout)
	}
}

func (c *Conn) takeSignInFrame(size int) error {
	s, requests := c.signIn, &c.out.requests
	if size <= MaxSignInFrame && requests.Len() < min(size, softwareBytes) {
		return requests.Need(size)
	}
	if !s.bare {
		c.peekSoftware(size)
	}
	if s.frames == 0 && c.seat == nil && c.signInImplicitly() {
		return nil
	}
	if h, err := wire.PeekRequestHeader(requests, size); err == nil && !s.bare && h.Key != kmsg.SASLAuthenticate.Int16() && c.assumeAccepted() {
		return nil
	}
	switch {
	case size > MaxSignInFrame:
		return errSignInFrame
	case s.frames == MaxSignInFrames:
		return errSignInFrames
	}
	if err := requests.Need(size); err != nil {
		return err
	}
	if s.bare {
		r := requests.Reader(size, false)
		message := bytes.Clone(r.Take(size)[wire.SizeBytes:])
		requests.Drop(size)
		s.frames++
		c.converse(message, nil)
		return nil
	}
	header, err := wire.PeekRequestHeader(requests, size)
	if err == nil {
		err = c.answerOwn(header)
	}
	if err == nil {
		s.frames++
	}
	return err
}

// answerOwn handles the APIs that never reach a broker. Before sign-in there are no others.
func (c *Conn) answerOwn(header wire.RequestHeader) error {
	switch kmsg.Key(header.Key) {
	case kmsg.ApiVersions:
		return c.answerVersions(header)
	case kmsg.SASLHandshake:
		return c.answerHandshake(header)
	case kmsg.SASLAuthenticate:
		return c.answerAuthenticate(header)
	default:
		if c.nameSuspended(c.session.Catalog.Policy.Suspended().CertificateCredentials(c.Dialled.Certificate)...) {
			return errSuspended
		}
		return because("not_signed_in", "%s came before sign-in; is the client set up for SASL?", describe(header))
	}
}

// consume decodes and drops one of the gateway's own APIs.
func (c *Conn) consume(header wire.RequestHeader, request kmsg.Request) error {
	if !apis.Offers(nil, header.Key, header.Version) {
		return because("not_offered", "%s is not offered", describe(header))
	}
	if header.Size > MaxSignInFrame {
		return fmt.Errorf("%w: %s has more than %d bytes", apis.ErrLimit, describe(header), MaxSignInFrame)
	}
	if _, err := wire.DecodeRequest(&c.out.requests, header, request); err != nil {
		return err
	}
	if c.transparent() {
		if err := c.reachBroker(); err != nil {
			return err
		}
	}
	c.out.requests.Drop(header.Size)
	return nil
}

func (c *Conn) answerHandshake(header wire.RequestHeader) error {
	var request kmsg.SASLHandshakeRequest
	if err := c.consume(header, &request); err != nil {
		return err
	}
	current := c.session.Catalog.Policy
	reply := func(code int16) {
		c.answer(wire.ResponseFrame(header.CorrelationID, &kmsg.SASLHandshakeResponse{Version: header.Version, ErrorCode: code, SupportedMechanisms: current.Mechanisms}))
	}
	if c.signIn == nil && !c.startRenewal(request.Mechanism, header.Version) || c.signIn.mechanism != "" {
		reply(kerr.IllegalSaslState.Code)
		return errSASLOrder
	}
	s := c.signIn
	s.mechanism, s.bare = request.Mechanism, header.Version == 0
	switch {
	case c.transparent():
		return c.relayHandshake(header, s.mechanism)
	case !slices.Contains(current.Mechanisms, s.mechanism):
		reply(kerr.UnsupportedSaslMechanism.Code)
		return errMechanism
	}
	s.conversation = signin.Start(s.mechanism, current.Credential)
	reply(0)
	return nil
}

func (c *Conn) answerAuthenticate(header wire.RequestHeader) error {
	var request kmsg.SASLAuthenticateRequest
	if err := c.consume(header, &request); err != nil {
		return err
	}
	if c.signIn == nil || c.signIn.mechanism == "" {
		c.refuseSASL(&header, kerr.IllegalSaslState, "SaslAuthenticate must follow SaslHandshake, once for each connection")
		return errSASLOrder
	}
	c.converse(request.SASLAuthBytes, &header)
	return nil
}

func (c *Conn) replySASL(p *proof, reply []byte) {
	switch {
	case p.implicit:
	case p.header == nil:
		c.answer(append(wire.AppendInt32(nil, int32(len(reply))), reply...))
	default:
		response := &kmsg.SASLAuthenticateResponse{Version: p.header.Version, SASLAuthBytes: reply}
		if !p.lapses.IsZero() {
			response.SessionLifetimeMillis = max(1, p.lapses.Sub(c.now).Milliseconds())
		}
		c.answer(wire.ResponseFrame(p.header.CorrelationID, response))
	}
}

// refuseSASL says why. A bare message has no way to, and its sender sees only the close.
func (c *Conn) refuseSASL(header *wire.RequestHeader, code *kerr.Error, message string) {
	if header != nil {
		response := &kmsg.SASLAuthenticateResponse{Version: header.Version, ErrorCode: code.Code, ErrorMessage: &message}
		c.answer(wire.ResponseFrame(header.CorrelationID, response))
	}
}
