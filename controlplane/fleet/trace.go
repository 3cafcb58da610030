package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
)

// traceTimeout is half the time after which a gateway ends a trace that is not polled. Otherwise the other gateways would end the
// trace while a silent one is waited for.
const traceTimeout = 2500 * time.Millisecond

var errTraceTimeout = fmt.Errorf("it did not answer within %v", traceTimeout)

// Trace implements [admin.Service].
func (f *Fleet) Trace(ctx context.Context, request *api.TraceRequest) (*api.TraceResponse, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, max(0, time.Until(f.reconnectDeadline))+traceTimeout, errTraceTimeout)
	defer cancel()
	command := &api.Command{Request: &api.Command_Trace{Trace: request}}
	responses, silent, err := runOnGateways(ctx, f, request.GetGroup(), command, (*api.CommandResult).GetTrace)
	if err != nil {
		return nil, err
	}
	response := &api.TraceResponse{Silent: silent}
	for _, p := range responses {
		for _, traced := range p.response.GetRequests() {
			traced.Gateway = p.gateway
			response.Requests = append(response.Requests, traced)
		}
		if len(p.response.GetStarted()) > 0 {
			response.Started = append(response.Started, p.gateway)
		}
		response.Dropped += p.response.GetDropped()
		response.SubscriptionServed = response.GetSubscriptionServed() || p.response.GetSubscriptionServed()
	}
	slices.SortStableFunc(response.GetRequests(), func(a, b *api.TracedRequest) int { return a.GetTime().AsTime().Compare(b.GetTime().AsTime()) })
	return response, nil
}
