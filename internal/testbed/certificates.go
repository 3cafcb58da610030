package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"time"

	"github.com/headgate/headgate/internal/certs"
)

// GatewayCertificate has the authority in a fleet's folder issue a certificate for any validity period, as an external CA could.
func GatewayCertificate(t T, folder certs.Folder, group string, from, until time.Time) certs.Pair {
	t.Helper()
	issuer, err := tls.LoadX509KeyPair(folder.CertPath(certs.AuthorityFile), folder.KeyPath(certs.AuthorityFile))
	Must(t, err)
	uri, err := url.Parse(certs.Identity{Role: certs.Gateway, Name: group}.String())
	Must(t, err)
	template := &x509.Certificate{URIs: []*url.URL{uri}, NotBefore: from, NotAfter: until, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	return signTemplate(t, template, &issuer)
}

// SelfSigned makes a certificate for 127.0.0.1 with any validity. It also serves as an authority.
func SelfSigned(t T, name string, from, until time.Time) certs.Pair {
	t.Helper()
	return signTemplate(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, nil)
}

func signTemplate(t T, template *x509.Certificate, issuer *tls.Certificate) certs.Pair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	return certs.Pair{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		KeyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
}
