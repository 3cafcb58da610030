package certs

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// VerifyChain returns the path from a peer's certificate to one of roots, which are the system's if nil. It checks no name.
func VerifyChain(chain []*x509.Certificate, roots *x509.CertPool, usage x509.ExtKeyUsage) ([]*x509.Certificate, error) {
	if len(chain) == 0 {
		return nil, errors.New("the peer has no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	paths, err := chain[0].Verify(options)
	if err != nil {
		return nil, err
	}
	return paths[0], nil
}

// VerifyBrokerName verifies a host name as Java and librdkafka do. Unlike Go, they accept a wildcard that is only part of a
// label, and the common name of a certificate that has no DNS name.
func VerifyBrokerName(certificate *x509.Certificate, host string) error {
	strictErr := certificate.VerifyHostname(host)
	_, notAddress := netip.ParseAddr(host)
	if strictErr == nil || notAddress == nil {
		return strictErr
	}
	patterns := certificate.DNSNames
	if len(patterns) == 0 {
		patterns = []string{certificate.Subject.CommonName}
	}
	for _, pattern := range patterns {
		if matchesHost(strings.ToLower(pattern), strings.ToLower(strings.TrimSuffix(host, "."))) {
			return nil
		}
	}
	return fmt.Errorf("the certificate is valid for %q, not %s", patterns, host)
}

// matchesHost allows one star, in the first of at least three labels.
func matchesHost(pattern, host string) bool {
	label, domain, _ := strings.Cut(pattern, ".")
	prefix, suffix, starred := strings.Cut(label, "*")
	if !starred {
		return pattern == host
	}
	hostLabel, hostDomain, _ := strings.Cut(host, ".")
	rest, prefixed := strings.CutPrefix(hostLabel, prefix)
	return prefixed && strings.HasSuffix(rest, suffix) && domain == hostDomain && strings.Contains(domain, ".")
}

// MaySign reports whether a certificate's key usage, if it has one, allows the signature that a handshake needs.
func MaySign(certificate *x509.Certificate) bool {
	return certificate.KeyUsage == 0 || certificate.KeyUsage&x509.KeyUsageDigitalSignature != 0
}
