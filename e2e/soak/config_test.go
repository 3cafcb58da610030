//go:build e2e

package soak

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/badclients"
)

type object = testbed.Object

// The virtual topics.
const (
	// orders is Avro in Kafka and JSON for clients, who read it redacted. avroOrders takes Avro for the same source.
	orders, avroOrders = "orders", "orders-avro"
	// events has no schema, so its records stream through.
	events = "events"
	// sink is for the bad clients and the temporary subscriptions.
	sink = "sink"

	sourcePrefix = "private."
)

func source(topic string) string { return sourcePrefix + topic }

// The subscriptions, besides one for each library.
const (
	avroWriter = "avro-writer"
	// victim has its password guessed. It has no client, which a lock would rightly shut out of a gateway that has restarted.
	victim = "victim"
)

// A configuration changes with each generation, and always has the same size.
type configuration struct {
	document   object
	audit      string
	generation int

	t         *testing.T
	authority *testbed.Authority
}

func newConfiguration(t *testing.T, r *rig, audit string) *configuration {
	c := &configuration{t: t, authority: r.authority, audit: audit}
	var brokers []string
	placed := object{}
	for i, zone := range zones {
		brokers = append(brokers, r.cluster.Address(int32(i+1), testbed.Plaintext))
		placed[zone] = object{"racks": []string{testbed.Rack(zone)}}
	}
	c.document = object{
		"clusters":   object{"main": object{"bootstrap": brokers}},
		"registries": object{"main": object{"url": "http://" + r.registry.address}},
		"groups": object{group: object{
			"listeners": object{"public": object{
				"cluster": "main", "bind": "0.0.0.0:" + port, "tls": r.authority.Settings(certifiedNames()...),
				"sni": object{"brokers": hostname("b{id}", "{zone}") + ":" + port},
			}},
			"security": object{
				"connection":     object{"perSubLimit": 2000},
				"authentication": object{"maxRetries": 5, "retryBackoffMs": 100, "lockoutPeriod": 30},
				"request":        object{"maxSizeBytes": mebibyte},
			},
			"placement": object{"zones": placed, "holdDownMs": 4000, "moveBackMs": 2000},
			"ledger":    r.ledger.Settings,
			"audit":     object{"file": audit},
		}},
		"virtualTopics": object{},
		"subscriptions": object{},
	}
	c.publish(orders, orders, object{"schema": schemaWith(object{"from": "json", "validate": true})}, c.redacted())
	c.publish(avroOrders, orders, object{"schema": schemaWith(nil)}, object{})
	c.publish(events, events, object{}, object{})
	c.publish(sink, sink, object{}, object{})
	for _, library := range libraries {
		c.subscribe(library.name, orders, events)
	}
	c.subscribe(avroWriter, avroOrders)
	c.subscribe(badclients.Subscription, sink)
	c.subscribe(victim, sink)
	for range temporariesAtOnce {
		c.advance()
	}
	return c
}

func schemaWith(more object) object {
	return testbed.With(object{"registry": "main", "subject": subject}, more)
}

func (c *configuration) redacted() object {
	return object{"schema": schemaWith(object{"as": "json"}), "redact": []object{
		{"path": "$.email", "hash": object{"key": testbed.Secret(c.t, redactionKey)}},
		{"path": "$.card", "replace": redactedCard},
	}}
}

func (c *configuration) at(path ...any) object { return testbed.Dig[object](c.t, c.document, path...) }

func (c *configuration) publish(name, from string, produce, consume object) {
	c.at("virtualTopics")[name] = object{"cluster": "main", "source": source(from), "groups": []string{group}, "produce": produce, "consume": consume}
}

func (c *configuration) subscribe(name string, topics ...string) {
	credential := object{"username": name, "password": testbed.Secret(c.t, testbed.Password(name))}
	c.at("subscriptions")[name] = object{"credentials": []object{credential}, "produce": topics, "consume": topics}
}

// A temporary subscription and its virtual topic last for this many generations. No name is used twice, so whatever
// a gateway keeps for a name that has gone shows as a leak.
const temporariesAtOnce = 3

func temporaryName(generation int) string { return fmt.Sprint("temporary-", generation) }

var temporaryNamePattern = regexp.MustCompile(`temporary-\d+`)

// advance changes the quotas and replaces the oldest temporary subscription. Now and then it also renews the listener's certificate.
func (c *configuration) advance() {
	c.generation++
	// A bulky round runs into each of these, and the load as a whole does not.
	bytesPerSecond := (2 + c.generation%2) * 64 << 10
	for _, topic := range []string{orders, events} {
		c.at("virtualTopics", topic, "produce")["quota"] = object{"bytesPerSecond": bytesPerSecond, "messagesPerSecond": 1000}
		c.at("virtualTopics", topic, "consume")["quota"] = object{"bytesPerSecond": 8 * bytesPerSecond}
	}

	arriving := temporaryName(c.generation)
	leaving := temporaryName(c.generation - temporariesAtOnce)
	c.publish(arriving, sink, object{"quota": object{"messagesPerSecond": 100}}, c.redacted())
	c.subscribe(arriving, arriving)
	delete(c.at("virtualTopics"), leaving)
	delete(c.at("subscriptions"), leaving)

	if c.generation%10 == 0 {
		c.at("groups", group, "listeners", "public")["tls"] = c.authority.Settings(certifiedNames()...)
	}
}
