package ads

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/credentials"

	"github.com/headgate/headgate/internal/certs"
)

// recheckInterval is how soon a connection is closed once its certificate has expired or been revoked, or its authority is no
// longer trusted.
const recheckInterval = time.Second

// authenticator is the server's transport credentials. It accepts the holders of a fleet's certificates, and closes their
// connections when those certificates stop being valid.
type authenticator struct {
	credentials.TransportCredentials
	log      *slog.Logger
	files    *certs.Follower
	revoked  *certs.RevocationList
	refusals rate.Sometimes // Anyone can cause these, so few are logged.
	conns    sync.Map       // of *peerConn
}

// peerConn is an authenticated connection.
type peerConn struct {
	net.Conn
	auth    *authenticator
	chain   []*x509.Certificate
	checked *certs.Member // whose authorities last accepted it
	until   time.Time
}

func (a *peerConn) Close() error {
	a.auth.conns.Delete(a)
	return a.Conn.Close()
}

func newAuthenticator(log *slog.Logger, files certs.Files) (*authenticator, error) {
	follower, err := files.Follow()
	if err != nil {
		return nil, err
	}
	revoked, err := files.FollowRevocations()
	if err != nil {
		return nil, err
	}
	g := &authenticator{log: log, files: follower, revoked: revoked, refusals: rate.Sometimes{First: 10, Interval: time.Second}}
	if own := g.member().Identity; own.Role != certs.ControlPlane {
		return nil, fmt.Errorf("%s is the certificate of %s; make a control plane's with `headgate certs --control-plane`", files.Cert, own)
	}
	g.TransportCredentials = credentials.NewTLS(&tls.Config{
		MinVersion:             tls.VersionTLS13,
		SessionTicketsDisabled: true,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &g.member().Certificate, nil },
		// The authorities can change, so VerifyConnection verifies the chain instead of crypto/tls.
		ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := g.member().Verify(state.PeerCertificates, x509.ExtKeyUsageClientAuth)
			return err
		},
	})
	return g, nil
}

// member returns the last certificates that loaded. Errors are logged by recheckPeers.
func (g *authenticator) member() *certs.Member {
	member, _ := g.files.Current()
	return member
}

func (g *authenticator) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := g.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		if !errors.Is(err, io.EOF) { // A health check that only connects.
			g.refusals.Do(func() { g.log.Warn("a handshake failed", "peer", raw.RemoteAddr(), "error", err) })
		}
		return nil, nil, err
	}
	accepted := &peerConn{Conn: conn, auth: g, chain: info.(credentials.TLSInfo).State.PeerCertificates}
	identity, err := certs.Identify(accepted.chain[0])
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	// A gateway's connection is logged later, with its name. A revoked certificate is logged only at the rate of refusals, so that it
	// cannot flood the log.
	if identity.Role == certs.Operator && g.revoked.Check(accepted.chain) == nil {
		g.log.Info("an operator has connected", "identity", identity, "serial", certs.FormatSerial(accepted.chain[0].SerialNumber), "address", raw.RemoteAddr())
	}
	g.conns.Store(accepted, nil)
	return accepted, peerInfo{identity, accepted.chain}, nil
}

// recheckPeers closes the connections that would no longer be accepted. That matters because a connection can last for months, and
// every new private key is sent over it.
func (g *authenticator) recheckPeers(stop <-chan struct{}) {
	known := g.member()
	reported := ""
	var revocations revocationLog
	for {
		select {
		case <-stop:
			return
		case <-time.After(recheckInterval):
		}
		member, err := g.files.Current()
		if message := fmt.Sprint(err); message != reported {
			reported = message
			if err != nil {
				g.log.Error("the control plane's certificates do not load, so it keeps the last good ones", "error", err)
			}
		}
		if member != known {
			known = member
			g.log.Info("the control plane's certificates have changed", "expires", member.Certificate.Leaf.NotAfter)
		}
		g.refreshRevocations(&revocations)
		for accepted := range g.conns.Range {
			accepted.(*peerConn).recheck(member)
		}
	}
}

func (a *peerConn) recheck(member *certs.Member) {
	err := a.auth.revoked.Check(a.chain)
	if err == nil && (a.checked != member || !time.Now().Before(a.until)) {
		var peer certs.Peer
		peer, err = member.Verify(a.chain, x509.ExtKeyUsageClientAuth)
		a.checked, a.until = member, peer.Until
	}
	if err != nil {
		a.auth.refusals.Do(func() {
			a.auth.log.Warn("a peer's certificate is no longer valid", "peer", a.RemoteAddr(), "error", err)
		})
		go a.Close() // Sending TLS's close_notify can block for seconds if the peer does not read.
	}
}
