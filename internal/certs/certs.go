// Package certs creates, reads and verifies X.509 certificates.
//
// To create them, for a trial or for the members of a fleet, start at [Folder]. To load a fleet member's certificate and follow
// its renewals, start at [Files]. [RevocationList] tracks the revoked ones, and [VerifyChain] and [VerifyBrokerName] verify a
// peer.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"time"
)

const (
	authorityLifetime   = 10 * 365 * 24 * time.Hour
	certificateLifetime = 365 * 24 * time.Hour
	// A peer whose clock is a little behind must still accept a new certificate.
	clockSkew = time.Hour
)

var dnsName = regexp.MustCompile(`^(\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*$`)

// Pair is a certificate with its PKCS #8 private key.
type Pair struct {
	CertPEM, KeyPEM []byte
}

// Authority signs certificates.
type Authority struct {
	Pair
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// NewAuthority makes a self-signed authority with the given common name.
func NewAuthority(name string) (*Authority, error) {
	pair, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotAfter:              time.Now().Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return ParseAuthority(pair)
}

// ParseAuthority loads an existing authority. It fails if that has expired.
func ParseAuthority(pair Pair) (*Authority, error) {
	parsed, err := tls.X509KeyPair(pair.CertPEM, pair.KeyPEM)
	switch {
	case err != nil:
		return nil, err
	case !parsed.Leaf.IsCA:
		return nil, errors.New("the certificate is not an authority's")
	case time.Now().After(parsed.Leaf.NotAfter):
		return nil, fmt.Errorf("the authority expired on %s", parsed.Leaf.NotAfter.Format(time.DateOnly))
	}
	return &Authority{Pair: pair, cert: parsed.Leaf, key: parsed.PrivateKey}, nil
}

// Issue makes a certificate for DNS names, wildcards and IP addresses. It serves both servers and clients.
func (a *Authority) Issue(names ...string) (Pair, error) {
	if len(names) == 0 {
		return Pair{}, errors.New("a certificate needs at least one name")
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: commonName(names[0])},
		NotAfter:              time.Now().Add(certificateLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	for _, name := range names {
		switch ip, err := netip.ParseAddr(name); {
		case err == nil:
			template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
		case dnsName.MatchString(name):
			template.DNSNames = append(template.DNSNames, name)
		default:
			return Pair{}, fmt.Errorf("%q is not a DNS name, a wildcard such as *.example.com, or an IP address", name)
		}
	}
	return sign(template, a)
}

// Pool returns the roots for a Go peer that trusts this authority alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.cert)
	return pool
}

// commonName cuts name to the 64 characters that RFC 5280 allows there. Peers match the alternative names.
func commonName(name string) string {
	return name[:min(len(name), 64)]
}

// sign gives template a new key and signs it with issuer's, or with that new key when issuer is nil.
func sign(template *x509.Certificate, issuer *Authority) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if issuer == nil {
		issuer = &Authority{cert: template, key: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return Pair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		KeyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
