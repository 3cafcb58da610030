package testbed

import (
	"os"
	"path/filepath"

	"github.com/headgate/headgate/internal/ports"
)

// FreePorts returns the first of n consecutive free ports. Until the test ends, no other test in any process gets them.
func FreePorts(t T, n int) int {
	t.Helper()
	first, release, err := ports.Claim(n)
	Must(t, err)
	t.Cleanup(release)
	return first
}

// Loopback returns the address of a port on 127.0.0.1.
func Loopback(port int) string { return ports.Loopback(port) }

// SocketPath returns a path for a Unix socket. A test's own folder can have too long a name for one.
func SocketPath(t T) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "headgate")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return filepath.Join(folder, "socket")
}

// HighestBrokerID is the last broker that Ports has room for. The first is 0.
const HighestBrokerID = 4

// Ports is a range of loopback ports for a listener or a proxy: one for bootstrap connections, then one for each broker.
type Ports struct{ first int }

const portsInRange = HighestBrokerID + 2

// NewPorts claims a range of free ports.
func NewPorts(t T) Ports {
	t.Helper()
	return Ports{FreePorts(t, portsInRange)}
}

// Bootstrap returns the address for bootstrap connections.
func (p Ports) Bootstrap() string { return Loopback(p.first) }

// Broker returns the address that leads to a broker.
func (p Ports) Broker(id int32) string { return Loopback(p.brokerPort(id)) }

func (p Ports) brokerPort(id int32) int { return p.first + 1 + int(id) }

func (p Ports) all() []string {
	addresses := make([]string, portsInRange)
	for i := range addresses {
		addresses[i] = Loopback(p.first + i)
	}
	return addresses
}
