package config

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/internal/certs"
)

func (l *loader) readCertificates(group *Group) {
	for _, listener := range group.Listeners {
		at := l.listeners[listener.Policy.GetListener()].listener.at("tls")
		l.readChain(listener.TLS.GetClientCa(), at.at("clientCa"))
		l.checkRenderable(at, map[string]*api.Secret{"clientCa": listener.TLS.GetClientCa(), "cert": listener.TLS.GetCert(), "key": listener.TLS.GetKey()})
		listener.Certificate = l.readKeyPair(listener.TLS.GetCert(), listener.TLS.GetKey(), at)
		if listener.Certificate != nil {
			l.checkCoverage(listener, at.at("cert"))
		}
	}
}

func (l *loader) readPEM(ref *api.Secret, at *place) (string, bool) {
	text, ok := l.read(ref, at)
	return certs.NormalizePEM(text), ok
}

// checkRenderable refuses the PEM that only a control plane can make fit for Envoy, which reads a rendered file's itself.
func (l *loader) checkRenderable(at *place, refs map[string]*api.Secret) {
	if !l.rendering {
		return
	}
	for field, ref := range refs {
		switch text, ok := l.read(ref, at.at(field)); {
		case !ok:
		case l.fetch(ref).marked || strings.Contains(text, "\ufeff"):
			l.refuse(at.at(field), "it has a byte-order mark, which Envoy cannot read from a rendered file; save it as ASCII, or use `headgate run`")
		case len(certs.Blocks(text)) != len(certs.Blocks(certs.NormalizePEM(text))):
			l.refuse(at.at(field), "its lines are indented, joined or escaped, which Envoy cannot read from a rendered file; "+
				"save it as plain PEM, or use `headgate run`")
		}
	}
}

// readChain returns the text at ref and its first certificate, which is nil unless all of them parse.
func (l *loader) readChain(ref *api.Secret, at *place) (text string, first *x509.Certificate) {
	text, ok := l.readPEM(ref, at)
	if !ok {
		return "", nil
	}
	var chain []*x509.Certificate
	for _, block := range certs.Blocks(text) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		switch {
		case err == nil:
		case strings.Contains(err.Error(), "elliptic curve"):
			certificate = &x509.Certificate{} // of an unknown key. Envoy loads a bundle with such an authority, and never uses it.
		default:
			l.refuse(at, "certificate %d in it does not parse (%v); export it again as PEM", len(chain)+1, err)
			return "", nil
		}
		chain = append(chain, certificate)
	}
	const opening = "-----BEGIN CERTIFICATE-----"
	switch {
	case len(chain) < strings.Count(text, opening):
		l.refuse(at, "a certificate in it is cut short or damaged; copy it again, with its lines as they were")
	case len(chain) == 0:
		l.refuse(at, "holds no certificate in PEM; give one that starts with %s, converting from DER, PKCS #12 or JKS", opening)
	default:
		return text, chain[0]
	}
	return "", nil
}

// readKeyPair checks the cert and key under a place, and returns the certificate if it parses.
func (l *loader) readKeyPair(certRef, keyRef *api.Secret, at *place) *x509.Certificate {
	chain, leaf := l.readChain(certRef, at.at("cert"))
	if leaf != nil && !l.checkCertificate(leaf, at.at("cert")) {
		leaf = nil
	}
	switch key, ok := l.readPEM(keyRef, at.at("key")); {
	case !ok:
	case strings.Contains(key, "ENCRYPTED PRIVATE KEY-----"), strings.Contains(key, "Proc-Type: 4,ENCRYPTED"):
		l.refuse(at.at("key"), "the key is encrypted; decrypt it with `openssl pkey`")
	case !strings.Contains(key, "PRIVATE KEY-----"):
		l.refuse(at.at("key"), "holds no private key in PEM; give one that starts with -----BEGIN PRIVATE KEY-----")
	case leaf != nil:
		l.checkKeyPair(chain, key, at.at("key"))
	}
	return leaf
}

// checkCertificate looks at one that the gateway presents. It reports false if its key is of no known type.
func (l *loader) checkCertificate(leaf *x509.Certificate, at *place) bool {
	switch {
	case leaf.PublicKeyAlgorithm == x509.DSA, leaf.PublicKeyAlgorithm == x509.UnknownPublicKeyAlgorithm:
		l.refuse(at, "Envoy takes no key of its type, such as DSA, RSA-PSS or Ed448; issue one with plain RSA, Ed25519, or ECDSA on P-256, P-384 or P-521")
		return false
	case tooWeakForEnvoy(leaf):
		l.refuse(at, "its key is too short for Envoy; issue one with RSA of 2048 bits or ECDSA on P-256")
	case certs.MaySign(leaf):
	case leaf.PublicKeyAlgorithm == x509.ECDSA:
		l.refuse(at, "its key usage lacks digitalSignature, which Envoy requires; issue one that has it")
	default:
		l.warn(at, "its key usage lacks digitalSignature, so some peers will refuse it; issue one that has it")
	}
	if now := time.Now(); now.Before(leaf.NotBefore) || now.After(leaf.NotAfter) {
		l.warn(at, "it is valid only from %s to %s, so peers will refuse it; renew it",
			leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	return true
}

func (l *loader) checkKeyPair(chain, key string, at *place) {
	switch _, err := tls.X509KeyPair([]byte(chain), []byte(key)); {
	case err == nil:
	case strings.Contains(err.Error(), "does not match"):
		l.refuse(at, "is not the key of the first certificate in cert (%v); use the key that it was issued for, "+
			"and put any intermediates after it", err)
	default:
		l.refuse(at, "the key is damaged, or of a type that Envoy does not take (%v); export it again with `openssl pkey`", err)
	}
}

func tooWeakForEnvoy(certificate *x509.Certificate) bool {
	switch key := certificate.PublicKey.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() < 2048
	case *ecdsa.PublicKey:
		return key.Params().BitSize < 256
	default:
		return false
	}
}

var digits = regexp.MustCompile(`\d+`)

// checkCoverage warns when the certificate suits no broker's advertised host. It is no mistake, since a proxy in front
// may present another. Which brokers exist, and their own hosts, only the cluster can say.
func (l *loader) checkCoverage(listener *Listener, at *place) {
	routing := listener.Routing()
	if routing == nil || strings.Contains(listener.BrokerHost(), hostPlaceholder) {
		return
	}
	names := slices.Clone(listener.Certificate.DNSNames)
	for _, address := range listener.Certificate.IPAddresses {
		names = append(names, address.String())
	}
	// A certificate may list its brokers one by one, so every number in its names is tried as an id.
	lowest, _, _ := policy.ParseBrokerIDs(listener.Policy.GetPorts().GetBrokerIds())
	ids := []int32{lowest}
	for _, number := range digits.FindAllString(strings.Join(names, " "), -1) {
		if id, err := strconv.ParseInt(number, 10, 32); err == nil {
			ids = append(ids, int32(id))
		}
	}
	for _, path := range listener.Paths() {
		covered := slices.ContainsFunc(ids, func(id int32) bool {
			host, _, ok := routing.Advertise(id, "", path)
			return ok && listener.Certificate.VerifyHostname(host) == nil
		})
		if !covered {
			l.warn(at, "clients are told to dial %s and will refuse this certificate, whose names are %q; issue one that covers it",
				policy.OnPath(listener.BrokerHost(), path), names)
			return
		}
	}
}
