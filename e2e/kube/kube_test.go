//go:build e2e

package kube

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	billing       = "team-a/subscriptions/billing"
	billingSecret = "/api/v1/namespaces/team-a/secrets/headgate-passwords"
	external      = "headgate/gatewaygroups/external"
	orders        = "headgate/virtualtopics/orders"
	rival         = "headgate/subscriptions/rival"
)

// system is the page's installation, with two control planes and one gateway, in front of a real Kafka.
type system struct {
	*server
	*manual

	t             *testing.T
	restartServer func()
	controlPlanes []*pod
	gateway       *pod
	listener      string
	teamClient    *testbed.Conn // open since the outage
}

// The steps build on each other, since an API server takes too long to start for each.
func TestTheKubernetesGuideFromInstallToOutage(t *testing.T) {
	t.Parallel()
	s := &system{t: t, listener: testbed.Loopback(testbed.FreePorts(t, 1))}
	s.server, s.restartServer = startServer(t)
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1})
	kafka.CreateTopic(t, "internal.orders.v3", 1, 1)
	kafka.CreateTopic(t, "team-a.logs", 1, 1)
	s.manual = openManual(t, s.server, "kafka.kafka.svc:9092", kafka.Address(1, testbed.Plaintext), "0.0.0.0:9443", s.listener,
		"closeDelayMs: 8000, closeJitterMs: 4000", "closeDelayMs: 0, closeJitterMs: 0", "maxRetries: 5, retryBackoffMs: 500", "maxRetries: 5000")
	s.awaitReady()
	for _, step := range []struct {
		name string
		take func()
	}{
		{"the chart installs, and its pods are restricted", s.installChart},
		{"its containers serve the resources to a client", s.serveResources},
		{"each role allows no more than it must", s.checkRoles},
		{"the API server applies the protos' rules", s.checkDefinitions},
		{"a key with no value is refused, by whichever tool it comes", s.refuseBareKeys},
		{"a quota changes under an open connection", s.changeQuota},
		{"Secrets are followed", s.rotateSecrets},
		{"an emptied Secret revokes the admin token", s.revokeAdminToken},
		{"bad resources block nothing, before a restart or after", s.surviveBadResources},
		{"an API server that is down changes nothing", s.surviveOutage},
		{"a namespace that is closed loses its Subscriptions, and no other takes their names", s.loseNamespace},
		{"no status, event or log holds a secret", s.searchForSecrets},
		{"a gateway drains", s.drain},
	} {
		began := time.Now()
		step.take()
		if t.Failed() {
			t.Fatalf("step failed: %s", step.name)
		}
		t.Logf("%s (%v)", step.name, time.Since(began).Round(100*time.Millisecond))
	}
}

func (s *system) serveResources() {
	var addresses []string
	for range 2 {
		controlPlane := newPod(s.manual, s.server, "headgate-control-plane")
		s.controlPlanes = append(s.controlPlanes, controlPlane)
		addresses = append(addresses, controlPlane.ports[9645])
	}
	s.gateway = newPod(s.manual, s.server, "headgate-gateway-external-eu-west-1a",
		"headgate-control-plane.headgate.svc:9645", strings.Join(addresses, ",")).start()
	s.gateway.await(s.gateway.main.StartupProbe, s.gateway.main.LivenessProbe) // with no control plane yet
	s.startControlPlanes()
	if s.gateway.ask(s.gateway.main.ReadinessProbe) == nil {
		s.t.Error("the gateway is ready with no group")
	}
	s.wantFailure("headgate serve --kubernetes --team-namespace team-a,", `"" is not a namespace's name`)
	s.run(s.apply)
	for _, name := range []string{"headgate/kafkaclusters/main", external, orders, "headgate/virtualtopics/team-a", billing} {
		s.awaitStatus(name, accepted)
	}
	s.gateway.awaitReady()
	s.awaitAdmitted(testbed.As(testbed.Plain, "billing"))
	client := s.client()
	testbed.RoundTrip(s.t, client, "orders", 1)
	testbed.Must(s.t, client.ProduceSync(testbed.Context(s.t), &kgo.Record{Topic: "team-a.logs"}).FirstErr())
	client.Close()
}

// clientEvents counts a client's closed connections, and the times that it was throttled.
type clientEvents struct{ closed, throttled atomic.Int32 }

func (m *clientEvents) OnBrokerThrottle(kgo.BrokerMetadata, time.Duration, bool) { m.throttled.Add(1) }
func (m *clientEvents) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn)          { m.closed.Add(1) }

func (s *system) changeQuota() {
	var m clientEvents
	client := s.client(kgo.WithHooks(&m), kgo.ConnIdleTimeout(10*time.Minute))
	defer client.Close()
	throttled := func() bool {
		before := m.throttled.Load()
		for range 3 {
			records := make([]*kgo.Record, 50)
			for i := range records {
				records[i] = &kgo.Record{Topic: "orders"}
			}
			testbed.Must(s.t, client.ProduceSync(testbed.Context(s.t), records...).FirstErr())
		}
		return m.throttled.Load() > before
	}
	await := func(want bool) {
		testbed.Eventually(s.t, func() error {
			if throttled() != want {
				return fmt.Errorf("throttled is not %v", want)
			}
			return nil
		})
	}
	if throttled() {
		s.t.Error("the client is throttled far below its quota")
	}
	s.run(s.lowerQuota)
	await(true)
	s.patch(pathOf(orders), `{"spec": {"produce": {"quota": null}}}`)
	await(false)
	if m.closed.Load() > 0 {
		s.t.Error("the change closed a connection")
	}
}

func (s *system) rotateSecrets() {
	old := testbed.As(testbed.Plain, "billing")
	renewed := testbed.Credential{Mechanism: testbed.Plain, Username: "billing", Password: "renewed"}
	open := s.awaitAdmitted(old)
	s.patch(billingSecret, `{"stringData": {"billing": "renewed\r\n"}}`)
	open.AwaitClose(s.t)
	open = s.awaitAdmitted(renewed)
	s.wantRefused(old)

	s.patch(billingSecret, `{"metadata": {"labels": null}}`)
	open.AwaitClose(s.t)
	s.awaitStatus(billing, `ResolvedRefs=False NotFound spec.credentials[0].password: this namespace has no Secret "headgate-passwords" with the label`)
	s.patch(billingSecret, fmt.Sprintf(`{"metadata": {"labels": {"headgate.io/secret": "true"}}, "stringData": {"billing": %q}}`, old.Password))
	open = s.awaitAdmitted(old)

	testbed.Must(s.t, s.create("team-a/subscriptions", "Subscription", "apart",
		"consume: [orders], credentials: [{username: apart, password: {secretKeyRef: {name: database, key: password}}}]"))
	s.awaitStatus("team-a/subscriptions/apart", `ResolvedRefs=False NotFound spec.credentials[0].password: the control plane may read only the Secret "headgate-passwords"`)

	const public = "/api/v1/namespaces/headgate/secrets/public"
	s.run("headgate certs --name '*.kafka.example.com,renewed.example.com,*.eu-west-1a.kafka.example.com,*.eu-west-1b.kafka.example.com' --out public --force")
	s.patch(public, fmt.Sprintf(`{"stringData": {"tls.crt": %q}}`, read(s.t, filepath.Join(s.dir, "tls/public.pem"))))
	s.awaitStatus(external, "Accepted=False Invalid spec.listeners.public.tls.key: is not the key")
	s.awaitAdmitted(old)
	s.patch(public, fmt.Sprintf(`{"stringData": {"tls.key": %q}}`, read(s.t, filepath.Join(s.dir, "tls/public.key"))))
	s.awaitStatus(external, accepted)
	testbed.Eventually(s.t, func() error {
		conn, err := tls.Dial("tcp", s.listener, s.tls("renewed.example.com"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	s.wantResponse(open)
}

func (s *system) revokeAdminToken() {
	const public = "/api/v1/namespaces/headgate/secrets/public"
	s.patch(public, `{"stringData": {"token": "admin-secret"}}`)
	s.patch(pathOf(external), `{"spec": {"admin": {"token": {"secretKeyRef": {"name": "public", "key": "token"}}}}}`)
	s.awaitStatus(external, accepted)
	s.patch(public, `{"stringData": {"token": ""}}`)
	s.awaitStatus(external, "Accepted=False Invalid spec.admin.token")
	for _, controlPlane := range s.controlPlanes {
		controlPlane.AwaitLog("the admin token is revoked")
	}
	s.patch(pathOf(external), `{"spec": {"admin": {"token": null}}}`)
	s.awaitStatus(external, accepted)
}

func (s *system) searchForSecrets() {
	output := s.run("kubectl get headgate,events --all-namespaces -o yaml") + s.gateway.Log() + s.controlPlanes[0].Log() + s.controlPlanes[1].Log()
	password := testbed.Password("billing")
	lineOfKey := strings.Split(read(s.t, filepath.Join(s.dir, "tls/public.key")), "\n")[2]
	for _, secret := range []string{password, base64.StdEncoding.EncodeToString([]byte(password)), lineOfKey} {
		if strings.Contains(output, secret) {
			s.t.Errorf("a status, an event or a log holds %q", secret)
		}
	}
}

func (s *system) drain() {
	open := s.awaitAdmitted(s.subscribe("headgate", "last", "last", ""))
	s.gateway.Stop()
	open.AwaitClose(s.t)
	// With no gateway left, the placement opens no port on this machine.
	s.run("kubectl -n headgate patch gatewaygroup external --type merge --patch-file placement.yaml")
	s.awaitStatus(external, accepted)
}
