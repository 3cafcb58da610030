package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A setup says how a case's proxies differ from the default, which is plaintext, two workers and every restriction.
type setup struct {
	tls, oneWorker bool
	// control puts a second tcp_proxy in the gateway's place.
	control bool
	// passThrough puts tcp_proxy behind the pass-through module in the gateway's place.
	passThrough bool
	// unrestricted leaves out quotas and the audit log, and has the default limits.
	unrestricted bool
	ledger       bool
	// advertised has the broker advertise tcp_proxy's address, without which real clients would bypass it.
	advertised bool
	// mechanism is how clients authenticate. The default is PLAIN.
	mechanism string
	// shortLived says that connections are short-lived, so the gateway's close delay is turned off.
	shortLived        bool
	idleSubscriptions int
}

func (s setup) transport() string {
	if s.tls {
		return "tls"
	}
	return "plain"
}

func (s setup) workers() int {
	if s.oneWorker {
		return 1
	}
	return testbed.Workers
}

// A proxy is one Envoy process in front of the broker.
type proxy struct {
	*testbed.Gateway

	// isGateway says that it is a gateway: clients authenticate and use the virtual names.
	isGateway bool
	// leader is the proxy's address for the broker, and broker is the broker's own address.
	leader, broker string
	// admin is a gateway's admin address.
	admin string
	// authority and tls are nil for plaintext.
	authority *testbed.Authority
	tls       *tls.Config
	// credential is nil where clients use no SASL.
	credential *testbed.Credential
}

// enableTLS returns a listener's TLS settings, and gives the proxy's clients the matching configuration.
func (p *proxy) enableTLS(t testbed.T, s setup) testbed.Object {
	p.authority = testbed.NewAuthority(t)
	settings := p.authority.Settings("127.0.0.1")
	p.tls = p.authority.TLS()
	if s.mechanism == byCertificate {
		settings["clientCa"] = p.authority.Reference()
		p.tls = p.authority.ClientTLS(x509.Certificate{DNSNames: []string{certificateName}})
	}
	return settings
}

// nameOf returns a topic's name as this proxy's clients know it.
func (p *proxy) nameOf(wanted topic) string {
	if p.isGateway {
		return wanted.name
	}
	return wanted.source()
}

// ownTopic picks the first topic for a gateway and the second for tcp_proxy.
func (p *proxy) ownTopic(pair []topic) topic {
	if p.isGateway {
		return pair[0]
	}
	return pair[1]
}

// lookUp returns the topics as this proxy's clients know them.
func (p *proxy) lookUp(t testbed.T, conn *testbed.Conn, topics []topic) []testbed.Topic {
	var names []string
	for _, wanted := range topics {
		names = append(names, p.nameOf(wanted))
	}
	var found []testbed.Topic
	for _, listed := range testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(12, names...)).Topics {
		testbed.Must(t, kerr.ErrorForCode(listed.ErrorCode))
		found = append(found, testbed.Topic{Name: *listed.Topic, ID: listed.TopicID})
	}
	if len(found) != len(topics) {
		t.Fatalf("%d of %d topics are listed", len(found), len(topics))
	}
	return found
}

// dial returns an authenticated connection.
func (p *proxy) dial(address string) (*testbed.Conn, error) {
	conn, err := testbed.Dial(address, p.tls)
	if err != nil || p.credential == nil {
		return conn, err
	}
	if err := conn.Authenticate(*p.credential, 1); err != nil {
		return nil, errors.Join(fmt.Errorf("authenticating: %w", err), conn.Close())
	}
	return conn, nil
}

// connect returns a connection to the broker that lasts as long as the case.
func (p *proxy) connect(t testbed.T) *testbed.Conn {
	conn, err := p.dial(p.leader)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
