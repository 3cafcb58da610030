//go:build e2e

package fleet

import (
	"crypto/x509"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestARestartedControlPlaneSendsARefusedCertificateOnlyToGatewaysWithNone(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	listener := s.at("groups", external, "listeners", "main")
	s.publish("one", s.newSource(1), external)
	s.publish("two", s.newSource(1), external)
	s.subscribe("team", "one")
	s.start(1)
	old := s.join(external, "old")
	old.AwaitServing()
	observer := old.authenticate(t, "team")

	s.ControlPlanes[0].Kill()
	listener["tls"] = s.authority.Settings("other.example")
	s.grant("team", "one", "two")
	s.save()
	s.ControlPlanes[0].StartAgain()
	observer.awaitTopics("one", "two")
	old.authenticate(t, "team")
	testbed.Must(t, old.Ready())

	fresh := s.reach(external, s.JoinBare(external, "fresh"))
	fresh.tls.ServerName = "other.example"
	awaitAdmitted(t, fresh)
	if fresh.Ready() == nil {
		t.Error("a gateway whose only certificate is refused is ready")
	}

	listener["tls"] = s.authority.Settings("127.0.0.1", "renewed.example")
	s.save()
	for _, g := range []*gateway{old, fresh} {
		g.tls.ServerName = "renewed.example"
		awaitAdmitted(t, g)
		testbed.Eventually(t, g.Ready)
	}
}

func awaitAdmitted(t *testing.T, g *gateway) {
	t.Helper()
	testbed.Eventually(t, func() error {
		_, err := g.try(t, g.ports.Bootstrap(), testbed.As(testbed.ScramSHA256, "team"))
		return err
	})
}

func TestConnectionsEndWhenClientCaLosesAnAuthorityAndNotWhenItGainsOne(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	stays := testbed.NewAuthority(t)
	goes := testbed.NewAuthority(t)
	trust := func(authorities ...*testbed.Authority) {
		var bundle []byte
		for _, authority := range authorities {
			text, err := os.ReadFile(authority.File)
			testbed.Must(t, err)
			bundle = slices.Concat(bundle, text)
		}
		s.at("groups", external, "listeners", "main", "tls")["clientCa"] = testbed.Secret(t, bundle)
	}
	trust(goes)
	s.publish("one", s.newSource(1), external)
	s.publish("two", s.newSource(1), external)
	s.subscribe("team", "one")
	s.start(1)
	member := s.Join(external, "one")
	member.AwaitServing()
	under := func(authority *testbed.Authority) *gateway {
		g := s.reach(external, member)
		g.tls.Certificates = authority.ClientTLS(x509.Certificate{DNSNames: []string{"app"}}).Certificates
		return g
	}
	open := under(goes).authenticate(t, "team")

	trust(stays, goes)
	s.grant("team", "one", "two")
	s.save()
	open.awaitTopics("one", "two")
	under(stays).authenticate(t, "team")
	open.topics()

	trust(stays)
	s.save()
	testbed.Eventually(t, func() error {
		_, err := testbed.Ask[*kmsg.MetadataResponse](open.Conn, testbed.MetadataRequest(12))
		if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return errors.New("the connection is still open")
		}
		return nil
	})
	_, err := under(goes).try(t, s.ports[external].Bootstrap(), testbed.As(testbed.ScramSHA256, "team"))
	if err == nil {
		t.Error("a client under the removed authority is admitted")
	}
	under(stays).authenticate(t, "team").awaitTopics("one", "two")
}
