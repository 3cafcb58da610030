package xds

import (
	"errors"
	"regexp"
	"slices"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

var (
	privateKeyPEM    = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----\s*`)
	errNoCertificate = errors.New("a certificate that it names has not been read")
)

func certificateName(owner string) string { return owner + ":certificate" }

// serveCertificate names the secret after its owner and not its files, so that moving those replaces nothing else.
func (t *translator) serveCertificate(owner string, cert, key *api.Secret) *tlsv3.SdsSecretConfig {
	return t.serveSecret(&tlsv3.Secret{Name: certificateName(owner), Type: &tlsv3.Secret_TlsCertificate{
		TlsCertificate: &tlsv3.TlsCertificate{CertificateChain: t.publicPEM(cert), PrivateKey: inlinePEM(t.readPEM(key))},
	}})
}

func (t *translator) serveAuthorities(owner string, ca *api.Secret) *tlsv3.SdsSecretConfig {
	return t.serveSecret(&tlsv3.Secret{
		Name: owner + ":ca",
		Type: &tlsv3.Secret_ValidationContext{ValidationContext: authorities(t.publicPEM(ca))},
	})
}

// authorityIDs identifies a bundle's authorities by subject and key, so that renewing one's certificate does not count as removing
// it.
func (t *translator) authorityIDs(ca *api.Secret) (ids []string) {
	if ca == nil {
		return nil
	}
	for _, authority := range certs.Parse(t.readPEM(ca)) {
		ids = append(ids, digest(slices.Concat(authority.RawSubject, authority.RawSubjectPublicKeyInfo)))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (t *translator) serveSecret(secret *tlsv3.Secret) *tlsv3.SdsSecretConfig {
	t.served.secrets[secret.GetName()] = newResource(t.extension(secret))
	return &tlsv3.SdsSecretConfig{Name: secret.GetName(), SdsConfig: fromControlPlane()}
}

func (t *translator) readPEM(ref *api.Secret) string { return certs.NormalizePEM(t.served.read(ref)) }

// publicPEM leaves out a key that shares a certificate's file. Envoy's config dump would show it, and an authority's key
// must not reach a gateway at all.
func (t *translator) publicPEM(ref *api.Secret) *corev3.DataSource {
	text := privateKeyPEM.ReplaceAllLiteralString(t.readPEM(ref), "")
	if text == "" {
		t.check(errNoCertificate) // Given no authority, Envoy would accept any certificate.
	}
	return inlinePEM(text)
}

// inlinePEM sends bytes, since the comments in a bundle need not be UTF-8.
func inlinePEM(text string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_InlineBytes{InlineBytes: []byte(text)}}
}
