package filter

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/policy"
)

var orders = policy.Certificate{Subject: "CN=orders,O=Acme", URIs: []string{"spiffe://acme/orders"}, DNSNames: []string{"Orders.acme.example"}}

func (w *world) credentials(credentials ...*api.PolicyCredential) *world {
	w.spec.Subscriptions["acme"].Credentials = credentials
	w.publish()
	return w
}

func (w *world) showing(certificate policy.Certificate) *socket {
	s := w.connect(firstPort)
	s.conn.Dialled.Certificate = certificate
	return s
}

func uri(name string) *api.CertificateName {
	return &api.CertificateName{Name: &api.CertificateName_Uri{Uri: name}}
}

func TestACertificateAloneAuthenticatesByAnyOfItsNames(t *testing.T) {
	for _, name := range []*api.CertificateName{
		uri("spiffe://acme/orders"),
		{Name: &api.CertificateName_Subject{Subject: "CN=orders,O=Acme"}},
		{Name: &api.CertificateName_Dns{Dns: "orders.ACME.example"}},
	} {
		w := newWorld(t).credentials(&api.PolicyCredential{Certificate: name})
		holder, other := w.showing(orders), w.showing(policy.Certificate{Subject: "CN=spiffe://acme/orders", DNSNames: []string{"spiffe://acme/orders"}})
		holder.send(produce(1, 1<<20, "orders"))
		other.send(produce(1, 100, "orders"))
		if holder.dial == nil || other.dial != nil {
			t.Errorf("%v: dials %v and %v", name, holder.dial, other.dial)
		}
	}
}

func TestACertificateThatFitsTwoSubscriptionsAuthenticatesAsNeither(t *testing.T) {
	w := newWorld(t)
	w.spec.Subscriptions["other"] = &api.PolicySubscription{Credentials: []*api.PolicyCredential{{Certificate: uri("spiffe://other")}}}
	s := w.credentials(&api.PolicyCredential{Certificate: uri("spiffe://acme")}).showing(policy.Certificate{URIs: []string{"spiffe://acme", "spiffe://other"}})
	s.send(heartbeat())
	w.pass(time.Minute)
	if s.dial != nil || w.lastEvent(AuthenticationFailed).Reason != "ambiguous_certificate" {
		t.Errorf("events: %+v", w.events)
	}
}

func TestACredentialWithACertificateAndAPasswordNeedsBoth(t *testing.T) {
	w := newWorld(t).credentials(&api.PolicyCredential{Username: "acme", Verifier: verifier(), Certificate: uri("spiffe://acme/orders")})
	w.showing(orders).authenticate()
	w.expect("wrong", home, "acme", password)
	s := w.showing(orders)
	s.send(heartbeat())
	if s.dial != nil {
		t.Error("the certificate was enough")
	}
}

func TestWithNoAuthenticationEveryClientIsTheListenersSubscriptionWhileThatLasts(t *testing.T) {
	w := newWorld(t)
	w.spec.SignIn, w.spec.Subscription = "none", "acme"
	w.publish()
	s := w.connect(firstPort).link()
	s.send(heartbeat())
	if group := s.brokerAnswers().(*kmsg.HeartbeatRequest).Group; group != "hg.acme.readers" {
		t.Errorf("the group is %q", group)
	}
	delete(w.spec.Subscriptions, "acme")
	w.publish()
	s.write(nil)
	s.expectOpen(false)
	late := w.connect(firstPort)
	late.send(heartbeat())
	if late.dial != nil {
		t.Error("a client got in with no subscription")
	}
}

var partners = policy.ProviderOf("partners", &api.IdentityProvider{Issuer: "https://login.example.com", Audience: "kafka"})

func heldBy(subject string, providers ...policy.Provider) (holders []policy.TokenHolder) {
	for _, provider := range providers {
		holders = append(holders, policy.TokenHolder{Provider: provider, Subject: subject})
	}
	return holders
}

func tokenWorld(t *testing.T) *world {
	w := newWorld(t)
	w.spec.IdentityProviders = map[string]*api.IdentityProvider{partners.Name: {Issuer: partners.Issuer, Audience: partners.Audience}}
	valid := func(subject string, life time.Duration) auth.Token {
		return auth.Token{Holders: heldBy(subject, partners), Expires: epoch.Add(life)}
	}
	w.tokens = map[string]auth.Token{
		"first": valid("app", time.Hour), "second": valid("app", 2*time.Hour), "old": valid("app", 0),
		"sibling": valid("other-app", 2*time.Hour), "outsider": valid("nobody", time.Hour),
		"unjudged": {Err: fmt.Errorf("%w: timeout", auth.ErrProviderDown)},
	}
	holder := func(subject string) *api.PolicyCredential {
		return &api.PolicyCredential{Token: &api.TokenHolder{Provider: "partners", Subject: subject}}
	}
	return w.credentials(holder("app"), holder("other-app"))
}

func (s *socket) offer(authorizationID, token string) {
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.OAuthBearer))
	s.send(&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("n," + authorizationID + ",\x01x=y\x01auth=Bearer " + token + "\x01\x01")})
}

func (s *socket) bear(authorizationID, token string) *kmsg.SASLAuthenticateResponse {
	s.offer(authorizationID, token)
	s.await()
	return receive[*kmsg.SASLAuthenticateResponse](s, plainLogin("", ""))
}

func TestATokenAuthenticatesOnlyThroughAProviderAsItStandsAndAsOneSubscription(t *testing.T) {
	w := tokenWorld(t)
	staff, former := partners, partners
	staff.Name, staff.Audience, former.Issuer = "staff", "internal", "https://former.example.com"
	w.spec.IdentityProviders[staff.Name] = &api.IdentityProvider{Issuer: staff.Issuer, Audience: staff.Audience}
	w.spec.Subscriptions["rival"] = &api.PolicySubscription{Credentials: []*api.PolicyCredential{{Token: &api.TokenHolder{Provider: staff.Name, Subject: "app"}}}}
	w.publish()
	for _, c := range []struct {
		subject, refusal string
		providers        []policy.Provider
	}{
		{"other-app", "", []policy.Provider{staff, partners}},
		{"app", "ambiguous_token", []policy.Provider{staff, partners}},
		{"app", "unknown_token_holder", []policy.Provider{former}},
	} {
		w.tokens["offered"] = auth.Token{Holders: heldBy(c.subject, c.providers...), Expires: epoch.Add(time.Hour)}
		code := w.connect(firstPort).bear("", "offered").ErrorCode
		if (code == 0) != (c.refusal == "") || code != 0 && w.lastEvent(AuthenticationFailed).Reason != c.refusal {
			t.Errorf("%+v: code %d", c, code)
		}
	}
}

func TestOnlyALiveTokenOfANamedHolderAuthenticatesAndBadOnesLockNobody(t *testing.T) {
	w := tokenWorld(t).restrict(locking(0, 300, 0))
	for _, bad := range [][2]string{{"", "forged"}, {"", "old"}, {"", "outsider"}, {"a=other-app", "first"}, {"", ""}} {
		if code := w.connect(firstPort).bear(bad[0], bad[1]).ErrorCode; code != kerr.SaslAuthenticationFailed.Code {
			t.Errorf("%q: code %d", bad, code)
		}
	}
	answer := w.connect(firstPort).bear("a=app", "first")
	if left := epoch.Add(time.Hour).Sub(w.now); answer.ErrorCode != 0 || answer.SessionLifetimeMillis != left.Milliseconds() {
		t.Errorf("got %+v", answer)
	}
}

func TestAProvidersOutageIsNotCalledABadToken(t *testing.T) {
	s := tokenWorld(t).connect(firstPort)
	s.offer("", "unjudged")
	s.expectOpen(false)
	if len(s.toClient) > 0 {
		t.Errorf("the client was told %q", s.toClient)
	}
}

func TestATokensExpiryEndsItsConnectionUnlessItIsRenewed(t *testing.T) {
	w := tokenWorld(t)
	idle, renewing := w.connect(firstPort), w.connect(firstPort)
	for _, s := range []*socket{idle, renewing} {
		s.bear("", "first")
		s.link()
	}
	w.pass(55 * time.Minute)
	renewing.send(fetch(), handshake(1, policy.OAuthBearer)) // as Java does, with an answer outstanding
	w.pass(time.Minute)
	renewing.brokerAnswers()
	renewing.answerTo(fetch())
	renewing.answerTo(handshake(1, ""))
	call[*kmsg.SASLAuthenticateResponse](renewing, &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("n,,\x01auth=Bearer second\x01\x01")})
	w.pass(4*time.Minute - 1)
	idle.expectOpen(true)
	w.pass(1)
	idle.expectOpen(false)
	w.pass(time.Hour - 1)
	renewing.send(heartbeat())
	renewing.brokerAnswers()
	if connections := w.limits.Account("acme").OpenConnections(); len(connections) != 1 {
		t.Errorf("%d connections", len(connections))
	}
	w.pass(1)
	renewing.expectOpen(false)
}

func TestARenewalCannotChangeWhoTheClientIs(t *testing.T) {
	w := tokenWorld(t)
	s := w.connect(firstPort)
	s.bear("", "first")
	if code := s.bear("", "sibling").ErrorCode; code != kerr.SaslAuthenticationFailed.Code || w.lastEvent(AuthenticationFailed).Reason != "other_principal" {
		t.Errorf("code %d", code)
	}
}

func TestRenewalsAreASecondApartAndKeepTheirMechanism(t *testing.T) {
	w := tokenWorld(t)
	hasty, fickle := w.connect(firstPort), w.connect(firstPort)
	hasty.bear("", "first")
	hasty.bear("", "second")
	fickle.bear("", "first")
	codes := []int16{
		call[*kmsg.SASLHandshakeResponse](hasty, handshake(1, policy.OAuthBearer)).ErrorCode,
		call[*kmsg.SASLHandshakeResponse](fickle, handshake(1, policy.Plain)).ErrorCode,
	}
	if illegal := kerr.IllegalSaslState.Code; !slices.Equal(codes, []int16{illegal, illegal}) {
		t.Errorf("codes %v", codes)
	}
}

func TestAProviderThatBecomesAnotherEndsItsTokensConnections(t *testing.T) {
	w := tokenWorld(t)
	s := w.connect(firstPort)
	s.bear("", "first")
	w.spec.IdentityProviders["partners"].Issuer = "https://other.example.com"
	w.publish()
	s.write(nil)
	s.expectOpen(false)
}

func TestAPolicyThatNeedsACertificateAppliesWhateverTheProxyLetsIn(t *testing.T) {
	w := newWorld(t)
	w.spec.SignIn, w.spec.Subscription = "none", "acme"
	w.publish()
	early := w.connect(firstPort).link()
	w.spec.NeedsCertificate = true
	w.publish()
	early.write(nil)
	early.expectOpen(false)
	w.showing(orders).link()
	late := w.connect(firstPort)
	late.send(heartbeat())
	if late.dial != nil {
		t.Error("a client with no certificate got in")
	}
}

func TestATokenWhoseProviderIsRenamedDuringItsCheckIsCheckedAgain(t *testing.T) {
	w := tokenWorld(t)
	s, renamed := w.connect(firstPort), w.tokens["first"]
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.OAuthBearer))
	request := &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("n,,\x01auth=Bearer first\x01\x01")}
	s.call(input{FromClient: [][]byte{s.frame(request)}})

	renamed.Holders = heldBy("app", policy.ProviderOf("renamed", w.spec.IdentityProviders[partners.Name]))
	w.tokens["first"] = renamed
	w.spec.IdentityProviders = map[string]*api.IdentityProvider{"renamed": w.spec.IdentityProviders[partners.Name]}
	w.credentials(&api.PolicyCredential{Token: &api.TokenHolder{Provider: "renamed", Subject: "app"}})
	s.await()
	if receive[*kmsg.SASLAuthenticateResponse](s, request).ErrorCode != 0 {
		t.Errorf("events: %+v", w.events)
	}
}

func TestABadTokenIsRefusedThoughThePolicyChangesDuringEveryCheck(t *testing.T) {
	w := tokenWorld(t)
	s, began := w.connect(firstPort), w.now
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.OAuthBearer))
	request := &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("n,,\x01auth=Bearer forged\x01\x01")}
	s.call(input{FromClient: [][]byte{s.frame(request)}})

	for len(w.jobs) > 0 {
		if w.now.Sub(began) > auth.CheckTimeout {
			t.Fatal("it is still being checked")
		}
		check := w.jobs[0]
		w.jobs, w.now = nil, w.now.Add(time.Second)
		w.publish()
		check()
		s.call(input{})
	}
	s.await()
	if receive[*kmsg.SASLAuthenticateResponse](s, request).ErrorCode == 0 || w.now.Sub(began) < auth.CheckTimeout {
		t.Errorf("after %v; events: %+v", w.now.Sub(began), w.events)
	}
}

func TestAWithdrawnSigningKeyEndsOnlyTheConnectionsMadeWithIt(t *testing.T) {
	w := tokenWorld(t)
	for name, key := range map[string]auth.SigningKey{"first": {1}, "second": {2}} {
		token := w.tokens[name]
		token.Key = key
		w.tokens[name] = token
	}
	old, current, renewed := w.connect(firstPort), w.connect(firstPort), w.connect(firstPort)
	old.bear("", "first")
	current.bear("", "second")
	renewed.bear("", "first")
	renewed.bear("", "second")

	w.withdrawn = auth.SigningKey{1}
	w.limits.Slots.WakeAuthenticated()
	w.pass(RevokeTimeout)
	old.expectOpen(false)
	current.expectOpen(true)
	renewed.expectOpen(true)
	if reason := w.lastEvent(Revoked).Reason; reason != "key_withdrawn" {
		t.Errorf("the reason is %q", reason)
	}
}
