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
func PeerFrom(ctx context.Context) certs.Identity { return peerInfoFrom(ctx).identity }

// ChainFrom returns the certificates that the caller presented. A private socket has none.
func ChainFrom(ctx context.Context) []*x509.Certificate { return peerInfoFrom(ctx).chain }

func peerInfoFrom(ctx context.Context) peerInfo {
	if caller, ok := peer.FromContext(ctx); ok {
		if info, ok := caller.AuthInfo.(peerInfo); ok {
			return info
		}
	}
	return peerInfo{}
}

// peerInfo is the result of a handshake, which gRPC attaches to each call.
type peerInfo struct {
	identity certs.Identity
	chain    []*x509.Certificate
}

func (peerInfo) AuthType() string { return "headgate" }

// privateCredentials gives every peer the same identity. A server calls no other method of its credentials.
type privateCredentials struct {
	credentials.TransportCredentials
	identity func() certs.Identity
}

func (p privateCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return conn, peerInfo{identity: p.identity()}, nil
}
