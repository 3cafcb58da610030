package main

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func credentialOf(username string) testbed.Credential {
	return testbed.Credential{Mechanism: testbed.ScramSHA512, Username: username, Password: password}
}

// authenticate tries one of the examples' addresses until it admits the user.
func (s *shell) authenticate(address, username string, config *tls.Config) (conn *testbed.Conn) {
	s.t.Helper()
	testbed.Eventually(s.t, func() (err error) {
		conn, err = testbed.Dial(s.localize(address), config)
		if err != nil {
			return err
		}
		if err := conn.Authenticate(credentialOf(username), 1); err != nil {
			return errors.Join(err, conn.Close())
		}
		return nil
	})
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *shell) wantOpen(conn *testbed.Conn) {
	s.t.Helper()
	testbed.MustAsk[*kmsg.MetadataResponse](s.t, conn, testbed.MetadataRequest(9, "orders"))
}

func TestRunFollowsTheFileAndKeepsTheLastGoodOne(t *testing.T) {
	s := newShell(t)
	gateway, _ := s.startGateway()
	conn := s.authenticate("127.0.0.1:9192", "acme", nil)
	s.edit("    consume: {}", "    consume: {}}")
	gateway.await("keeping the last good configuration")
	s.edit("    consume: {}}", "    consume: {quota: {bytesPerSecond: 1000000}}")
	gateway.await("reloaded the configuration")
	s.roundTrip("acme", password)
	s.wantOpen(conn)
	s.edit("username: acme,", "username: acme-2,")
	conn.AwaitClose(t)
	s.roundTrip("acme-2", password)
}

func TestARenewedCertificateIsServedAndDropsNobody(t *testing.T) {
	const renew = "headgate certs --name 127.0.0.1 --dir examples/tls --force"
	s := newShell(t)
	s.edit("        bind:", "        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}\n        bind:")
	s.run(renew, exitOK)
	s.startGateway()
	trust := s.trusting("examples/tls/ca.pem")
	serial := func(conn *testbed.Conn) string {
		return conn.Conn.(*tls.Conn).ConnectionState().PeerCertificates[0].SerialNumber.String()
	}
	old := s.authenticate("127.0.0.1:9192", "acme", trust)
	s.run(renew, exitOK)
	testbed.Eventually(t, func() error {
		conn := testbed.Connect(t, old.RemoteAddr().String(), trust)
		defer conn.Close()
		if serial(conn) == serial(old) {
			return errors.New("the old certificate is still served")
		}
		return nil
	})
	s.wantOpen(old)
}

// Envoy binds no port twice, so each of these changes needs the old listener's sockets.
func TestAListenerThatIsReplacedOnItsOwnPortsDrainsAndServesAgain(t *testing.T) {
	s := newShell(t)
	s.startGateway()
	for _, change := range [][2]string{
		{"brokerIds: 0-3", "brokerIds: 0-2"},
		{"brokerIds: 0-2", "brokerIds: 0-3"},
		{"public:", "partners:"},
		{"        bind:", "        proxyProtocol: {trusted: [127.0.0.9]}\n        bind:"},
	} {
		conn := s.authenticate("127.0.0.1:9192", "acme", nil)
		s.edit(change[0], change[1])
		conn.AwaitClose(t)
		s.roundTrip("acme", password)
	}
}

func TestAListenerWhosePortIsTakenStartsOnceItIsFree(t *testing.T) {
	s := newShell(t)
	s.edit("brokerIds: 0-3", "brokerIds: 0-2")
	gateway, _ := s.startGateway()
	other, err := net.Listen("tcp", s.localize("127.0.0.1:9196"))
	testbed.Must(t, err)
	s.edit("brokerIds: 0-2", "brokerIds: 0-3")
	gateway.await("a gateway has refused a listener.*Address already in use")
	testbed.Must(t, other.Close())
	s.authenticate("127.0.0.1:9192", "acme", nil)
	s.roundTrip("acme", password)
}

// fetchInFlight has a long poll waiting at the broker of the source's first partition.
func (s *shell) fetchInFlight() (*testbed.Conn, *kmsg.FetchRequest) {
	testbed.Must(s.t, s.cluster.MoveTopicPartition(source, 0, 0))
	waiting := make(chan struct{})
	s.cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.cluster.DropControl()
		close(waiting)
		return nil, nil, false
	})
	conn := s.authenticate("127.0.0.1:9193", "acme", nil)
	fetch := testbed.FetchRequest(12, testbed.Topic{Name: "orders"}, 0, 0)
	fetch.MaxWaitMillis, fetch.MinBytes = int32(time.Minute.Milliseconds()), 1
	testbed.Must(s.t, conn.Send(fetch))
	<-waiting
	return conn, fetch
}

func TestSIGTERMFailsReadinessAndDeliversPendingResponsesBeforeTheGatewayStops(t *testing.T) {
	s := newShell(t)
	admin := testbed.Loopback(testbed.FreePorts(t, 1))
	s.edit("    listeners:", "    admin: {bind: "+admin+"}\n    listeners:")
	gateway, _ := s.startGateway()
	conn, fetch := s.fetchInFlight()
	gateway.signal(syscall.SIGTERM)
	gateway.await("draining")
	response, err := http.Get("http://" + admin + "/readyz")
	testbed.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("/readyz answers %s", response.Status)
	}
	inside := testbed.Connect(t, s.cluster.ListenAddrs()[0], nil)
	testbed.Must(t, inside.Produce(testbed.ProduceRequest(12, testbed.Topic{Name: source}, 0, testbed.Batch([]byte("ends the poll")))))
	_, err = testbed.Receive[*kmsg.FetchResponse](conn, fetch)
	testbed.Must(t, err)
	conn.AwaitClose(t)
	if printed := gateway.wait(exitOK); strings.Contains(printed, "has not drained") {
		t.Error(printed)
	}
}

func TestADrainEndsAtItsTimeout(t *testing.T) {
	s := newShell(t)
	gateway := s.start(runMinimal + " --drain-timeout 100ms")
	gateway.await("is ready")
	s.fetchInFlight()
	gateway.signal(syscall.SIGTERM)
	gateway.wait(exitOK, "has not drained after 100ms")
}

func TestAnEnvoyThatDiesWhileItDrainsIsReported(t *testing.T) {
	s := newShell(t)
	gateway, envoyPID := s.startGateway()
	s.fetchInFlight()
	gateway.signal(syscall.SIGTERM)
	gateway.await("draining")
	testbed.Must(t, syscall.Kill(envoyPID, syscall.SIGKILL))
	gateway.wait(exitDied, "Envoy died")
}
