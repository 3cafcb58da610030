// Package controlplaneconn opens gRPC connections to control planes, for gateways and for operators' commands.
package controlplaneconn

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

const (
	// ConnectTimeout is how long a connection may take to open.
	ConnectTimeout = 5 * time.Second
	// pingInterval is the shortest that gRPC allows.
	pingInterval = 10 * time.Second
	// maxMessage has room for a million connections.
	maxMessage = 256 << 20
)

// Dial returns a client of the control plane at host:port, or with no TLS at unix:PATH. Like Envoy, it uses no proxy.
func Dial(address string, config *tls.Config) (*grpc.ClientConn, error) {
	network, authority, transport := "tcp", address, credentials.NewTLS(config)
	if path, private := SocketPath(address); private {
		network, address, authority, transport = "unix", path, "localhost", insecure.NewCredentials()
	}
	return grpc.NewClient("passthrough:///"+authority,
		grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: ConnectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingInterval}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
	)
}

// SocketPath returns the path in an address of the form unix:PATH, and whether it has that form.
func SocketPath(address string) (string, bool) { return strings.CutPrefix(address, "unix:") }

// Resolve returns every address behind a name, since each may be another control plane. Like Envoy, it prefers IPv4.
func Resolve(ctx context.Context, name string) (addresses []string, err error) {
	if _, private := SocketPath(name); private {
		return []string{name}, nil
	}
	host, port, err := net.SplitHostPort(name)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	anyV4 := slices.ContainsFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
	for _, ip := range ips {
		ip = ip.Unmap()
		if ip.Is4() == anyV4 {
			addresses = append(addresses, net.JoinHostPort(ip.String(), port))
		}
	}
	return addresses, err
}
