//go:build e2e

package zones

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// authenticate opens a connection to one gateway's port, as if by that name.
func authenticate(ip string, port int, serverName string) (*testbed.Conn, error) {
	tls := authority.TLS()
	tls.ServerName = serverName
	conn, err := testbed.Dial(net.JoinHostPort(ip, strconv.Itoa(port)), tls)
	if err != nil {
		return nil, err
	}
	if err := conn.Authenticate(testbed.As(testbed.Plain, user), 1); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (g *gateway) bootstrap(t testbed.T, port int) *testbed.Conn {
	t.Helper()
	conn, err := authenticate(g.IP, port, "bootstrap."+g.Zone+"."+domain)
	testbed.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// advertised gives each broker's host, by Metadata.
func advertised(conn *testbed.Conn) (map[int32]string, error) {
	metadata, err := testbed.Ask[*kmsg.MetadataResponse](conn, testbed.MetadataRequest(12, "orders"))
	if err != nil {
		return nil, err
	}
	hosts := map[int32]string{}
	for _, broker := range metadata.Brokers {
		hosts[broker.NodeID] = broker.Host
	}
	return hosts, nil
}

// zoneInHost returns the zone in a broker's advertised host name.
func zoneInHost(host string) string {
	_, rest, _ := strings.Cut(host, ".")
	return strings.TrimSuffix(rest, "."+domain)
}

// awaitHealthy returns when every gateway sees every zone serve, and advertises every broker in its own zone.
func awaitHealthy(t testbed.T) {
	t.Helper()
	for _, g := range allGateways() {
		testbed.Eventually(t, g.Ready)
	}
	testbed.Eventually(t, func() (err error) {
		for _, g := range allGateways() {
			err = errors.Join(err, wantStates(g.Member, "serving", "serving", "serving"))
		}
		return err
	})
}

// wantStates takes the state of each zone, in order.
func wantStates(g *testbed.Member, states ...string) error {
	metrics, err := g.Metrics()
	for i, zone := range zones {
		if !strings.Contains(metrics, fmt.Sprintf("headgate_zone_state{state=%q,zone=%q} 1", states[i], zone)) {
			err = errors.Join(err, fmt.Errorf("%s does not see zone %s as %s", g.ID, zone, states[i]))
		}
	}
	return err
}

// A route is a gateway's zone and a broker's.
type route struct{ gateway, broker string }

// traffic is the bytes carried so far on each route, both ways.
type traffic map[route]float64

var zoneBytes = regexp.MustCompile(`headgate_zone_bytes_total\{broker_zone="(\w+)",direction="\w+",gateway_zone="(\w+)"\} (\S+)`)

func measure(t testbed.T) traffic {
	t.Helper()
	return measureOn(t, allGateways())
}

func measureOn(t testbed.T, asked []*gateway) traffic {
	t.Helper()
	carried := traffic{}
	for _, g := range asked {
		metrics, err := g.Metrics()
		testbed.Must(t, err)
		for _, match := range zoneBytes.FindAllStringSubmatch(metrics, -1) {
			bytes, err := strconv.ParseFloat(match[3], 64)
			testbed.Must(t, err)
			carried[route{match[2], match[1]}] += bytes
		}
	}
	return carried
}

// staysLocal wants every zone to have carried bytes to its own broker since before, and none to another's.
func (c traffic) staysLocal(before traffic) (err error) {
	for _, from := range zones {
		for _, to := range zones {
			if grown := c[route{from, to}] - before[route{from, to}]; (grown > 0) != (from == to) {
				err = errors.Join(err, fmt.Errorf("the gateways of %s have carried %.0f bytes for the broker of %s", from, grown, to))
			}
		}
	}
	return err
}

// timeUntil returns how long after start check first passes.
func timeUntil(t testbed.T, start time.Time, check func() error) time.Duration {
	t.Helper()
	testbed.Eventually(t, check)
	return time.Since(start).Round(100 * time.Millisecond)
}
