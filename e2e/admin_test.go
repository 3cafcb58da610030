package e2e

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/internal/testbed"
)

// adminFixture is a gateway's configuration with an admin address, a socket and an audit log. Its second failed authentication locks the username.
type adminFixture struct {
	testbed.Config
	t                      *testing.T
	ports                  testbed.Ports
	address, socket, audit string
}

func newAdminFixture(t *testing.T, cluster testbed.Object) *adminFixture {
	folder := t.TempDir()
	o := &adminFixture{
		t: t, ports: testbed.NewPorts(t), address: testbed.Loopback(testbed.FreePorts(t, 1)),
		socket: filepath.Join(folder, "s"), audit: filepath.Join(folder, "audit"),
	}
	o.Config = publish(cluster, o.ports.Listener())
	o.Group["admin"] = testbed.Object{"bind": o.address, "socket": o.socket}
	o.Group["audit"] = testbed.Object{"file": o.audit}
	testbed.Dig[testbed.Object](t, o.Group, "security")["authentication"] = testbed.Object{"maxRetries": 1, "lockoutPeriod": 3600}
	return o
}

// await returns a page once it has that status and matches every pattern.
func (o *adminFixture) await(path string, status int, patterns ...string) (page string) {
	o.t.Helper()
	testbed.Eventually(o.t, func() error {
		request, err := http.NewRequestWithContext(o.t.Context(), http.MethodGet, "http://"+o.address+path, nil)
		testbed.Must(o.t, err)
		if strings.HasPrefix(path, admin.WhyPage) {
			_, token := admin.FindToken(o.t.Context(), o.address)
			request.SetBasicAuth("", token)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		page = string(body)
		if response.StatusCode != status {
			return fmt.Errorf("status %d: %s", response.StatusCode, page)
		}
		return errors.Join(err, matchAll(page, patterns))
	})
	return page
}

func (o *adminFixture) awaitAudit(patterns ...string) (text string) {
	o.t.Helper()
	testbed.Eventually(o.t, func() error {
		raw, err := os.ReadFile(o.audit)
		text = string(raw)
		return errors.Join(err, matchAll(text, patterns))
	})
	return text
}

func (o *adminFixture) command(pattern string, args ...string) {
	o.t.Helper()
	printed := testbed.Output(o.t, append([]string{testbed.CLI(o.t), "--socket", o.socket}, args...)...)
	testbed.Must(o.t, matchAll(printed, []string{pattern}))
}

func matchAll(text string, patterns []string) error {
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			return fmt.Errorf("nothing matches %s in:\n%s", pattern, text)
		}
	}
	return nil
}

func TestMetricsAndAudit(t *testing.T) {
	t.Parallel()
	o := newAdminFixture(t, startCluster(t, 1).Settings())
	o.Quotas = map[string]testbed.Object{virtualTopic: {"messagesPerSecond": 2}}
	gateway := testbed.Run(t, o.Config)
	conn := authenticate(t, o.ports.Broker(0), nil)
	// They arrive together, so that they exceed the quota on the slowest machine too.
	write := testbed.ProduceRequest(produceVersion, orders, 0, testbed.Batch([]byte("counted")))
	var frames []byte
	for range 3 {
		frames = append(frames, conn.Frame(write)...)
	}
	_, err := conn.Write(frames)
	testbed.Must(t, err)
	for range 3 {
		response, err := testbed.Receive[*kmsg.ProduceResponse](conn, write)
		testbed.Must(t, err)
		testbed.Must(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
	}
	const refusals, invented = 15, "invented\"\n{"
	for range refusals {
		if conn.Produce(testbed.ProduceRequest(produceVersion, testbed.Topic{Name: invented}, 0, testbed.Batch(nil))) == nil {
			t.Fatal("a write to an invented topic succeeded")
		}
	}
	if testbed.Connect(t, o.ports.Broker(0), nil).Authenticate(testbed.As(testbed.Plain, "mistyped"), 1) == nil {
		t.Fatal("an unknown username authenticated")
	}
	page := o.await("/metrics", http.StatusOK,
		`^headgate_messages_total{direction="produce",subscription="acme",virtual_topic="orders"} 3$`,
		`^headgate_throttled_seconds_total{direction="produce",.*} (0\.|[1-9])`,
		`^headgate_refusals_total{listener="external/public",reason="topic_not_granted",subscription="acme",virtual_topic=""} 15$`,
		`^headgate_sign_in_failures_total{.*reason="unknown_username",subscription=""} 1$`,
		`^headgate_connections{.*subscription="acme"} 1$`)
	if strings.Contains(page, "invented") || strings.Contains(page, "mistyped") {
		t.Errorf("a label holds a client's text:\n%s", page)
	}

	gateway.Stop()
	text := o.awaitAudit()
	counted := 0
	testbed.Must(t, matchAll(text, []string{`"signed_in".*"username":"acme","address":"127.0.0.1"`, `"refused".*invented`, `"event":"ended"`}))
	for raw := range strings.Lines(text) {
		var line struct {
			Event string
			Count int
		}
		testbed.Must(t, json.Unmarshal([]byte(raw), &line))
		if line.Event == "refused" {
			counted += line.Count
		}
	}
	if counted != refusals || strings.Contains(text, "mistyped") || strings.Contains(text, acme.Password) {
		t.Errorf("%d refusals in:\n%s", counted, text)
	}
	if _, err := os.Stat(o.socket); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket outlived the gateway: %v", err)
	}
}

func TestKickAndUnlock(t *testing.T) {
	t.Parallel()
	o := newAdminFixture(t, startCluster(t, 1).Settings())
	testbed.Run(t, o.Config)
	spared := authenticate(t, o.ports.Broker(0), nil)
	kicked := testbed.Host("127.0.0.9").Connect(t, o.ports.Broker(0), nil)
	testbed.Must(t, kicked.Authenticate(acme, 1))
	o.awaitAudit(`"signed_in".*127\.0\.0\.9`)
	testbed.Must(t, os.Rename(o.audit, o.audit+".1"))

	o.command(`acme +127\.0\.0\.9:`, "kick", "--address", "127.0.0.9", "--reason", "noisy")
	kicked.AwaitClose(t)
	testbed.Must(t, produce(spared, 0, []byte("still here")))

	try := func(password string) error {
		credential := testbed.Credential{Mechanism: testbed.Plain, Username: acme.Username, Password: password}
		return testbed.Host("127.0.0.10").Connect(t, o.ports.Broker(0), nil).Authenticate(credential, 1)
	}
	if try("stale") == nil || try("older") == nil || try(acme.Password) == nil {
		t.Fatal("two failures did not lock the username")
	}
	o.command(`LOCKED USERNAME.*\n.*acme +acme +(59m|1h)`, "clients")
	if _, err := admin.OverTCP(o.address, "").Unlock(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no admin.token") {
		t.Errorf("over TCP with no token: %v", err)
	}
	o.command("Unlocked", "unlock", "acme")
	testbed.Must(t, try(acme.Password))
	o.awaitAudit(
		`"command":"kick","operator":"uid \d+".*"reason":"noisy"},"affected":1`, `"revoked","reason":"kicked".*127\.0\.0\.9`,
		`"event":"locked".*127\.0\.0\.10`, `"command_refused","reason":"no_token_set"`, `"command":"unlock".*"affected":1`)
}

func TestReadinessAndDrain(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 1)
	o := newAdminFixture(t, cluster.Settings())
	resume := cluster.StopReading()
	testbed.RunRendered(t, o.Config)
	o.await("/readyz", http.StatusServiceUnavailable, "external/public has not reached its cluster")
	resume()
	o.await("/readyz", http.StatusOK)

	conn := authenticate(t, o.ports.Broker(0), nil)
	testbed.Must(t, produce(conn, 0, []byte("before")))
	testbed.Must(t, admin.OverSocket(o.socket).Drain(testbed.Context(t)))
	o.command("No connections", "clients")
	conn.AwaitClose(t)
	o.await("/readyz", http.StatusServiceUnavailable, "draining")
	o.await("/healthz", http.StatusOK)
	o.awaitAudit(`"command":"drain"`, `"ended","reason":"drain"`)
}

func TestAFailedTLSHandshakeIsAuditedAndAHealthProbeIsNot(t *testing.T) {
	t.Parallel()
	own := testbed.NewAuthority(t)
	unknownAuthority := testbed.NewAuthority(t)
	o := newAdminFixture(t, startCluster(t, 1).Settings())
	o.Listener["tls"] = testbed.With(own.Settings("127.0.0.1"), testbed.Object{"clientCa": own.Reference()})
	gateway := testbed.Run(t, o.Config)
	o.await("/readyz", http.StatusOK)
	const balancer testbed.Host = "127.0.0.8"
	testbed.Must(t, balancer.Connect(t, gateway.Address, nil).Close())
	reset := balancer.Connect(t, gateway.Address, nil).Conn.(*net.TCPConn)
	testbed.Must(t, errors.Join(reset.SetLinger(0), reset.Close()))

	foreign := unknownAuthority.TLS("acme.example.test")
	foreign.RootCAs = own.TLS().RootCAs
	for problem, config := range map[string]*tls.Config{
		"WRONG_VERSION_NUMBER": nil, "ALERT_BAD_CERTIFICATE": unknownAuthority.TLS(),
		"PEER_DID_NOT_RETURN_A_CERTIFICATE": own.TLS(), "CERTIFICATE_VERIFY_FAILED": foreign,
	} {
		conn := testbed.Host("127.0.0.9").Connect(t, gateway.Address, nil)
		if config != nil {
			config.ServerName = "127.0.0.1"
			conn = &testbed.Conn{Conn: tls.Client(conn, config)}
		}
		if conn.Authenticate(acme, 1) == nil {
			t.Fatalf("a client authenticated, want %s", problem)
		}
		o.awaitAudit(`"client_fault","reason":"tls_handshake".*"127\.0\.0\.9".*failed: \w*` + problem)
	}
	o.await("/why?q=127.0.0.9", http.StatusOK, "The TLS handshake failed")
	if text := o.awaitAudit(); strings.Contains(text, string(balancer)) {
		t.Errorf("a probe is in the audit log:\n%s", text)
	}
}

func TestOnlyARealStartOpensTheAuditLog(t *testing.T) {
	t.Parallel()
	o := newAdminFixture(t, startCluster(t, 1).Settings())
	rendered := filepath.Join(t.TempDir(), "envoy.yaml")
	testbed.Must(t, os.WriteFile(rendered, []byte(testbed.Output(t, testbed.CLI(t), "render", "-c", o.Write(t))), 0o600))
	testbed.Output(t, testbed.Envoy(t), "--mode", "validate", "-c", rendered)
	if made, err := os.ReadDir(filepath.Dir(o.audit)); err != nil || len(made) > 0 {
		t.Errorf("validation made %v, %v", made, err)
	}
	testbed.Must(t, os.Mkdir(o.audit, 0o700))
	printed, err := testbed.Command(testbed.Envoy(t), "-c", rendered, "--disable-hot-restart").CombinedOutput()
	if err == nil || !strings.Contains(string(printed), "audit.file: open "+o.audit) {
		t.Errorf("%v:\n%s", err, printed)
	}
}
