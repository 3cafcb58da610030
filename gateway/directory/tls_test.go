package directory

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"
	"time"
)

func TestACommonNameDoesNotEscapeAnAuthoritysNameConstraints(t *testing.T) {
	const host = "b1.kafka.test"
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	sign := func(template x509.Certificate, issuer *x509.Certificate) *x509.Certificate {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		if issuer == nil {
			template.Subject.CommonName, template.IsCA, template.BasicConstraintsValid = "authority", true, true
			issuer = &template
		}
		der, err := x509.CreateCertificate(rand.Reader, &template, issuer, public, private)
		if err != nil {
			t.Fatal(err)
		}
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			t.Fatal(err)
		}
		return certificate
	}
	common := x509.Certificate{Subject: pkix.Name{CommonName: host}}
	for name, c := range map[string]struct {
		authority, broker x509.Certificate
		want              bool
	}{
		"no constraints":       {x509.Certificate{}, common, true},
		"a permitted DNS name": {x509.Certificate{PermittedDNSDomains: []string{"kafka.test"}}, x509.Certificate{DNSNames: []string{host}}, true},
		"another domain":       {x509.Certificate{PermittedDNSDomains: []string{"partner.test"}}, common, false},
		"an excluded domain":   {x509.Certificate{ExcludedDNSDomains: []string{"kafka.test"}}, common, false},
		"part of a label":      {x509.Certificate{ExcludedDNSDomains: []string{host}}, x509.Certificate{DNSNames: []string{"b*.kafka.test"}}, false},
	} {
		authority := sign(c.authority, nil)
		b := &brokerTLS{authorities: &authorities{roots: x509.NewCertPool()}}
		b.roots.AddCert(authority)
		if err := b.verify([]*x509.Certificate{sign(c.broker, authority)}, host); (err == nil) != c.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
