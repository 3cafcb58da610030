package ledger

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

// Access is how a group's gateways reach their ledger, with its secrets read.
type Access struct {
	group, username, password string
	addresses                 []string
	tls                       *tls.Config // nil for plaintext
	// loopbackOnly stops a password from leaving the host without TLS, wherever a Valkey cluster redirects the gateway.
	loopbackOnly bool
	expected     int
	// key is equal for two accesses exactly when they are interchangeable.
	key [sha256.Size]byte
	// secretsErr says which secrets are missing. An access with this error never connects.
	secretsErr error
}

// NewAccess reads the secrets that spec refers to. It returns nil for no ledger. Even with an error it returns an access, with
// which a gateway limits itself to its fair share.
func NewAccess(group string, spec *api.Ledger, read secret.Reader) (*Access, error) {
	if spec == nil {
		return nil, nil
	}
	a := &Access{group: group, username: spec.GetUsername(), addresses: spec.GetValkey(), expected: int(spec.GetExpectedGateways())}
	secrets := secret.NewBundle("the ledger", read)
	secrets.AddSettings(group, a.username, a.addresses, a.expected, spec.GetPlaintext())
	a.password = secrets.Read("password", spec.GetPassword())
	a.tls = secrets.TLS(policy.LedgerTLS(spec))
	a.loopbackOnly = a.tls == nil && !spec.GetPlaintext()
	a.key, a.secretsErr = secrets.Key(), secrets.Err()
	return a, a.secretsErr
}

// checkAddress checks an address that the ledger itself has named.
func (a *Access) checkAddress(address string) error {
	if a.loopbackOnly && policy.IsRemote(address) {
		return fmt.Errorf("its cluster has the group's keys at %s, beyond loopback; give the ledger tls, or plaintext: true", address)
	}
	return nil
}

func (a *Access) same(other *Access) bool {
	return a == other || a != nil && other != nil && a.key == other.key
}
