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
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/expiry"
)

// certificateCheckInterval is how soon renewed files are noticed.
const certificateCheckInterval = time.Second

var errRenewed = errors.New("the gateway's certificate was renewed")

// certificate is one that the gateway presents to its control planes.
type certificate struct {
	member *certs.Member
	tls    *tls.Config
	// inUse ends when the certificate is replaced, which closes every connection that was made with it.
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
func (s *Streams) loadCertificate() (err error) {
	if s.join.GetStandalone() {
		s.certificate.Store(newCertificate(nil, nil))
		return nil
	}
	s.files, err = certs.Files{Cert: s.join.GetCert(), Key: s.join.GetKey(), CA: s.join.GetCa()}.Follow()
	if err != nil {
		return err
	}
	s.initial, _ = s.files.Current()
	s.trusted = s.initial
	s.certificate.Store(newCertificate(s.files, s.initial))
	return nil
}

// watchCertificate switches to each renewed certificate, and logs once if it cannot.
func (s *Streams) watchCertificate(ctx context.Context) {
	for s.sleep(ctx, certificateCheckInterval) {
		problem := ""
		err := s.renew(ctx)
		if err != nil {
			problem = strings.ToValidUTF8(err.Error(), "?")
		}
		before := s.renewalError.Swap(&problem)
		if problem != "" && (before == nil || *before == "") {
			s.gateway.Log.Warn("the gateway's certificate files cannot be used, so it keeps the certificate that it has", "error", err)
		}
	}
}

func (s *Streams) renew(ctx context.Context) error {
	member, err := s.files.Current()
	s.updateTrust(member)
	current := s.certificate.Load()
	switch {
	case err != nil:
		return err
	case member.SameChain(current.member):
		return nil
	case s.join.GetGroup() != "" && member.Name != s.join.GetGroup():
		return fmt.Errorf("%s is for group %q, and the bootstrap for %q", s.join.GetCert(), member.Name, s.join.GetGroup())
	}
	next := newCertificate(s.files, member)
	err = s.tryCertificate(ctx, next)
	if err != nil {
		return err
	}
	s.certificate.Swap(next).retire()
	leaf := member.Certificate.Leaf
	s.gateway.Log.Info("the gateway uses its renewed certificate", "serial", certs.FormatSerial(leaf.SerialNumber), "expires", leaf.NotAfter)
	return nil
}

// updateTrust closes every connection when an authority is removed, because only a handshake verifies a control plane's
// certificate.
func (s *Streams) updateTrust(member *certs.Member) {
	before := s.trusted
	s.trusted = member
	if member.DropsAuthorityOf(before) {
		s.certificate.Swap(newCertificate(s.files, s.certificate.Load().member)).retire()
		s.gateway.Log.Info("an authority is no longer trusted, so the gateway connects to its control planes again")
	}
}

// tryCertificate asks the control planes, since only they know whom they trust. All that are connected must accept it.
// If none is, one that does is enough.
func (s *Streams) tryCertificate(ctx context.Context, c *certificate) error {
	up, down := s.addresses()
	for _, address := range up {
		err := s.probe(ctx, address, c)
		if err != nil {
			return err
		}
	}
	if len(up) > 0 {
		return nil
	}
	err := errors.New("no control plane's address is known")
	for _, address := range down {
		err = s.probe(ctx, address, c)
		if err == nil {
			break
		}
	}
	return err
}

func (s *Streams) probe(ctx context.Context, address string, c *certificate) error {
	conn, err := controlplaneconn.Dial(address, c.tls)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, controlplaneconn.ConnectTimeout)
	defer cancel()
	_, err = api.NewLineServiceClient(conn).Locate(ctx, &api.LocateRequest{Id: s.join.GetId()})
	if err != nil {
		return fmt.Errorf("the control plane at %s has not accepted %s: %w", address, s.join.GetCert(), err)
	}
	return nil
}

// certificateProblems are for the gateway's report.
func (s *Streams) certificateProblems() (problems []string) {
	if problem := s.renewalError.Load(); problem != nil && *problem != "" {
		problems = append(problems, "it keeps its former certificate: "+*problem)
	}
	if s.join.GetAdsDescriptor() == 0 && s.certificate.Load().member != s.initial {
		problems = append(problems, fmt.Sprintf("its Envoy keeps the certificate that it started with, which expires at %s; write the bootstrap again, and restart it",
			s.initial.Certificate.Leaf.NotAfter.Format(time.RFC3339)))
	}
	return problems
}

// Expiries lists the certificate in use and the authorities that the gateway trusts.
func (s *Streams) Expiries() []expiry.Item {
	if s.files == nil {
		return nil
	}
	presented := s.certificate.Load().member
	if s.join.GetAdsDescriptor() == 0 {
		presented = s.initial
	}
	trusted, _ := s.files.Current()
	return append(presented.CertificateExpiry(), trusted.AuthorityExpiries()...)
}
