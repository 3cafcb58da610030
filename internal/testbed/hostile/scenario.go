package hostile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headgate/headgate/internal/testbed"
)

// SharedTopic is the one that the neighbour writes to. Hostile subscriptions may write to it too.
const SharedTopic = "shared"

// A topic describes a virtual topic and its source.
type topic struct {
	partitions       int32
	settings         map[string]*string
	produce, consume testbed.Object
}

// Options configure a scenario.
type Options struct {
	Loads []Load
	// Subscriptions is the number of hostile subscriptions.
	Subscriptions int
	// Security, unless nil, has the settings that differ from their defaults.
	Security testbed.Object
	// VirtualTopics adds virtual topics, with sources that the caller has created.
	VirtualTopics map[string]string
}

// A Scenario is a new gateway with no quotas, and new subscriptions that may use all its topics.
type Scenario struct {
	// Gateway's process is Envoy itself.
	Gateway *testbed.Gateway
	// Leader is the gateway's address for the broker.
	Leader string
	// Hostile names the subscriptions that run the loads.
	Hostile   []string
	Neighbour *Neighbour

	t       testbed.T
	cluster *Cluster
	loads   []Load
	// name is the prefix of the scenario's subscriptions and source topics.
	name, admin string
	topics      map[string]*topic
}

// NewScenario returns when the neighbour is writing.
func (c *Cluster) NewScenario(t testbed.T, options Options) *Scenario {
	t.Helper()
	ports := testbed.NewPorts(t)
	s := &Scenario{
		Leader: ports.Broker(BrokerID), t: t, cluster: c, loads: options.Loads, name: fmt.Sprintf("scenario%d-", c.scenarios.Add(1)),
		admin: testbed.Loopback(testbed.FreePorts(t, 1)), topics: map[string]*topic{SharedTopic: {partitions: 1}},
	}
	for i := range options.Subscriptions {
		s.Hostile = append(s.Hostile, fmt.Sprint(s.name, "hostile", i))
	}
	for _, load := range options.Loads {
		if load.topic != nil {
			s.topics[load.Name] = load.topic
		}
	}
	for name, each := range s.topics {
		c.CreateTopicWith(t, s.Source(name), each.partitions, 1, each.settings)
	}
	s.Gateway = testbed.RunRendered(t, s.config(ports, options))
	s.Neighbour = startNeighbour(s)
	return s
}

func (s *Scenario) config(ports testbed.Ports, options Options) testbed.Config {
	config := testbed.Config{
		Cluster:       s.cluster.Settings(testbed.Plaintext),
		Listener:      ports.Listener(),
		Group:         testbed.Object{"admin": testbed.Object{"bind": s.admin, "socket": testbed.SocketPath(s.t)}},
		Registries:    testbed.Object{registryName: testbed.Object{"url": s.cluster.registry}},
		VirtualTopics: map[string]string{WideTopic: s.Source(WideTopic), storedTopic: s.Source(storedTopic)},
		Produce:       map[string]testbed.Object{},
		Consume:       map[string]testbed.Object{},
		Subscriptions: map[string]testbed.Grants{},
	}
	if options.Security != nil {
		config.Group["security"] = options.Security
	}
	maps.Copy(config.VirtualTopics, options.VirtualTopics)
	for name, each := range s.topics {
		config.VirtualTopics[name] = s.Source(name)
		config.Produce[name] = each.produce
		config.Consume[name] = each.consume
	}
	for _, name := range append([]string{s.neighbourName()}, s.Hostile...) {
		config.Subscriptions[name] = testbed.Both(slices.Sorted(maps.Keys(config.VirtualTopics))...)
	}
	return config
}

func (s *Scenario) neighbourName() string { return s.name + "neighbour" }

// Source returns the name in Kafka of a virtual topic. A load's own topic has the load's name.
func (s *Scenario) Source(virtual string) string {
	if s.topics[virtual] == nil {
		return sourcePrefix + virtual
	}
	return sourcePrefix + s.name + virtual
}

// GroupPrefix returns the prefix that the hostile subscriptions' consumer groups have in Kafka.
func (s *Scenario) GroupPrefix() string { return "hg." + s.name + "hostile" }

// Dial returns a connection to the broker's port at the gateway, on which the subscription has authenticated.
func (s *Scenario) Dial(subscription string) (*testbed.Conn, error) {
	return testbed.DialAs(s.Leader, subscription)
}

// Metrics scrapes the gateway's metrics.
func (s *Scenario) Metrics() testbed.Metrics {
	s.t.Helper()
	metrics, err := testbed.ReadMetrics(s.admin)
	testbed.Must(s.t, err)
	return metrics
}

// Clear stops the gateway, and takes the scenario's groups and topics out of the broker. The next scenario's gateway knows
// nothing of this one's, so what they leave would otherwise add up to more than any one gateway allows.
func (s *Scenario) Clear() {
	s.t.Helper()
	s.Gateway.Kill()
	s.cluster.deleteGroups(s.t, s.GroupPrefix())
	var sources []string
	for name := range s.topics {
		sources = append(sources, s.Source(name))
	}
	deleted, err := s.cluster.Admin.DeleteTopics(testbed.Context(s.t), sources...)
	testbed.Must(s.t, errors.Join(err, deleted.Error()))
}
