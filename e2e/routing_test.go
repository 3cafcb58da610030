package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func TestPortsRouting(t *testing.T) {
	t.Parallel()
	starts := map[string]func(testbed.T, testbed.Config) *testbed.Gateway{
		"headgate run":        testbed.Run,
		"render and envoy -c": testbed.RunRendered,
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			ports := testbed.NewPorts(t)
			gateway := start(t, publish(startCluster(t, 3).Settings(), ports.Listener()))

			wantAdvertised(t, authenticate(t, gateway.Address, nil), ports.Broker(0), ports.Broker(1), ports.Broker(2))
			roundTrip(t, gateway.Address)
		})
	}
}

func TestPortsRoutingAdvertisesThePortsOfAProxyInFront(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	front := testbed.NewPorts(t)
	back := testbed.NewPorts(t)
	listener := testbed.With(back.ListenerBehind(front), testbed.Object{"tls": authority.Settings("127.0.0.1")})
	testbed.Run(t, publish(startCluster(t, 3).Settings(), listener))
	testbed.NewTap(t, authority).ForwardPorts(front, back)

	wantAdvertised(t, authenticate(t, front.Bootstrap(), authority.TLS()), front.Broker(0), front.Broker(1), front.Broker(2))
	roundTrip(t, front.Bootstrap(), kgo.DialTLSConfig(authority.TLS()))
}

func TestSNIRouting(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	gateway := testbed.Run(t, publish(startCluster(t, 3).Settings(), sniListener(t, authority)))

	wantAdvertised(t, authenticate(t, gateway.Address, serverName(authority, "kafka.example.test")),
		"b0.default.example.test:9092", "b1.default.example.test:9092", "b2.default.example.test:9092")

	// The dialer does what DNS and a load balancer would.
	roundTrip(t, "kafka.example.test:9092", kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		return (&tls.Dialer{Config: serverName(authority, host)}).DialContext(ctx, network, gateway.Address)
	}))
}

func TestSidecarRouting(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 3)
	port := strconv.Itoa(testbed.FreePorts(t, 1))
	var sidecars []string
	for id, broker := range cluster.ListenAddrs() {
		gateway := testbed.Run(t, publish(cluster.Settings(), testbed.Object{
			"bind":    fmt.Sprintf("127.0.78.1%d:%s", id, port),
			"sidecar": testbed.Object{"broker": broker, "brokers": "127.0.78.1{id}:" + port},
		}))
		sidecars = append(sidecars, gateway.Address)
	}

	wantAdvertised(t, authenticate(t, sidecars[1], nil), sidecars...)
	roundTrip(t, sidecars[1])
}

func TestSidecarAdvertisesItsBrokersOwnHost(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 1)
	port := strconv.Itoa(testbed.FreePorts(t, 1))
	gateway := testbed.Run(t, publish(cluster.Settings(), testbed.Object{
		"bind":    net.JoinHostPort(testbed.BrokerHost, port),
		"sidecar": testbed.Object{"broker": cluster.ListenAddrs()[0], "brokers": "{host}:" + port},
	}))

	wantAdvertised(t, authenticate(t, gateway.Address, nil), gateway.Address)
	roundTrip(t, gateway.Address)
}

func TestABrokerIsReachedStraightAfterARestart(t *testing.T) {
	t.Parallel()
	t.Run("ports", func(t *testing.T) {
		gateway, ports := runGateway(t, startCluster(t, 3).Settings())
		for id := range int32(3) {
			gateway.Restart()
			conn := authenticate(t, ports.Broker(id), nil)
			testbed.Must(t, produce(conn, id, []byte("first request")))
			testbed.Must(t, conn.Close())
		}
	})
	t.Run("sni", func(t *testing.T) {
		authority := testbed.NewAuthority(t)
		gateway := testbed.Run(t, publish(startCluster(t, 3).Settings(), sniListener(t, authority)))
		for id := range int32(3) {
			gateway.Restart()
			conn := authenticate(t, gateway.Address, serverName(authority, fmt.Sprintf("b%d.default.example.test", id)))
			testbed.Must(t, produce(conn, id, []byte("first request")))
			testbed.Must(t, conn.Close())
		}
	})
}

func TestABrokerAddedToTheClusterIsReached(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 2)
	gateway, ports := runGateway(t, cluster.Settings())
	roundTrip(t, gateway.Address)

	cluster.AddBroker(2)
	testbed.Must(t, cluster.MoveTopicPartition(sourceTopic, 2, 2))

	testbed.Must(t, produce(authenticate(t, ports.Broker(2), nil), 2, []byte("to the new broker")))
	// A new client, because kfake tells one that reads across a leader move that the log was cut.
	roundTrip(t, gateway.Address)
}

func TestABrokerOutsideBrokerIdsIsReportedAndKeptHidden(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 1)
	gateway, _ := runGateway(t, cluster.Settings())
	conn := authenticate(t, gateway.Address, nil)

	cluster.AddBroker(41)

	for _, broker := range askMetadata(t, conn).Brokers {
		if broker.Host == testbed.BrokerHost {
			t.Errorf("broker %d is advertised at its real address", broker.NodeID)
		}
	}
	gateway.AwaitLog(`level=ERROR.*brokerIds.*\b41\b`)
}

func sniListener(t *testing.T, authority *testbed.Authority) testbed.Object {
	t.Helper()
	return testbed.Object{
		"bind": testbed.Loopback(testbed.FreePorts(t, 1)),
		"sni":  testbed.Object{"brokers": "b{id}.{zone}.example.test:9092"},
		"tls":  authority.Settings("kafka.example.test", "*.default.example.test"),
	}
}

func serverName(authority *testbed.Authority, name string) *tls.Config {
	config := authority.TLS()
	config.ServerName = name
	return config
}

// wantAdvertised takes the addresses of brokers 0, 1 and so on.
func wantAdvertised(t *testing.T, conn *testbed.Conn, addresses ...string) {
	t.Helper()
	want := map[int]string{}
	got := map[int]string{}
	for id, address := range addresses {
		want[id] = address
	}
	for _, broker := range askMetadata(t, conn).Brokers {
		got[int(broker.NodeID)] = fmt.Sprintf("%s:%d", broker.Host, broker.Port)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("advertised brokers (-want +got):\n%s", diff)
	}
}
