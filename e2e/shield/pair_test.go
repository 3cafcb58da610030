//go:build e2e

package shield

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// A pair is two gateways of one group, with two subscriptions that may use every topic under a prefix.
type pair struct {
	*testbed.Fleet

	gateways           [2]*testbed.Member
	document           testbed.Object
	neighbour, mallory string
	prefix, leader     string
}

func startPair(t *testing.T) *pair {
	name := uniqueName()
	ports := testbed.NewPorts(t)
	p := &pair{neighbour: "neighbour-" + name, mallory: "mallory-" + name, prefix: name + ".", leader: ports.Broker(hostile.BrokerID)}
	p.document = testbed.Config{
		Cluster: cluster.Settings(testbed.Plaintext), Listener: ports.Listener(),
		VirtualTopics: map[string]string{p.prefix + "*": sourceOf(p.prefix + "*")},
		Subscriptions: map[string]testbed.Grants{p.neighbour: testbed.Both(p.prefix + "*"), p.mallory: testbed.Both(p.prefix + "*")},
	}.Document(t)
	delete(testbed.Dig[testbed.Object](t, p.document, "groups", "external", "admin"), "socket")
	p.Fleet = testbed.StartFleet(t, p.document, 1)
	p.gateways = [2]*testbed.Member{p.Join("external", "first-"+name), p.Join("external", "second-"+name)}
	return p
}

func uniqueName() string { return strings.ToLower(rand.Text()[:8]) }

func sourceOf(topic string) string { return "internal." + topic }

// newTopic returns the virtual name of a topic with one partition, which both gateways know.
func (p *pair) newTopic(t *testing.T) string {
	topic := p.prefix + uniqueName()
	cluster.CreateTopic(t, sourceOf(topic), 1, 1)
	return topic
}

func (p *pair) connect(t *testing.T, gateway int, subscription string) *testbed.Conn {
	conn, err := testbed.DialAs(p.gateways[gateway].At(p.leader), subscription)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// restart leaves the gateway no time to pass anything on.
func (p *pair) restart(gateway int) {
	p.gateways[gateway].Kill()
	p.gateways[gateway].StartAgain()
	p.gateways[gateway].AwaitServing()
}

// storedProducer returns the one producer that the broker knows on a source. Any consumer can read its id.
func storedProducer(t *testing.T, source string) kadm.DescribedProducer {
	described, err := cluster.Admin.DescribeProducers(testbed.Context(t), kadm.TopicsSet{source: {0: {}}})
	testbed.Must(t, err)
	producers := described.SortedProducers()
	if len(producers) != 1 {
		t.Fatalf("the broker knows the producers %v, want one", producers)
	}
	return producers[0]
}
