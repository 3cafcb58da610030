package directory

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

// lookupTimeout is the most that DNS lookups may add to a refresh.
const lookupTimeout = time.Second

// dialer connects to brokers, and records what Envoy needs to do the same: an IP address that works, and the certificate.
type dialer struct {
	mutex sync.Mutex
	// reached is by host:port.
	reached map[string]endpoint
}

// endpoint is what the last new connection to a host and port found.
type endpoint struct {
	host        string
	address     netip.AddrPort
	certificate policy.BrokerCertificate
}

// dial uses TLS unless secure is nil.
func (d *dialer) dial(ctx context.Context, address string, secure *brokerTLS) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	plain := &net.Dialer{Timeout: brokerTimeout}
	dial := plain.DialContext
	if secure != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: secure.configFor(host)}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	remote := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	found := endpoint{host: host, address: netip.AddrPortFrom(remote.Addr().Unmap(), remote.Port())}
	if secured, ok := conn.(*tls.Conn); ok {
		leaf := secured.ConnectionState().PeerCertificates[0]
		digest := sha256.Sum256(leaf.Raw)
		found.certificate = policy.BrokerCertificate{Digest: hex.EncodeToString(digest[:]), Pinned: leaf.VerifyHostname(host) != nil}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.reached == nil {
		d.reached = map[string]endpoint{}
	}
	d.reached[address] = found
	return conn, nil
}

func (d *dialer) endpoint(address string) endpoint {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.reached[address]
}

func (d *dialer) endpoints() map[string]endpoint {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return maps.Clone(d.reached)
}

func (d *dialer) reset() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	clear(d.reached)
}

// addressChanged reports whether a host name no longer resolves to the address that was last dialled. A failed lookup counts
// as no change.
func (d *dialer) addressChanged(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for _, last := range d.endpoints() {
		if _, err := netip.ParseAddr(last.host); err == nil {
			continue
		}
		addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", last.host)
		if err == nil && !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == last.address.Addr() }) {
			return true
		}
	}
	return false
}
