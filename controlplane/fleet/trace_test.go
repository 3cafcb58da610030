package fleet

import (
	"slices"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/internal/testbed"
)

func TestASilentGatewayDoesNotInterruptTheTraceOnOthers(t *testing.T) {
	r := newTestFleet(t, 1)
	r.join("external", "east")
	r.join("internal", "inside")
	_, err := r.open(gatewayOf("external"), &api.Registration{Id: "stuck"}).Recv()
	testbed.Must(t, err)
	request := &api.TraceRequest{Id: "one", Selector: &api.ClientSelector{Subscription: "staff"}}
	_, err = r.client(r.planes[0], gatewayOf("external")).Trace(t.Context(), request)
	testbed.WantError(t, err, "--operator")

	for _, started := range [][]string{{"east", "inside"}, nil} {
		response, err := r.client(r.planes[0], alice).Trace(t.Context(), request)
		testbed.Must(t, err)
		if !slices.Equal(response.GetStarted(), started) || response.GetSubscriptionServed() != (started != nil) ||
			len(response.GetSilent()) != 1 || response.GetSilent()[0].GetGateway() != "stuck" {
			t.Errorf("got %v, want it started on %v", response, started)
		}
	}
}

func TestASilentGatewayIsWaitedForAtMostHalfOfATracesTimeout(t *testing.T) {
	if traceTimeout > trace.Timeout/2 {
		t.Errorf("the fleet waits %v, and a gateway ends a trace after %v", traceTimeout, trace.Timeout)
	}
}
