package filter

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/policy"
)

var errNoBroker = errors.New("no broker answers the gateway")

func (c *Conn) route() policy.Route {
	return c.policy().Routing.Route(c.Dialled.Port, c.Dialled.ServerName)
}

// dial has the proxy connect to the connection's broker, unless the current request has to wait first.
func (c *Conn) dial() (waiting, error) {
	dial, err := c.choose()
	if err != nil {
		return c.refreshOrFail(err)
	}
	if c.charges != nil && !c.chargeForDial() {
		return c.awaitBudget(c.request.entry)
	}
	c.out.Dial = dial
	c.link.state, c.link.address, c.link.openBy = linkAuthenticating, dial.Address, c.now.Add(BrokerTimeout)
	return waiting{}, nil
}

// choose finds the connection's broker, and keeps to an earlier choice while that broker answers.
func (c *Conn) choose() (*Dial, error) {
	route, catalog := c.route(), c.session.Catalog
	if c.link.state != linkUnchosen {
		dial, _, err := chooseBroker(policy.Route{Address: route.Address, BrokerID: c.link.crossing.broker}, catalog)
		if err == nil {
			return dial, nil
		}
	}
	dial, brokerID, err := chooseBroker(route, catalog)
	if err != nil {
		return nil, err
	}
	c.link.state = max(c.link.state, linkChosen)
	c.chargeTo(brokerID)
	return dial, nil
}

// chooseBudgets says whose budgets the first request is charged to. If no broker answers, it may yet be refused without one.
func (c *Conn) chooseBudgets() {
	_, brokerID, err := chooseBroker(c.route(), c.session.Catalog)
	if err != nil {
		c.chargeTo(policy.AnyBroker) // a route may name any number, and each would leave its counters behind
		return
	}
	c.link.state = linkChosen
	c.chargeTo(brokerID)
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
