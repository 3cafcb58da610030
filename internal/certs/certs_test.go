package certs

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func verify(pair Pair, authority *Authority, name string, usage x509.ExtKeyUsage) error {
	_, err := must(tls.X509KeyPair(pair.CertPEM, pair.KeyPEM)).Leaf.Verify(x509.VerifyOptions{
		Roots: authority.Pool(), DNSName: name, KeyUsages: []x509.ExtKeyUsage{usage},
	})
	return err
}

func TestCertificateCoversItsNamesAsServerAndClient(t *testing.T) {
	authority := must(NewAuthority("test"))
	pair := must(authority.Issue("kafka.example.com", "*.b.example.com", "127.0.0.1", "::1"))
	for name, covered := range map[string]bool{
		"kafka.example.com": true, "7.b.example.com": true, "127.0.0.1": true, "::1": true,
		"example.com": false, "x.7.b.example.com": false, "127.0.0.2": false,
	} {
		for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
			if err := verify(pair, authority, name, usage); (err == nil) != covered {
				t.Errorf("%s as %v: covered should be %t, got %v", name, usage, covered, err)
			}
		}
	}
	if verify(pair, must(NewAuthority("test")), "kafka.example.com", x509.ExtKeyUsageServerAuth) == nil {
		t.Error("another authority of the same name verified the certificate")
	}
}

func TestNamesThatNoClientCouldMatchAreRefused(t *testing.T) {
	authority := must(NewAuthority("test"))
	for _, names := range [][]string{nil, {""}, {"host:9092"}, {"b*.example.com"}, {"ok", "b{id}.example.com"}, {"a..b"}} {
		if _, err := authority.Issue(names...); err == nil {
			t.Errorf("issued a certificate for %q", names)
		}
	}
}

func TestOnlyAnUnexpiredAuthorityIsParsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := must(NewAuthority("test"))
		if _, err := ParseAuthority(must(authority.Issue("leaf"))); err == nil {
			t.Error("took a leaf certificate for an authority")
		}
		time.Sleep(authorityLifetime + time.Second)
		if _, err := ParseAuthority(authority.Pair); err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("got %v, want an error that says it expired", err)
		}
	})
}
