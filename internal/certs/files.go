package certs

import (
	"bytes"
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

// Member is what [Files] held at one moment.
type Member struct {
	Identity
	Certificate tls.Certificate
	roots       *x509.CertPool
	text        [3]string
}

// Load reads and checks the files.
func (f Files) Load() (*Member, error) { return f.reload(nil) }

// reload returns before itself if the files have not changed.
func (f Files) reload(before *Member) (*Member, error) {
	m := &Member{roots: x509.NewCertPool()}
	for i, path := range []string{f.Cert, f.Key, f.CA} {
		text, err := readPEM(path)
		if err != nil {
			return nil, err
		}
		m.text[i] = string(text)
	}
	if before != nil && m.text == before.text {
		return before, nil
	}
	var err error
	m.Certificate, err = tls.X509KeyPair([]byte(m.text[0]), []byte(m.text[1]))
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
	if !m.roots.AppendCertsFromPEM([]byte(m.text[2])) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", f.CA)
	}
	if before != nil {
		return m, f.checkReplacement(before, m)
	}
	return m, nil
}

// checkReplacement refuses files that load, and yet would not work in place of those before.
func (f Files) checkReplacement(before, next *Member) error {
	switch start := next.Certificate.Leaf.NotBefore; {
	case next.Role != before.Role:
		return fmt.Errorf("%s is now the certificate of %s, and was that of %s", f.Cert, next.Identity, before.Identity)
	case time.Now().Before(start):
		return fmt.Errorf("%s is not valid until %s", f.Cert, start.Format(time.RFC3339))
	case next.text[0] != before.text[0] && isCutShort(next.text[0]):
		return fmt.Errorf("%s is cut short", f.Cert)
	case next.text[2] != before.text[2] && isCutShort(next.text[2]):
		return fmt.Errorf("%s is cut short", f.CA)
	}
	return nil
}

func isCutShort(text string) bool { return strings.Count(text, "-----BEGIN ") > len(Blocks(text)) }

// SameChain reports whether both present the same certificates.
func (m *Member) SameChain(other *Member) bool {
	return slices.EqualFunc(m.Certificate.Certificate, other.Certificate.Certificate, bytes.Equal)
}

// DropsAuthorityOf reports whether the other trusts an authority that this one does not.
func (m *Member) DropsAuthorityOf(other *Member) bool {
	if m.text[2] == other.text[2] {
		return false
	}
	trusted := Parse(m.text[2])
	return slices.ContainsFunc(Parse(other.text[2]), func(authority *x509.Certificate) bool {
		return !slices.ContainsFunc(trusted, authority.Equal)
	})
}

// CertificateExpiry says when the certificate of a control plane or a gateway expires.
func (m *Member) CertificateExpiry() []expiry.Item {
	if m.Role == ControlPlane {
		return expiry.OfChain(expiry.ControlPlaneCertificate, "the control plane's certificate", Parse(m.text[0]))
	}
	return expiry.OfChain(expiry.GatewayCertificate, "the gateway's certificate", Parse(m.text[0]))
}

// AuthorityExpiries says when the authorities that the member trusts expire.
func (m *Member) AuthorityExpiries() []expiry.Item {
	return expiry.OfBundle(expiry.FleetAuthority, "the fleet", Parse(m.text[2]))
}

// readPEM cannot just drop a byte-order mark, since Envoy reads a gateway's files too. One in the middle, where two files
// were joined, would hide the certificate after it.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if bytes.Contains(text, []byte("\ufeff")) || bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s has a byte-order mark; save it as ASCII", path)
	}
	return text, err
}

// Verify says who holds a chain, if an authority that the member trusts has signed it for that usage.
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
	// Until is when the first certificate on the way to its authority expires.
	Until time.Time
}

// Follower keeps up with files that are replaced while they are in use.
type Follower struct {
	files Files

	mutex sync.Mutex
	good  *Member
}

// Follow fails unless the files load now.
func (f Files) Follow() (*Follower, error) {
	good, err := f.Load()
	if err != nil {
		return nil, err
	}
	return &Follower{files: f, good: good}, nil
}

// Current reads the files again. While they do not load, as between the renewal of a key and that of its certificate, it
// returns the last good member together with the fault.
func (f *Follower) Current() (*Member, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	member, err := f.files.reload(f.good)
	if err == nil {
		f.good = member
	}
	return f.good, err
}

// ClientTLS is for dialling control planes. Each handshake uses the files as they then are.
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

// ClientTLS is for dialling control planes with a certificate of the caller's choice, and the authorities as they then are.
func (f *Follower) ClientTLS(certificate func() *tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil },
		// A control plane is known by its role and not by its host's name, so VerifyConnection replaces Go's check.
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
