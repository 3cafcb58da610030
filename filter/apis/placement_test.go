package apis

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/policy/placement"
)

// The samples are filled by reflection, so an address that Kafka adds to any answer is covered at once.
func TestEveryAnswerWithAnAddressFollowsThePlacement(t *testing.T) {
	spec := newSpec(producible, consumable)
	spec.Placement = &api.Placement{Zones: map[string]*api.Zone{"lost": {Racks: []string{"rack"}}, "standby": {}}}
	spec.GetPorts().Host = policy.ZonePlaceholder
	view := placement.View{Zones: map[string]placement.State{"lost": placement.Down}}
	var addressing []kmsg.Key
	for _, row := range table {
		if row.handler == nil {
			continue
		}
		for version := row.Versions.Min; version <= row.Versions.Max; version++ {
			request := sampleRequest(row.Key, version, "orders")
			if len(valuesOf[int32](asDecoded(sampleResponse(request)), "Port")) == 0 {
				continue
			}
			r := newRelay(t)
			r.Session = sessionUnder(t, spec)
			r.Catalog = r.Catalog.WithPaths(view, true, nil)
			response := sampleResponse(r.send(request))
			hosts := slices.Compact(valuesOf[string](r.answer(response), "Host"))
			if !slices.Equal(hosts, []string{"standby"}) {
				t.Errorf("%s v%d names %q", row.Key.Name(), version, hosts)
			}
			addressing = append(addressing, row.Key)
		}
	}
	expect(t, "the APIs with an address", slices.Compact(addressing), []kmsg.Key{
		kmsg.Produce, kmsg.Fetch, kmsg.Metadata, kmsg.FindCoordinator, kmsg.DescribeCluster, kmsg.ShareFetch, kmsg.ShareAcknowledge,
	})
}
