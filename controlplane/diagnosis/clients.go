package diagnosis

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
)

// client is a gateway's open connections of one client, with its address parsed.
type client struct {
	*api.ConnectedClient
	gateway string
	address netip.Addr
}

// Client is one program that is connected, or that authenticated lately.
type Client struct {
	ClientKey
	// Connections is 0 if it has left.
	Connections uint64
	// Authenticated is when it last did.
	Authenticated time.Time
}

// ClientKey identifies a client. ID and Library are supplied by the client itself.
type ClientKey struct{ Subscription, Username, Address, Listener, ID, Library string }

// Clients lists the subscriptions' clients, in a range if it is valid. The connected ones come first.
func (s *Snapshot) Clients(names []string, network netip.Prefix) (clients []Client) {
	positions := map[ClientKey]int{}
	add := func(key ClientKey, connections uint32, authenticated time.Time) {
		if _, seen := positions[key]; !seen {
			positions[key] = len(clients)
			clients = append(clients, Client{ClientKey: key})
		}
		c := &clients[positions[key]]
		c.Connections += uint64(connections)
		if authenticated.After(c.Authenticated) {
			c.Authenticated = authenticated
		}
	}
	for _, name := range names {
		e := s.activityOf(name)
		if network.IsValid() {
			e = e.from(network)
		}
		for _, c := range e.clients {
			add(ClientKey{name, c.GetUsername(), c.GetAddress(), c.GetListener(), c.GetClientId(), c.GetLibrary()}, c.GetCount(), c.GetNewest().AsTime())
		}
		for _, c := range filter(e.events, event.succeeded) {
			add(ClientKey{name, c.GetUsername(), c.GetAddress(), c.GetListener(), c.GetClientId(), c.GetLibrary()}, 0, c.last)
		}
	}
	slices.SortStableFunc(clients, func(a, b Client) int {
		return cmp.Or(trueFirst(a.Connections > 0, b.Connections > 0), b.Authenticated.Compare(a.Authenticated))
	})
	return clients
}

func countClients(clients []client) (connections uint64) {
	for _, c := range clients {
		connections += uint64(c.GetCount())
	}
	return connections
}

// clientName is empty for a client that gave neither.
func clientName(id, library string) string {
	if id != "" && library != "" {
		return id + " (" + library + ")"
	}
	return id + library
}
