package recent

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/limit"
)

// Connected lists the accounts' open connections from a network, which is any unless it is valid. Those that are alike
// are counted together. The newest come first.
func Connected(accounts []*limit.Account, network netip.Prefix, most int) []*api.ConnectedClient {
	type client struct {
		subscription, username, listener string
		address                          netip.Addr
		admission.Software
	}
	alike := map[client]*api.ConnectedClient{}
	for _, account := range accounts {
		for _, conn := range account.OpenConnections() { // oldest first
			c := client{account.Subscription, conn.Username, conn.Listener, plainAddress(conn.Client), conn.Software()}
			if network.IsValid() && !network.Contains(c.address) {
				continue
			}
			if alike[c] == nil {
				alike[c] = &api.ConnectedClient{
					Subscription: c.subscription, Username: validUTF8(c.username), Address: c.address.String(), Listener: c.listener,
					ClientId: validUTF8(c.ClientID), Library: validUTF8(c.Library), Oldest: timestamppb.New(conn.Since),
				}
			}
			alike[c].Count++
			alike[c].Newest = timestamppb.New(conn.Since)
		}
	}
	clients := slices.SortedFunc(maps.Values(alike), func(a, b *api.ConnectedClient) int {
		return cmp.Or(b.GetNewest().AsTime().Compare(a.GetNewest().AsTime()), cmp.Compare(a.GetAddress(), b.GetAddress()))
	})
	return clients[:min(len(clients), most)]
}

func plainAddress(client netip.AddrPort) netip.Addr { return client.Addr().Unmap().WithZone("") }
