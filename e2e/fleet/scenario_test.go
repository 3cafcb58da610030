//go:build e2e

package fleet

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

const (
	external = "external"
	internal = "internal"
)

// scenario is a fleet with two groups, and the configuration that a test edits and saves.
// The external group has TLS. Each has one listener, named main.
type scenario struct {
	*testbed.Fleet

	t         *testing.T
	document  object
	ports     map[string]testbed.Ports
	authority *testbed.Authority
}

// gateway is a member of a scenario's fleet, with what a client needs to reach it.
type gateway struct {
	*testbed.Member

	group string
	ports testbed.Ports
	tls   *tls.Config
}

func newScenario(t *testing.T) *scenario {
	s := &scenario{t: t, authority: testbed.NewAuthority(t), ports: map[string]testbed.Ports{}}
	groups := object{}
	for _, group := range []string{external, internal} {
		s.ports[group] = testbed.NewPorts(t)
		groups[group] = object{"listeners": object{"main": testbed.With(s.ports[group].Listener(), object{"cluster": "main"})}}
	}
	s.document = object{
		"clusters": object{"main": cluster.Settings(testbed.Plaintext)}, "groups": groups, "virtualTopics": object{}, "subscriptions": object{},
	}
	s.listener(external)["tls"] = s.authority.Settings("127.0.0.1")
	return s
}

func (s *scenario) start(controlPlanes int) {
	s.Fleet = testbed.StartFleet(s.t, s.document, controlPlanes)
}

func (s *scenario) save() { s.Save(s.document) }

func (s *scenario) at(path ...any) object { return testbed.Dig[object](s.t, s.document, path...) }

func (s *scenario) listener(group string) object { return s.at("groups", group, "listeners", "main") }

func (s *scenario) newSource(partitions int32) string {
	name := "source." + rand.Text()
	cluster.CreateTopic(s.t, name, partitions, 1)
	return name
}

func (s *scenario) publish(name, source string, groups ...string) {
	s.at("virtualTopics")[name] = object{"cluster": "main", "source": source, "groups": groups, "produce": object{}, "consume": object{}}
}

func (s *scenario) limit(topic string, messagesPerSecond int) {
	s.at("virtualTopics", topic, "produce")["quota"] = object{"messagesPerSecond": messagesPerSecond}
}

func (s *scenario) subscribe(name string, topics ...string) {
	s.at("subscriptions")[name] = object{"credentials": []any{s.credential(name)}}
	s.grant(name, topics...)
}

func (s *scenario) credential(username string) object {
	return object{"username": username, "password": testbed.Secret(s.t, testbed.Password(username))}
}

func (s *scenario) grant(name string, topics ...string) {
	subscription := s.at("subscriptions", name)
	subscription["produce"], subscription["consume"] = topics, topics
}

func (s *scenario) join(group, id string) *gateway { return s.reach(group, s.Join(group, id)) }

func (s *scenario) reach(group string, member *testbed.Member) *gateway {
	g := &gateway{Member: member, group: group, ports: s.ports[group]}
	if group == external {
		g.tls = s.authority.TLS()
		g.tls.ServerName = "127.0.0.1"
	}
	return g
}

// client is one connection that has authenticated. It never connects again, so each answer shows that it was not closed.
type client struct {
	*testbed.Conn

	t *testing.T
}

func (g *gateway) try(t *testing.T, address string, credential testbed.Credential) (client, error) {
	conn, err := testbed.Dial(g.At(address), g.tls)
	if err != nil {
		return client{}, err
	}
	t.Cleanup(func() { _ = conn.Close() })
	return client{Conn: conn, t: t}, conn.Authenticate(credential, 1)
}

func (g *gateway) authenticateAt(t *testing.T, address, username string) client {
	t.Helper()
	c, err := g.try(t, address, testbed.As(testbed.ScramSHA256, username))
	testbed.Must(t, err)
	return c
}

func (g *gateway) authenticate(t *testing.T, username string) client {
	t.Helper()
	return g.authenticateAt(t, g.ports.Bootstrap(), username)
}

// atLeader connects to the leader of the topic's first partition.
func (g *gateway) atLeader(t *testing.T, username, topic string) client {
	t.Helper()
	bootstrap := g.authenticate(t, username)
	defer bootstrap.Close()
	described := bootstrap.describe(topic)[0]
	testbed.Must(t, kerr.ErrorForCode(described.ErrorCode))
	first := slices.IndexFunc(described.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == 0 })
	return g.authenticateAt(t, g.ports.Broker(described.Partitions[first].Leader), username)
}

func (c client) describe(topics ...string) []kmsg.MetadataResponseTopic {
	c.t.Helper()
	testbed.Must(c.t, c.SetDeadline(time.Now().Add(testbed.Timeout)))
	return testbed.MustAsk[*kmsg.MetadataResponse](c.t, c.Conn, testbed.MetadataRequest(12, topics...)).Topics
}

func (c client) topics() (names []string) {
	c.t.Helper()
	for _, topic := range c.describe() {
		names = append(names, *topic.Topic)
	}
	slices.Sort(names)
	return names
}

// awaitTopics waits until these, in order, are all that the connection sees.
func (c client) awaitTopics(want ...string) {
	c.t.Helper()
	testbed.Eventually(c.t, func() error {
		if got := c.topics(); !slices.Equal(got, want) {
			return fmt.Errorf("the client sees %q, want %q", got, want)
		}
		return nil
	})
}

func (c client) produce(topic string, records int) error {
	values := slices.Repeat([][]byte{[]byte("record")}, records)
	return c.Produce(testbed.ProduceRequest(9, testbed.Topic{Name: topic}, 0, testbed.Batch(values...)))
}

// flood writes the given number of batches, one after another, and returns the records that went through in a second.
func (c client) flood(topic string, batches, records int) float64 {
	c.t.Helper()
	began := time.Now()
	for range batches {
		testbed.Must(c.t, c.produce(topic, records))
	}
	return float64(batches*records) / time.Since(began).Seconds()
}
