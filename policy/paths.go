package policy

import (
	"net"
	"strconv"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

// WithPaths returns a copy of the catalog whose brokers' paths follow a gateway's view of its group. Bytes are counted in traffic.
// If confirmed is false, the directory's information on which brokers are reachable is too old to use.
func (c *Catalog) WithPaths(view placement.View, confirmed bool, traffic *placement.Traffic) *Catalog {
	if c.Policy.Topology == nil {
		return c
	}
	var brokers []placement.Broker
	if c.Cluster != nil {
		for _, b := range c.Cluster.Brokers {
			brokers = append(brokers, placement.Broker{ID: b.ID, Rack: b.Rack, Reached: confirmed && b.Address.IsValid()})
		}
		for _, b := range c.Cluster.Departed {
			brokers = append(brokers, placement.Broker{ID: b.ID, Rack: b.Rack, Departed: true})
		}
	}
	placed := *c
	placed.Paths, placed.Traffic = placement.NewMap(c.Policy.Topology, view, brokers), traffic
	return &placed
}

// Advertise gives the address that clients are told for a broker, in every API. It reports false if there is none.
func (c *Catalog) Advertise(brokerID int32, realHost string) (host string, port int32, ok bool) {
	var path placement.Path
	if c.Paths != nil {
		path = c.Paths.Path(brokerID)
	}
	host, port, ok = c.Policy.Routing.Advertise(brokerID, realHost, path)
	return host, port, ok && host != ""
}

// ShouldMove reports whether a client that dialled serverName, and was routed to a broker by route, would get a better path by
// reconnecting. It would not if it would be told the same name again, whichever gateway that name led it to.
func (c *Catalog) ShouldMove(route Route, brokerID int32, serverName string) bool {
	if c.Paths == nil || !c.Paths.ShouldMove(brokerID, route.BrokerID == AnyBroker) {
		return false
	}
	host, _, _ := c.Advertise(brokerID, "")
	return route.BrokerID == AnyBroker || !strings.EqualFold(strings.TrimSuffix(host, "."), strings.TrimSuffix(serverName, "."))
}

// DescribePaths says how the brokers are reached, and what the loss of each zone would do. The catalog must have Paths.
func (c *Catalog) DescribePaths(topics []placement.Topic) *api.ListenerTopology {
	described := c.Paths.Describe(topics, func(brokerID int32, path placement.Path) string {
		if host, port, ok := c.Policy.Routing.Advertise(brokerID, "", path); ok && host != "" {
			return net.JoinHostPort(host, strconv.Itoa(int(port)))
		}
		return ""
	})
	described.Listener = c.Policy.Listener
	return described
}

// Sources lists the existing source topics that the listener publishes, in no order.
func (c *Catalog) Sources() map[string]bool {
	sources := map[string]bool{}
	for _, t := range c.byName {
		sources[t.Source] = true
	}
	return sources
}
