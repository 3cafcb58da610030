//go:build e2e

package zones

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func TestEveryGatewayAdvertisesTheSameAddressesInEveryAPI(t *testing.T) {
	t.Parallel()
	for port, inZone := range map[int]func(zone, host string) bool{
		namesPort: func(zone, host string) bool { return host == fmt.Sprintf("b%d.%s.%s", brokerOf(zone), zone, domain) },
		hostsPort: func(zone, host string) bool {
			return slices.ContainsFunc(gateways[zone], func(g *gateway) bool { return g.IP == host })
		},
	} {
		want, err := advertised(gateways["a"][0].bootstrap(t, port))
		testbed.Must(t, err)
		for _, zone := range zones {
			if !inZone(zone, want[brokerOf(zone)]) {
				t.Errorf("the broker of zone %s is at %s", zone, want[brokerOf(zone)])
			}
		}
		for _, g := range allGateways() {
			for name, got := range everyAddress(t, g.bootstrap(t, port)) {
				for id, host := range got {
					if host != want[id] {
						t.Errorf("%s of %s has broker %d at %s, want %s", name, g.ID, id, host, want[id])
					}
				}
			}
		}
	}
}

// everyAddress gives the hosts that each API names, by broker. Each names at least one.
func everyAddress(t *testing.T, conn *testbed.Conn) map[string]map[int32]string {
	t.Helper()
	listed, err := advertised(conn)
	testbed.Must(t, err)
	named := map[string]map[int32]string{"Metadata": listed, "DescribeCluster": {}, "FindCoordinator": {}, "Produce": {}}
	for _, b := range testbed.MustAsk[*kmsg.DescribeClusterResponse](t, conn, &kmsg.DescribeClusterRequest{Version: 1, EndpointType: 1}).Brokers {
		named["DescribeCluster"][b.NodeID] = b.Host
	}
	testbed.Eventually(t, func() error {
		found := testbed.MustAsk[*kmsg.FindCoordinatorResponse](t, conn, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: "any"})
		if found.ErrorCode == 0 {
			named["FindCoordinator"][found.NodeID] = found.Host
		}
		return kerr.ErrorForCode(found.ErrorCode)
	})
	// A write to a broker that does not lead the partition is refused, with the address of the one that does.
	metadata := testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(12, "orders"))
	own := slices.IndexFunc(zones, func(zone string) bool {
		return slices.ContainsFunc(gateways[zone], func(g *gateway) bool { return strings.HasPrefix(conn.RemoteAddr().String(), g.IP+":") })
	})
	for _, p := range metadata.Topics[0].Partitions {
		if p.Leader != int32(own+1) {
			request := testbed.ProduceRequest(11, testbed.Topic{Name: "orders"}, p.Partition, testbed.Batch([]byte("astray")))
			request.Acks = -1
			for _, b := range testbed.MustAsk[*kmsg.ProduceResponse](t, conn, request).Brokers {
				named["Produce"][b.NodeID] = b.Host
			}
		}
	}
	for name, hosts := range named {
		if len(hosts) == 0 {
			t.Errorf("%s names no broker", name)
		}
	}
	return named
}

func TestBothControlPlanesShowOneTopologyAndTheTopicsAtRisk(t *testing.T) {
	t.Parallel()
	ask := func(plane *testbed.ControlPlane) (*api.GroupTopology, error) {
		text, err := fleet.RunCommand(plane, "topology", "-o", "json")
		response := &api.TopologyResponse{}
		if err != nil {
			return nil, err
		}
		testbed.Must(t, protojson.Unmarshal([]byte(text), response))
		return response.GetGroups()[0], nil
	}
	// After an earlier test's fault, replicas take a moment to be in sync.
	testbed.Eventually(t, func() error {
		first, err := ask(fleet.ControlPlanes[0])
		second, otherErr := ask(fleet.ControlPlanes[1])
		err = errors.Join(err, otherErr)
		if err != nil || !proto.Equal(first, second) || len(first.GetProblems()) > 0 {
			return fmt.Errorf("one control plane shows %v, and the other %v: %w", first, second, err)
		}
		for _, loss := range first.GetListeners()[0].GetLosses() {
			outcomes := map[string]string{}
			for _, topic := range loss.GetTopics() {
				outcomes[topic.GetTopic()] = fmt.Sprint(len(topic.GetOffline()), " offline, ", len(topic.GetUnwritable()), " unwritable")
			}
			if want := map[string]string{"clicks": "1 offline, 0 unwritable", "demanding": "0 offline, 1 unwritable"}; !maps.Equal(outcomes, want) {
				return fmt.Errorf("the loss of %s leaves %v, want %v", loss.GetZone(), outcomes, want)
			}
		}
		return nil
	})
	text, err := fleet.RunCommand(fleet.ControlPlanes[0], "topology")
	testbed.Must(t, err)
	for _, g := range allGateways() {
		if !strings.Contains(text, fmt.Sprintf("%s (%s)  serving", g.IP, g.ID)) {
			t.Errorf("%s is not in the tree:\n%s", g.ID, text)
		}
	}
	_, err = fleet.RunCommand(fleet.ControlPlanes[1], "status")
	testbed.Must(t, err)
}

func TestAConsumerWithARackFetchesFromTheFollowerThere(t *testing.T) {
	const records, size = 20, 10_000
	writer := cluster.Client(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	for range records {
		testbed.Must(t, writer.ProduceSync(testbed.Context(t), &kgo.Record{Topic: "racked", Value: []byte(strings.Repeat("x", size))}).FirstErr())
	}
	restoreLeaders(t) // An earlier test's fault may have left the follower out of sync.
	topics, err := cluster.Admin.ListTopics(testbed.Context(t), "racked")
	testbed.Must(t, err)
	leading := zones[topics["racked"].Partitions[0].Leader-1]
	following := zones[brokerOf(leading)%3]
	for _, library := range libraries {
		t.Run(library.name, func(t *testing.T) {
			before := measure(t)
			read := 0
			consumer := library.open(t, bootstraps()["names"], role{name: "racked-" + library.name, topic: "racked", rack: testbed.Rack(following)})
			testbed.Eventually(t, func() error {
				polled, err := consumer.Poll()
				read += len(polled)
				if read < records {
					return fmt.Errorf("%d records are read: %w", read, err)
				}
				return nil
			})
			after := measure(t)
			carried := func(zone string) float64 { return after[route{zone, zone}] - before[route{zone, zone}] }
			if carried(following) < records*size || carried(leading) > records*size/2 {
				t.Errorf("the follower's zone carried %.0f bytes, and the leader's %.0f", carried(following), carried(leading))
			}
			if driven, ok := consumer.(*testbed.Application); ok {
				driven.MustCall(t, "leave")
			}
		})
	}
}

func TestATopicThatRequiresAllAcksRefusesFewerWithAPermanentError(t *testing.T) {
	t.Parallel()
	programs := map[testbed.Program][]string{
		java:       testbed.JavaAccess(bootstraps()["names"], authority, user),
		librdkafka: testbed.LibrdkafkaAccess(bootstraps()["names"], authority, user),
	}
	for program, access := range programs {
		producer := program.Connect(t, access...)
		producer.MustCall(t, "producer", "enable.idempotence=false", "acks=1")
		// A client that retried would not return before the timeout.
		if err := producer.Send("orders", []string{"0:weak"}); err == nil || !strings.Contains(strings.ToLower(err.Error()), "acks") {
			t.Errorf("got %v, want a refusal of the acks", err)
		}
	}
	producer := testbed.NewClient(t, gateways["a"][0].IP+fmt.Sprint(":", hostsPort), kgo.DialTLSConfig(authority.TLS()),
		testbed.As(testbed.Plain, user).Option(), kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()))
	if err := producer.ProduceSync(testbed.Context(t), &kgo.Record{Topic: "orders"}).FirstErr(); !errors.Is(err, kerr.InvalidRequiredAcks) {
		t.Errorf("got %v, want %v", err, kerr.InvalidRequiredAcks)
	}
}

func TestADrainedZoneGivesUpItsBrokerAndItsConnections(t *testing.T) {
	observers := map[*gateway]*testbed.Conn{}
	for _, g := range allGateways() {
		observers[g] = g.bootstrap(t, namesPort)
	}
	conn, err := authenticate(gateways["b"][0].IP, namesPort, "b2.b."+domain)
	testbed.Must(t, err)
	defer conn.Close()
	_, err = advertised(conn)
	testbed.Must(t, err)

	zone := testbed.Dig[testbed.Object](t, served, "groups", "external", "placement", "zones", "b")
	zone["drained"] = true
	fleet.Save(served)
	testbed.Eventually(t, func() error { return agreeOnStandby(observers, "b") })
	conn.AwaitClose(t)
	delete(zone, "drained")
	fleet.Save(served)
	awaitHealthy(t)
}
