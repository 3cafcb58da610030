package fleet

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/gateway"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/xds/ads"
)

const twoGroups = `
clusters:
  dmz: {bootstrap: [CLUSTER], sasl: {mechanism: PLAIN, username: gateway, password: {file: dmz}}}
  core: {bootstrap: [CLUSTER], sasl: {mechanism: PLAIN, username: gateway, password: {file: core}}}
groups:
  external:
    audit: {file: audit}
    listeners:
      public: {cluster: dmz, bind: 127.0.0.1:9192, ports: {host: HOST, first: 9193, brokerIds: 0-1}}
  internal:
    admin: {token: {file: token}}
    listeners:
      inside: {cluster: core, bind: 127.0.0.1:9292, ports: {host: HOST, first: 9293, brokerIds: 0-1}}
virtualTopics:
  orders: {cluster: dmz, source: orders, groups: [external], consume: {}}
  payroll: {cluster: core, source: payroll, groups: [internal], consume: {}}
subscriptions:
  acme: {credentials: [{username: acme, password: {file: client}}], consume: [orders]}
  staff: {credentials: [{username: staff, password: {file: client}}], consume: [payroll]}
`

var alice = certs.Identity{Role: certs.Operator, Name: "alice"}

// testFleet is a configuration's folder and a fleet's authority. Its cluster is not there.
type testFleet struct {
	t         *testing.T
	dir, text string
	authority certs.Folder
	planes    []*controlPlane
}

type controlPlane struct {
	*Fleet
	address string
}

// newTestFleet starts that many control planes, which all have the configuration.
func newTestFleet(t *testing.T, planes int) *testFleet {
	t.Parallel()
	port := testbed.FreePorts(t, 1)
	r := &testFleet{t: t, dir: t.TempDir(), authority: certs.Folder(t.TempDir())}
	// The host makes the gateways' default sockets this test's own.
	r.text = strings.NewReplacer("CLUSTER", testbed.Loopback(port), "HOST", fmt.Sprintf("h%d.example", port)).Replace(twoGroups)
	for _, name := range []string{"dmz", "core", "token", "client"} {
		r.write(name, name+"-secret")
	}
	for range planes {
		log := slog.New(slog.DiscardHandler)
		server, err := ads.New(log, r.files(certs.Identity{Role: certs.ControlPlane}))
		testbed.Must(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testbed.Must(t, err)
		p := &controlPlane{Register(server, log), listener.Addr().String()}
		p.reconnectDeadline = time.Now()
		r.publish(p)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		r.planes = append(r.planes, p)
	}
	return r
}

func (r *testFleet) write(name, text string) {
	testbed.Must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func (r *testFleet) publish(p *controlPlane) {
	r.write("headgate.yaml", r.text)
	loaded, err := config.Load(filepath.Join(r.dir, "headgate.yaml"))
	testbed.Must(r.t, err)
	testbed.Must(r.t, p.server.Publish(loaded))
}

func (r *testFleet) files(identity certs.Identity) certs.Files {
	files := r.authority.Files(identity.FileName())
	if _, err := files.Load(); err != nil {
		_, err = r.authority.Enrol(identity.FileName(), identity, false)
		testbed.Must(r.t, err)
	}
	return files
}

func gatewayOf(group string) certs.Identity { return certs.Identity{Role: certs.Gateway, Name: group} }

func (r *testFleet) client(p *controlPlane, identity certs.Identity) *Client {
	client, err := NewClient(p.address, r.files(identity))
	testbed.Must(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

// module is a real gateway, with its group's policy and no Envoy.
type module struct {
	*gateway.Gateway
	listener *gateway.Listener
	leave    func()
}

// join returns once the gateway has a control stream to every control plane.
func (r *testFleet) join(group, id string) *module {
	files := r.files(gatewayOf(group))
	join := &api.Join{
		Cert: files.Cert, Key: files.Key, Ca: files.CA, Id: id, Group: group, Zone: "east", AdminBind: testbed.Loopback(testbed.FreePorts(r.t, 1)),
	}
	for _, p := range r.planes {
		join.ControlPlanes = append(join.ControlPlanes, strings.Replace(p.address, "127.0.0.1", "localhost", 1))
	}
	m := &module{Gateway: gateway.New(slog.New(slog.DiscardHandler), 1)}
	r.t.Cleanup(m.Close)
	var err error
	m.leave, err = m.Join(join, func(string) string { return "" })
	testbed.Must(r.t, err)
	loaded, _ := r.planes[0].server.Config()
	found, err := loaded.Group(group)
	testbed.Must(r.t, err)
	m.listener, err = m.Load(found.Listeners[0].Policy)
	testbed.Must(r.t, err)
	for _, p := range r.planes {
		r.awaitStatus(p, id, func(g *api.GatewayStatus) bool { return g != nil && g.GetState() != Silent })
	}
	return m
}

func (m *module) takeSlot() *admission.Connection {
	slot := &admission.Connection{Username: "acme", Since: time.Now(), Wake: func() {}}
	m.listener.Accept().Limits().Account("acme").Admit(slot, &policy.Security{PerSubscription: 9, PerAddress: 9})
	return slot
}

// awaitStatus waits until the gateway's status matches. That status is nil while no gateway has the id.
func (r *testFleet) awaitStatus(p *controlPlane, id string, matches func(*api.GatewayStatus) bool) {
	r.t.Helper()
	client := r.client(p, alice)
	testbed.Eventually(r.t, func() error {
		response, err := client.Status(r.t.Context(), &api.StatusRequest{})
		testbed.Must(r.t, err)
		var found *api.GatewayStatus
		for _, g := range response.GetGateways() {
			if g.GetId() == id {
				found = g
			}
		}
		if !matches(found) {
			return fmt.Errorf("the status is %v", response)
		}
		return nil
	})
}

// open opens a control stream that answers no command.
func (r *testFleet) open(identity certs.Identity, registration *api.Registration) api.LineService_OpenClient {
	config, err := r.files(identity).ClientTLS()
	testbed.Must(r.t, err)
	conn, err := controlplaneconn.Dial(r.planes[0].address, config)
	testbed.Must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	stream, err := api.NewLineServiceClient(conn).Open(testbed.Context(r.t))
	testbed.Must(r.t, err)
	_ = stream.Send(&api.OpenRequest{Message: &api.OpenRequest_Registration{Registration: registration}}) // Recv returns any refusal
	return stream
}
