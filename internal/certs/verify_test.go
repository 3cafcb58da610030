package certs_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"

	"github.com/headgate/headgate/internal/certs"
)

func TestABrokersNameMatchesAsInJava(t *testing.T) {
	for _, c := range []struct {
		pattern, host string
		want          bool
	}{
		{"b1.kafka.test", "B1.kafka.test.", true},
		{"*.kafka.test", "b1.kafka.test", true},
		{"b*-x.kafka.test", "b12-x.kafka.test", true},
		{"b*b.kafka.test", "b.kafka.test", false},
		{"*.kafka.test", "a.b1.kafka.test", false},
		{"*.kafka.test", "kafka.test", false},
		{"b1.*.test", "b1.kafka.test", false},
		{"b*.test", "b1.test", false},
		{"b*", "b1", false},
		{"", "b1", false},
		{"10.0.0.1", "10.0.0.1", false},
	} {
		for _, certificate := range []*x509.Certificate{{Subject: pkix.Name{CommonName: c.pattern}}, {DNSNames: []string{c.pattern}}} {
			if err := certs.VerifyBrokerName(certificate, c.host); (err == nil) != c.want {
				t.Errorf("%q for %q: got %v", c.pattern, c.host, err)
			}
		}
	}
}
