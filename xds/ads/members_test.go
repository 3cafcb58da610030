package ads

import (
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/xds"
)

func TestAGroupWithAPlacementIsServedNothingUntilItsMembersAreKnown(t *testing.T) {
	f := newFleet(t)
	f.publish("  external:\n", "  external:\n    placement: {zones: {a: {}, b: {}}}\n", "host: localhost, first: 9193", `host: "{gateway}", first: 9193`)
	if current := f.current.Load(); current.canServe("external") || !current.canServe("internal") {
		t.Fatalf("it would serve external: %v, and internal: %v", current.canServe("external"), current.canServe("internal"))
	}
	testbed.Must(t, f.SetMembers(map[string][]xds.Member{"external": {{ID: "b1", Zone: "b", Source: "192.0.2.1"}}}))
	f.publish("bytesPerSecond: 1000", "bytesPerSecond: 2000")
	if current := f.current.Load(); !current.canServe("external") || current.snapshot("external").Clusters["headgate.peer/192.0.2.1"] == nil {
		t.Errorf("after a reload the clusters are %v", current.snapshot("external").Clusters)
	}
}
