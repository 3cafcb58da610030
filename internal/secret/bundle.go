package secret

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"hash"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

// Bundle reads the secrets that are needed to connect to one server. It collects their errors, and a digest of their values.
type Bundle struct {
	owner  string
	source Reader
	digest hash.Hash
	err    error
}

// NewBundle returns an empty bundle. Its errors name the server as owner, such as "the cluster".
func NewBundle(owner string, source Reader) *Bundle {
	return &Bundle{owner: owner, source: source, digest: sha256.New()}
}

// AddSettings adds settings that are not secret to the digest.
func (b *Bundle) AddSettings(settings ...any) { fmt.Fprintf(b.digest, "%#v", settings) }

// Read returns the value of a secret, or "" if ref is nil. It records any error for [Bundle.Err].
func (b *Bundle) Read(field string, ref *api.Secret) string {
	if ref == nil {
		return ""
	}
	value, err := b.source(ref)
	if err != nil {
		b.fail(field, err)
	}
	b.AddSettings(field, value)
	return value
}

// TLSConfig returns a client's TLS settings that trust the authorities in ca or, if that is empty, the system's. On an error,
// they trust none.
func TLSConfig(ca string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca == "" {
		return config, nil
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(certs.NormalizePEM(ca))) {
		return config, errors.New("it holds no PEM certificate")
	}
	return config, nil
}

// TLS builds a client's TLS settings, or returns nil if spec is nil.
func (b *Bundle) TLS(spec *api.ClusterTls) *tls.Config {
	b.AddSettings(spec != nil)
	if spec == nil {
		return nil
	}
	config, err := TLSConfig(b.Read("tls.ca", spec.GetCa()))
	if err != nil {
		b.fail("tls.ca", err)
	}
	cert := b.Read("tls.cert", spec.GetCert())
	key := b.Read("tls.key", spec.GetKey())
	if cert != "" && key != "" {
		pair, err := tls.X509KeyPair([]byte(certs.NormalizePEM(cert)), []byte(certs.NormalizePEM(key)))
		if err != nil {
			b.fail("tls.cert and tls.key", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

func (b *Bundle) fail(field string, err error) {
	b.err = errors.Join(b.err, fmt.Errorf("%s's %s: %w", b.owner, field, err))
}

// Key is the same for two bundles exactly when they have the same secrets and settings.
func (b *Bundle) Key() [sha256.Size]byte { return [sha256.Size]byte(b.digest.Sum(nil)) }

// Err says what could not be read or used.
func (b *Bundle) Err() error { return b.err }
