package testbed

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"

	"github.com/headgate/headgate/internal/certs"
)

// Authority issues certificates in the forms that gateways, brokers and clients take.
type Authority struct {
	// File holds the authority's own certificate.
	File string

	t      T
	signer *certs.Authority
}

// NewAuthority makes an authority that nothing trusts yet.
func NewAuthority(t T) *Authority {
	t.Helper()
	signer, err := certs.NewAuthority("Headgate tests")
	Must(t, err)
	return &Authority{File: writeFile(t, "ca.pem", signer.CertPEM), t: t, signer: signer}
}

// Reference returns the setting that refers to the authority's certificate.
func (a *Authority) Reference() Object { return Object{"file": a.File} }

// Settings returns the cert and key settings for a new certificate.
func (a *Authority) Settings(names ...string) Object {
	a.t.Helper()
	pair := a.issue(names...)
	return Object{"cert": Secret(a.t, pair.CertPEM), "key": Secret(a.t, pair.KeyPEM)}
}

// TLS returns a configuration for either end that trusts this authority. With names, it presents a certificate for them.
func (a *Authority) TLS(names ...string) *tls.Config {
	a.t.Helper()
	config := &tls.Config{RootCAs: a.signer.Pool(), ClientCAs: a.signer.Pool(), MinVersion: tls.VersionTLS12}
	if len(names) > 0 {
		pair := a.issue(names...)
		certificate, err := tls.X509KeyPair(pair.CertPEM, pair.KeyPEM)
		Must(a.t, err)
		config.Certificates = []tls.Certificate{certificate}
	}
	return config
}

// ClientTLS returns the TLS configuration of a client whose certificate has the subject and the alternative names of template.
func (a *Authority) ClientTLS(template x509.Certificate) *tls.Config {
	a.t.Helper()
	issuer, err := tls.X509KeyPair(a.signer.CertPEM, a.signer.KeyPEM)
	Must(a.t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(a.t, err)
	template.NotBefore = issuer.Leaf.NotBefore
	template.NotAfter = cmp.Or(template.NotAfter, issuer.Leaf.NotAfter)
	signed, err := x509.CreateCertificate(rand.Reader, &template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	Must(a.t, err)
	config := a.TLS()
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}}
	return config
}

func (a *Authority) issue(names ...string) certs.Pair {
	a.t.Helper()
	pair, err := a.signer.Issue(names...)
	Must(a.t, err)
	return pair
}
