//go:build e2e

package kafka

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// A clientAccess says how applications connect and authenticate, in each library's terms. Java's and librdkafka's are settings.
type clientAccess struct {
	franz            []kgo.Opt
	java, librdkafka []string
	// jvm holds options for Java's own process.
	jvm []string
}

// forEach opens applications of each library, which trust authority.
func (e clientAccess) forEach(t *testing.T, authority *testbed.Authority, test func(t *testing.T, open opener)) {
	t.Helper()
	driven := func(t *testing.T, settings []string, argv ...string) opener {
		launched := testbed.Launch(t, argv...)
		return func(t *testing.T, bootstrap string, r role) client {
			return startRole(t, launched.Connect(t, slices.Concat(settings, []string{"bootstrap.servers=" + bootstrap})...), r)
		}
	}
	t.Run("franz-go", func(t *testing.T) {
		test(t, func(t *testing.T, bootstrap string, r role) client {
			return openFranzWith(t, bootstrap, r, slices.Concat([]kgo.Opt{kgo.DialTLSConfig(authority.TLS())}, e.franz)...)
		})
	})
	t.Run("Java", func(t *testing.T) {
		settings := append([]string{"ssl.truststore.type=PEM", "ssl.truststore.location=" + authority.File}, e.java...)
		test(t, driven(t, settings, testbed.Java(t, append(e.jvm, "Client")...)...))
	})
	t.Run("librdkafka", func(t *testing.T) {
		settings := append([]string{"ssl.ca.location=" + authority.File}, e.librdkafka...)
		test(t, driven(t, settings, testbed.Built(t, ".tools/python-client/bin/python", "e2e"), "../clients/python/client.py"))
	})
}

func withoutSASL() clientAccess {
	return clientAccess{java: []string{"security.protocol=SSL"}, librdkafka: []string{"security.protocol=SSL"}}
}

func withPassword(username string) clientAccess {
	common := []string{"security.protocol=SASL_SSL", "sasl.mechanism=" + testbed.ScramSHA256}
	password := testbed.Password(username)
	return clientAccess{
		franz: []kgo.Opt{testbed.As(testbed.ScramSHA256, username).Option()},
		java: slices.Concat(common, []string{fmt.Sprintf(
			"sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", username, password)}),
		librdkafka: slices.Concat(common, []string{"sasl.username=" + username, "sasl.password=" + password}),
	}
}

// withTokens has Java and librdkafka fetch their own, as they do from any provider.
func withTokens(provider *testbed.Provider, subject string) clientAccess {
	endpoint := provider.Issuer + testbed.TokenPath
	secret := testbed.Password(subject)
	common := []string{"security.protocol=SASL_SSL", "sasl.mechanism=" + testbed.OAuthBearer}
	const oauthbearer = "org.apache.kafka.common.security.oauthbearer."
	return clientAccess{
		franz: []kgo.Opt{provider.Option(subject)},
		jvm:   []string{testbed.AllowProviderURL(endpoint)},
		java: slices.Concat(common, []string{
			"sasl.oauthbearer.token.endpoint.url=" + endpoint,
			"sasl.jaas.config=" + oauthbearer + "OAuthBearerLoginModule required;",
			"sasl.login.callback.handler.class=" + oauthbearer + "OAuthBearerLoginCallbackHandler",
			"sasl.oauthbearer.client.credentials.client.id=" + subject, "sasl.oauthbearer.client.credentials.client.secret=" + secret,
			// Its defaults are for tokens that last minutes.
			"sasl.login.refresh.min.period.seconds=0", "sasl.login.refresh.buffer.seconds=0", "sasl.login.refresh.window.factor=0.5",
		}),
		librdkafka: slices.Concat(common, []string{
			// It may authenticate again before it has its next token, and then once more when nine tenths of the rest have passed.
			// With a shorter lifetime that is within a second, which both Kafka and the gateway refuse.
			"sasl.oauthbearer.token.endpoint.url=" + endpoint + "?lifetime=15s",
			"sasl.oauthbearer.method=oidc", "sasl.oauthbearer.client.id=" + subject, "sasl.oauthbearer.client.secret=" + secret,
		}),
	}
}

func (e clientAccess) withCertificate(t *testing.T, name string) clientAccess {
	t.Helper()
	files := cluster.Authority.Settings(name)
	both := filepath.Join(t.TempDir(), "client.pem")
	key, keyErr := os.ReadFile(testbed.Dig[string](t, files, "key", "file"))
	testbed.Must(t, keyErr)
	cert, certErr := os.ReadFile(testbed.Dig[string](t, files, "cert", "file"))
	testbed.Must(t, certErr)
	testbed.Must(t, os.WriteFile(both, slices.Concat(key, cert), 0o600))
	e.franz = append(e.franz, kgo.DialTLSConfig(cluster.Authority.TLS(name)))
	e.java = append(e.java, "ssl.keystore.type=PEM", "ssl.keystore.location="+both)
	e.librdkafka = append(e.librdkafka, "ssl.certificate.location="+both, "ssl.key.location="+both)
	return e
}

// wantEveryLibraryServed has each write to a topic and read all of it, in a consumer group that Kafka knows as a subscription's.
func (s *scenario) wantEveryLibraryServed(t *testing.T, e clientAccess, topic, subscription string) {
	t.Helper()
	var sent []string
	e.forEach(t, cluster.Authority, func(t *testing.T, open opener) {
		group := filepath.Base(t.Name())
		client := open(t, s.back.Bootstrap(), role{delivery: idempotent, group: group, topic: topic})
		sent = append(sent, sendNew(t, client, topic, 1)...)
		wantRead(t, sent, client)
		testbed.Must(t, client.commitOffsets())
		wantSame(t, "offsets", s.committed(t, subscription, group), everyPartition(fmt.Sprint(topic, ":%d=", len(sent)/partitions)))
	})
}

func TestEveryLibraryAuthenticatesWithACertificateAloneOrWithSASL(t *testing.T) {
	s := planScenario(t)
	s.config.Listener = testbed.With(s.back.Listener(), testbed.Object{
		"tls": testbed.With(cluster.Authority.Settings("127.0.0.1"), testbed.Object{"clientCa": cluster.Authority.Reference()}),
	})
	s.config.Credentials = map[string][]testbed.Object{
		s.acme: {{"certificate": testbed.Object{"subject": "CN=acme.test"}}},
		s.globex: {{
			"certificate": testbed.Object{"dns": "globex.test"}, "username": s.globex, "password": testbed.Secret(t, testbed.Password(s.globex)),
		}},
	}
	s.run(t)
	t.Run("alone", func(t *testing.T) {
		s.wantEveryLibraryServed(t, withoutSASL().withCertificate(t, "acme.test"), orders, s.acme)
	})
	t.Run("on top", func(t *testing.T) {
		s.wantEveryLibraryServed(t, withPassword(s.globex).withCertificate(t, "globex.test"), invoices, s.globex)
	})
}

func TestWithoutAuthenticationEveryLibraryGetsTheListenersSubscription(t *testing.T) {
	s := planScenario(t)
	s.config.Listener = testbed.With(s.back.Listener(), testbed.Object{"tls": s.config.Listener["tls"], "signIn": "none", "subscription": s.globex})
	s.run(t)
	s.wantEveryLibraryServed(t, withoutSASL(), orders, s.globex)
}

// wantNoLossUntil keeps a client writing and reading until done returns nil, and then looks for each record, once.
func wantNoLossUntil(t *testing.T, c client, topic string, done func() error) {
	t.Helper()
	var sent, read []string
	testbed.Eventually(t, func() error {
		sent = append(sent, sendNew(t, c, topic, 20)...)
		polled, err := c.poll()
		testbed.Must(t, err)
		read = append(read, polled...)
		return done()
	})
	testbed.Eventually(t, func() error {
		polled, err := c.poll()
		testbed.Must(t, err)
		read = append(read, polled...)
		if len(read) < len(sent) {
			return fmt.Errorf("read %d of %d records", len(read), len(sent))
		}
		return nil
	})
	wantSame(t, "records", read, sent)
	t.Logf("%d records", len(sent))
}

func TestEveryLibraryRenewsItsTokenUnderLoadAndLosesNothing(t *testing.T) {
	provider := testbed.StartProvider(t, nil, 6*time.Second)
	withTokens(provider, "app").forEach(t, cluster.Authority, func(t *testing.T, open opener) {
		s := planScenario(t)
		s.config.IdentityProviders = testbed.Object{"partners": provider.Settings()}
		s.config.Credentials = map[string][]testbed.Object{s.acme: {{"token": testbed.Object{"provider": "partners", "subject": "app"}}}}
		s.start(t)
		client := open(t, s.front.Bootstrap(), role{delivery: idempotent, group: "readers", topic: orders})
		wantNoLossUntil(t, client, orders, func() error {
			// The answer to each handshake lists the mechanisms.
			if authentications := s.tap.MaxCount([]byte(testbed.OAuthBearer)); authentications < 3 {
				return fmt.Errorf("no connection has authenticated more than %d times", authentications)
			}
			return nil
		})
	})
}
