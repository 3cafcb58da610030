//go:build e2e

package kafka

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestTheGatewayAuthenticatesToKafka(t *testing.T) {
	ways := map[string]testbed.Object{
		"TLS": cluster.Settings(testbed.TLS),
		"mutual TLS": testbed.With(cluster.Settings(testbed.MutualTLS), testbed.Object{
			"tls": testbed.With(cluster.Authority.Settings("gateway.example.test"), testbed.Object{"ca": cluster.Authority.Reference()}),
		}),
	}
	for _, mechanism := range testbed.Mechanisms() {
		ways[mechanism] = authenticatingAs(t, mechanism, testbed.Superuser)
	}
	for name, settings := range ways {
		t.Run(name, func(t *testing.T) {
			s := planScenario(t)
			s.config.Cluster = settings
			s.start(t)
			testbed.RoundTrip(t, s.franz(t, s.acme), orders, partitions)
		})
	}
}

func authenticatingAs(t *testing.T, mechanism, username string) testbed.Object {
	t.Helper()
	return testbed.With(cluster.Settings(testbed.SASLOverTLS), testbed.Object{"sasl": testbed.SASL(t, mechanism, username)})
}

func TestClientsWorkThroughNginx(t *testing.T) {
	s := planScenario(t)
	// Clients dial nginx, which passes them on to the tap.
	outside := testbed.NewPorts(t)
	s.config.Listener = testbed.With(s.config.Listener, s.back.ListenerBehind(outside))
	s.start(t)
	testbed.StartNginx(t, outside, s.front)

	for _, broker := range testbed.MustAsk[*kmsg.MetadataResponse](t, s.authenticate(t, outside.Bootstrap()), testbed.MetadataRequest(12)).Brokers {
		want(t, "the advertised address", fmt.Sprintf("%s:%d", broker.Host, broker.Port), outside.Broker(broker.NodeID))
	}
	var sent []string
	for _, library := range libraries {
		client := library.open(t, outside.Bootstrap(), role{subscription: s.acme, delivery: idempotent, group: library.name, topic: orders})
		sent = append(sent, sendNew(t, client, orders, 5)...)
		wantRead(t, sent, client)
	}
}

// This test has a cluster of its own, since the others count on three brokers.
func TestABrokerAddedToKafkaIsReachedWithNoChangeOfConfiguration(t *testing.T) {
	growing := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1})
	ports := testbed.NewPorts(t)
	growing.CreateTopic(t, "private.before", 1, 1)
	testbed.Run(t, testbed.Config{
		Cluster:       growing.Settings(testbed.TLS),
		Listener:      ports.Listener(),
		VirtualTopics: map[string]string{"public.*": "private.*"},
		Subscriptions: map[string]testbed.Grants{"acme": testbed.Both("public.*")},
	})
	client := testbed.NewClient(t, ports.Bootstrap(), testbed.As(testbed.Plain, "acme").Option())
	testbed.RoundTrip(t, client, "public.before", 1)

	growing.AddBroker()
	// Kafka gives each broker one of the two partitions.
	growing.CreateTopic(t, "private.after", 2, 1)

	testbed.RoundTrip(t, client, "public.after", 2)
}
