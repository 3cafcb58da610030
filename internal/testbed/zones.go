package testbed

import (
	"net"
	"slices"
	"strconv"
	"strings"
)

// zonedPort is the first port of a broker that has a machine to itself.
const zonedPort = 19092

// machine returns nil for a broker that runs in the test's own network namespace.
func (k *Kafka) machine(id int32) *Machine {
	if k.options.Machines == nil {
		return nil
	}
	return k.options.Machines[id-1]
}

// Rack is the broker.rack of a broker in that zone.
func Rack(zone string) string { return "rack-" + zone }

// zonedProperties overrides the properties of a cluster on one machine.
// Any one broker may be lost, which the controller notices after Kafka's default timeout.
func (k *Kafka) zonedProperties(id int32, set setProperty) {
	var voters []string
	for i := range k.options.Machines {
		voters = append(voters, strconv.Itoa(i+1)+"@"+k.Address(int32(i+1), controller))
	}
	set("controller.quorum.voters", strings.Join(voters, ","))
	set("broker.session.timeout.ms", 9000)
	set("broker.rack", Rack(k.machine(id).Zone))
	set("replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector")
}

// JoinOn starts a gateway on a machine, with its zone's rack for a locality, and any further flags of
// `headgate run`. It does not wait.
func (f *Fleet) JoinOn(machine *Machine, group, id string, flags ...string) *Member {
	f.t.Helper()
	m := &Member{ID: id, host: machine.IP, admin: net.JoinHostPort(machine.IP, "9644")}
	bootstrap := writeFile(f.t, "envoy.yaml", f.bootstrap(m, group, Rack(machine.Zone)))
	run := append([]string{CLI(f.t), "run", "--bootstrap", bootstrap, "--envoy", Envoy(f.t)}, flags...)
	if !slices.Contains(flags, "--workers") {
		run = append(run, "--workers", "1")
	}
	m.Process = start(f.t, id, nil, machine.Run(run...)...)
	return m
}

// RunOn starts a gateway on a machine with `headgate run -c`, or if rendered with `headgate render` and `envoy -c`.
// Its admin.bind must have that port. It does not wait.
func RunOn(t T, machine *Machine, document Object, adminPort int, rendered bool) *Member {
	t.Helper()
	m := &Member{ID: machine.IP, host: machine.IP, admin: net.JoinHostPort(machine.IP, strconv.Itoa(adminPort))}
	flags := []string{"-c", writeYAML(t, document), "--zone", machine.Zone, "--workers", "1"}
	argv := slices.Concat([]string{CLI(t), "run", "--envoy", Envoy(t)}, flags)
	if rendered {
		file := writeFile(t, "envoy.yaml", Output(t, slices.Concat([]string{CLI(t), "render"}, flags)...))
		argv = envoyCommand(t, file, 1)
	}
	m.Process = start(t, "the gateway at "+machine.IP, nil, machine.Run(argv...)...)
	return m
}
