package config_test

import (
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/expiry"
	"github.com/headgate/headgate/internal/testbed"
)

func TestEverythingThatExpiresIsListedOnce(t *testing.T) {
	f, now := newFolder(t), time.Now()
	pair := testbed.SelfSigned(t, "ending", now.AddDate(-1, 0, 0), now.AddDate(0, 0, 5))
	f.write(t, "e.pem", string(pair.CertPEM))
	f.write(t, "e.key", string(pair.KeyPEM))
	soon := now.AddDate(0, 0, 3).UTC().Format(time.RFC3339)
	loaded := f.load(t, `clusters:
  main: {bootstrap: [kafka-1:9092], tls: &mutual {ca: {file: e.pem}, cert: {file: e.pem}, key: {file: e.key}}}
identityProviders:
  corp: {issuer: "https://id.example.com", audience: kafka, ca: {file: e.pem}}
registries:
  main: {url: "https://registry.example.com", ca: {file: e.pem}, cert: {file: e.pem}, key: {file: e.key}}
groups:
  external:
    ledger: {valkey: [localhost:6379], tls: *mutual}
    listeners:
      one:
        cluster: main
        bind: 127.0.0.1:9192
        ports: {host: 127.0.0.1, first: 9193, brokerIds: 0-3}
        tls: {cert: {file: e.pem}, key: {file: e.key}, clientCa: {file: e.pem}}
      two: {cluster: main, bind: 127.0.0.1:9292, ports: {host: 127.0.0.1, first: 9293, brokerIds: 0-3}}
virtualTopics:
  orders: {cluster: main, source: orders, groups: [external], consume: {schema: {registry: main, subject: orders-value}}}
subscriptions:
  acme:
    consume: [orders]
    credentials:
      - {username: acme, password: {file: acme.password}, expires: "`+soon+`"}
      - {username: later, password: {file: acme.password}, expires: "2999-01-01T00:00:00Z"}
      - {token: {provider: corp, subject: acme}}
  paused:
    suspended: true
    consume: [orders]
    credentials: [{username: paused, password: {file: acme.password}, expires: "`+soon+`"}]
`)
	var got []string
	for _, warning := range expiry.Warnings(loaded.Expiries(), now) {
		got = append(got, warning.GetKind()+": "+warning.GetName())
	}
	want := []string{
		`credential: the credential "acme" of subscription acme`,
		`authority: the authority "ending" of the ledger of group external`,
		`client_certificate: the gateways' certificate for the ledger of group external`,
		`listener_certificate: the certificate of listener external/one`,
		`authority: the authority "ending" of the clients of listener external/one`,
		`authority: the authority "ending" of cluster main`,
		`client_certificate: the gateways' certificate for cluster main`,
		`authority: the authority "ending" of identity provider corp`,
		`authority: the authority "ending" of registry main`,
		`client_certificate: the gateways' certificate for registry main`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
