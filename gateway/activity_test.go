package gateway

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func TestTheActivityNamesMissingSourcesAndBrokersOutOfReach(t *testing.T) {
	g, spec := start(t), listenerSpec("g/a", testbed.StartFake(t, 2, kfake.SeedTopics(1, "internal.orders")))
	spec.GetPorts().BrokerIds = "0-0"
	spec.VirtualTopics = map[string]*api.PolicyTopic{}
	for _, name := range []string{"orders", "prices", "payroll", "logs.*"} {
		spec.VirtualTopics[name] = &api.PolicyTopic{Source: "internal." + name, Produce: &api.ProduceControls{}, Consume: &api.ConsumeControls{}}
	}
	spec.Subscriptions = map[string]*api.PolicySubscription{
		"acme": {Produce: []string{"orders", "prices", "logs.*"}, Consume: []string{"prices"}}, "staff": {Consume: []string{"payroll"}},
	}
	mustLoad(t, g, spec)
	want := &api.Activity{Gaps: []*api.ClusterGap{{Listener: "g/a", SourcelessTopics: []string{"payroll", "prices"}, UnroutableBrokers: []int32{1}}}}
	testbed.Eventually(t, func() error {
		if got := (service{gateway: g}).activity(&api.ActivityRequest{Overview: true}); !proto.Equal(got, want) {
			return fmt.Errorf("got %v", got)
		}
		return nil
	})
}
