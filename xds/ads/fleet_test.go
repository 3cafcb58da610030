package ads

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/xds/adstest"
)

const twoGroups = `
clusters:
  main: {bootstrap: [127.0.0.1:1], tls: {ca: {file: tls/ca.pem}, cert: {file: tls/kafka.pem}, key: {file: tls/kafka.key}}}
groups:
  external:
    listeners:
      public: {cluster: main, bind: 127.0.0.1:9192, ports: {host: localhost, first: 9193, brokerIds: 0-1}, tls: {cert: {file: tls/public.pem}, key: {file: tls/public.key}}}
  internal:
    listeners:
      inside: {cluster: main, bind: 127.0.0.1:9292, ports: {host: localhost, first: 9293, brokerIds: 0-1}, tls: {cert: {file: tls/inside.pem}, key: {file: tls/inside.key}}}
virtualTopics:
  orders: {cluster: main, source: orders, groups: [external], consume: {quota: {bytesPerSecond: 1000}}}
  payroll: {cluster: main, source: payroll, groups: [internal], consume: {}}
subscriptions:
  acme: {credentials: [{username: acme, password: {file: password}}], consume: [orders]}
  staff: {credentials: [{username: staff, password: {file: password}}], consume: [payroll]}
`

var (
	controlPlane = certs.Identity{Role: certs.ControlPlane}
	external     = certs.Identity{Role: certs.Gateway, Name: "external"}
)

// fleet is a control plane on loopback, with its configuration's folder and its authority.
type fleet struct {
	*Server
	t             *testing.T
	dir, address  string
	authority     certs.Folder
	configuration string
}

// newFleet has published nothing yet.
func newFleet(t *testing.T) *fleet {
	t.Parallel()
	f := &fleet{t: t, dir: t.TempDir(), authority: certs.Folder(t.TempDir()), configuration: twoGroups}
	for _, name := range []string{"kafka", "public", "inside"} {
		f.renew(name)
	}
	f.write("password", "open-sesame")
	f.issueCertificate(controlPlane)
	f.start()
	return f
}

func startFleet(t *testing.T) *fleet {
	f := newFleet(t)
	f.publish()
	return f
}

// start puts a new server in the place of any other.
func (f *fleet) start() {
	if f.Server != nil {
		f.Stop()
	}
	server, err := New(slog.New(slog.NewTextHandler(f.t.Output(), nil)), f.authority.Files(controlPlane.FileName()))
	testbed.Must(f.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(f.t, err)
	f.Server, f.address = server, listener.Addr().String()
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	f.t.Cleanup(serving.Wait) // Its log must not outlive the test.
	f.t.Cleanup(server.Stop)
}

func (f *fleet) write(name, text string) {
	testbed.Must(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
}

func (f *fleet) renew(name string) {
	_, err := certs.Folder(filepath.Join(f.dir, "tls")).Issue(name, []string{"localhost"}, true)
	testbed.Must(f.t, err)
}

func (f *fleet) issueCertificate(identity certs.Identity) certs.Files {
	return issueCertificate(f.t, f.authority, identity)
}

func issueCertificate(t *testing.T, folder certs.Folder, identity certs.Identity) certs.Files {
	_, err := folder.Enrol(identity.FileName(), identity, true)
	testbed.Must(t, err)
	return folder.Files(identity.FileName())
}

// publish first replaces each old text with the new one that follows it.
func (f *fleet) publish(oldNew ...string) {
	f.configuration = strings.NewReplacer(oldNew...).Replace(f.configuration)
	f.write("headgate.yaml", f.configuration)
	loaded, err := config.Load(filepath.Join(f.dir, "headgate.yaml"))
	testbed.Must(f.t, err)
	testbed.Must(f.t, f.Publish(loaded))
}

// awaitEnvoy waits until the server's only Envoy is in that state.
func (f *fleet) awaitEnvoy(state func(Envoy) bool) (found Envoy) {
	f.t.Helper()
	testbed.Eventually(f.t, func() error {
		envoys := f.Envoys()
		if len(envoys) != 1 || !state(envoys[0]) {
			return fmt.Errorf("the server has %+v", envoys)
		}
		found = envoys[0]
		return nil
	})
	return found
}

// gateway is a simulated Envoy that ends its test on any failure.
type gateway struct {
	*adstest.Envoy
	t      *testing.T
	probes int
}

func (f *fleet) connect(envoy *adstest.Envoy, identity certs.Identity) *gateway {
	testbed.Must(f.t, envoy.Connect(testbed.Context(f.t), f.address, f.issueCertificate(identity)))
	return &gateway{Envoy: envoy, t: f.t}
}

// join returns an external gateway that has accepted everything.
func (f *fleet) join() *gateway {
	g := f.connect(adstest.New("one"), external)
	g.warm()
	f.awaitEnvoy(Envoy.Current)
	return g
}

func (g *gateway) warm() {
	testbed.Must(g.t, g.AcceptUntil(func(*adstest.Response) bool { return g.Warm() }))
}

// expect receives the next response, which must be as described, and does not answer it.
func (g *gateway) expect(want string) *adstest.Response {
	g.t.Helper()
	response, err := g.Receive()
	testbed.Must(g.t, err)
	if diff := cmp.Diff(want, describe(response)); diff != "" {
		g.t.Fatalf("the next response differs (-want +got):\n%s", diff)
	}
	return response
}

func (g *gateway) accept(responses ...*adstest.Response) {
	for _, response := range responses {
		testbed.Must(g.t, g.Accept(response))
	}
}

// expectNothing asks twice for a secret that does not exist. Whatever else the server has to say comes before the
// second answer.
func (g *gateway) expectNothing() {
	g.t.Helper()
	for range 2 {
		g.probes++
		name := fmt.Sprint("probe-", g.probes)
		g.Want(adstest.Secrets, name)
		g.accept(g.expect("Secret -" + name))
	}
}

// describe gives the kind and the names, without the hash in a listener's.
func describe(response *adstest.Response) string {
	kind := response.GetTypeUrl()
	text := strings.Replace(kind[strings.LastIndex(kind, ".")+1:], "TypedExtensionConfig", "Policy", 1)
	short := func(name string) string {
		name, _, _ = strings.Cut(strings.TrimPrefix(name, "headgate/"), "@")
		return name
	}
	var names []string
	for _, resource := range response.GetResources() {
		names = append(names, "+"+short(resource.GetName()))
	}
	for _, name := range response.GetRemovedResources() {
		names = append(names, "-"+short(name))
	}
	return strings.Join(append([]string{text}, names...), " ")
}

func (g *gateway) wantInPolicy(listener, text string) {
	g.t.Helper()
	policy, err := g.Policy(listener)
	if err != nil || !strings.Contains(policy, text) {
		g.t.Errorf("the policy of %s lacks %s: %s (%v)", listener, text, policy, err)
	}
}
