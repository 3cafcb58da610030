//go:build e2e

package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// To convert a consumer group, the broker parses its members' subscriptions and assignments, which must hold source names.
func TestALiveClassicConsumerGroupConvertsToTheNewProtocol(t *testing.T) {
	s := startScenario(t)
	producer := s.producer(t)
	classic := openFranz(t, s.front.Bootstrap(), role{subscription: s.acme, group: "readers", topic: orders})
	awaitSharing(t, []client{classic})
	wantRead(t, sendNew(t, producer, orders, 2), classic)
	testbed.Must(t, classic.commitOffsets())

	members := []client{classic, s.join(t, kgo.ConsumeTopics(orders))}
	awaitSharing(t, members)
	wantRead(t, sendNew(t, producer, orders, 2), members...)
	wantPrinted(t, s.tool(t, "consumer.group.ConsumerGroupCommand", "--list", "--type"), `readers +Consumer`)
}
