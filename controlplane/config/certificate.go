package config

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

const certificateOpening = "-----BEGIN CERTIFICATE-----"

func (l *loader) readCertificates(group *Group) {
	for _, listener := range group.Listeners {
		at := l.listeners[listener.Policy.GetListener()].listener.field("tls")
		l.readClientAuthorities(listener, at.field("clientCa"))
		l.checkRenderable(at, map[string]*api.Secret{"clientCa": listener.TLS.GetClientCa(), "cert": listener.TLS.GetCert(), "key": listener.TLS.GetKey()})
		l.readListenerKeyPair(listener, at)
	}
}

func (l *loader) readPEM(ref *api.Secret, at *location) (string, bool) {
	text, ok := l.readGatewaySecret(ref, at)
	return certs.NormalizePEM(text), ok
}

// checkRenderable rejects PEM that Envoy cannot parse. A control plane normalizes PEM, but with a rendered file Envoy reads it
// directly.
func (l *loader) checkRenderable(at *location, refs map[string]*api.Secret) {
	if !l.rendering {
		return
	}
	for field, ref := range refs {
		text, ok := l.readGatewaySecret(ref, at.field(field))
		switch {
		case !ok:
		case l.fetchSecret(ref).hasBOM || strings.Contains(text, "\ufeff"):
			l.errorf(at.field(field), "it has a byte-order mark, which Envoy cannot read from a rendered file; save it as ASCII, or use `headgate run`")
		case len(certs.Blocks(text)) != len(certs.Blocks(certs.NormalizePEM(text))):
			l.errorf(at.field(field), "its lines are indented, joined or escaped, which Envoy cannot read from a rendered file; "+
				"save it as plain PEM, or use `headgate run`")
		}
	}
}

// readChain returns the text of a secret and the certificates in it. It returns nothing unless all of them parse.
func (l *loader) readChain(ref *api.Secret, at *location) (text string, chain []*x509.Certificate) {
	text, ok := l.readPEM(ref, at)
	if !ok {
		return "", nil
	}
	for _, block := range certs.Blocks(text) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		switch {
		case err == nil:
		case strings.Contains(err.Error(), "elliptic curve"):
			certificate = &x509.Certificate{} // Its key type is unknown. Envoy loads a bundle with such an authority, and never uses it.
		default:
			l.errorf(at, "certificate %d in it does not parse (%v); export it again as PEM", len(chain)+1, err)
			return "", nil
		}
		chain = append(chain, certificate)
	}
	switch {
	case len(chain) < strings.Count(text, certificateOpening):
		l.errorf(at, "a certificate in it is cut short or damaged; copy it again, with its lines as they were")
	case len(chain) == 0:
		l.errorf(at, "holds no certificate in PEM; give one that starts with %s, converting from DER, PKCS #12 or JKS", certificateOpening)
	default:
		return text, chain
	}
	return "", nil
}

// parseKeyPair validates that Envoy can load the `cert` and `key` under a location. The result has a chain if the certificates
// parse.
func (l *loader) parseKeyPair(certRef, keyRef *api.Secret, at *location) keyPair {
	text, chain := l.readChain(certRef, at.field("cert"))
	if chain != nil {
		l.checkCertificate(chain[0], at.field("cert"))
		if hasUnsupportedKey(chain[0]) {
			chain = nil
		}
	}
	key, ok := l.readPEM(keyRef, at.field("key"))
	switch {
	case !ok:
	case strings.Contains(key, "ENCRYPTED PRIVATE KEY-----"), strings.Contains(key, "Proc-Type: 4,ENCRYPTED"):
		l.errorf(at.field("key"), "the key is encrypted; decrypt it with `openssl pkey`")
	case !strings.Contains(key, "PRIVATE KEY-----"):
		l.errorf(at.field("key"), "holds no private key in PEM; give one that starts with -----BEGIN PRIVATE KEY-----")
	case chain != nil:
		l.checkKeyPair(text, key, at.field("key"))
	}
	return keyPair{certPEM: l.secretCache[sourceOf(certRef)].text, keyPEM: l.secretCache[sourceOf(keyRef)].text, chain: chain}
}

// checkCertificate validates a certificate that the gateway presents.
func (l *loader) checkCertificate(leaf *x509.Certificate, at *location) {
	switch {
	case hasUnsupportedKey(leaf):
		l.errorf(at, "Envoy does not support its key type, such as DSA, RSA-PSS or Ed448; issue one with plain RSA, Ed25519, or ECDSA on P-256, P-384 or P-521")
	case tooWeakForEnvoy(leaf):
		l.errorf(at, "its key is too short for Envoy; issue one with RSA of 2048 bits or ECDSA on P-256")
	case leaf.PublicKeyAlgorithm == x509.ECDSA && !certs.MaySign(leaf):
		l.errorf(at, "its key usage lacks digitalSignature, which Envoy requires; issue one that has it")
	}
}

func hasUnsupportedKey(leaf *x509.Certificate) bool {
	return leaf.PublicKeyAlgorithm == x509.DSA || leaf.PublicKeyAlgorithm == x509.UnknownPublicKeyAlgorithm
}

func (l *loader) checkKeyPair(chain, key string, at *location) {
	switch _, err := tls.X509KeyPair([]byte(chain), []byte(key)); {
	case err == nil:
	case strings.Contains(err.Error(), "does not match"):
		l.errorf(at, "is not the key of the first certificate in cert (%v); use the key that it was issued for, "+
			"and put any intermediates after it", err)
	default:
		l.errorf(at, "the key is damaged, or of a type that Envoy does not support (%v); export it again with `openssl pkey`", err)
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
