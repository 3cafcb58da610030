package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// tokenCredential authenticates as acme with the tokens of a provider called partners.
var tokenCredential = testbed.Object{"token": testbed.Object{"provider": "partners", "subject": "app"}}

func wantRefused(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("%s: got %v, want a refused authentication", what, err)
	}
}

func TestACertificateAuthenticatesAloneOrIsRequiredWithSASL(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	ports := testbed.NewPorts(t)
	provider := testbed.StartProvider(t, nil, time.Hour)
	config := publish(startCluster(t, 1).Settings(), testbed.With(ports.Listener(), testbed.Object{
		"tls": testbed.With(authority.Settings("127.0.0.1"), testbed.Object{"clientCa": authority.Reference()}),
	}))
	second := testbed.Object{"certificate": testbed.Object{"dns": "second.acme.test"}}
	config.IdentityProviders = testbed.Object{"partners": provider.Settings()}
	config.Credentials = map[string][]testbed.Object{acme.Username: {
		{"certificate": testbed.Object{"subject": `CN=orders,O=Acme\, Z\C3\BCrich,C=CH`}},
		{"certificate": testbed.Object{"uri": "spiffe://acme.test/orders"}},
		{"certificate": testbed.Object{"dns": "orders.acme.test"}},
		testbed.With(second, testbed.Object{"username": acme.Username, "password": testbed.Secret(t, acme.Password)}),
		testbed.With(second, tokenCredential),
	}}
	testbed.Run(t, config)
	spiffe := func(path string) *url.URL { return &url.URL{Scheme: "spiffe", Host: "acme.test", Path: path} }

	for name, template := range map[string]x509.Certificate{
		"subject": {Subject: pkix.Name{CommonName: "orders", Organization: []string{"Acme, Zürich"}, Country: []string{"CH"}}},
		"uri":     {URIs: []*url.URL{spiffe("/other"), spiffe("/orders")}},
		"dns":     {DNSNames: []string{"other.acme.test", "ORDERS.acme.test"}},
	} {
		t.Run(name, func(t *testing.T) {
			presenting := authority.ClientTLS(template)
			testbed.RoundTrip(t, testbed.NewClient(t, ports.Bootstrap(), kgo.DialTLSConfig(presenting)), virtualTopic, partitions)
		})
	}
	for name, presenting := range map[string]*tls.Config{
		"no certificate":           authority.TLS(),
		"one that nothing names":   authority.TLS("unknown.acme.test"),
		"a wildcard":               authority.TLS("*.acme.test"),
		"a part of the subject":    authority.ClientTLS(x509.Certificate{Subject: pkix.Name{CommonName: "orders"}}),
		"a name in a wrong place":  authority.ClientTLS(x509.Certificate{Subject: pkix.Name{CommonName: "orders.acme.test"}}),
		"a name cut short by NUL":  authority.ClientTLS(x509.Certificate{DNSNames: []string{"orders.acme.test\x00.rival.test"}}),
		"one that needs SASL too":  authority.TLS("second.acme.test"),
		"another authority's name": {RootCAs: authority.TLS().RootCAs, Certificates: testbed.NewAuthority(t).TLS("orders.acme.test").Certificates},
	} {
		if conn, err := testbed.Dial(ports.Broker(0), presenting); err == nil {
			if produce(conn, 0, []byte(name)) == nil {
				t.Errorf("%s has let a client write", name)
			}
			_ = conn.Close()
		}
	}
	for _, credential := range []testbed.Credential{acme, testbed.BearerToken(provider.Token("app"))} {
		both := testbed.Connect(t, ports.Broker(0), authority.TLS("second.acme.test"))
		testbed.Must(t, both.Authenticate(credential, 1))
		testbed.Must(t, produce(both, 0, []byte("both")))
		wantRefused(t, "another certificate", testbed.Connect(t, ports.Broker(0), authority.TLS("unknown.acme.test")).Authenticate(credential, 1))
	}
}

func TestNoTLSSessionOutlivesItsClientCertificate(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	ports := testbed.NewPorts(t)
	config := publish(startCluster(t, 1).Settings(), testbed.With(ports.Listener(), testbed.Object{
		"tls": testbed.With(authority.Settings("127.0.0.1"), testbed.Object{"clientCa": authority.Reference()}),
	}))
	config.Credentials = map[string][]testbed.Object{acme.Username: {{"certificate": testbed.Object{"dns": "orders.acme.test"}}}}
	testbed.Run(t, config)
	write := func(client *tls.Config) error {
		conn, err := testbed.Dial(ports.Broker(0), client)
		if err != nil {
			return err
		}
		defer conn.Close()
		return produce(conn, 0, []byte("a record"))
	}
	testbed.Must(t, write(authority.TLS("orders.acme.test")))

	expiry := time.Now().Add(4 * time.Second)
	var clients []*tls.Config
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		client := authority.ClientTLS(x509.Certificate{DNSNames: []string{"orders.acme.test"}, NotAfter: expiry})
		client.MaxVersion = version
		client.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		testbed.Must(t, write(client))
		clients = append(clients, client)
	}
	time.Sleep(time.Until(expiry) + time.Second)
	for _, client := range clients {
		if write(client) == nil {
			t.Errorf("an expired certificate has authenticated with %s", tls.VersionName(client.MaxVersion))
		}
	}
}

// tokenScenario is a gateway whose provider has a private authority.
type tokenScenario struct {
	config   testbed.Config
	provider *testbed.Provider
	ports    testbed.Ports
}

func planTokens(t *testing.T) tokenScenario {
	t.Helper()
	authority := testbed.NewAuthority(t)
	s := tokenScenario{provider: testbed.StartProvider(t, authority, time.Hour), ports: testbed.NewPorts(t)}
	s.config = publish(startCluster(t, 1).Settings(), s.ports.Listener())
	s.config.IdentityProviders = testbed.Object{"partners": testbed.With(s.provider.Settings(), testbed.Object{"ca": authority.Reference()})}
	s.config.Credentials = map[string][]testbed.Object{acme.Username: {tokenCredential}}
	return s
}

func (s tokenScenario) authenticate(t *testing.T, token string) (*testbed.Conn, error) {
	t.Helper()
	conn := testbed.Connect(t, s.ports.Broker(0), nil)
	return conn, conn.Authenticate(testbed.BearerToken(token), 1)
}

func (s tokenScenario) mustAuthenticate(t *testing.T, token string) *testbed.Conn {
	t.Helper()
	conn, err := s.authenticate(t, token)
	testbed.Must(t, errors.Join(err, produce(conn, 0, []byte("a record"))))
	return conn
}

func TestOnlyAValidTokenOfAKnownSubjectAuthenticatesAndNoTokenIsLogged(t *testing.T) {
	t.Parallel()
	s := planTokens(t)
	gateway := testbed.RunRendered(t, s.config)
	testbed.RoundTrip(t, testbed.NewClient(t, s.ports.Bootstrap(), s.provider.Option("app")), virtualTopic, partitions)

	const marker = "from-the-token"
	for _, change := range []testbed.Object{{"aud": marker}, {"iss": marker}, {"exp": 1}, {"nbf": marker}, {"sub": marker}} {
		_, err := s.authenticate(t, s.provider.Sign(testbed.With(s.provider.Claims("app"), change)))
		wantRefused(t, "a bad token", err)
	}
	gateway.AwaitLog("no credential names its subject")
	if log := gateway.Log(); strings.Contains(log, marker) || strings.Contains(log, "eyJ") {
		t.Errorf("a token is in the log:\n%s", log)
	}
}

func TestTokensOfManagedProvidersAuthenticateByTheClaimsThatAreNamed(t *testing.T) {
	t.Parallel()
	s := planTokens(t)
	shapes := map[string]struct{ settings, claims testbed.Object }{
		"cognito": {
			testbed.Object{"audienceClaim": "scope", "audience": "kafka/connect"},
			testbed.Object{"sub": "app", "client_id": "app", "token_use": "access", "scope": "orders/read kafka/connect"},
		},
		"cognito-client": {
			testbed.Object{"audienceClaim": "client_id", "audience": "web"},
			testbed.Object{"sub": "app", "client_id": "web", "token_use": "access", "scope": "openid"},
		},
		"duende": {
			testbed.Object{"audienceClaim": "scope", "audience": "kafka", "subjectClaim": "client_id"},
			testbed.Object{"client_id": "app", "scope": []string{"orders", "kafka"}},
		},
		"auth0": {
			testbed.Object{"audience": "https://kafka.example.com", "subjectClaim": "azp"},
			testbed.Object{"sub": "app@clients", "azp": "app", "aud": "https://kafka.example.com", "gty": "client-credentials"},
		},
	}
	usual := testbed.Dig[testbed.Object](t, s.config.IdentityProviders, "partners")
	for name, shape := range shapes {
		s.config.IdentityProviders[name] = testbed.With(usual, shape.settings)
		holder := testbed.Object{"token": testbed.Object{"provider": name, "subject": "app"}}
		s.config.Credentials[acme.Username] = append(s.config.Credentials[acme.Username], holder)
	}
	testbed.Run(t, s.config)
	issued := testbed.Object{"iss": s.provider.Issuer, "exp": time.Now().Add(time.Hour).Unix()}
	for _, shape := range shapes {
		s.mustAuthenticate(t, s.provider.Sign(testbed.With(issued, shape.claims)))
	}
	_, err := s.authenticate(t, s.provider.Sign(testbed.With(issued, testbed.Object{"sub": "app", "client_id": "app", "scope": "orders/read"})))
	wantRefused(t, "a token for another service", err)
}

func TestSigningKeysAreRefreshedAndAProviderOutageClosesNoConnection(t *testing.T) {
	t.Parallel()
	s := planTokens(t)
	gateway := testbed.Run(t, s.config)
	old := s.provider.Token("app")
	open := s.mustAuthenticate(t, old)

	s.provider.SetDown(true)
	s.provider.Rotate()
	if _, err := s.authenticate(t, s.provider.Token("app")); err == nil || errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("a token that cannot be judged gave %v, want a close", err)
	}
	gateway.AwaitLog("the last ones stay in use")
	testbed.Must(t, produce(open, 0, []byte("in the outage")))
	s.mustAuthenticate(t, old)

	s.provider.Withdraw()
	s.provider.SetDown(false)
	s.mustAuthenticate(t, s.provider.Token("app"))
	_, err := s.authenticate(t, old)
	wantRefused(t, "a withdrawn key", err)
	open.AwaitClose(t)
	gateway.AwaitLog("no longer publishes the key that signed the token")
}

func TestATokensExpiryEndsOnlyTheConnectionThatDoesNotRenew(t *testing.T) {
	t.Parallel()
	s := planTokens(t)
	testbed.Run(t, s.config)
	s.mustAuthenticate(t, s.provider.Token("app"))
	expiry := time.Now().Add(10 * time.Second).Truncate(time.Second)
	brief := s.provider.Sign(testbed.With(s.provider.Claims("app"), testbed.Object{"exp": expiry.Unix()}))
	expiring := s.mustAuthenticate(t, brief)
	renewing := s.mustAuthenticate(t, brief)

	// Java's client renews with answers outstanding.
	write := testbed.ProduceRequest(produceVersion, orders, 0, testbed.Batch([]byte("in flight")))
	handshake := &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.OAuthBearer}
	testbed.Must(t, errors.Join(renewing.Send(write), renewing.Send(handshake)))
	_, writeErr := testbed.Receive[*kmsg.ProduceResponse](renewing, write)
	_, handshakeErr := testbed.Receive[*kmsg.SASLHandshakeResponse](renewing, handshake)
	testbed.Must(t, errors.Join(writeErr, handshakeErr))
	renewed := testbed.MustAsk[*kmsg.SASLAuthenticateResponse](t, renewing, &kmsg.SASLAuthenticateRequest{
		Version: 1, SASLAuthBytes: []byte("n,,\x01auth=Bearer " + s.provider.Token("app") + "\x01\x01"),
	})
	if left := time.Duration(renewed.SessionLifetimeMillis) * time.Millisecond; left < 59*time.Minute || left > time.Hour {
		t.Errorf("the renewal gave %+v", renewed)
	}

	expiring.AwaitClose(t)
	if time.Now().Before(expiry) {
		t.Errorf("it was closed %v early", time.Until(expiry))
	}
	testbed.Must(t, produce(renewing, 0, []byte("after the expiry")))
}

func TestAWriteThatWaitsOnItsBrokerAsItsTokenExpiresIsAnswered(t *testing.T) {
	t.Parallel()
	s := planTokens(t)
	cluster := startCluster(t, 1)
	s.config.Cluster = cluster.Settings()
	gateway := testbed.Run(t, s.config)
	s.mustAuthenticate(t, s.provider.Token("app"))
	conn := s.mustAuthenticate(t, s.provider.Sign(testbed.With(s.provider.Claims("app"), testbed.Object{"exp": time.Now().Add(4 * time.Second).Unix()})))
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		cluster.SleepControl(func() { time.Sleep(5 * time.Second) })
		return nil, nil, false
	})
	testbed.Must(t, produce(conn, 0, []byte("under way")))
	conn.AwaitClose(t)
	gateway.AwaitLog("the token has expired")
}

func TestValidateCallsAProviderOnlyWhenToldToConnect(t *testing.T) {
	t.Parallel()
	s := planTokens(t)
	validate := []string{testbed.CLI(t), "validate", "-c", s.config.Write(t)}
	testbed.Output(t, validate...)
	testbed.ValidateRendered(t, s.config)
	if requests := s.provider.Requests(""); requests > 0 {
		t.Errorf("the provider has had %d requests", requests)
	}
	validate = append(validate, "--connect")
	if output := testbed.Output(t, validate...); !strings.Contains(output, "Reached identity provider partners (keys: 1)") {
		t.Errorf("with the provider up:\n%s", output)
	}
	s.provider.SetDown(true)
	if output, err := testbed.Command(validate...).CombinedOutput(); err == nil || !strings.Contains(string(output), "status 503") {
		t.Errorf("with the provider down, %v:\n%s", err, output)
	}
}

func TestWithoutAuthenticationEveryAllowedClientGetsTheListenersSubscription(t *testing.T) {
	t.Parallel()
	const home, otherHost testbed.Host = "127.0.0.1", "127.0.82.1"
	ports := testbed.NewPorts(t)
	config := publish(startCluster(t, 1).Settings(), testbed.With(ports.Listener(), testbed.Object{"signIn": "none", "subscription": acme.Username}))
	config.Subscriptions[acme.Username] = testbed.Grants{Produce: []string{virtualTopic}, Consume: []string{virtualTopic}, AllowFrom: []string{string(home)}}
	testbed.Run(t, config)

	testbed.RoundTrip(t, testbed.NewClient(t, ports.Bootstrap()), virtualTopic, partitions)
	hidden := testbed.ProduceRequest(produceVersion, testbed.Topic{Name: hiddenTopic}, 0, testbed.Batch([]byte("a record")))
	if err := home.Connect(t, ports.Broker(0), nil).Produce(hidden); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("a topic that it does not hold gave %v", err)
	}
	if produce(otherHost.Connect(t, ports.Broker(0), nil), 0, []byte("a record")) == nil {
		t.Error("a client from another network has written")
	}
}
