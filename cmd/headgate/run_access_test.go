package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const clientsPath = "/v1/clients"

// withAdmin gives the minimal example an admin address, and returns it.
func (s *shell) withAdmin(more string) string {
	address := testbed.Loopback(testbed.FreePorts(s.t, 1))
	s.edit("    listeners:", "    admin: {bind: "+address+more+"}\n    listeners:")
	return address
}

// awaitAnswer waits until a path, asked for with that token, gives that HTTP status.
func (s *shell) awaitAnswer(address, path, token string, want int) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		method := http.MethodGet
		if path == clientsPath {
			method = http.MethodPost
		}
		request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+address+path, strings.NewReader("{}"))
		testbed.Must(s.t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Via", "1.1 proxy") // Nothing passes for being on loopback.
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != want {
			return fmt.Errorf("%s answers %s, want %d", path, response.Status, want)
		}
		return nil
	})
}

func (s *shell) remove(name string) { testbed.Must(s.t, os.Remove(filepath.Join(s.dir, name))) }

func TestDeletedFilesRevokeAPasswordAndTheAdminTokenWhileTheConfigurationIsInvalid(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("examples/acme", password)
	s.write("examples/token", "admin-secret")
	s.edit("{env: ACME_PASSWORD}", "{file: acme}")
	admin := s.withAdmin(", token: {file: token}")
	gateway, _ := s.startGateway()
	conn := s.authenticate("127.0.0.1:9192", "acme", nil)
	s.awaitAnswer(admin, clientsPath, "admin-secret", http.StatusOK)

	s.edit("    consume: {}", "    consume: {}}")
	gateway.await("keeping the last good configuration")
	s.remove("examples/acme")
	s.remove("examples/token")
	conn.AwaitClose(t)
	gateway.await("the credential .*acme.* is revoked")
	if testbed.Connect(t, s.localize("127.0.0.1:9192"), nil).Authenticate(credentialOf("acme"), 1) == nil {
		t.Error("a new client is admitted")
	}
	s.awaitAnswer(admin, clientsPath, "admin-secret", http.StatusUnauthorized)

	s.write("examples/acme", password)
	s.write("examples/token", "admin-secret")
	s.wantOpen(s.authenticate("127.0.0.1:9192", "acme", nil))
	s.awaitAnswer(admin, clientsPath, "admin-secret", http.StatusOK)
}

func TestAGatewayFromARenderedFileFollowsItsAdminToken(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("examples/token", "admin-secret")
	admin := s.withAdmin(", token: {file: token}")
	s.run("headgate render -c examples/minimal.yaml > envoy.yaml", exitOK)
	gateway := s.start("exec envoy -c envoy.yaml --disable-hot-restart --concurrency 1")
	s.awaitAnswer(admin, clientsPath, "admin-secret", http.StatusOK)

	s.remove("examples/token")
	gateway.await("the admin token is revoked")
	s.awaitAnswer(admin, clientsPath, "admin-secret", http.StatusUnauthorized)
	s.write("examples/token", "another-secret")
	s.awaitAnswer(admin, clientsPath, "another-secret", http.StatusOK)
}

func TestEmptiedAuthoritiesEndTheirClientsConnections(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	authority := testbed.NewAuthority(t)
	bundle, err := os.ReadFile(authority.File)
	testbed.Must(t, err)
	s.write("examples/partners.pem", string(bundle))
	s.run("headgate certs --name 127.0.0.1 --dir examples", exitOK)
	s.edit("        bind:", "        tls: {cert: {file: gateway.pem}, key: {file: gateway.key}, clientCa: {file: partners.pem}}\n        bind:")
	admin := s.withAdmin("")
	s.startGateway()
	client := s.trusting("examples/ca.pem")
	client.Certificates = authority.TLS("acme.example").Certificates
	conn := s.authenticate("127.0.0.1:9192", "acme", client)

	s.write("examples/partners.pem", "")
	conn.AwaitClose(t)
	s.awaitAnswer(admin, "/readyz", "", http.StatusServiceUnavailable)
	s.write("examples/partners.pem", string(bundle))
	s.wantOpen(s.authenticate("127.0.0.1:9192", "acme", client))
	s.awaitAnswer(admin, "/readyz", "", http.StatusOK)
}

func TestASaveInPlaceThatDropsASuspensionWaitsForSIGHUP(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	whole := s.read("examples/minimal.yaml")
	s.write("examples/minimal.yaml", whole+"    suspended: true\n")
	gateway, _ := s.startGateway()
	s.write("examples/minimal.yaml", whole)
	gateway.await("saved in place and may be cut short")
	status := s.start("headgate status -c examples/minimal.yaml")
	<-status.ended
	if !strings.Contains(status.printed(), "send SIGHUP") {
		t.Errorf("the status does not say so:\n%s", status.printed())
	}
	if testbed.Connect(t, s.localize("127.0.0.1:9192"), nil).Authenticate(credentialOf("acme"), 1) == nil {
		t.Error("the suspended subscription is admitted")
	}
	gateway.signal(syscall.SIGHUP)
	s.wantOpen(s.authenticate("127.0.0.1:9192", "acme", nil))
}

func TestRunStartsWithAnInvalidSubscriptionHeldBackAndValidateFails(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("examples/minimal.yaml", s.read("examples/minimal.yaml")+"  typo: {consume: [ordres]}\n")
	s.run("headgate validate -c examples/minimal.yaml", exitFailed, `did you mean "orders"`)
	gateway, _ := s.startGateway()
	gateway.await("holding back a subscription.*subscriptions.typo")
	s.roundTrip("acme", password)
}

func TestACertificateForAnotherNameReplacesNoneThatWorksAndFailsReadinessAtAStart(t *testing.T) {
	t.Parallel()
	const issue = "headgate certs --dir examples/tls --force --name "
	s := newShell(t)
	s.edit("        bind:", "        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}\n        bind:")
	admin := s.withAdmin("")
	s.run(issue+"other.example", exitOK)
	gateway, _ := s.startGateway()
	gateway.await("warning: no client can use listener external/public, since ")
	gateway.await("warning: /readyz fails")
	gateway.await("reached the cluster")
	s.awaitAnswer(admin, "/readyz", "", http.StatusServiceUnavailable)
	s.run(issue+"127.0.0.1", exitOK)
	s.awaitAnswer(admin, "/readyz", "", http.StatusOK)

	s.run(issue+"third.example", exitOK)
	gateway.await("third.example")
	s.run("headgate validate -c examples/minimal.yaml", exitFailed, "will refuse this certificate")
	// The new username shows that a later load has reached the gateway.
	s.edit("username: acme,", "username: acme-2,")
	s.wantOpen(s.authenticate("127.0.0.1:9192", "acme-2", s.trusting("examples/tls/ca.pem")))
	testbed.Eventually(t, func() error {
		metrics, err := testbed.Scrape(admin)
		if err == nil && !strings.Contains(metrics, "headgate_config_refused 1") {
			return errors.New("the metric does not report it")
		}
		return err
	})
	s.awaitAnswer(admin, "/readyz", "", http.StatusOK)
}
