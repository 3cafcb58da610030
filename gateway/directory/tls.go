package directory

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/secret"
)

// brokerTLS rejects the certificates that Envoy would. Go's own checks allow more, and would report a cluster as reachable
// when no client can reach it.
type brokerTLS struct {
	*authorities

	// own is the gateway's certificate, which may be empty.
	own tls.Certificate
}

// authorities are a bundle as Envoy uses it.
type authorities struct {
	roots           *x509.CertPool
	revocationLists revocationLists
}

// systemAuthorities are those of the one file that Envoy is given. Go would add those of several folders.
var systemAuthorities = sync.OnceValues(func() (*authorities, error) {
	path := certs.FindSystemCA()
	if path == "" {
		return &authorities{}, nil
	}
	return readAuthorities(&api.Secret{Source: &api.Secret_File{File: path}}, secret.Read)
})

func readAuthorities(ref *api.Secret, read secret.Reader) (*authorities, error) {
	text, err := read(ref)
	if err != nil {
		return nil, err
	}
	config, err := secret.TLSConfig(text)
	if err != nil {
		return nil, err
	}
	lists, err := parseRevocationLists(text)
	return &authorities{config.RootCAs, lists}, err
}

// newBrokerTLS takes the gateway's certificate from config, which is what spec has been read into.
func newBrokerTLS(spec *api.ClusterTls, config *tls.Config, read secret.Reader) (b *brokerTLS, err error) {
	b = &brokerTLS{}
	if len(config.Certificates) > 0 {
		b.own = config.Certificates[0]
	}
	if spec.GetCa() == nil {
		b.authorities, err = systemAuthorities()
	} else {
		b.authorities, err = readAuthorities(spec.GetCa(), read)
	}
	if err != nil {
		return nil, fmt.Errorf("the cluster's authorities: %w", err)
	}
	return b, nil
}

func (b *brokerTLS) configFor(host string) *tls.Config {
	return &tls.Config{
		ServerName: host, MinVersion: tls.VersionTLS12, CurvePreferences: certs.Curves, CipherSuites: certs.CipherSuites,
		// Envoy shows its certificate whichever authorities the broker asks for.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &b.own, nil },
		// VerifyConnection replaces Go's check, which takes fewer forms of a name.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return b.verify(state.PeerCertificates, host) },
	}
}

func (b *brokerTLS) verify(chain []*x509.Certificate, host string) error {
	path, err := certs.VerifyChain(chain, b.roots, x509.ExtKeyUsageServerAuth)
	if err != nil {
		return err
	}
	return errors.Join(checkName(path, host), checkUsage(path), b.revocationLists.check(path))
}

var nameConstraints = asn1.ObjectIdentifier{2, 5, 29, 30}

// checkName accepts a common name or a partial wildcard only if no authority has name constraints. Chain verification checks
// neither against the constraints, so an authority for one domain could otherwise certify a broker in any other.
func checkName(path []*x509.Certificate, host string) error {
	if path[0].VerifyHostname(host) == nil {
		return nil
	}
	if err := certs.VerifyBrokerName(path[0], host); err != nil {
		return err
	}
	for _, authority := range path[1:] {
		if slices.ContainsFunc(authority.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(nameConstraints) }) {
			return fmt.Errorf("authority %q has name constraints, so the certificate needs %s among its DNS names", authority.Subject, host)
		}
	}
	return nil
}

func checkUsage(path []*x509.Certificate) error {
	if !certs.MaySign(path[0]) {
		return errors.New("the certificate's key usage lacks digitalSignature, which Envoy requires")
	}
	for _, certificate := range path[:max(1, len(path)-1)] { // the root's own is not looked at
		if len(certificate.ExtKeyUsage) > 0 && !slices.Contains(certificate.ExtKeyUsage, x509.ExtKeyUsageServerAuth) {
			return fmt.Errorf("the extended key usage of certificate %q lacks serverAuth, which Envoy requires", certificate.Subject)
		}
	}
	return nil
}
