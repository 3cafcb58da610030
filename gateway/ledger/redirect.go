package ledger

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strings"

	"github.com/valkey-io/valkey-go"

	"github.com/headgate/headgate/internal/certs"
)

// node is one server, with how to verify it.
type node struct {
	address string
	tls     *tls.Config // nil for plaintext
}

// movedTo returns the address of the node that has the group's slot, if that is what a node of a cluster has answered.
func movedTo(err error) string {
	if rejection, ok := valkey.IsValkeyErr(err); ok && strings.Count(rejection.Error(), " ") == 2 { // IsMoved panics on fewer
		owner, _ := rejection.IsMoved()
		return owner
	}
	return ""
}

// redirected returns the node to which the one at seed has sent the gateway. Clusters name their nodes by IP address unless
// they are told otherwise, and certificates seldom hold one, so the seed's own name will do too.
func (a *Access) redirected(seed, owner string) node {
	seedHost, _, _ := net.SplitHostPort(seed)
	host, port, err := net.SplitHostPort(owner)
	if err != nil {
		return node{owner, a.tls} // which fails to dial, and says why
	}
	host = cmp.Or(host, seedHost) // a node that does not know its endpoint means the one that was dialled
	to := node{net.JoinHostPort(host, port), a.tls.Clone()}
	if to.tls == nil {
		return to
	}
	if net.ParseIP(host) != nil {
		to.tls.ServerName = seedHost
	}
	to.tls.InsecureSkipVerify = true // VerifyConnection replaces Go's check, which takes one name
	to.tls.VerifyConnection = func(state tls.ConnectionState) error {
		path, err := certs.VerifyChain(state.PeerCertificates, a.tls.RootCAs, x509.ExtKeyUsageServerAuth)
		if err != nil || path[0].VerifyHostname(seedHost) == nil {
			return err
		}
		return path[0].VerifyHostname(host)
	}
	return to
}
