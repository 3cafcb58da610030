package ads

import (
	"context"
	"crypto/x509"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/headgate/headgate/internal/certs"
)

// PeerFrom returns who is calling. Outside a call to a [Server] the identity is empty, and so has no role.
func PeerFrom(ctx context.Context) certs.Identity { return handshakeOf(ctx).identity }

// ChainFrom returns the certificates that the caller presented. A private socket has none.
func ChainFrom(ctx context.Context) []*x509.Certificate { return handshakeOf(ctx).chain }

func handshakeOf(ctx context.Context) identified {
	if caller, ok := peer.FromContext(ctx); ok {
		if info, ok := caller.AuthInfo.(identified); ok {
			return info
		}
	}
	return identified{}
}

// identified is what a handshake leaves on its connection.
type identified struct {
	identity certs.Identity
	chain    []*x509.Certificate
}

func (identified) AuthType() string { return "headgate" }

// private takes every peer for one identity. A server calls no other method of its credentials.
type private struct {
	credentials.TransportCredentials
	identity func() certs.Identity
}

func (p private) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return conn, identified{identity: p.identity()}, nil
}
