package restrictions

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A header says that a client has dialled an address of the proxy's. These tests stand in for the proxy themselves,
// since Debian's nginx sends only version 1.
type header func(client, dialled netip.AddrPort) []byte

var headers = map[string]header{
	"v1": func(client, dialled netip.AddrPort) []byte {
		return fmt.Appendf(nil, "PROXY TCP4 %s %s %d %d\r\n", client.Addr(), dialled.Addr(), client.Port(), dialled.Port())
	},
	"v2": func(client, dialled netip.AddrPort) []byte {
		const signature, proxiedTCP4, length = "\r\n\r\n\x00\r\nQUIT\n", "\x21\x11", "\x00\x0c"
		addresses := slices.Concat([]byte(signature+proxiedTCP4+length), client.Addr().AsSlice(), dialled.Addr().AsSlice())
		return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(addresses, client.Port()), dialled.Port())
	},
}

// startProxiedScenario has two brokers, of which broker 1 leads. Its gateway advertises ports that nothing is bound to.
func startProxiedScenario(t *testing.T) (s *scenario, advertised testbed.Ports) {
	t.Helper()
	s = planScenario(t, closingAfter(0)).allowOnly(home)
	advertised = testbed.NewPorts(t)
	s.cluster.AddBroker(1)
	testbed.Must(t, s.cluster.MoveTopicPartition(sourceTopic, 0, 1))
	s.config.Listener = testbed.With(s.back.ListenerBehind(advertised), testbed.TrustProxy())
	return s.start(t, testbed.Run), advertised
}

func (h header) connect(t *testing.T, peer, client testbed.Host, dialled, address string) *testbed.Conn {
	t.Helper()
	conn := peer.Connect(t, address, nil)
	_, err := conn.Write(h(netip.MustParseAddrPort(string(client)+":40000"), netip.MustParseAddrPort(dialled)))
	testbed.Must(t, err)
	return conn
}

func TestATrustedHeaderGivesTheClientsAddressAndThePortStillChoosesTheBroker(t *testing.T) {
	t.Parallel()
	s, advertised := startProxiedScenario(t)
	for name, header := range headers {
		for broker, want := range []error{kerr.NotLeaderForPartition, nil} {
			conn := header.connect(t, testbed.ProxyHost, home, advertised.Broker(int32(broker)), s.back.Broker(int32(broker)))
			testbed.Must(t, conn.Authenticate(acme, 1))
			wantError(t, fmt.Sprint(name, ": a write to broker ", broker), produce(conn), want)
		}
		conn := header.connect(t, testbed.ProxyHost, otherHost, advertised.Bootstrap(), s.back.Bootstrap())
		wantError(t, name+": a client outside allowFrom", conn.Authenticate(acme, 1), kerr.SaslAuthenticationFailed)
	}
}

func TestAHeaderFromAnUntrustedPeerGetsNoAnswer(t *testing.T) {
	t.Parallel()
	s, advertised := startProxiedScenario(t)
	for name, header := range headers {
		conn := header.connect(t, otherHost, home, advertised.Bootstrap(), s.back.Bootstrap())
		testbed.Must(t, conn.Send(&kmsg.ApiVersionsRequest{}))
		if answer := conn.AwaitClose(t); len(answer) > 0 {
			t.Errorf("%s: got %q", name, answer)
		}
	}
}
