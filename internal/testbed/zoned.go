package testbed

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
)

// zonedPort is the first port of a broker that has a machine to itself.
const zonedPort = 19092

// KillBroker ends a broker at once.
func (k *Kafka) KillBroker(id int32) { k.brokers[id-1].Kill() }

// machine is nil for a broker on the test's own.
func (k *Kafka) machine(id int32) *Machine {
	if k.options.Machines == nil {
		return nil
	}
	return k.options.Machines[id-1]
}

// Rack is the broker.rack of a broker in that zone.
func Rack(zone string) string { return "rack-" + zone }

// zonedProperties replace those of a cluster on one machine. Any one broker may be lost, and is missed in the usual time.
func (k *Kafka) zonedProperties(id int32, set func(key string, value any)) {
	voters := ""
	for i := range k.options.Machines {
		voters += "," + strconv.Itoa(i+1) + "@" + k.Address(int32(i+1), controller)
	}
	set("controller.quorum.voters", voters[1:])
	set("broker.session.timeout.ms", 9000)
	set("broker.rack", Rack(k.machine(id).Zone))
	set("replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector")
}

// JoinOn starts a gateway on a machine, with its zone's rack for a locality, and any further flags of
// `headgate run`. It does not wait.
func (f *Fleet) JoinOn(machine *Machine, group, id string, flags ...string) *Member {
	f.t.Helper()
	m := &Member{ID: id, host: machine.IP, admin: net.JoinHostPort(machine.IP, "9644")}
	argv := []string{CLI(f.t), "bootstrap", "--cert", f.Files("gateway-" + group).Cert, "--id", id, "--zone", Rack(machine.Zone), "--admin-bind", m.admin}
	for _, controlPlane := range f.ControlPlanes {
		argv = append(argv, "--control-plane", controlPlane.Address)
	}
	bootstrap := writeFile(f.t, "envoy.yaml", Output(f.t, argv...))
	run := append([]string{CLI(f.t), "run", "--bootstrap", bootstrap, "--envoy", Envoy(f.t), "--workers", "1"}, flags...)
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
		argv = []string{Envoy(t), "-c", file, "--concurrency", "1", "--disable-hot-restart", "--log-level", "warn"}
	}
	m.Process = start(t, "the gateway at "+machine.IP, nil, machine.Run(argv...)...)
	return m
}

// Metrics returns the gateway's /metrics.
func (m *Member) Metrics() (string, error) { return Scrape(m.Admin()) }

// Scrape returns the /metrics of a gateway's or a control plane's admin address.
func Scrape(admin string) (string, error) {
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + admin + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}
