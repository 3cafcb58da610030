package controlstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/expiry"
)

// certificateCheckInterval is how soon renewed files are noticed.
const certificateCheckInterval = time.Second

var errRenewed = errors.New("the gateway's certificate was renewed")

// certificate is one that the gateway presents to its control planes.
type certificate struct {
	member *certs.Member
	tls    *tls.Config
	// inUse ends when another takes its place, and with it every connection that was made with this one.
	inUse  context.Context
	retire context.CancelFunc
}

func newCertificate(files *certs.Follower, member *certs.Member) *certificate {
	c := &certificate{member: member}
	if files != nil {
		c.tls = files.ClientTLS(func() *tls.Certificate { return &member.Certificate })
	}
	c.inUse, c.retire = context.WithCancel(context.Background())
	return c
}

// loadCertificate leaves a standalone gateway, which has no TLS, with an empty one.
func (l *Streams) loadCertificate() (err error) {
	if l.join.GetStandalone() {
		l.certificate.Store(newCertificate(nil, nil))
		return nil
	}
	l.files, err = certs.Files{Cert: l.join.GetCert(), Key: l.join.GetKey(), CA: l.join.GetCa()}.Follow()
	if err != nil {
		return err
	}
	l.first, _ = l.files.Current()
	l.trusted = l.first
	l.certificate.Store(newCertificate(l.files, l.first))
	return nil
}

// followCertificate takes up each renewal, and logs once why one cannot be.
func (l *Streams) followCertificate(ctx context.Context) {
	for l.pause(ctx, certificateCheckInterval) {
		fault := ""
		err := l.renew(ctx)
		if err != nil {
			fault = strings.ToValidUTF8(err.Error(), "?")
		}
		before := l.renewalFault.Swap(&fault)
		if fault != "" && (before == nil || *before == "") {
			l.gateway.Log.Warn("the gateway's certificate files cannot be used, so it keeps the certificate that it has", "error", err)
		}
	}
}

func (l *Streams) renew(ctx context.Context) error {
	member, err := l.files.Current()
	l.trust(member)
	current := l.certificate.Load()
	switch {
	case err != nil:
		return err
	case member.SameChain(current.member):
		return nil
	case l.join.GetGroup() != "" && member.Name != l.join.GetGroup():
		return fmt.Errorf("%s is for group %q, and the bootstrap for %q", l.join.GetCert(), member.Name, l.join.GetGroup())
	}
	next := newCertificate(l.files, member)
	err = l.tryCertificate(ctx, next)
	if err != nil {
		return err
	}
	l.certificate.Swap(next).retire()
	leaf := member.Certificate.Leaf
	l.gateway.Log.Info("the gateway uses its renewed certificate", "serial", certs.FormatSerial(leaf.SerialNumber), "expires", leaf.NotAfter)
	return nil
}

// trust ends every connection once an authority is taken out, since only a handshake checks a control plane's certificate.
func (l *Streams) trust(member *certs.Member) {
	before := l.trusted
	l.trusted = member
	if member.DropsAuthorityOf(before) {
		l.certificate.Swap(newCertificate(l.files, l.certificate.Load().member)).retire()
		l.gateway.Log.Info("an authority is no longer trusted, so the gateway connects to its control planes again")
	}
}

// tryCertificate asks the control planes, since only they know whom they trust. All that are connected must accept it.
// If none is, one that does is enough.
func (l *Streams) tryCertificate(ctx context.Context, c *certificate) error {
	up, down := l.addresses()
	for _, address := range up {
		err := l.probe(ctx, address, c)
		if err != nil {
			return err
		}
	}
	if len(up) > 0 {
		return nil
	}
	err := errors.New("no control plane's address is known")
	for _, address := range down {
		err = l.probe(ctx, address, c)
		if err == nil {
			break
		}
	}
	return err
}

func (l *Streams) probe(ctx context.Context, address string, c *certificate) error {
	conn, err := Dial(address, c.tls)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err = api.NewLineServiceClient(conn).Locate(ctx, &api.LocateRequest{Id: l.join.GetId()})
	if err != nil {
		return fmt.Errorf("the control plane at %s has not accepted %s: %w", address, l.join.GetCert(), err)
	}
	return nil
}

// certificateProblems are for the gateway's report.
func (l *Streams) certificateProblems() (problems []string) {
	if fault := l.renewalFault.Load(); fault != nil && *fault != "" {
		problems = append(problems, "it keeps its former certificate: "+*fault)
	}
	if l.join.GetAdsDescriptor() == 0 && l.certificate.Load().member != l.first {
		problems = append(problems, fmt.Sprintf("its Envoy keeps the certificate that it started with, which expires at %s; write the bootstrap again, and restart it",
			l.first.Certificate.Leaf.NotAfter.Format(time.RFC3339)))
	}
	return problems
}

// Expiries lists the certificate in use and the authorities that the gateway trusts.
func (l *Streams) Expiries() []expiry.Item {
	if l.files == nil {
		return nil
	}
	presented := l.certificate.Load().member
	if l.join.GetAdsDescriptor() == 0 {
		presented = l.first
	}
	trusted, _ := l.files.Current()
	return append(presented.CertificateExpiry(), trusted.AuthorityExpiries()...)
}
