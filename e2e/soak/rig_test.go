//go:build e2e

package soak

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	domain     = "kafka.test"
	port       = "9443"
	group      = "external"
	partitions = 3
	mebibyte   = 1 << 20
)

// Each zone has a broker and a gateway, each on a machine of its own. Broker 1 is in the first.
var zones = []string{"a", "b", "c"}

// A rig is all the servers. Its first gateway and its first control plane are the survivors, which are never killed.
type rig struct {
	// breaking is held while the file does not load, since a control plane refuses to start on such a one.
	breaking sync.Mutex

	cluster       *testbed.Kafka
	fleet         *testbed.Fleet
	gateways      []*testbed.Member
	registry      *registry
	ledger        *testbed.Valkey
	authority     *testbed.Authority
	config        *configuration
	secretScanner *secretScanner
	sources       map[string]testbed.Topic
}

func startRig(t *testing.T) *rig {
	r := &rig{authority: testbed.NewAuthority(t), sources: map[string]testbed.Topic{}}
	network := testbed.NewNetwork(t, zones, 2)
	testbed.Output(t, "ip", "route", "add", "local", badClientNetwork, "dev", "lo")
	options := testbed.KafkaOptions{Brokers: len(zones)}
	for _, zone := range zones {
		options.Machines = append(options.Machines, network.Machines[zone][0])
	}
	r.cluster = testbed.StartKafka(t, options)
	for _, topic := range []string{orders, events, sink} {
		id := r.cluster.CreateTopicWith(t, source(topic), partitions, int16(len(zones)), map[string]*string{"min.insync.replicas": new("2")})
		r.sources[topic] = testbed.Topic{Name: source(topic), ID: id}
	}
	r.registry = startRegistry(t)
	r.ledger = testbed.StartValkeyAt(t, testbed.Hub, testbed.ValkeyServer, r.authority)

	r.config = newConfiguration(t, r, filepath.Join(t.TempDir(), "audit.jsonl"))
	r.fleet = testbed.StartFleetAt(t, testbed.Hub, r.config.document, 2)
	// An Envoy stays with the control plane that it first reaches, and the survivor ends up with them all.
	r.fleet.ControlPlanes[1].Kill()
	for _, zone := range zones {
		r.gateways = append(r.gateways, r.fleet.JoinOn(network.Machines[zone][1], group, "gateway-"+zone, "--workers", strconv.Itoa(testbed.Workers)))
	}
	r.secretScanner = newSecretScanner(r.secrets())
	network.SetHosts(r.tapZones(t))
	r.awaitHealthy(t)
	r.fleet.ControlPlanes[1].StartAgain()
	return r
}

// tapZones puts the secret scanner in front of each zone's gateway, and returns the lines of /etc/hosts that lead there.
func (r *rig) tapZones(t *testing.T) (hosts []string) {
	for i, zone := range zones {
		tap := fmt.Sprint("127.0.1.", i+1)
		testbed.Intercept(t, net.JoinHostPort(tap, port), r.gateways[i].At(":"+port), r.authority.TLS(certifiedNames()...), r.secretScanner.newStream)
		hosts = append(hosts, tap+" "+hostname("bootstrap", zone))
		for broker := range zones {
			hosts = append(hosts, tap+" "+hostname(fmt.Sprint("b", broker+1), zone))
		}
	}
	return hosts
}

func hostname(label, zone string) string { return label + "." + zone + "." + domain }

func certifiedNames() (names []string) {
	for _, zone := range zones {
		names = append(names, hostname("*", zone))
	}
	return names
}

func bootstraps() (addresses []string) {
	for _, zone := range zones {
		addresses = append(addresses, net.JoinHostPort(hostname("bootstrap", zone), port))
	}
	return addresses
}

// dial goes straight to a gateway, and still has the secret scanner search what comes back.
func (r *rig) dial(from testbed.Host, gateway int, label string) (*testbed.Conn, error) {
	config := r.authority.TLS()
	config.ServerName = hostname(label, zones[gateway])
	conn, err := from.Dial(r.gateways[gateway].At(":"+port), config)
	if err != nil {
		return nil, err
	}
	conn.Conn = r.secretScanner.watch(conn.Conn)
	return conn, nil
}

// slowHeartbeats gives a consumer group Kafka's default in place of the testbed's half second, since librdkafka drops a
// connection on which a heartbeat takes longer than that.
func (r *rig) slowHeartbeats(t *testing.T, consumerGroup string) {
	t.Helper()
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: consumerGroup,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.heartbeat.interval.ms", Value: new("5000")}},
	}}}
	conn := testbed.Connect(t, r.cluster.Address(1, testbed.Plaintext), nil)
	testbed.Must(t, kerr.ErrorForCode(testbed.MustAsk[*kmsg.IncrementalAlterConfigsResponse](t, conn, request).Resources[0].ErrorCode))
}

// awaitHealthy waits until every replica is in sync, and every gateway has all the others, the ledger and its schemas.
func (r *rig) awaitHealthy(t *testing.T) {
	t.Helper()
	testbed.Eventually(t, func() error { return r.inSync(t) })
	for _, gateway := range r.gateways {
		testbed.Eventually(t, func() error {
			if err := checkHealthy(gateway); err != nil {
				return fmt.Errorf("%s: %w", gateway.ID, err)
			}
			return nil
		})
	}
}

func (r *rig) inSync(t *testing.T) error {
	topics, err := r.cluster.Admin.ListTopicsWithInternal(testbed.Context(t))
	for _, topic := range topics {
		for _, partition := range topic.Partitions {
			if len(partition.ISR) < len(zones) {
				return fmt.Errorf("%s/%d is in sync on %v only", topic.Topic, partition.Partition, partition.ISR)
			}
		}
	}
	return err
}

func checkHealthy(gateway *testbed.Member) error {
	m, err := testbed.ReadMetrics(gateway.Admin())
	if err != nil {
		return err
	}
	for _, want := range []struct {
		metric, label string
		sum           int
	}{
		{"headgate_ready", "", 1},
		{"headgate_ledger_gateways", "", len(zones)},
		{"headgate_ledger_up", "", 1},
		{"headgate_zone_state", `state="serving"`, len(zones)},
		{"headgate_schema_up", `virtual_topic="` + orders, 3},
	} {
		if got := m.Sum(want.metric, want.label); got != float64(want.sum) {
			return fmt.Errorf("%s{%s} adds up to %v, want %d", want.metric, want.label, got, want.sum)
		}
	}
	return nil
}
