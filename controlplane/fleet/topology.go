package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

// topologyTimeout gives a gateway time to ask its clusters where the replicas are.
const topologyTimeout = 15 * time.Second

// Topology implements TopologyService in api/topology.proto.
func (f *Fleet) Topology(ctx context.Context, request *api.TopologyRequest) (*api.TopologyResponse, error) {
	replies, err := f.poll(ctx, request.GetGroup(), reportCommand())
	if err != nil {
		return nil, err
	}
	response := &api.TopologyResponse{}
	loaded, _ := f.server.Config()
	if loaded == nil {
		return nil, status.Error(codes.FailedPrecondition, "the control plane has no configuration yet")
	}
	for _, group := range loaded.Groups {
		if group.Placement != nil && (request.GetGroup() == "" || request.GetGroup() == group.Name) {
			own := slices.DeleteFunc(slices.Clone(replies), func(r reply) bool { return r.group != group.Name })
			response.Groups = append(response.Groups, topologyOf(ctx, group.Name, own))
		}
	}
	if len(response.GetGroups()) == 0 {
		return nil, status.Error(codes.FailedPrecondition, "no group that was asked about has a placement")
	}
	return response, nil
}

// topologyOf asks one of the gateways that have the most common view of the zones, and names those that have another.
func topologyOf(ctx context.Context, group string, replies []reply) *api.GroupTopology {
	viewCounts := map[string]int{}
	chosen := -1
	for i, r := range replies {
		if view := viewOf(r); view != "" {
			viewCounts[view]++
			if chosen < 0 || viewCounts[view] > viewCounts[viewOf(replies[chosen])] {
				chosen = i
			}
		}
	}
	if chosen < 0 {
		return &api.GroupTopology{Group: group, Failures: []string{"no gateway of the group is ready and answers"}}
	}
	asked := []reply{{member: replies[chosen].member, stream: replies[chosen].stream}}
	sendToAll(ctx, asked, &api.Command{Request: &api.Command_Topology{Topology: &api.TopologyRequest{}}}, topologyTimeout)
	topology := asked[0].result.GetTopology()
	if topology == nil {
		return &api.GroupTopology{Group: group, Failures: []string{asked[0].id + ": " + asked[0].failureReason()}}
	}
	topology.Group, topology.SeenBy = group, asked[0].id
	for _, r := range replies {
		if view := viewOf(r); view != "" && view != viewOf(replies[chosen]) {
			topology.Problems = append(topology.Problems, fmt.Sprintf("gateway %s sees the zones differently:%s", r.id, view))
		}
	}
	for _, zone := range topology.GetZones() {
		if zone.GetState() == placement.Unmapped {
			topology.Problems = append(topology.Problems, "some gateways' --zone is no zone or rack of the placement, so they carry no broker")
		}
	}
	return topology
}

// viewOf lists the zones' states as a ready gateway sees them. It is empty for any other gateway.
func viewOf(r reply) (view string) {
	if report := r.result.GetReport(); report.GetReady() {
		for _, zone := range report.GetZones() {
			view += " " + zone.GetName() + "=" + zone.GetState()
		}
	}
	return view
}
