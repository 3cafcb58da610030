package filter

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/filter/policy"
)

var errNoBroker = errors.New("no broker answers the gateway")

func (c *Conn) route() policy.Route {
	return c.session.Catalog.Policy.Routing.Route(c.Dialled.Port, c.Dialled.ServerName)
}

// chooseBroker finds where a route leads.
func chooseBroker(route policy.Route, catalog *policy.Catalog) (dial *Dial, brokerID int32, err error) {
	cluster := catalog.Cluster
	if route.Address.IsValid() {
		// A sidecar knows its broker by address alone, so any of the cluster's certificates will do.
		dial = &Dial{Address: route.Address, Names: []string{route.Address.Addr().String()}}
		dial.expect(cluster.Brokers...)
		return dial, policy.AnyBroker, nil
	}
	var candidates []*policy.Broker
	for i := range cluster.Brokers {
		if b := &cluster.Brokers[i]; b.Address.IsValid() && (route.BrokerID == policy.AnyBroker || route.BrokerID == b.ID) {
			candidates = append(candidates, b)
		}
	}
	switch {
	case len(candidates) == 0 && route.BrokerID == policy.AnyBroker:
		return nil, 0, errNoBroker
	case len(candidates) == 0:
		return nil, 0, fmt.Errorf("broker %d is not in the cluster, or does not answer the gateway", route.BrokerID)
	}
	candidates = nearest(candidates, catalog.Paths)
	broker := candidates[rand.IntN(len(candidates))]
	dial = &Dial{Address: broker.Address}
	dial.expect(*broker)
	if _, err := netip.ParseAddr(broker.Host); err != nil {
		dial.ServerName = strings.TrimSuffix(broker.Host, ".") // TLS allows no address here, and no final dot
	}
	return dial, broker.ID, nil
}

// expect has the connection accept the certificate of any of the brokers.
func (d *Dial) expect(brokers ...policy.Broker) {
	if !slices.ContainsFunc(brokers, func(b policy.Broker) bool { return b.Certificate.Pinned }) {
		for _, broker := range brokers {
			d.Names = append(d.Names, spellings(broker.Host)...)
		}
		return
	}
	d.Names = nil
	for _, broker := range brokers {
		if broker.Certificate.Digest != "" {
			d.Digests = append(d.Digests, broker.Certificate.Digest)
		}
	}
}

// spellings are those under which a certificate may hold a host. Envoy compares them as text.
func spellings(host string) []string {
	if address, err := netip.ParseAddr(host); err == nil {
		return []string{address.String()}
	}
	return slices.Compact([]string{strings.TrimSuffix(host, "."), host})
}
