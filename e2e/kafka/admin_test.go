//go:build e2e

package kafka

import (
	"fmt"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestJavasAdminClientSeesTheGatewayAsTheCluster(t *testing.T) {
	s := startScenario(t)
	admin := startJava(t, s.front.Bootstrap(), s.acme)

	var advertised []string
	for id := int32(1); id <= brokers; id++ {
		advertised = append(advertised, fmt.Sprintf("%d@%s", id, s.front.Broker(id)))
	}
	wantSame(t, "brokers", admin.MustCall(t, "brokers"), advertised)
	wantSame(t, "topics", admin.MustCall(t, "topics"), []string{"orders:3", "invoices:3"})
}

func TestJavasAdminClientManagesOnlyItsOwnConsumerGroups(t *testing.T) {
	s := startScenario(t)
	records := sendNew(t, openFranz(t, s.front.Bootstrap(), role{subscription: s.acme, delivery: idempotent}), orders, 2)
	consume := func(subscription, group string) client {
		consumer := openFranz(t, s.front.Bootstrap(), role{subscription: subscription, group: group, topic: orders})
		wantRead(t, records, consumer)
		testbed.Must(t, consumer.commitOffsets())
		return consumer
	}
	own := consume(s.acme, "readers")
	testbed.Must(t, consume(s.globex, "readers").leave())
	consume(s.globex, "takeover-plans")
	admin := startJava(t, s.front.Bootstrap(), s.acme)

	wantSame(t, "consumer groups", admin.MustCall(t, "groups"), []string{"readers"})
	wantSame(t, "assigned partitions", admin.MustCall(t, "assigned", "readers"), everyPartition("orders:%d"))
	wantSame(t, "offsets", admin.MustCall(t, "offsets", "readers"), everyPartition("orders:%d=2"))
	wantSame(t, "offsets of another's consumer group", admin.MustCall(t, "offsets", "takeover-plans"), nil)

	testbed.Must(t, own.leave())
	admin.MustCall(t, "deleteOffset", "readers", orders, "1")
	wantSame(t, "offsets after a deletion", admin.MustCall(t, "offsets", "readers"), []string{"orders:0=2", "orders:2=2"})

	admin.MustCall(t, "deleteGroup", "readers")
	wantSame(t, "consumer groups after a deletion", admin.MustCall(t, "groups"), nil)
	wantSame(t, "globex's offsets", s.committed(t, s.globex, "readers"), everyPartition("orders:%d=2"))
}
