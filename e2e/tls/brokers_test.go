//go:build e2e

package tls

import (
	"cmp"
	"crypto/tls"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// brokerCase is a broker's TLS and the gateway's settings for it.
type brokerCase struct {
	name string
	// host is what the broker advertises, and is brokerName if empty.
	host  string
	shows pair
	// trusts is the gateway's bundle if not the usual authority, and own its certificate, which the broker then requires.
	trusts string
	own    pair
	// properties are further ones of the real broker's listener. A case with fake runs on a fake broker, because Kafka reads
	// no such key from PEM, or has that setting only for a whole JVM.
	properties map[string]string
	fake       *tls.Config
	refusal    string
}

func brokerCases(t *testing.T, ca pair) []brokerCase {
	const name = "DNS:" + brokerName
	with := func(key string, extensions ...string) pair { return ca.issue(t, named(key, name, extensions...)) }
	holding := func(names string) pair { return ca.issue(t, named(p256, names)) }
	common := func(name string, extensions ...string) pair {
		return ca.issue(t, request{key: p256, subject: "/O=Acme/CN=" + name, extensions: extensions})
	}
	below := func(extensions ...string) pair {
		r := authorityRequest("intermediate", p256, "")
		r.extensions = append(r.extensions, extensions...)
		intermediate := ca.issue(t, r)
		leaf := intermediate.issue(t, named(p256, name))
		return pair{leaf.cert + intermediate.cert, leaf.key}
	}
	usual := with(p256)
	rsa := with(rsa2048)
	other := newAuthority(t, "other")
	selfSigned := pair{}.issue(t, named(p256, name))
	negative := pair{}.issue(t, authorityRequest("negative", p256, "-set_serial -7"))
	pssSigner := pair{}.issue(t, authorityRequest("pss", rsa2048, ""))
	edSigner := pair{}.issue(t, authorityRequest("ed", ed25519, ""))
	tls12 := map[string]string{"ssl.enabled.protocols": "TLSv1.2"}
	later := time.Now().Add(time.Hour)
	suite := func(name string) map[string]string {
		return map[string]string{"ssl.enabled.protocols": "TLSv1.2", "ssl.cipher.suites": name}
	}
	curve := func(id tls.CurveID) *tls.Config { return &tls.Config{CurvePreferences: []tls.CurveID{id}} }

	cases := []brokerCase{
		{name: "key RSA", shows: rsa},
		{name: "key P-256", shows: usual},
		{name: "key P-384", shows: with(p384)},
		{name: "key P-521", shows: with(p521)},
		{name: "key P-521 in TLS 1.2", shows: with(p521), properties: tls12},
		{name: "key Ed25519", shows: with(ed25519), fake: &tls.Config{}},
		{name: "key Ed25519 in TLS 1.2", shows: with(ed25519), fake: &tls.Config{MaxVersion: tls.VersionTLS12}},
		{name: "curve P-384 only", shows: usual, fake: curve(tls.CurveP384)},
		{name: "curve P-521 only", shows: usual, fake: curve(tls.CurveP521)},
		{name: "curve X25519MLKEM768 only", shows: usual, fake: curve(tls.X25519MLKEM768), refusal: "handshake failure"},
		{name: "suite with GCM", shows: rsa, properties: suite("TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384")},
		{name: "suite with CBC only", shows: rsa, properties: suite("TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"), refusal: "handshake failure"},
		{name: "usage without digitalSignature", shows: with(rsa2048, "keyUsage=keyEncipherment"), refusal: "lacks digitalSignature"},
		{name: "usage anyExtendedKeyUsage", shows: with(p256, "extendedKeyUsage=anyExtendedKeyUsage"), refusal: "lacks serverAuth"},
		{name: "usage clientAuth only", shows: with(p256, "extendedKeyUsage=clientAuth"), refusal: "incompatible key usage"},

		{name: "name with a final dot", host: brokerName + ".", shows: usual},
		{name: "name with a final dot under a wildcard", host: brokerName + ".", shows: holding("DNS:*.kafka.test")},
		{name: "name in another case", host: strings.ToUpper(brokerName), shows: holding("DNS:B1.Kafka.Test")},
		{name: "name under a star in part of a label", shows: holding("DNS:b*.kafka.test")},
		{name: "name two labels under a wildcard", shows: holding("DNS:*.test"), refusal: "is valid for"},
		{name: "name an address", host: testbed.BrokerHost, shows: holding("IP:" + testbed.BrokerHost)},
		{name: "name an address in CN", host: testbed.BrokerHost, shows: common(testbed.BrokerHost), refusal: "x509: "},
		{name: "name in CN alone", shows: common(brokerName)},
		{name: "name in CN as a wildcard", host: brokerName + ".", shows: common("*.kafka.test")},
		{name: "name in CN of another broker", shows: common("b2.kafka.test"), refusal: "is valid for"},
		{name: "name in CN beside another DNS name", shows: common(brokerName, "subjectAltName=DNS:b2.kafka.test"), refusal: "is valid for"},

		{name: "chain with an intermediate", shows: below()},
		{name: "chain with an intermediate for any usage", shows: below("extendedKeyUsage=anyExtendedKeyUsage"), refusal: "lacks serverAuth"},
		{name: "chain self-signed", shows: selfSigned, trusts: selfSigned.cert},
		{name: "chain of which only the leaf is trusted", shows: usual, trusts: usual.cert},
		{name: "chain signed with RSA-PSS", shows: pssSigner.issue(t, request{p256, "/CN=b", "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest", []string{"subjectAltName=" + name}}), trusts: pssSigner.cert},
		{name: "chain signed with Ed25519", shows: edSigner.issue(t, named(p256, name)), trusts: edSigner.cert},
		{name: "chain of another authority", shows: usual, trusts: other.cert, refusal: "unknown authority"},
		{name: "chain from a negative serial number", shows: negative.issue(t, named(p256, name)), trusts: negative.cert},

		{name: "bundle with a negative serial number", shows: usual, trusts: negative.cert + ca.cert},
		{name: "bundle with an unknown curve", shows: usual, trusts: pair{}.issue(t, authorityRequest("brainpool", brainpool, "")).cert + ca.cert},
		{name: "bundle with a mark in the middle", shows: usual, trusts: other.cert + "\ufeff" + ca.cert},
		{name: "bundle with a revocation list", shows: usual, trusts: ca.cert + ca.revoke(t, later, rsa)},
		{name: "bundle with a list of version 1", shows: usual, trusts: ca.cert + ca.emptyList(t)},
		{name: "bundle with a newer list that revokes nobody", shows: usual, trusts: ca.cert + ca.revoke(t, later, usual) + ca.emptyList(t)},
		{name: "bundle that revokes the broker", shows: usual, trusts: ca.cert + ca.revoke(t, later, usual), refusal: "is revoked"},
		{name: "bundle with an expired list", shows: usual, trusts: ca.cert + ca.revoke(t, time.Now().Add(-time.Hour)), refusal: "needs a current one"},
		{name: "bundle with another authority's list", shows: usual, trusts: ca.cert + other.cert + other.revoke(t, later), refusal: "needs a current one"},

		{name: "own key RSA", shows: usual, own: rsa},
		{name: "own key P-384", shows: usual, own: with(p384)},
		{name: "own key P-521", shows: usual, own: with(p521)},
		{name: "own key Ed25519", shows: usual, own: with(ed25519)},
		{name: "own key RSA-PSS", shows: usual, own: with(rsaPSS), refusal: "does not support its key type"},
		{name: "own key without digitalSignature", shows: usual, own: with(p256, "keyUsage=keyAgreement"), refusal: "lacks digitalSignature"},
	}
	for form, reshape := range forms {
		cases = append(cases, brokerCase{
			name: "bundle and own key " + form, shows: usual, trusts: reshape(ca.cert + other.cert), own: pair{reshape(usual.cert), reshape(usual.key)},
		})
	}
	return cases
}

func TestValidateAndAClientAgreeOnABrokersTLS(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	cases := brokerCases(t, ca)
	listeners := map[string]testbed.ExtraListener{}
	for _, c := range cases {
		if c.fake == nil {
			listeners[c.name] = c.listener(t, ca)
		}
	}
	testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, ExtraListeners: slices.Collect(maps.Values(listeners))}).CreateTopic(t, topic, 1, 1)

	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			address := net.JoinHostPort(listeners[c.name].Host, strconv.Itoa(listeners[c.name].Port))
			if c.fake != nil {
				c.fake.Certificates = []tls.Certificate{c.shows.parsed(t)}
				address = testbed.StartFakeOn(t, brokerName, 1, kfake.TLS(c.fake), kfake.SeedTopics(1, topic)).ListenAddrs()[0]
			}
			settings := object{"ca": testbed.Secret(t, cmp.Or(c.trusts, ca.cert))}
			if c.own != (pair{}) {
				settings = testbed.With(settings, c.own.settings(t))
			}
			plan(t, object{"bootstrap": []string{address}, "tls": settings}).wantAgreement(t, c.refusal, acme.Option())
		})
	}
}

func (c brokerCase) listener(t *testing.T, ca pair) testbed.ExtraListener {
	properties := map[string]string{"ssl.keystore.location": save(t, c.shows.key+c.shows.cert), "ssl.truststore.location": save(t, ca.cert)}
	if c.own != (pair{}) {
		properties["ssl.client.auth"] = "required"
	}
	maps.Copy(properties, c.properties)
	return testbed.ExtraListener{Protocol: "SSL", Host: cmp.Or(c.host, brokerName), Port: testbed.FreePorts(t, 1), Properties: properties}
}

func TestSystemAuthoritiesComeOnlyFromTheFileThatEnvoyUses(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	secure := &tls.Config{Certificates: []tls.Certificate{ca.issue(t, named(p256, "DNS:"+brokerName)).parsed(t)}}
	cluster := testbed.With(testbed.StartFakeOn(t, brokerName, 1, kfake.TLS(secure), kfake.SeedTopics(1, topic)).Settings(), object{"tls": object{}})
	folder := filepath.Dir(save(t, ca.cert)) // which Go would read too
	for refusal, bundle := range map[string]pair{"": ca, "unknown authority": newAuthority(t, "other")} {
		s := plan(t, cluster)
		s.Env = []string{"SSL_CERT_FILE=" + save(t, bundle.cert), "SSL_CERT_DIR=" + folder}
		s.wantAgreement(t, refusal, acme.Option())
	}
}

// Envoy checks only the chain of such a broker, so nothing else would keep the gateway's password from an impostor.
func TestABrokerNamedOnlyInCNCannotBeReplacedByAnotherCertificate(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	var shown atomic.Pointer[tls.Certificate]
	show := func(name string) { shown.Store(new(ca.issue(t, request{key: p256, subject: "/CN=" + name}).parsed(t))) }
	show(brokerName)
	secure := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return shown.Load(), nil }}
	cluster := testbed.StartFakeOn(t, brokerName, 1, kfake.TLS(secure), kfake.SeedTopics(1, topic),
		kfake.EnableSASL(), kfake.Superuser(testbed.Plain, acme.Username, acme.Password))
	var passwords atomic.Int32
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		passwords.Add(1)
		return nil, nil, false
	})
	settings := testbed.With(cluster.Settings(), object{"tls": object{"ca": testbed.Secret(t, ca.cert)}, "sasl": testbed.SASL(t, testbed.Plain, acme.Username)})

	for kind, listener := range map[string]func(scenario) object{
		"by port": func(s scenario) object { return s.Listener },
		"transparent": func(s scenario) object {
			return testbed.With(s.Listener, object{"signIn": "broker", "subscription": acme.Username})
		},
		"sidecar": func(s scenario) object {
			_, port, _ := net.SplitHostPort(cluster.ListenAddrs()[0])
			return object{"bind": s.ports.Bootstrap(), "sidecar": object{"broker": net.JoinHostPort(testbed.BrokerHost, port), "brokers": s.ports.Bootstrap()}}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			s := plan(t, settings)
			s.Listener = listener(s)
			gateway := testbed.Run(t, s.Config)
			testbed.Must(t, s.write(t, testbed.Timeout, acme.Option()))

			show("a client of the same authority")
			before := passwords.Load()
			if s.write(t, refusalTime, acme.Option()) == nil || passwords.Load() != before {
				t.Errorf("the impostor has had a record, or %d passwords", passwords.Load()-before)
			}
			gateway.AwaitLog("not the one that the directory last verified")

			show(brokerName) // renewed
			testbed.Must(t, s.write(t, testbed.Timeout, acme.Option()))
		})
	}
}
