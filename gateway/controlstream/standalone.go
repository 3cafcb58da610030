package controlstream

import (
	"context"
	"errors"

	"github.com/headgate/headgate/api"
)

// Page asks a standalone gateway's control plane for a page of the console.
func (s *Streams) Page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	up, _ := s.clients()
	if len(up) == 0 {
		return nil, errors.New("the control stream to `headgate run` is down; try again")
	}
	return up[0].Page(ctx, request)
}

// ConfigStatus asks a standalone gateway's control plane for the status of the configuration. It is nil if there is no answer.
func (s *Streams) ConfigStatus(ctx context.Context) *api.ControlPlaneStatus {
	up, _ := s.clients()
	if len(up) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	response, _ := up[0].Standing(ctx, &api.ConfigStatusRequest{})
	return response.GetControlPlane()
}
