//go:build e2e

// Package tls tests which keys, names and bundles work through a real Envoy, and that validate says the same.
// It runs in namespaces of its own, where it can give brokers names.
package tls

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

const (
	topic = "orders"
	// brokerName and gatewayName stand for [testbed.BrokerHost] and 127.0.0.1.
	brokerName, gatewayName = "b1.kafka.test", "gateway.kafka.test"
	// refusalTime is how long a client that should fail is given to succeed.
	refusalTime = 2 * time.Second
)

var (
	network *testbed.Network
	hosts   = []string{testbed.BrokerHost + " " + brokerName + " " + brokerName + ".", "127.0.0.1 " + gatewayName}
	acme    = testbed.As(testbed.Plain, "acme")
)

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		testbed.Isolate(t)
		network = testbed.NewNetwork(t, nil, 0)
		network.SetHosts(hosts)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}

// scenario is a gateway's configuration, with the address at which it says whether it is ready.
type scenario struct {
	testbed.Config

	ports testbed.Ports
	admin string
}

func plan(t *testing.T, cluster object) scenario {
	s := scenario{ports: testbed.NewPorts(t), admin: testbed.Loopback(testbed.FreePorts(t, 1))}
	s.Config = testbed.Config{
		Cluster: cluster, Listener: s.ports.Listener(), Group: object{"admin": object{"bind": s.admin, "socket": testbed.SocketPath(t)}},
		VirtualTopics: map[string]string{topic: topic}, Subscriptions: map[string]testbed.Grants{acme.Username: testbed.Both(topic)},
	}
	return s
}

// command runs headgate on the scenario's file. Its error holds what it printed.
func (s scenario) command(t *testing.T, args ...string) error {
	command := testbed.Command(append([]string{testbed.CLI(t), args[0], "-c", s.Write(t)}, args[1:]...)...)
	command.Env = append(os.Environ(), s.Env...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("headgate %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}

// write has a real client write a record, within the timeout.
func (s scenario) write(t *testing.T, timeout time.Duration, options ...kgo.Opt) error {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	client := testbed.NewClient(t, s.ports.Bootstrap(), append(options, kgo.DisableIdempotentWrite())...)
	defer client.Close()
	return client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr()
}

// wantAgreement checks that validate --connect, /readyz and a client all fail with refusal or, if that is empty, all succeed.
func (s scenario) wantAgreement(t *testing.T, refusal string, options ...kgo.Opt) {
	verdict := s.command(t, "validate", "--connect")
	if refusal == "" {
		testbed.Must(t, verdict)
		testbed.Run(t, s.Config)
		testbed.Must(t, s.write(t, testbed.Timeout, options...))
		testbed.Must(t, testbed.Ready(s.admin))
		return
	}
	testbed.WantError(t, verdict, refusal)
	mistake := s.command(t, "validate")
	heldBack := mistake != nil && strings.Contains(mistake.Error(), ": subscriptions.")
	if mistake != nil && !heldBack {
		testbed.WantError(t, s.command(t, "run", "--envoy", testbed.Envoy(t)), refusal)
		return
	}
	testbed.Run(t, s.Config).AwaitLog("level=ERROR.*" + refusal)
	if !heldBack {
		testbed.WantError(t, testbed.Ready(s.admin), "503")
	}
	if s.write(t, refusalTime, options...) == nil {
		t.Error("a client has written")
	}
}
