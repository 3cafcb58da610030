package main

import (
	"crypto/x509"
	"net"
	"testing"
)

func TestTheConsoleNamesItsControlPlaneByAHostInItsCertificate(t *testing.T) {
	certificate := &x509.Certificate{DNSNames: []string{"localhost", "*.example.com", "control.example.com"}, IPAddresses: []net.IP{net.ParseIP("192.0.2.1")}}
	for bound, want := range map[string]string{
		"127.0.0.1:9645": "localhost:9645", "[::]:9645": "control.example.com:9645", "0.0.0.0:9645": "control.example.com:9645",
		"192.0.2.1:9645": "192.0.2.1:9645", "192.0.2.2:9645": "control.example.com:9645",
	} {
		if got := dialAddress(bound, certificate); got != want {
			t.Errorf("%s is named %s, want %s", bound, got, want)
		}
	}
}
