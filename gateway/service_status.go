package gateway

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/expiry"
	"github.com/headgate/headgate/internal/release"
)

var _ admin.Inspector = service{}

// Status asks a control plane, since only that knows whether the gateway's configuration is the current one.
func (s service) Status(ctx context.Context, _ *api.StatusRequest) (*api.StatusResponse, error) {
	m := s.gateway.joined()
	if m == nil {
		return s.localStatus(admin.StateStatic), nil
	}
	response, err := m.streams.Status(ctx)
	if err == nil {
		return response, nil
	}
	response = s.localStatus(admin.StateUnknown)
	own := response.GetGateways()[0]
	own.Group, own.Zone, own.Problems = m.join.GetGroup(), m.join.GetZone(), append(own.Problems, err.Error())
	return response, nil
}

// localStatus is what the gateway knows by itself.
func (s service) localStatus(state string) *api.StatusResponse {
	report := s.gateway.reportState()
	own := &api.GatewayStatus{
		Id: s.name, State: state, Release: release.Name(), Ready: report.GetReady(), Connections: report.GetConnections(),
		Problems: report.GetProblems(), Zones: report.GetZones(), Clusters: report.GetClusters(),
	}
	items, now := s.gateway.ownExpiries(), time.Now()
	own.Expiries, own.ExpirySummaries = expiry.Warnings(items, now), expiry.Summarize(items, now)
	for _, listener := range slices.Sorted(maps.Keys(report.GetRefusals())) {
		if reason := report.GetRefusals()[listener]; reason != "" {
			own.Problems = append(own.Problems, "refused policy "+listener+": "+reason)
		}
	}
	if listeners := s.gateway.loaded(); len(listeners) > 0 {
		own.Group = groupOf(listeners[0].name)
	}
	return &api.StatusResponse{Gateways: []*api.GatewayStatus{own}}
}

func (s service) Topology(ctx context.Context, _ *api.TopologyRequest) (*api.TopologyResponse, error) {
	topology := s.gateway.reportTopology(ctx)
	if topology == nil {
		return nil, admin.Invalid("the gateway's group has no placement")
	}
	topology.SeenBy = s.name
	return &api.TopologyResponse{Groups: []*api.GroupTopology{topology}}, nil
}
