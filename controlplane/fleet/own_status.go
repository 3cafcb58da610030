package fleet

import (
	"context"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

// OwnStatus is for `headgate status` on a gateway's own socket or admin address.
func (s gatewayService) OwnStatus(ctx context.Context, request *api.OwnStatusRequest) (*api.OwnStatusResponse, error) {
	caller, err := requireRole(ctx, certs.Gateway)
	if err != nil {
		return nil, err
	}
	replies := slices.DeleteFunc(s.listGateways(caller.Name), func(r reply) bool { return r.id != request.GetId() })
	sendToAll(ctx, replies, reportCommand(), answerTimeout)
	status := s.statusFrom(replies)
	if s.standaloneConsole == nil {
		status.ControlPlane = nil
	}
	return &api.OwnStatusResponse{Status: status}, nil
}
