package e2e

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	authenticationDeadline    = 10 * time.Second
	unauthenticatedFrameLimit = 16 << 10
)

func TestEveryMechanismWorksAfterEitherHandshake(t *testing.T) {
	t.Parallel()
	gateway, ports := runGateway(t, startCluster(t, 1).Settings())
	for _, mechanism := range testbed.Mechanisms() {
		for handshake := range int16(2) {
			t.Run(fmt.Sprintf("%s after v%d", mechanism, handshake), func(t *testing.T) {
				conn := testbed.Connect(t, ports.Broker(0), nil)
				testbed.Must(t, conn.Authenticate(testbed.As(mechanism, acme.Username), handshake))
				testbed.Must(t, produce(conn, 0, []byte("authenticated")))

				for _, wrong := range wrongCredentials(mechanism) {
					err := testbed.Connect(t, ports.Broker(0), nil).Authenticate(wrong, handshake)
					// Bare tokens have no room for an error code.
					if err == nil || handshake == 1 && !errors.Is(err, kerr.SaslAuthenticationFailed) {
						t.Errorf("authenticating as %v gave %v", wrong, err)
					}
				}
			})
		}
	}
	if log := gateway.Log(); strings.Contains(log, acme.Password) {
		t.Errorf("the log holds a password:\n%s", log)
	}
}

func TestUnauthenticatedClientsOpenNoBrokerConnection(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 1)
	_, ports := runGateway(t, cluster.Settings())

	wantNoBrokerConnection(t, cluster, ports, func(address string) { failToAuthenticate(t, address) })
}

// wantNoBrokerConnection calls visit on the bootstrap port and on a broker's port, and then connects one good client.
// The gateway's directory has connections of its own, so one round without any of those is enough.
func wantNoBrokerConnection(t *testing.T, cluster *testbed.Fake, ports testbed.Ports, visit func(address string)) {
	t.Helper()
	const rounds = 5
	var opened int
	for range rounds {
		before := cluster.Accepted()
		visit(ports.Bootstrap())
		visit(ports.Broker(0))
		testbed.Must(t, produce(authenticate(t, ports.Broker(0), nil), 0, []byte("authenticated")))
		opened = cluster.Accepted() - before
		if opened == 1 {
			return
		}
	}
	t.Errorf("the broker took %d connections, want only that of the good client", opened)
}

func failToAuthenticate(t *testing.T, address string) {
	t.Helper()
	testbed.Connect(t, address, nil)

	handshaking := testbed.Connect(t, address, nil)
	testbed.MustAsk[*kmsg.ApiVersionsResponse](t, handshaking, &kmsg.ApiVersionsRequest{})
	testbed.MustAsk[*kmsg.SASLHandshakeResponse](t, handshaking, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})

	if produce(testbed.Connect(t, address, nil), 0, []byte("no authentication")) == nil {
		t.Fatal("a client wrote without authenticating")
	}
	for _, wrong := range wrongCredentials(testbed.Plain) {
		conn := testbed.Connect(t, address, nil)
		if conn.Authenticate(wrong, 1) == nil || produce(conn, 0, []byte("failed authentication")) == nil {
			t.Fatalf("%v was let in", wrong)
		}
	}
}

func TestOnlyUnauthenticatedClientsAreClosedAtTheDeadline(t *testing.T) {
	t.Parallel()
	_, ports := runGateway(t, startCluster(t, 1).Settings())
	authenticated := authenticate(t, ports.Broker(0), nil)

	start := time.Now()
	silent := testbed.Connect(t, ports.Broker(0), nil)
	halfway := testbed.Connect(t, ports.Broker(0), nil)
	testbed.MustAsk[*kmsg.SASLHandshakeResponse](t, halfway, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})

	for _, conn := range []*testbed.Conn{silent, halfway} {
		conn.AwaitClose(t)
		if took := time.Since(start); took < authenticationDeadline-time.Second || took > 2*authenticationDeadline {
			t.Errorf("closed after %v, want %v", took, authenticationDeadline)
		}
	}
	testbed.Must(t, produce(authenticated, 0, []byte("still here")))
}

func TestAnOversizedFirstFrameIsRefusedByItsLength(t *testing.T) {
	t.Parallel()
	gateway, _ := runGateway(t, startCluster(t, 1).Settings())
	for _, size := range []uint32{unauthenticatedFrameLimit + 1, 1<<31 - 1, 1<<32 - 1} {
		start := time.Now()
		conn := testbed.Connect(t, gateway.Address, nil)
		header := conn.Frame(&kmsg.ApiVersionsRequest{})
		binary.BigEndian.PutUint32(header, size)
		_, err := conn.Write(header)
		testbed.Must(t, err)

		if answer := conn.AwaitClose(t); len(answer) > 0 {
			t.Errorf("a frame of %d bytes was answered with %q", size, answer)
		}
		if took := time.Since(start); took >= authenticationDeadline-time.Second {
			t.Errorf("a frame of %d bytes was awaited until the deadline", size)
		}
	}
}

func TestClientCaAdmitsOnlyItsOwnCertificates(t *testing.T) {
	t.Parallel()
	server := testbed.NewAuthority(t)
	partners := testbed.NewAuthority(t)
	unknownAuthority := testbed.NewAuthority(t)
	settings := testbed.With(server.Settings("127.0.0.1"), testbed.Object{"clientCa": partners.Reference()})
	listener := testbed.With(testbed.NewPorts(t).Listener(), testbed.Object{"tls": settings})
	gateway := testbed.Run(t, publish(startCluster(t, 1).Settings(), listener))
	certifiedBy := func(authority *testbed.Authority) *tls.Config {
		config := server.TLS()
		config.Certificates = authority.TLS("acme.example.test").Certificates
		return config
	}

	roundTrip(t, gateway.Address, kgo.DialTLSConfig(certifiedBy(partners)))

	for name, config := range map[string]*tls.Config{"no certificate": server.TLS(), "another authority's": certifiedBy(unknownAuthority), "no TLS": nil} {
		// In TLS 1.3 the client learns of a refusal only when it reads.
		if conn, err := testbed.Dial(gateway.Address, config); err == nil {
			if conn.Authenticate(acme, 1) == nil {
				t.Errorf("a client with %s authenticated", name)
			}
			_ = conn.Close()
		}
	}
}

func wrongCredentials(mechanism string) []testbed.Credential {
	return []testbed.Credential{
		{Mechanism: mechanism, Username: acme.Username, Password: acme.Password + "x"},
		{Mechanism: mechanism, Username: "nobody", Password: acme.Password},
	}
}
