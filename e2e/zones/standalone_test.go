//go:build e2e

package zones

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// A second group shares the machines, with one gateway in each zone. Its zones' names lead to both of their machines,
// so half of the addresses that it checks never answer.
func TestWithNoControlPlaneAZoneFailsOverWhenItsLastGatewayDrains(t *testing.T) {
	t.Parallel()
	const port, adminPort = 9292, 9744
	sockets := map[string]string{}
	members := map[string]*testbed.Member{}
	for _, zone := range zones {
		sockets[zone] = testbed.SocketPath(t)
		members[zone] = testbed.RunOn(t, gateways[zone][0].Machine, document(t, testbed.Object{
			"placement": testbed.With(placement(func(zone string) []string { return []string{zone + "." + domain} }), testbed.Object{"healthBind": "0.0.0.0:9743"}),
			"admin":     testbed.Object{"bind": fmt.Sprint("0.0.0.0:", adminPort), "socket": sockets[zone]},
			"listeners": testbed.Object{"public": testbed.Object{
				"cluster": "main", "bind": fmt.Sprint("0.0.0.0:", port), "tls": authority.Settings("*." + domain),
				"ports": testbed.Object{"host": "{zone}." + domain, "first": port + 1, "brokerIds": "1-3"},
			}},
		}, "orders"), adminPort, zone == "c")
	}
	// One connection to each, since a client that keeps reconnecting is slowed.
	conns := map[string]*testbed.Conn{}
	for _, zone := range zones {
		testbed.Eventually(t, members[zone].Ready)
		conn, err := authenticate(gateways[zone][0].IP, port, zone+"."+domain)
		testbed.Must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		conns[zone] = conn
	}
	named := func(zone string) (string, error) {
		hosts, err := advertised(conns[zone])
		return strings.ReplaceAll(hosts[1]+hosts[2]+hosts[3], "."+domain, ""), err
	}
	allName := func(want string, asked ...string) func() error {
		return func() (err error) {
			for _, zone := range asked {
				if got, failure := named(zone); failure != nil || got != want {
					err = errors.Join(err, failure, fmt.Errorf("zone %s names the zones %q, want %q", zone, got, want))
				}
			}
			return err
		}
	}
	testbed.Eventually(t, func() error {
		return errors.Join(allName("abc", zones...)(), wantStates(members["c"], "serving", "serving", "serving"))
	})

	testbed.Output(t, testbed.CLI(t), "drain", "--socket", sockets["b"])
	testbed.Must(t, members["b"].Healthy())
	testbed.Eventually(t, func() error {
		if allName("aac", "a", "c")() == nil {
			return nil
		}
		return allName("acc", "a", "c")()
	})
}
