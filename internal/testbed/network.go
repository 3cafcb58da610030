package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// isolatedFrom names the environment variable that holds the test binary's original namespaces.
const isolatedFrom = "HEADGATE_TEST_ISOLATED_FROM"

// Hub is the test's own address in a [Network].
const Hub = "10.99.0.1"

// Isolate starts the test binary again in network and mount namespaces of its own, unless it is in them. Nothing that it
// then does to interfaces or to /etc/hosts is seen outside. It needs util-linux, and root or user namespaces.
func Isolate(t T) {
	t.Helper()
	if os.Getenv(isolatedFrom) != "" {
		return
	}
	unshare, err := exec.LookPath("unshare")
	Must(t, err)
	self, err := os.Executable()
	Must(t, err)
	argv := []string{unshare, "--net", "--mount", "--propagation", "private"}
	if os.Geteuid() != 0 {
		argv = append(argv, "--user", "--map-root-user")
	}
	left := isolatedFrom + "=" + namespace(t, "self", "net") + namespace(t, "self", "mnt")
	// Debian keeps ip off an ordinary user's path, and glibc gives only a name's first address unless it is told otherwise.
	Must(t, os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin"))
	Must(t, syscall.Exec(unshare, append(append(argv, self), os.Args[1:]...), append(os.Environ(), left, "RESOLV_MULTI=on")))
}

func namespace(t T, process, kind string) string {
	t.Helper()
	name, err := os.Readlink("/proc/" + process + "/ns/" + kind)
	Must(t, err)
	return name
}

// Network simulates machines in zones, each with a network namespace. Every zone has a bridge, linked to the test's own bridge.
type Network struct {
	// Machines are by zone.
	Machines map[string][]*Machine

	t       T
	uplinks map[string]Link
}

// Machine is one network namespace of a [Network].
type Machine struct {
	Link

	IP, Zone string
	pid      string
}

// Link is a network link that can be disconnected. Packets are then dropped in both directions, and neither end is told.
type Link struct {
	t            T
	port, bridge string
}

// Disconnect drops all packets from now on.
func (c Link) Disconnect() { Output(c.t, "ip", "link", "set", "dev", c.port, "nomaster") }

// Reconnect undoes Pull.
func (c Link) Reconnect() { Output(c.t, "ip", "link", "set", "dev", c.port, "master", c.bridge) }

// NewNetwork builds the network of a test binary that has called [Isolate].
func NewNetwork(t T, zones []string, machinesPerZone int) *Network {
	t.Helper()
	if left := os.Getenv(isolatedFrom); left == "" || strings.Contains(left, namespace(t, "self", "net")) || strings.Contains(left, namespace(t, "self", "mnt")) {
		t.Fatalf("a network needs namespaces of its own; call Isolate first")
	}
	n := &Network{Machines: map[string][]*Machine{}, t: t, uplinks: map[string]Link{}}
	hub := []string{"link set dev lo up", "link add name hub address " + macAddress(Hub) + " up type bridge", "address add " + Hub + "/16 dev hub"}
	addresses := []string{Hub}
	for z, zone := range zones {
		bridge := fmt.Sprint("switch", z)
		uplink := fmt.Sprint("uplink", z)
		n.uplinks[zone] = Link{t, uplink, "hub"}
		hub = append(hub, "link add name "+bridge+" up type bridge", "link add name "+uplink+" master hub up type veth peer name "+uplink+"z",
			"link set dev "+uplink+"z master "+bridge+" up")
		for i := range machinesPerZone {
			m := &Machine{Link: Link{t, fmt.Sprint("port", z, "-", i), bridge}, IP: fmt.Sprintf("10.99.%d.%d", z+1, i+1), Zone: zone, pid: newNamespace(t)}
			hub = append(hub, fmt.Sprintf("link add name %s master %s up type veth peer name eth0 address %s netns %s", m.port, bridge, macAddress(m.IP), m.pid))
			n.Machines[zone] = append(n.Machines[zone], m)
			addresses = append(addresses, m.IP)
		}
	}
	configure(t, nil, append(hub, arpEntries(addresses, "hub")...))
	for _, machines := range n.Machines {
		for _, m := range machines {
			own := []string{"link set dev lo up", "link set dev eth0 up", "address add " + m.IP + "/16 dev eth0"}
			configure(t, m, append(own, arpEntries(addresses, "eth0")...))
		}
	}
	return n
}

// newNamespace returns the id of a process that does nothing but keep a new network namespace.
func newNamespace(t T) string {
	t.Helper()
	holder := Start(t, "a machine", "unshare", "--net", "sleep", "infinity")
	pid := strconv.Itoa(holder.PID())
	holder.await(func() error {
		if namespace(t, pid, "net") == namespace(t, "self", "net") {
			return errors.New("the machine has no namespace yet")
		}
		return nil
	})
	return pid
}

// arpEntries returns commands that add permanent ARP entries. Otherwise ARP would soon tell a sender that the other end has gone.
func arpEntries(addresses []string, device string) (commands []string) {
	for _, ip := range addresses {
		commands = append(commands, fmt.Sprintf("neighbour add %s lladdr %s dev %s nud permanent", ip, macAddress(ip), device))
	}
	return commands
}

func macAddress(ip string) string { return "02:00:" + strings.ReplaceAll(ip, ".", ":") }

func configure(t T, m *Machine, commands []string) {
	t.Helper()
	Output(t, m.Run("ip", "-batch", writeFile(t, "commands", strings.Join(commands, "\n")+"\n"))...)
}

// Run returns the command line that runs argv on the machine. A nil machine is the test's own.
func (m *Machine) Run(argv ...string) []string {
	if m == nil {
		return argv
	}
	return append([]string{"nsenter", "--target", m.pid, "--net"}, argv...)
}

// Uplink is the cable between a whole zone and the rest.
func (n *Network) Uplink(zone string) Link { return n.uplinks[zone] }

// SetHosts replaces /etc/hosts with these lines, each an address and its names.
func (n *Network) SetHosts(lines []string) {
	n.t.Helper()
	own, err := os.Hostname()
	Must(n.t, err)
	hosts := writeFile(n.t, "hosts", "127.0.0.1 localhost "+own+"\n"+strings.Join(lines, "\n")+"\n")
	Must(n.t, syscall.Mount(hosts, "/etc/hosts", "", syscall.MS_BIND, ""))
}
