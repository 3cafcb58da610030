package main

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestACertificateMadeForAListenerServesItsClients(t *testing.T) {
	s := newShell(t)
	s.edit("        bind:", "        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}\n        bind:")
	s.run("headgate certs -c examples/minimal.yaml --dir examples/tls", exitOK, "for 127.0.0.1.")
	s.startGateway()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.read("examples/tls/ca.pem")))
	s.roundTrip("acme", password, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
}

func TestCertsReplacesNothingUnlessForced(t *testing.T) {
	s := newShell(t)
	const command = "headgate certs --name localhost"
	s.run(command, exitOK)
	authority, key := s.read("tls/ca.pem"), s.read("tls/gateway.key")
	s.run(command, exitFailed, "--force")
	if s.read("tls/gateway.key") != key {
		t.Error("the key was replaced without --force")
	}
	s.run(command+" --force", exitOK)
	if s.read("tls/gateway.key") == key || s.read("tls/ca.pem") != authority {
		t.Error("--force must replace the key and keep the authority")
	}
}

func TestCertsAsksForNamesThatOnlyTheClusterKnows(t *testing.T) {
	s := newShell(t)
	const command = "headgate certs -c examples/full.yaml --listener sidecar/beside"
	s.run(command, exitFailed, "list the brokers' names with --name")
	s.run(command+" --name kafka-1.internal", exitOK, "for kafka-1.internal.")
}
