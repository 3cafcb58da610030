package testbed

import (
	_ "embed" // for bindSource
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/internal/certs"
)

//go:embed ownhost/bind.c
var bindSource string

// Fleet is control planes that share one configuration file, and the gateways that join them.
type Fleet struct {
	ControlPlanes []*ControlPlane

	t                 T
	dir, file, binder string
	document          Object
	members           int
}

// ControlPlane is a running `headgate serve`.
type ControlPlane struct {
	*Process

	// Address is for gateways and operators, and Admin for the console and the metrics.
	Address, Admin string
}

// Member is a gateway of a fleet. It binds a loopback address of its own wherever the configuration says 127.0.0.1.
type Member struct {
	*Process

	ID    string
	host  string
	admin string
	// listeners holds the settings of its group's listeners.
	listeners Object
}

// StartFleet returns when each control plane serves the document.
func StartFleet(t T, document Object, controlPlanes int) *Fleet {
	t.Helper()
	return StartFleetAt(t, "127.0.0.1", document, controlPlanes)
}

// StartFleetAt is StartFleet with the control planes at another of this machine's addresses.
func StartFleetAt(t T, host string, document Object, controlPlanes int) *Fleet {
	t.Helper()
	f := &Fleet{t: t, document: document, dir: t.TempDir(), file: writeYAML(t, document), binder: filepath.Join(t.TempDir(), "bind.so")}
	Output(t, "cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", f.binder, writeFile(t, "bind.c", bindSource))
	Output(t, CLI(t), "certs", "--dir", f.dir, "--control-plane")
	Output(t, CLI(t), "certs", "--dir", f.dir, "--operator", "alice")
	for group := range Dig[Object](t, document, "groups") {
		Output(t, CLI(t), "certs", "--dir", f.dir, "--gateway", group)
	}
	for i := range controlPlanes {
		address := net.JoinHostPort(host, strconv.Itoa(FreePorts(t, 1)))
		admin := Loopback(FreePorts(t, 1))
		process := Start(t, fmt.Sprint("control plane ", i+1),
			CLI(t), "serve", "-c", f.file, "--bind", address, "--admin-bind", admin, "--cert", f.Files("control-plane").Cert)
		process.awaitListening(address)
		f.ControlPlanes = append(f.ControlPlanes, &ControlPlane{Process: process, Address: address, Admin: admin})
	}
	return f
}

// Files returns the certificate of control-plane, operator-alice or gateway-GROUP.
func (f *Fleet) Files(name string) certs.Files {
	return certs.Folder(f.dir).Files(name)
}

// Save replaces the configuration, and returns the moment just before the new file took its place.
func (f *Fleet) Save(document Object) time.Time {
	f.t.Helper()
	text, err := yaml.Marshal(document)
	Must(f.t, err)
	f.document = document
	return f.SaveText(text)
}

// SaveText is Save for any bytes.
func (f *Fleet) SaveText(text []byte) time.Time {
	f.t.Helper()
	return Replace(f.t, f.file, text)
}

// Replace renames a new file into place, as an editor does, and returns the moment just before.
func Replace(t T, path string, content []byte) time.Time {
	t.Helper()
	Must(t, os.WriteFile(path+".new", content, 0o600))
	now := time.Now()
	Must(t, os.Rename(path+".new", path))
	return now
}

// Join starts a gateway with `headgate run --bootstrap`, and returns when it is ready. It knows every control plane.
func (f *Fleet) Join(group, id string) *Member {
	f.t.Helper()
	m, bootstrap, env := f.prepareMember(group, id)
	m.Process = start(f.t, id, env, CLI(f.t), "run", "--bootstrap", writeFile(f.t, "envoy.yaml", bootstrap), "--envoy", Envoy(f.t), "--workers", strconv.Itoa(Workers))
	m.AwaitServing()
	return m
}

// JoinBare starts a gateway with `envoy -c`, so that the process is Envoy itself. It does not wait. The replacements,
// in pairs of old and new, are made in its bootstrap.
func (f *Fleet) JoinBare(group, id string, replacements ...string) *Member {
	f.t.Helper()
	m, bootstrap, env := f.prepareMember(group, id)
	m.Process = startEnvoy(f.t, writeFile(f.t, "envoy.yaml", strings.NewReplacer(replacements...).Replace(bootstrap)), env)
	return m
}

func (f *Fleet) prepareMember(group, id string) (m *Member, bootstrap string, env []string) {
	f.t.Helper()
	f.members++
	m = &Member{ID: id, host: fmt.Sprint("127.0.80.", f.members), listeners: Dig[Object](f.t, f.document, "groups", group, "listeners")}
	m.admin = m.At(Loopback(FreePorts(f.t, 1)))
	return m, f.bootstrap(m, group, "zone-of-"+id), []string{"LD_PRELOAD=" + f.binder, "OWN_HOST=" + m.host}
}

// bootstrap returns a gateway's Envoy bootstrap file, which lists every control plane.
func (f *Fleet) bootstrap(m *Member, group, zone string) string {
	f.t.Helper()
	argv := []string{CLI(f.t), "bootstrap", "--cert", f.Files("gateway-" + group).Cert, "--id", m.ID, "--zone", zone, "--admin-bind", m.admin}
	for _, controlPlane := range f.ControlPlanes {
		argv = append(argv, "--control-plane", controlPlane.Address)
	}
	return Output(f.t, argv...)
}

// RunCommand runs an operator's command against a control plane. It returns what was printed, and how the command ended.
func (f *Fleet) RunCommand(controlPlane *ControlPlane, args ...string) (string, error) {
	argv := append([]string{CLI(f.t)}, args...)
	var stderr strings.Builder
	cmd := Command(append(argv, "--control-plane", controlPlane.Address, "--cert", f.Files("operator-alice").Cert)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("headgate %s: %w\n%s%s", args[0], err, stdout, &stderr)
	}
	return string(stdout), err
}

// StartAgain starts a control plane again after it has exited, and returns when it is listening.
func (c *ControlPlane) StartAgain() {
	c.t.Helper()
	c.start()
	c.awaitListening(c.Address)
}

// At translates an address of the group's configuration into the one that this gateway has bound.
func (m *Member) At(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(m.host, port)
}

// Admin returns the gateway's admin address.
func (m *Member) Admin() string { return m.admin }

// Ready asks the gateway's /readyz.
func (m *Member) Ready() error { return answersOK(m.admin, "/readyz") }

// AwaitServing returns when the gateway is ready and has all its ports, which can be a moment later.
func (m *Member) AwaitServing() {
	m.t.Helper()
	m.await(m.Ready)
	for name := range m.listeners {
		m.awaitListening(m.At(lastAddress(m.t, Dig[Object](m.t, m.listeners, name))))
	}
}

// Healthy asks the gateway's /healthz.
func (m *Member) Healthy() error { return answersOK(m.admin, "/healthz") }

// Metrics returns the gateway's /metrics.
func (m *Member) Metrics() (string, error) { return Scrape(m.Admin()) }

// Restart lets the gateway drain and starts it again. It returns when it is ready.
func (m *Member) Restart() {
	m.t.Helper()
	m.Stop()
	m.start()
	m.AwaitServing()
}
