package gateway

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
)

// service carries out the operator's commands on one gateway.
type service struct {
	gateway *Gateway
	name    string
}

var _ admin.Service = service{}

func (s service) Clients(_ context.Context, request *api.ClientsRequest) (*api.ClientsResponse, error) {
	selector, err := admin.NewSelector(request.GetSelector())
	if err != nil {
		return nil, err
	}
	response := &api.ClientsResponse{Clients: s.forEachClient(selector, func(*admission.Connection) {}), Locks: s.locks(selector)}
	if !s.serves(request.GetSelector().GetSubscription()) {
		response.SubscriptionNotServed = new(true)
	}
	return response, nil
}

func (s service) Kick(_ context.Context, request *api.KickRequest) (*api.KickResponse, error) {
	selector, err := admin.NewKickSelector(request.GetSelector())
	if err != nil {
		return nil, err
	}
	return &api.KickResponse{Clients: s.forEachClient(selector, (*admission.Connection).Kick)}, nil
}

func (s service) Unlock(_ context.Context, request *api.UnlockRequest) (*api.UnlockResponse, error) {
	username := request.GetUsername()
	if subscriptionOf(username, s.gateway.loaded()) == "" {
		return nil, admin.Invalid("no credential has the username %q", username)
	}
	selector, err := admin.NewSelector(&api.ClientSelector{Username: username})
	if err != nil {
		return nil, err
	}
	locks := s.locks(selector)
	s.gateway.limits.Lockouts.Unlock(username, time.Now())
	return &api.UnlockResponse{Locks: locks}, nil
}

// forEachClient calls action on each connection that the selector matches, and lists them.
func (s service) forEachClient(selector admin.Selector, action func(*admission.Connection)) (clients []*api.ClientConnection) {
	for subscription, conn := range s.gateway.connections() {
		if selector.MatchesUser(subscription, conn.Username) && selector.MatchesAddress(conn.Client) {
			action(conn)
			software := conn.Software()
			clients = append(clients, &api.ClientConnection{
				Gateway: s.name, Listener: conn.Listener, Subscription: subscription, Username: conn.Username,
				Address: clientAddress(conn.Client), Since: timestamppb.New(conn.Since), ClientId: software.ClientID, Library: software.Library,
			})
		}
	}
	return clients
}

func clientAddress(client netip.AddrPort) string {
	return netip.AddrPortFrom(client.Addr().Unmap(), client.Port()).String()
}

func (s service) locks(selector admin.Selector) (locks []*api.UsernameLock) {
	listeners := s.gateway.loaded()
	for _, lock := range s.gateway.limits.Lockouts.Locks(time.Now()) {
		if subscription := subscriptionOf(lock.Username, listeners); selector.MatchesUser(subscription, lock.Username) {
			locks = append(locks, &api.UsernameLock{
				Gateway: s.name, Subscription: subscription, Username: lock.Username, Until: timestamppb.New(lock.Until),
			})
		}
	}
	return locks
}

func subscriptionOf(username string, listeners []*Listener) string {
	for _, l := range listeners {
		rules := l.Catalog().Policy
		if credential := cmp.Or(rules.Credential(username), rules.Suspended().Credential(username)); credential != nil {
			return credential.Subscription.Name
		}
	}
	return ""
}
