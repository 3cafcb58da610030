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
	question := &api.Command{Request: &api.Command_Clients{Clients: request}}
	parts, silent, err := command(ctx, f, request.GetGroup(), question, (*api.CommandResult).GetClients)
	if err != nil {
		return nil, err
	}
	response := &api.ClientsResponse{Clients: connectionsOf(parts), Locks: locksOf(parts), Silent: silent}
	served := slices.ContainsFunc(parts, func(p part[*api.ClientsResponse]) bool { return !p.response.GetSubscriptionNotServed() })
	if !served && len(silent) == 0 {
		response.SubscriptionNotServed = new(true)
	}
	return response, nil
}

// Kick implements [admin.Service].
func (f *Fleet) Kick(ctx context.Context, request *api.KickRequest) (*api.KickResponse, error) {
	question := &api.Command{Request: &api.Command_Kick{Kick: request}}
	parts, silent, err := command(ctx, f, request.GetGroup(), question, (*api.CommandResult).GetKick)
	if err != nil {
		return nil, err
	}
	response := &api.KickResponse{Clients: connectionsOf(parts), Silent: silent}
	f.log.Info("an operator has kicked clients", "operator", question.GetOperator(), "connections", len(response.GetClients()), "silent", len(silent))
	return response, nil
}

// Unlock implements [admin.Service].
func (f *Fleet) Unlock(ctx context.Context, request *api.UnlockRequest) (*api.UnlockResponse, error) {
	question := &api.Command{Request: &api.Command_Unlock{Unlock: request}}
	parts, silent, err := command(ctx, f, request.GetGroup(), question, (*api.CommandResult).GetUnlock)
	if err != nil {
		return nil, err
	}
	f.log.Info("an operator has unlocked a username", "operator", question.GetOperator(), "username", request.GetUsername(), "silent", len(silent))
	return &api.UnlockResponse{Locks: locksOf(parts), Silent: silent}, nil
}

// part is one gateway's share of a response.
type part[Response any] struct {
	gateway  string
	response Response
}

// command refuses a request only if every gateway does, since a username may be known to one group alone.
func command[M any](
	ctx context.Context, f *Fleet, group string, question *api.Command, responseOf func(*api.CommandResult) *M,
) (parts []part[*M], silent []*api.SilentGateway, err error) {
	replies, err := f.poll(ctx, group, question)
	if err != nil {
		return nil, nil, err
	}
	var invalid string
	for _, r := range replies {
		switch response := responseOf(r.answer); {
		case response != nil:
			parts = append(parts, part[*M]{r.id, response})
		case r.answer.GetInvalid() != "":
			invalid = r.answer.GetInvalid()
		default:
			silent = append(silent, &api.SilentGateway{Gateway: r.id, Group: r.group, Reason: r.whySilent()})
		}
	}
	switch {
	case len(replies) == 0:
		return nil, nil, status.Error(codes.FailedPrecondition, "no gateway that the command is for is connected to this control plane")
	case len(parts)+len(silent) == 0:
		return nil, nil, status.Error(codes.InvalidArgument, invalid)
	}
	return parts, silent, nil
}

func (r reply) whySilent() string {
	if r.silence != nil {
		return r.silence.Error()
	}
	return cmp.Or(r.answer.GetFailure(), "its answer was to another question")
}

func connectionsOf[Response interface {
	GetClients() []*api.ClientConnection
}](parts []part[Response]) (clients []*api.ClientConnection) {
	for _, p := range parts {
		for _, client := range p.response.GetClients() {
			client.Gateway, clients = p.gateway, append(clients, client)
		}
	}
	slices.SortStableFunc(clients, func(a, b *api.ClientConnection) int {
		return cmp.Or(cmp.Compare(a.GetSubscription(), b.GetSubscription()), a.GetSince().AsTime().Compare(b.GetSince().AsTime()))
	})
	return clients
}

func locksOf[Response interface{ GetLocks() []*api.UsernameLock }](parts []part[Response]) (locks []*api.UsernameLock) {
	for _, p := range parts {
		for _, lock := range p.response.GetLocks() {
			lock.Gateway, locks = p.gateway, append(locks, lock)
		}
	}
	slices.SortStableFunc(locks, func(a, b *api.UsernameLock) int { return cmp.Compare(a.GetUsername(), b.GetUsername()) })
	return locks
}
