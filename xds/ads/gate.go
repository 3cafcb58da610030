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

// patrolInterval is how soon a connection ends once its certificate has expired or been revoked, or its authority is no longer trusted.
const patrolInterval = time.Second

// gate lets in the holders of a fleet's certificates, for as long as those stay good.
type gate struct {
	credentials.TransportCredentials
	log      *slog.Logger
	files    *certs.Follower
	revoked  *certs.RevocationList
	refusals rate.Sometimes // Anyone can cause these, so few are logged.
	admitted sync.Map       // of *admission
}

// admission is a connection that has passed the gate.
type admission struct {
	net.Conn
	gate    *gate
	chain   []*x509.Certificate
	checked *certs.Member // whose authorities last accepted it
	until   time.Time
}

func (a *admission) Close() error {
	a.gate.admitted.Delete(a)
	return a.Conn.Close()
}

func newGate(log *slog.Logger, files certs.Files) (*gate, error) {
	follower, err := files.Follow()
	if err != nil {
		return nil, err
	}
	revoked, err := files.FollowRevocations()
	if err != nil {
		return nil, err
	}
	g := &gate{log: log, files: follower, revoked: revoked, refusals: rate.Sometimes{First: 10, Interval: time.Second}}
	if own := g.member().Identity; own.Role != certs.ControlPlane {
		return nil, fmt.Errorf("%s is the certificate of %s; make a control plane's with `headgate certs --control-plane`", files.Cert, own)
	}
	g.TransportCredentials = credentials.NewTLS(&tls.Config{
		MinVersion:             tls.VersionTLS13,
		SessionTicketsDisabled: true,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &g.member().Certificate, nil },
		// The authorities can change, so VerifyConnection checks the chain in Go's place.
		ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := g.member().Verify(state.PeerCertificates, x509.ExtKeyUsageClientAuth)
			return err
		},
	})
	return g, nil
}

// member leaves it to the patrol to report files that do not load.
func (g *gate) member() *certs.Member {
	member, _ := g.files.Current()
	return member
}

func (g *gate) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := g.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		if !errors.Is(err, io.EOF) { // A health check that only connects.
			g.refusals.Do(func() { g.log.Warn("a handshake failed", "peer", raw.RemoteAddr(), "error", err) })
		}
		return nil, nil, err
	}
	admitted := &admission{Conn: conn, gate: g, chain: info.(credentials.TLSInfo).State.PeerCertificates}
	identity, err := certs.Identify(admitted.chain[0])
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	// A gateway's is logged with its name, and a revoked one's only among the refusals, so that it cannot flood the log.
	if identity.Role == certs.Operator && g.revoked.Check(admitted.chain) == nil {
		g.log.Info("an operator has connected", "identity", identity, "serial", certs.FormatSerial(admitted.chain[0].SerialNumber), "address", raw.RemoteAddr())
	}
	g.admitted.Store(admitted, nil)
	return admitted, identified{identity, admitted.chain}, nil
}

// patrol ends the connections that would no longer be let in. They last for months, and carry every new key.
func (g *gate) patrol(stop <-chan struct{}) {
	known, reported := g.member(), ""
	var revocations revocationLog
	for {
		select {
		case <-stop:
			return
		case <-time.After(patrolInterval):
		}
		member, err := g.files.Current()
		if fault := fmt.Sprint(err); fault != reported {
			reported = fault
			if err != nil {
				g.log.Error("the control plane's certificates do not load, so it keeps the last good ones", "error", err)
			}
		}
		if member != known {
			known = member
			g.log.Info("the control plane's certificates have changed", "expires", member.Certificate.Leaf.NotAfter)
		}
		g.refreshRevocations(&revocations)
		for admitted := range g.admitted.Range {
			admitted.(*admission).recheck(member)
		}
	}
}

func (a *admission) recheck(member *certs.Member) {
	err := a.gate.revoked.Check(a.chain)
	if err == nil && (a.checked != member || !time.Now().Before(a.until)) {
		var peer certs.Peer
		peer, err = member.Verify(a.chain, x509.ExtKeyUsageClientAuth)
		a.checked, a.until = member, peer.Until
	}
	if err != nil {
		a.gate.refusals.Do(func() {
			a.gate.log.Warn("a peer's certificate is no longer valid", "peer", a.RemoteAddr(), "error", err)
		})
		go a.Close() // TLS's farewell can wait seconds for a peer that does not read.
	}
}
