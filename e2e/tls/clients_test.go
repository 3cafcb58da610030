//go:build e2e

package tls

import (
	"cmp"
	"crypto/tls"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

const gatewayNames = "IP:127.0.0.1,DNS:" + gatewayName

// clientCase is a listener's TLS and a client's. What is left out is on P-256, and as it should be.
type clientCase struct {
	name           string
	gateway, shows pair
	clientCA       string
	// subject is the credential's.
	subject string
	curve   tls.CurveID
	version uint16
	refusal string
}

func clientCases(t *testing.T, ca, gateway pair) []clientCase {
	serving := func(key string, extensions ...string) pair {
		return ca.issue(t, named(key, gatewayNames, extensions...))
	}
	client := func(key string) pair { return ca.issue(t, request{key: key, subject: "/CN=app"}) }
	called := func(subject string) pair { return ca.issue(t, request{key: p256, subject: subject}) }
	dsa := "dsa:" + save(t, openssl(t, "dsaparam", "1024"))
	bank := called("/C=DE/O=Bank/organizationIdentifier=PSDDE-1/CN=app")
	person := called("/O=Acme, Inc./CN=Müller/emailAddress=m@acme.test")
	cases := []clientCase{
		{name: "listener key RSA", gateway: serving(rsa2048)},
		{name: "listener key P-256"},
		{name: "listener key P-384", gateway: serving(p384)},
		{name: "listener key P-521", gateway: serving(p521)},
		{name: "listener key P-521 in TLS 1.2", gateway: serving(p521), version: tls.VersionTLS12},
		{name: "listener key Ed25519", gateway: serving(ed25519)},
		{name: "listener key Ed25519 in TLS 1.2", gateway: serving(ed25519), version: tls.VersionTLS12},
		{name: "listener key Ed448", gateway: serving(ed448), refusal: "does not support its key type"},
		{name: "listener key DSA", gateway: serving(dsa), refusal: "does not support its key type"},
		{name: "listener key RSA-PSS", gateway: serving(rsaPSS), refusal: "does not support its key type"},
		{name: "listener key on an unknown curve", gateway: serving(brainpool), refusal: "does not support its key type"},
		{name: "listener key P-256 without digitalSignature", gateway: serving(p256, "keyUsage=keyAgreement"), refusal: "lacks digitalSignature"},

		{name: "client key RSA", shows: client(rsa2048)},
		{name: "client key P-384", shows: client(p384)},
		{name: "client key P-521", shows: client(p521)},
		{name: "client key P-521 in TLS 1.2", shows: client(p521), version: tls.VersionTLS12},
		{name: "client key Ed25519", shows: client(ed25519)},
		{name: "client curve P-384 only", curve: tls.CurveP384},
		{name: "client curve P-521 only", curve: tls.CurveP521},

		{name: "subject with organizationIdentifier", shows: bank, subject: "CN=app,organizationIdentifier=PSDDE-1,O=Bank,C=DE"},
		{name: "subject with it as keytool prints it", shows: bank, subject: "CN=app, OID.2.5.4.97=PSDDE-1, O=Bank, C=DE"},
		{name: "subject in UTF-8", shows: person, subject: `emailAddress=m@acme.test,CN=Müller,O=Acme\, Inc.`},
		{name: "subject as Kafka logs it", shows: person, subject: `1.2.840.113549.1.9.1=#160b6d4061636d652e74657374,CN=Müller,O=Acme\, Inc.`},
		{name: "subject with two attributes in a name", shows: called("/DC=acme/CN=app+UID=7"), subject: "CN=app+UID=7,DC=acme"},
		{name: "subject in OpenSSL's other order", subject: "O = Acme, CN = app", refusal: "RFC 2253"},

		{name: "bundle with a negative serial number", clientCA: pair{}.issue(t, authorityRequest("negative", p256, "-set_serial -7")).cert + ca.cert},
		{name: "bundle with an unknown curve", clientCA: pair{}.issue(t, authorityRequest("brainpool", brainpool, "")).cert + ca.cert},
	}
	for form, reshape := range forms {
		cases = append(cases, clientCase{
			name: "bundle and listener key " + form, gateway: pair{reshape(gateway.cert), reshape(gateway.key)}, clientCA: reshape(ca.cert),
		})
	}
	return cases
}

// certified plans a listener on which the certificate of that subject is enough.
func certified(t *testing.T, gateway pair, clientCA, subject string) scenario {
	s := plan(t, testbed.StartFake(t, 1, kfake.SeedTopics(1, topic)).Settings())
	s.Listener["tls"] = testbed.With(gateway.settings(t), object{"clientCa": testbed.Secret(t, clientCA)})
	s.Credentials = map[string][]object{acme.Username: {{"certificate": object{"subject": subject}}}}
	return s
}

func TestAnRSAKeyThatMayNotSignFailsValidateAndStillServesClientsThatAcceptIt(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	s := plan(t, testbed.StartFake(t, 1, kfake.SeedTopics(1, topic)).Settings())
	s.Listener["tls"] = ca.issue(t, named(rsa2048, gatewayNames, "keyUsage=keyEncipherment")).settings(t)
	testbed.WantError(t, s.command(t, "validate"), "lacks digitalSignature")
	testbed.Run(t, s.Config)
	testbed.Must(t, s.write(t, testbed.Timeout, kgo.DialTLSConfig(&tls.Config{RootCAs: ca.pool()}), acme.Option()))
	testbed.Must(t, testbed.Ready(s.admin))
}

func TestValidateAndAClientAgreeOnAListenersTLS(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	gateway := ca.issue(t, named(p256, gatewayNames))
	usual := ca.issue(t, request{key: p256, subject: "/CN=app"})
	for _, c := range clientCases(t, ca, gateway) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			shows := cmp.Or(c.shows, usual)
			client := &tls.Config{RootCAs: ca.pool(), Certificates: []tls.Certificate{shows.parsed(t)}, MaxVersion: c.version}
			if c.curve != 0 {
				client.CurvePreferences = []tls.CurveID{c.curve}
			}
			s := certified(t, cmp.Or(c.gateway, gateway), cmp.Or(c.clientCA, ca.cert), cmp.Or(c.subject, "CN=app"))
			s.wantAgreement(t, c.refusal, kgo.DialTLSConfig(client))
			if c.refusal != "" {
				return
			}
			listed := testbed.Output(t, "kcat", "-L", "-m", "60", "-b", s.ports.Bootstrap(), "-X", "security.protocol=ssl", "-X", "ssl.ca.location="+save(t, ca.cert),
				"-X", "ssl.certificate.location="+save(t, shows.cert), "-X", "ssl.key.location="+save(t, shows.key))
			if !strings.Contains(listed, topic) {
				t.Errorf("librdkafka sees only:\n%s", listed)
			}
		})
	}
}

func TestAnUnknownCertificateSubjectIsLoggedInTheFormThatACredentialTakes(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	s := certified(t, ca.issue(t, named(p256, gatewayNames)), ca.cert, "CN=app")
	gateway := testbed.Run(t, s.Config)
	unknownClient := ca.issue(t, request{key: p256, subject: "/organizationIdentifier=PSDDE-1/CN=Müller"})
	if s.write(t, refusalTime, kgo.DialTLSConfig(&tls.Config{RootCAs: ca.pool(), Certificates: []tls.Certificate{unknownClient.parsed(t)}})) == nil {
		t.Error("it has written")
	}
	gateway.AwaitLog(`certificateSubject="CN=Müller,organizationIdentifier=PSDDE-1"`)
}

func TestRenderRefusesPEMFilesThatEnvoyCannotParse(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t, "usual")
	other := newAuthority(t, "other")
	gateway := ca.issue(t, named(p256, gatewayNames))
	for form, reshape := range forms {
		t.Run(form, func(t *testing.T) {
			s := certified(t, pair{gateway.cert, reshape(gateway.key)}, other.cert+reshape(ca.cert), "CN=app")
			s.Cluster["tls"] = object{"ca": testbed.Secret(t, reshape(ca.cert))}
			testbed.WantError(t, s.command(t, "render"), "public.tls.key", "public.tls.clientCa", "main.tls.ca", "from a rendered file")
		})
	}
	// Envoy can read whatever render accepts.
	loose := strings.NewReplacer("\nM", "\n  M", "\n", "\r\n").Replace
	s := certified(t, pair{loose(gateway.cert), loose(gateway.key)}, loose(ca.cert), "CN=app")
	testbed.RunRendered(t, s.Config)
	client := &tls.Config{RootCAs: ca.pool(), Certificates: []tls.Certificate{ca.issue(t, request{key: p256, subject: "/CN=app"}).parsed(t)}}
	testbed.Must(t, s.write(t, testbed.Timeout, kgo.DialTLSConfig(client)))
}
