package fleet

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

var _ admin.Service = (*Fleet)(nil)

// Clients implements [admin.Service].
func (f *Fleet) Clients(ctx context.Context, request *api.ClientsRequest) (*api.ClientsResponse, error) {
	command := &api.Command{Request: &api.Command_Clients{Clients: request}}
	responses, silent, err := runOnGateways(ctx, f, request.GetGroup(), command, (*api.CommandResult).GetClients)
	if err != nil {
		return nil, err
	}
	response := &api.ClientsResponse{Clients: connectionsOf(responses), Locks: locksOf(responses), Silent: silent}
	served := slices.ContainsFunc(responses, func(p gatewayResponse[*api.ClientsResponse]) bool { return !p.response.GetSubscriptionNotServed() })
	if !served && len(silent) == 0 {
		response.SubscriptionNotServed = new(true)
	}
	return response, nil
}

// Kick implements [admin.Service].
func (f *Fleet) Kick(ctx context.Context, request *api.KickRequest) (*api.KickResponse, error) {
	command := &api.Command{Request: &api.Command_Kick{Kick: request}}
	responses, silent, err := runOnGateways(ctx, f, request.GetGroup(), command, (*api.CommandResult).GetKick)
	if err != nil {
		return nil, err
	}
	response := &api.KickResponse{Clients: connectionsOf(responses), Silent: silent}
	f.log.Info("an operator has kicked clients", "operator", command.GetOperator(), "connections", len(response.GetClients()), "silent", len(silent))
	return response, nil
}

// Unlock implements [admin.Service].
func (f *Fleet) Unlock(ctx context.Context, request *api.UnlockRequest) (*api.UnlockResponse, error) {
	command := &api.Command{Request: &api.Command_Unlock{Unlock: request}}
	responses, silent, err := runOnGateways(ctx, f, request.GetGroup(), command, (*api.CommandResult).GetUnlock)
	if err != nil {
		return nil, err
	}
	f.log.Info("an operator has unlocked a username", "operator", command.GetOperator(), "username", request.GetUsername(), "silent", len(silent))
	return &api.UnlockResponse{Locks: locksOf(responses), Silent: silent}, nil
}

// gatewayResponse is one gateway's response to a command.
type gatewayResponse[Response any] struct {
	gateway  string
	response Response
}

// runOnGateways sends a command to the gateways and sorts their results. The command is invalid only if every gateway says so,
// since a username may be known to just one group.
func runOnGateways[M any](
	ctx context.Context, f *Fleet, group string, command *api.Command, responseOf func(*api.CommandResult) *M,
) (responses []gatewayResponse[*M], silent []*api.SilentGateway, err error) {
	replies, err := f.poll(ctx, group, command)
	if err != nil {
		return nil, nil, err
	}
	var invalid string
	for _, r := range replies {
		switch response := responseOf(r.result); {
		case response != nil:
			responses = append(responses, gatewayResponse[*M]{r.id, response})
		case r.result.GetInvalid() != "":
			invalid = r.result.GetInvalid()
		default:
			silent = append(silent, &api.SilentGateway{Gateway: r.id, Group: r.group, Reason: r.failureReason()})
		}
	}
	switch {
	case len(replies) == 0:
		return nil, nil, status.Error(codes.FailedPrecondition, "no gateway that the command is for is connected to this control plane")
	case len(responses)+len(silent) == 0:
		return nil, nil, status.Error(codes.InvalidArgument, invalid)
	}
	return responses, silent, nil
}

func (r reply) failureReason() string {
	if r.failure != nil {
		return r.failure.Error()
	}
	return cmp.Or(r.result.GetFailure(), "its result was for another command")
}

func connectionsOf[Response interface {
	GetClients() []*api.ClientConnection
}](responses []gatewayResponse[Response]) (clients []*api.ClientConnection) {
	for _, p := range responses {
		for _, client := range p.response.GetClients() {
			client.Gateway = p.gateway
			clients = append(clients, client)
		}
	}
	slices.SortStableFunc(clients, func(a, b *api.ClientConnection) int {
		return cmp.Or(cmp.Compare(a.GetSubscription(), b.GetSubscription()), a.GetSince().AsTime().Compare(b.GetSince().AsTime()))
	})
	return clients
}

func locksOf[Response interface{ GetLocks() []*api.UsernameLock }](responses []gatewayResponse[Response]) (locks []*api.UsernameLock) {
	for _, p := range responses {
		for _, lock := range p.response.GetLocks() {
			lock.Gateway = p.gateway
			locks = append(locks, lock)
		}
	}
	slices.SortStableFunc(locks, func(a, b *api.UsernameLock) int { return cmp.Compare(a.GetUsername(), b.GetUsername()) })
	return locks
}
