package certs

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/headgate/headgate/internal/expiry"
)

// Files are the paths of a fleet member's certificate, its key and the authorities that it trusts, all in PEM.
type Files struct {
	Cert, Key, CA string
	// Revoked is a control plane's list of revoked certificates. See [Files.FollowRevocations].
	Revoked string
}

// Member is a snapshot of a fleet member's [Files].
type Member struct {
	Identity
	Certificate tls.Certificate
	roots       *x509.CertPool
	text        pemFiles
}

// pemFiles holds the contents of [Files].
type pemFiles struct{ cert, key, ca string }

func (f Files) read() (pemFiles, error) {
	cert, certErr := readPEM(f.Cert)
	key, keyErr := readPEM(f.Key)
	ca, caErr := readPEM(f.CA)
	return pemFiles{string(cert), string(key), string(ca)}, cmp.Or(certErr, keyErr, caErr)
}

// Load reads and checks the files.
func (f Files) Load() (*Member, error) { return f.reload(nil) }

// reload reads the files again. It returns before if they have not changed.
func (f Files) reload(before *Member) (*Member, error) {
	text, err := f.read()
	if err != nil {
		return nil, err
	}
	if before != nil && text == before.text {
		return before, nil
	}
	m := &Member{roots: x509.NewCertPool(), text: text}
	m.Certificate, err = tls.X509KeyPair([]byte(m.text.cert), []byte(m.text.key))
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a certificate and its key in PEM: %w", f.Cert, f.Key, err)
	}
	m.Identity, err = Identify(m.Certificate.Leaf)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Cert, err)
	}
	if end := m.Certificate.Leaf.NotAfter; time.Now().After(end) {
		return nil, fmt.Errorf("%s expired at %s; renew it with `headgate certs --force`", f.Cert, end.Format(time.RFC3339))
	}
	if !m.roots.AppendCertsFromPEM([]byte(m.text.ca)) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", f.CA)
	}
	if before != nil {
		return m, f.checkReplacement(before, m)
	}
	return m, nil
}

// checkReplacement rejects files that load, but would not work as a replacement for the previous ones.
func (f Files) checkReplacement(before, next *Member) error {
	switch start := next.Certificate.Leaf.NotBefore; {
	case next.Role != before.Role:
		return fmt.Errorf("%s is now the certificate of %s, and was that of %s", f.Cert, next.Identity, before.Identity)
	case time.Now().Before(start):
		return fmt.Errorf("%s is not valid until %s", f.Cert, start.Format(time.RFC3339))
	case next.text.cert != before.text.cert && isTruncated(next.text.cert):
		return fmt.Errorf("%s is truncated", f.Cert)
	case next.text.ca != before.text.ca && isTruncated(next.text.ca):
		return fmt.Errorf("%s is truncated", f.CA)
	}
	return nil
}

func isTruncated(text string) bool { return strings.Count(text, "-----BEGIN ") > len(Blocks(text)) }

// SameChain reports whether both present the same certificates.
func (m *Member) SameChain(other *Member) bool {
	return slices.EqualFunc(m.Certificate.Certificate, other.Certificate.Certificate, bytes.Equal)
}

// DropsAuthorityOf reports whether the other trusts an authority that this one does not.
func (m *Member) DropsAuthorityOf(other *Member) bool {
	if m.text.ca == other.text.ca {
		return false
	}
	trusted := Parse(m.text.ca)
	return slices.ContainsFunc(Parse(other.text.ca), func(authority *x509.Certificate) bool {
		return !slices.ContainsFunc(trusted, authority.Equal)
	})
}

// CertificateExpiry says when the certificate of a control plane or a gateway expires.
func (m *Member) CertificateExpiry() []expiry.Item {
	if m.Role == ControlPlane {
		return expiry.OfChain(expiry.ControlPlaneCertificate, "the control plane's certificate", Parse(m.text.cert))
	}
	return expiry.OfChain(expiry.GatewayCertificate, "the gateway's certificate", Parse(m.text.cert))
}

// AuthorityExpiries says when the authorities that the member trusts expire.
func (m *Member) AuthorityExpiries() []expiry.Item {
	return expiry.OfBundle(expiry.FleetAuthority, "the fleet", Parse(m.text.ca))
}

// readPEM rejects a byte-order mark. It cannot just drop one, because Envoy reads a gateway's files too. A mark in the middle,
// where two files were joined, would hide the certificate after it.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if bytes.Contains(text, []byte("\ufeff")) || bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s has a byte-order mark; save it as ASCII", path)
	}
	return text, err
}

// Verify returns the holder of a chain, if an authority that the member trusts has signed it for that usage.
func (m *Member) Verify(chain []*x509.Certificate, usage x509.ExtKeyUsage) (Peer, error) {
	path, err := VerifyChain(chain, m.roots, usage)
	if err != nil {
		return Peer{}, err
	}
	soonest := slices.MinFunc(path, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	identity, err := Identify(chain[0])
	return Peer{Identity: identity, Until: soonest.NotAfter}, err
}

// Peer is the holder of a chain that has been verified.
type Peer struct {
	Identity
	// Until is the earliest expiry among the certificates from the peer's to its authority's.
	Until time.Time
}

// Follower reloads files that are replaced while they are in use.
type Follower struct {
	files Files

	mutex    sync.Mutex
	lastGood *Member
}

// Follow returns a follower of the files. It fails unless they load now.
func (f Files) Follow() (*Follower, error) {
	good, err := f.Load()
	if err != nil {
		return nil, err
	}
	return &Follower{files: f, lastGood: good}, nil
}

// Current reads the files again. While they do not load, as between the renewal of a key and that of its certificate, it returns
// the last good member together with the error.
func (f *Follower) Current() (*Member, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	member, err := f.files.reload(f.lastGood)
	if err == nil {
		f.lastGood = member
	}
	return f.lastGood, err
}

// ClientTLS returns the settings for dialling control planes. Each handshake reloads the files.
func (f Files) ClientTLS() (*tls.Config, error) {
	follower, err := f.Follow()
	if err != nil {
		return nil, err
	}
	return follower.ClientTLS(func() *tls.Certificate {
		member, _ := follower.Current() // The last good one may still be accepted.
		return &member.Certificate
	}), nil
}

// ClientTLS returns the settings for dialling control planes with a certificate of the caller's choice. Each handshake reloads
// the authorities.
func (f *Follower) ClientTLS(certificate func() *tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil },
		// A control plane is identified by its role and not by its host name, so VerifyConnection replaces Go's check.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			member, _ := f.Current()
			peer, err := member.Verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth)
			if err == nil && peer.Role != ControlPlane {
				return fmt.Errorf("the peer is %s, and not a control plane", peer)
			}
			return err
		},
	}
}
