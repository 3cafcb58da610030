package gateway

import (
	"bytes"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// fleetJoin names a control plane that does not exist, so a test supplies what the control stream would have sent.
func fleetJoin(t *testing.T) *api.Join {
	folder, identity := certs.Folder(t.TempDir()), certs.Identity{Role: certs.Gateway, Name: "g"}
	_, err := folder.Enrol("gateway", identity, false)
	testbed.Must(t, err)
	files := folder.Files("gateway")
	return &api.Join{ControlPlanes: []string{testbed.Loopback(testbed.FreePorts(t, 1))}, Cert: files.Cert, Key: files.Key, Ca: files.CA, Id: "one"}
}

func startJoined(t *testing.T) *Gateway {
	g := start(t)
	_, err := g.Join(fleetJoin(t), func(string) string { return "" })
	testbed.Must(t, err)
	return g
}

// sendSecret gives the variable SECRET that value.
func sendSecret(g *Gateway, value string, listeners ...string) {
	secrets := map[string]*api.SecretValue{"env SECRET": {Value: []byte(value)}}
	g.joined().secrets.Update("control plane", &api.GroupState{Listeners: listeners, Secrets: secrets})
}

var theSecret = &api.Secret{Source: &api.Secret_Env{Env: "SECRET"}}

func saslSpec(t *testing.T, subscription string) *api.Policy {
	spec := liveSpec(testbed.StartFake(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "right")), subscription)
	spec.Cluster.Sasl = &api.ClusterSasl{Mechanism: "PLAIN", Username: "gateway", Password: theSecret}
	return spec
}

func TestAJoinedGatewayIsHealthyAtOnceAndReadyWithAllItsPolicies(t *testing.T) {
	g, fake := startJoined(t), testbed.StartFake(t, 1)
	health, _ := get(t, g.defaultBind, "/healthz")
	if ready, _ := get(t, g.defaultBind, "/readyz"); health != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("health is %d and readiness %d", health, ready)
	}
	mustLoad(t, g, liveSpec(fake))
	testbed.WantError(t, g.Ready(), "no control plane has answered")
	sendSecret(g, "unused", "g/a", "g/b")
	testbed.WantError(t, g.Ready(), "no policy is loaded for g/b")
	loadReady(t, g, listenerSpec("g/b", fake))

	cut := listenerSpec("g/c", fake)
	cut.Cluster.Bootstrap = []string{testbed.Loopback(testbed.FreePorts(t, 1))}
	mustLoad(t, g, cut)
	if report := g.reportState(); !report.GetReady() || !strings.Contains(strings.Join(report.GetProblems(), ""), "g/c has not reached") {
		t.Errorf("a later listener's error should be reported, and leave the gateway ready: %v", report)
	}
}

func TestAGatewayThatReachesNoControlPlaneSaysSoInItsMetrics(t *testing.T) {
	if _, text := get(t, startJoined(t).defaultBind, "/metrics"); !strings.Contains(text, "\nheadgate_cut_off 1\n") {
		t.Error(text)
	}
	if start(t).cutOff() {
		t.Error("a gateway that has no control plane counts as cut off")
	}
}

func TestAPolicyMayComeBeforeOrAfterItsSecrets(t *testing.T) {
	t.Setenv("SECRET", "right") // which a joined gateway must not read
	spec, early, late := saslSpec(t, "acme"), startJoined(t), startJoined(t)
	sendSecret(early, "right", "g/a")
	loadReady(t, early, spec)

	mustLoad(t, late, spec)
	if report := late.reportState(); report.GetReady() || !strings.Contains(strings.Join(report.GetProblems(), ""), "no control plane has sent env SECRET") {
		t.Errorf("got %v", report)
	}
	sendSecret(late, "right", "g/a")
	testbed.Eventually(t, late.Ready)
}

func TestTheOldPasswordIsUsedUntilTheNewOneWorksAndDelaysNoRevocation(t *testing.T) {
	g, spec := startJoined(t), saslSpec(t, "acme")
	sendSecret(g, "right", "g/a")
	l := loadReady(t, g, spec)
	view := l.Accept()
	wantServing := func(username string) {
		t.Helper()
		catalog := view.Catalog()
		_, message, err := view.Identity().Authenticate(t.Context(), "")
		if err != nil || !bytes.HasSuffix(message, []byte("\x00"+username+"\x00right")) || catalog.Cluster == nil || view.Draining() {
			t.Fatalf("authenticates with %q (%v), to cluster %q", message, err, catalog.ClusterID())
		}
	}
	sendSecret(g, "not yet right", "g/a")
	wantServing("gateway")
	mustLoad(t, g, edited(spec, func(p *api.Policy) {
		p.Subscriptions, p.Cluster.Sasl.Password = nil, &api.Secret{Source: &api.Secret_Env{Env: "NOT_SENT"}}
	}))
	wantServing("gateway")
	if admitsAcme(l) {
		t.Error("a missing secret delays a revocation")
	}
}

func TestARotatedPasswordTakesOverWithNoGap(t *testing.T) {
	fake := testbed.StartFake(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "blue", "old"), kfake.Superuser("PLAIN", "green", "new"))
	as := func(username string) *api.Policy {
		return edited(liveSpec(fake), func(p *api.Policy) {
			p.Cluster.Sasl = &api.ClusterSasl{Mechanism: "PLAIN", Username: username, Password: theSecret}
		})
	}
	g := startJoined(t)
	sendSecret(g, "old", "g/a")
	view := loadReady(t, g, as("blue")).Accept()
	mustLoad(t, g, as("green"))
	sendSecret(g, "new", "g/a")
	eventually(t, "the new password is in use", func() bool {
		if view.Catalog().Cluster == nil || view.Draining() {
			t.Fatal("there was a gap")
		}
		_, message, _ := view.Identity().Authenticate(t.Context(), "")
		return bytes.HasSuffix(message, []byte("green\x00new"))
	})
	if directories(g) != 1 {
		t.Error("an old directory goes on")
	}
}

func TestTheAdminTokenComesOverTheControlStream(t *testing.T) {
	g, spec := startJoined(t), liveSpec(testbed.StartFake(t, 1))
	spec.Admin = &api.Admin{Token: theSecret}
	mustLoad(t, g, spec)
	testbed.WantError(t, kickNobody(t, admin.OverTCP(g.defaultBind, ""), ""), "admin.token")
	sendSecret(g, "first")
	testbed.Must(t, kickNobody(t, admin.OverTCP(g.defaultBind, "first"), ""))
	sendSecret(g, "second")
	testbed.WantError(t, kickNobody(t, admin.OverTCP(g.defaultBind, "first"), ""), "the right admin token")
	testbed.Must(t, kickNobody(t, admin.OverTCP(g.defaultBind, "second"), ""))
}

func TestOnlyAFleetsGatewayIgnoresTheVariables(t *testing.T) {
	text, err := protojson.Marshal(liveSpec(testbed.StartFake(t, 1)))
	testbed.Must(t, err)
	variable := policy.Settings[0].Variable
	getenv := func(name string) string { return map[string]string{variable: "nonsense"}[name] }
	standalone := &api.Join{ControlPlanes: []string{"unix:" + filepath.Join(t.TempDir(), "s")}, Standalone: true}
	for _, join := range []*api.Join{fleetJoin(t), standalone} {
		var logged bytes.Buffer
		g := New(slog.New(slog.NewTextHandler(&logged, nil)), 1)
		g.defaultBind = testbed.Loopback(testbed.FreePorts(t, 1))
		_, joinErr := g.Join(join, getenv)
		_, err := g.LoadText(text, getenv)
		g.Close()
		if read := join.GetStandalone(); joinErr != nil || (err != nil) != read || strings.Contains(logged.String(), variable) == read {
			t.Errorf("standalone %v: %v, %v, and it logged:\n%s", read, joinErr, err, &logged)
		}
	}
}

func TestABadJoinIsRefused(t *testing.T) {
	for text, says := range map[string]string{
		`{}`: "needs a control plane",
		`{"controlPlanes":["127.0.0.1:1"],"curfew":1}`:        "not a join",
		`{"controlPlanes":["127.0.0.1:1"],"adminBind":"9"}`:   "not an IP address",
		`{"controlPlanes":["127.0.0.1:1"],"standalone":true}`: "unix:PATH",
		`{"controlPlanes":["127.0.0.1:1"],"cert":"absent"}`:   "no such file",
	} {
		join, err := ReadJoin([]byte(text))
		if err == nil {
			_, err = start(t).Join(join, func(string) string { return "" })
		}
		testbed.WantError(t, err, says)
	}
}
