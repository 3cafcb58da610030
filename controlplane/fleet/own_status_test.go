package fleet

import (
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/testbed"
)

func TestAGatewayIsToldNothingOfOtherGroups(t *testing.T) {
	r := newTestFleet(t, 1)
	r.join("external", "east")
	r.join("internal", "inside")
	config, err := r.files(gatewayOf("external")).ClientTLS()
	testbed.Must(t, err)
	conn, err := controlplaneconn.Dial(r.planes[0].address, config)
	testbed.Must(t, err)
	defer conn.Close()
	for id, want := range map[string]int{"east": 1, "inside": 0} {
		response, err := api.NewLineServiceClient(conn).OwnStatus(t.Context(), &api.OwnStatusRequest{Id: id})
		testbed.Must(t, err)
		if status := response.GetStatus(); len(status.GetGateways()) != want || status.GetControlPlane() != nil {
			t.Errorf("about %s: %v", id, status)
		}
	}
}
