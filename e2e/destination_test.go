package e2e

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// Envoy's original-destination cluster dials whatever a PROXY header names, unless the filter has named a broker first.
// The header here names a cluster of the test's own, which no gateway is configured for.
func TestAPROXYHeaderCannotChooseWhereEnvoyDials(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 1)
	decoy := startCluster(t, 1)
	ports := testbed.NewPorts(t)
	testbed.Run(t, publish(cluster.Settings(), testbed.With(ports.Listener(), testbed.TrustProxy())))

	for _, address := range []string{ports.Bootstrap(), ports.Broker(0)} {
		for name, behave := range map[string]func(*testbed.Conn){
			"nothing":                 func(*testbed.Conn) {},
			"half a frame":            func(conn *testbed.Conn) { _, _ = conn.Write([]byte{0, 0, 0, 20, 0}) },
			"not Kafka":               func(conn *testbed.Conn) { _, _ = conn.Write([]byte("GET / HTTP/1.0\r\n\r\n")) },
			"ApiVersions":             func(conn *testbed.Conn) { _ = conn.Send(&kmsg.ApiVersionsRequest{}) },
			"a failed authentication": func(conn *testbed.Conn) { _ = conn.Authenticate(wrongCredentials(testbed.Plain)[0], 1) },
			"an authentication":       func(conn *testbed.Conn) { testbed.Must(t, conn.Authenticate(acme, 1)) },
			"an authentication and write": func(conn *testbed.Conn) {
				testbed.Must(t, conn.Authenticate(acme, 1))
				testbed.Must(t, produce(conn, 0, nil))
			},
		} {
			conn := connectTowards(t, address, decoy)
			behave(conn)
			_ = conn.CloseWrite()
			conn.AwaitClose(t)
			if decoy.Accepted() > 0 {
				t.Fatalf("after %s and a half-close, Envoy dialled the address in the header", name)
			}
		}
	}

	t.Run("control: without the filter it can", func(t *testing.T) {
		config := publish(cluster.Settings(), testbed.With(testbed.NewPorts(t).Listener(), testbed.TrustProxy()))
		bare := testbed.RunEdited(t, config, func(listener testbed.Object) { testbed.KeepOnlyTCPProxy(t, listener) })
		testbed.MustAsk[*kmsg.ApiVersionsResponse](t, connectTowards(t, bare.Address, decoy), &kmsg.ApiVersionsRequest{})
		if got := decoy.Accepted(); got != 1 {
			t.Errorf("the decoy took %d connections, want only this one", got)
		}
	})
}

func TestABareHalfCloseEndsTheConnectionAndReachesNoBroker(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 1)
	_, ports := runGateway(t, cluster.Settings())

	wantNoBrokerConnection(t, cluster, ports, func(address string) {
		conn := testbed.Connect(t, address, nil)
		testbed.Must(t, conn.CloseWrite())
		if answer := conn.AwaitClose(t); len(answer) > 0 {
			t.Fatalf("got %q", answer)
		}
	})
}

func connectTowards(t *testing.T, address string, decoy *testbed.Fake) *testbed.Conn {
	t.Helper()
	destination := netip.MustParseAddrPort(decoy.ListenAddrs()[0])
	conn := testbed.ProxyHost.Connect(t, address, nil)
	_, err := fmt.Fprintf(conn, "PROXY TCP4 127.0.0.1 %s 40000 %d\r\n", destination.Addr(), destination.Port())
	testbed.Must(t, err)
	return conn
}
