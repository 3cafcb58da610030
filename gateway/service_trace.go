package gateway

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/trace"
)

const maxTraceID = 64

func (s service) Trace(_ context.Context, request *api.TraceRequest) (*api.TraceResponse, error) {
	if id := request.GetId(); id == "" || len(id) > maxTraceID {
		return nil, admin.Invalid("a trace needs an id of 1 to %d bytes", maxTraceID)
	}
	if request.GetStop() {
		s.gateway.traces.Stop(request.GetId())
		return &api.TraceResponse{}, nil
	}
	selector, err := admin.NewTraceSelector(request.GetSelector())
	if err != nil {
		return nil, err
	}
	batch, err := s.gateway.traces.Poll(request.GetId(), func(subscription, username string, client netip.AddrPort) bool {
		return selector.MatchesUser(subscription, username) && selector.MatchesAddress(client)
	}, time.Now())
	if err != nil {
		return nil, &admin.Refusal{Status: http.StatusTooManyRequests, Reason: "too_many_traces", Message: err.Error()}
	}
	response := &api.TraceResponse{Dropped: batch.Dropped}
	if batch.Started {
		response.Started, response.SubscriptionServed = []string{s.name}, s.serves(request.GetSelector().GetSubscription())
	}
	slices.SortStableFunc(batch.Requests, func(a, b trace.Request) int { return a.Time.Compare(b.Time) })
	for _, traced := range batch.Requests {
		response.Requests = append(response.Requests, s.describeRequest(traced))
	}
	return response, nil
}

func (s service) serves(subscription string) bool {
	return subscription == "" || s.gateway.rulesBySubscription()[subscription] != nil
}

func (s service) describeRequest(r trace.Request) *api.TracedRequest {
	described := &api.TracedRequest{
		Time: timestamppb.New(r.Time), Gateway: s.name, Listener: r.Listener, Subscription: r.Subscription, Username: validUTF8(r.Username),
		Address: clientAddress(r.Client), ClientId: r.ClientID, Library: r.Library,
		Api: r.API, Version: int32(r.Version), MoreTopics: uint32(r.MoreTopics), Outcome: r.Outcome, Duration: durationpb.New(r.Duration),
	}
	for _, topic := range r.Topics {
		described.Topics = append(described.Topics, validUTF8(topic))
	}
	return described
}

// validUTF8 keeps one client's text from making a whole response impossible to encode.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
