//go:build e2e

package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func (s *system) tls(serverName string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(s.t, filepath.Join(s.dir, "tls/ca.pem"))))
	return &tls.Config{RootCAs: roots, ServerName: serverName}
}

// client authenticates as billing. Every name that it dials leads to the gateway.
func (s *system) client(options ...kgo.Opt) *kgo.Client {
	config := s.tls("")
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		named := config.Clone()
		named.ServerName, _, _ = net.SplitHostPort(address)
		return (&tls.Dialer{Config: named}).DialContext(ctx, network, s.listener)
	}
	return testbed.NewClient(s.t, "bootstrap.kafka.example.com:9443", append(options, kgo.Dialer(dial), testbed.As(testbed.ScramSHA512, "billing").Option())...)
}

var errUnreachable = errors.New("the listener cannot be reached")

func (s *system) authenticate(credential testbed.Credential) (*testbed.Conn, error) {
	conn, err := testbed.Dial(s.listener, s.tls("bootstrap.kafka.example.com"))
	if err != nil {
		return nil, errors.Join(errUnreachable, err)
	}
	s.t.Cleanup(func() { conn.Close() })
	return conn, conn.Authenticate(credential, 1)
}

func (s *system) awaitAdmitted(credential testbed.Credential) (conn *testbed.Conn) {
	s.t.Helper()
	testbed.Eventually(s.t, func() (err error) {
		conn, err = s.authenticate(credential)
		return err
	})
	return conn
}

func (s *system) wantRefused(credential testbed.Credential) {
	s.t.Helper()
	if _, err := s.authenticate(credential); err == nil || errors.Is(err, errUnreachable) {
		s.t.Errorf("%s should be refused, and gets %v", credential.Username, err)
	}
}

func (s *system) wantResponse(conn *testbed.Conn) {
	s.t.Helper()
	testbed.MustAsk[*kmsg.MetadataResponse](s.t, conn, &kmsg.MetadataRequest{Version: 9})
}
