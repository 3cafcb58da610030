//go:build e2e

package console_test

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/internal/testbed"
)

// system is a real Kafka, a control plane, two gateways of one group, and an operator's browser on the console.
type system struct {
	*browser
	// owner is the parent test. The browser's own t is whichever subtest is running.
	owner             *testing.T
	origin            string
	kafka             *testbed.Kafka
	fleet             *testbed.Fleet
	version           string
	document          object
	bootstrap, broker string
	joined            time.Time
	east, west        *testbed.Member
}

// lockingRules lock a username at its second failure, and spare the tests the delay before a close.
var lockingRules = object{
	"connection":     object{"closeDelayMs": 0, "closeJitterMs": 0},
	"authentication": object{"maxRetries": 1, "lockoutPeriod": 3600},
}

func startSystem(t *testing.T, behindProxy bool) *system {
	s := &system{owner: t, browser: openBrowser(t), kafka: testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1})}
	ports := testbed.NewPorts(t)
	s.bootstrap = ports.Bootstrap()
	s.broker = ports.Broker(1)
	s.document = object{
		"clusters": object{"main": s.kafka.Settings(testbed.Plaintext)},
		"groups": object{"external": object{
			"listeners": object{"public": testbed.With(ports.Listener(), object{"cluster": "main"})}, "security": lockingRules,
		}},
		"virtualTopics": object{}, "subscriptions": object{},
	}
	s.publish("orders", nil, nil)
	s.fleet = testbed.StartFleet(t, s.document, 1)
	s.east = s.fleet.Join("external", "east")
	s.west = s.fleet.Join("external", "west")
	s.joined = time.Now()
	status, err := s.status()
	testbed.Must(t, err)
	s.version = status.GetControlPlane().GetVersions()["external"]
	// No load balancer stands in front, so every client is sent to east for its brokers.
	s.at("groups", "external", "listeners", "public", "ports")["host"], _, _ = net.SplitHostPort(s.east.At(s.bootstrap))
	s.origin = "http://" + s.controlPlane().Admin
	if behindProxy {
		s.origin = startTLSProxy(t, s.controlPlane().Admin)
		s.call("Security.setIgnoreCertificateErrors", object{"ignore": true})
	}
	s.logIn(s.origin, s.controlPlane().Admin)
	s.save()
	return s
}

// logIn opens the link that the server at an admin address has printed.
func (b *browser) logIn(origin, address string) {
	b.t.Helper()
	var token string
	testbed.Eventually(b.t, func() error {
		_, token = admin.FindToken(b.t.Context(), address)
		if token == "" {
			return errors.New("the console has no token yet")
		}
		return nil
	})
	b.open(origin + "/?token=" + token)
}

// run runs a case as a subtest. It then removes the case's subscriptions, so that each case starts from a green overview.
func (s *system) run(name string, runCase func(*system)) {
	defer func() { s.t = s.owner }()
	s.owner.Run(name, func(t *testing.T) {
		s.t = t
		defer clear(s.at("subscriptions"))
		runCase(s)
	})
}

func (s *system) controlPlane() *testbed.ControlPlane { return s.fleet.ControlPlanes[0] }

func (s *system) at(path ...any) object { return testbed.Dig[object](s.t, s.document, path...) }

// publish creates a source topic, and offers it under those quotas.
func (s *system) publish(name string, produceQuota, consumeQuota object) {
	s.kafka.CreateTopic(s.t, "internal."+name, 1, 1)
	topic := object{"cluster": "main", "source": "internal." + name, "groups": []string{"external"}, "produce": object{}, "consume": object{}}
	for direction, quota := range map[string]object{"produce": produceQuota, "consume": consumeQuota} {
		if quota != nil {
			topic[direction] = object{"quota": quota}
		}
	}
	s.at("virtualTopics")[name] = topic
}

// subscribe adds a subscription whose username is its name, and which may produce orders unless more says otherwise.
func (s *system) subscribe(name string, more object) object {
	subscription := testbed.With(object{"credentials": []object{s.credential(name)}, "produce": []string{"orders"}}, more)
	s.at("subscriptions")[name] = subscription
	return subscription
}

func (s *system) credential(username string) object {
	return object{"username": username, "password": testbed.Secret(s.owner, testbed.Password(username))}
}

// save returns once both gateways have the document, which must have changed.
func (s *system) save() {
	s.t.Helper()
	s.fleet.Save(s.document)
	testbed.Eventually(s.t, func() error {
		status, err := s.status()
		if err != nil {
			return err
		}
		version := status.GetControlPlane().GetVersions()["external"]
		stale := func(g *api.GatewayStatus) bool { return g.GetState() != fleet.Current }
		if version == s.version || slices.ContainsFunc(status.GetGateways(), stale) {
			return fmt.Errorf("the change is not in force: %v", status)
		}
		s.version = version
		return nil
	})
}

func (s *system) status() (*api.StatusResponse, error) {
	client, err := fleet.NewClient(s.controlPlane().Address, s.fleet.Files("operator-alice"))
	if err != nil {
		return nil, err
	}
	return client.Status(s.t.Context(), &api.StatusRequest{})
}

// try authenticates at a gateway, and leaves the connection open until the case ends.
func (s *system) try(gateway *testbed.Member, from testbed.Host, username, password string) (*testbed.Conn, error) {
	conn := from.Connect(s.t, gateway.At(s.bootstrap), nil)
	return conn, conn.Authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: username, Password: password}, 1)
}

func (s *system) connect(gateway *testbed.Member, from testbed.Host, username string) *testbed.Conn {
	s.t.Helper()
	conn, err := s.try(gateway, from, username, testbed.Password(username))
	testbed.Must(s.t, err)
	return conn
}

// fail tries to authenticate the given number of times, and wants every attempt refused.
func (s *system) fail(times int, gateway *testbed.Member, from testbed.Host, username, password string) {
	s.t.Helper()
	for range times {
		if _, err := s.try(gateway, from, username, password); err == nil {
			s.t.Fatalf("%s got in", username)
		}
	}
}

// kcat sets nothing but the credential, so its batches and fetches are librdkafka's defaults.
func (s *system) kcat(username, password string, args ...string) []string {
	return append([]string{
		"kcat", "-b", s.west.At(s.bootstrap), "-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=PLAIN",
		"-X", "sasl.username=" + username, "-X", "sasl.password=" + password,
	}, args...)
}

func (s *system) visit(path string) { s.open(s.origin + path) }

func (s *system) search(query string) { s.visit("/why?q=" + url.QueryEscape(query)) }

// stateOf selects where a page shows that a subscription is at one level.
func stateOf(subscription, level string) string {
	return fmt.Sprintf(`[data-subscription=%q][data-level=%q]`, subscription, level)
}

// wantEverywhere checks that a subscription's own page, the lists and the overview all give it this level and headline.
func (s *system) wantEverywhere(subscription, level, headline string) {
	s.t.Helper()
	for _, path := range []string{"/why?q=" + subscription, "/subscriptions", "/why?q=" + subscription[1:]} {
		s.visit(path)
		s.await(stateOf(subscription, level)+" .headline", headline)
	}
	for _, path := range []string{"/subscriptions?show=trouble", "/"} {
		s.visit(path)
		if level == "bad" || level == "warn" {
			s.await(stateOf(subscription, level)+" .headline", headline)
		} else if listed := s.text(fmt.Sprintf(`[data-subscription=%q]`, subscription)); listed != "" {
			s.t.Errorf("%s is %s, and %s lists it: %s", subscription, level, path, listed)
		}
	}
}

// wantNone fails if the page says any of the phrases there.
func (b *browser) wantNone(selector string, phrases ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			b.t.Errorf("%s says %q: %s", selector, phrase, text)
		}
	}
}
