package filter

import (
	"bytes"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/filter/wire"
)

// Limits on a client that has not authenticated.
const (
	MaxSASLFrame  = 16 << 10
	MaxSASLFrames = 8
)

// minReauthenticationGap is Kafka's own least time between two re-authentications.
const minReauthenticationGap = time.Second

var (
	errFrameTooLarge = reason.Errorf("sign_in_limit",
		"a frame before authentication has more than %d bytes; is the client speaking TLS to a plaintext listener?", MaxSASLFrame)
	errTooManyFrames = reason.Errorf("sign_in_limit",
		"the client sent more than %d frames or %d bytes without authenticating", MaxSASLFrames, budget.UnreservedBytes)
	errSASLOrder = reason.Errorf("sasl_order", "a SASL request came out of order")
)

// framing is how a client's SASL messages travel.
type framing uint8

const (
	// inRequests: each is in a SaslAuthenticate request.
	inRequests framing = iota
	// bareFrames: each is a frame of its own, as after version 0 of the handshake.
	bareFrames
	// noMessages: the client expects no verdict, and may be sending requests already.
	noMessages
)

// takeFrame takes the next frame of a client that is authenticating.
func (a *authentication) takeFrame(size int) (waiting, error) {
	c, requests := a.conn, &a.conn.out.requests
	if size <= MaxSASLFrame && requests.Len() < min(size, softwareBytes) {
		return waiting{}, requests.Need(size)
	}
	if a.framing != bareFrames {
		c.peekSoftware(requests, size)
	}
	if verdict, found := a.verdictWithoutMessage(size); found {
		a.framing = noMessages
		return a.follow(verdict), nil
	}

	switch {
	case size > MaxSASLFrame:
		return waiting{}, errFrameTooLarge
	case a.frames == MaxSASLFrames:
		return waiting{}, errTooManyFrames
	}
	if err := requests.Need(size); err != nil {
		return waiting{}, err
	}
	if a.framing == bareFrames {
		r := requests.Reader(size, false)
		message := bytes.Clone(r.Take(size)[wire.SizeBytes:])
		c.dropOwn(size)
		return a.receive(message), nil
	}
	header, err := wire.PeekRequestHeader(requests, size)
	if err != nil {
		return waiting{}, err
	}
	return c.takeOwn(header)
}

// verdictWithoutMessage is for a client that needs no SASL, or that has finished a conversation which only its broker can read.
func (a *authentication) verdictWithoutMessage(size int) (auth.Result, bool) {
	c := a.conn
	if a.frames == 0 && c.phase == authenticating {
		return a.machine.WithoutSASL(c.conditions())
	}
	header, err := wire.PeekRequestHeader(&c.out.requests, size)
	if err != nil || a.framing == bareFrames || header.Key == kmsg.SASLAuthenticate.Int16() {
		return auth.Result{}, false
	}
	return a.machine.AssumeAccepted(c.conditions())
}

// refuseUnauthenticated is the error for a request that needs authentication.
func (a *authentication) refuseUnauthenticated(header wire.RequestHeader) error {
	c := a.conn
	if suspended := auth.SuspendedCertificate(c.conditions()); suspended != nil && c.phase == authenticating {
		c.named = suspended
		return auth.ErrSuspended
	}
	return reason.Errorf("not_signed_in", "%s came before authentication; is the client set up for SASL?", describe(header))
}

func (c *Conn) takeHandshake(header wire.RequestHeader) (waiting, error) {
	var request kmsg.SASLHandshakeRequest
	w, err := c.decodeOwn(header, &request)
	if err != nil || w.Pending() {
		return w, err
	}
	answer := func(code int16) {
		c.answer(header, &kmsg.SASLHandshakeResponse{Version: header.Version, ErrorCode: code, SupportedMechanisms: c.policy().Mechanisms})
	}
	if c.phase == relaying && c.mayReauthenticate(&request) {
		c.startReauthentication()
	}
	a := c.authentication
	if a == nil || a.machine.Mechanism() != "" {
		answer(kerr.IllegalSaslState.Code)
		return waiting{}, errSASLOrder
	}
	if header.Version == 0 {
		a.framing = bareFrames
	}
	if err := a.machine.Start(c.policy(), request.Mechanism); err != nil {
		answer(kerr.UnsupportedSaslMechanism.Code)
		return waiting{}, err
	}
	if c.transparent() {
		return a.relayHandshake(header)
	}
	answer(0)
	return waiting{}, nil
}

// mayReauthenticate follows KIP-368: only an authentication that has a lifetime can be repeated, with the same mechanism.
func (c *Conn) mayReauthenticate(request *kmsg.SASLHandshakeRequest) bool {
	return !c.principal.Expires.IsZero() && request.Version > 0 && request.Mechanism == c.principal.Mechanism &&
		!c.now.Before(c.timeouts.reauthenticateFrom)
}

func (c *Conn) startReauthentication() {
	// The client may not get the handshake's answer until a long poll ahead of it is over.
	timedFrom := c.principal.Expires
	if c.now.After(timedFrom) {
		timedFrom = c.now
	}
	c.phase, c.authentication = reauthenticating, newAuthentication(c, timedFrom.Add(AuthenticationTimeout))
	c.timeouts.reauthenticateFrom = c.now.Add(minReauthenticationGap)
}

func (c *Conn) takeAuthenticate(header wire.RequestHeader) (waiting, error) {
	var request kmsg.SASLAuthenticateRequest
	w, err := c.decodeOwn(header, &request)
	if err != nil || w.Pending() {
		return w, err
	}
	a := c.authentication
	if a == nil || a.machine.Mechanism() == "" {
		c.answer(header, saslError(header, kerr.IllegalSaslState, "SaslAuthenticate must follow SaslHandshake, once for each connection"))
		return waiting{}, errSASLOrder
	}
	a.request = header
	return a.receive(request.SASLAuthBytes), nil
}

// reply answers the last SASL message. With an expiry it tells the client to authenticate again before then.
func (a *authentication) reply(message []byte, expires time.Time) {
	c := a.conn
	switch a.framing {
	case bareFrames:
		c.answerFrame(append(wire.AppendInt32(nil, int32(len(message))), message...))
	case inRequests:
		response := &kmsg.SASLAuthenticateResponse{Version: a.request.Version, SASLAuthBytes: message}
		if !expires.IsZero() {
			response.SessionLifetimeMillis = max(1, expires.Sub(c.now).Milliseconds())
		}
		c.answer(a.request, response)
	}
}

// refuse answers the last SASL message with an error. Only a request can carry one, so any other client sees only the close.
func (a *authentication) refuse(code *kerr.Error, message string) {
	if a.framing == inRequests {
		a.conn.answer(a.request, saslError(a.request, code, message))
	}
}

func saslError(request wire.RequestHeader, code *kerr.Error, message string) kmsg.Response {
	return &kmsg.SASLAuthenticateResponse{Version: request.Version, ErrorCode: code.Code, ErrorMessage: &message}
}
