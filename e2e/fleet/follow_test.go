//go:build e2e

package fleet

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// newTwoSubscriptions has two subscriptions with one topic: acme, which the tests change, and other, which must not notice.
func newTwoSubscriptions(t *testing.T) *scenario {
	s := newScenario(t)
	s.publish("orders", s.newSource(1), external, internal)
	s.publish("prices", s.newSource(1), external, internal)
	s.subscribe("acme", "orders", "prices")
	s.subscribe("other", "prices")
	return s
}

func (s *scenario) startOne() *gateway {
	s.start(1)
	return s.join(external, "dmz-1")
}

func (s *scenario) sourceOf(topic string) string {
	return testbed.Dig[string](s.t, s.document, "virtualTopics", topic, "source")
}

func (s *scenario) passwordFile(subscription string) string {
	return testbed.Dig[string](s.t, s.document, "subscriptions", subscription, "credentials", 0, "password", "file")
}

func TestALostCredentialEndsIdleAndLongPollingConnections(t *testing.T) {
	t.Parallel()
	expireIn := func(wait time.Duration) func(*scenario) {
		return func(s *scenario) {
			s.at("subscriptions", "acme", "credentials", 0)["expires"] = time.Now().Add(wait).Format(time.RFC3339)
		}
	}
	for name, edit := range map[string]func(*scenario){
		"removed":                    func(s *scenario) { s.at("subscriptions", "acme")["credentials"] = []any{s.credential("acme-2")} },
		"already expired":            expireIn(-time.Hour),
		"expiring later":             expireIn(3 * time.Second),
		"suspended":                  func(s *scenario) { s.at("subscriptions", "acme")["suspended"] = true },
		"subscription removed":       func(s *scenario) { delete(s.at("subscriptions"), "acme") },
		"a new password in its file": func(s *scenario) { testbed.Replace(s.t, s.passwordFile("acme"), []byte("another")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTwoSubscriptions(t)
			g := s.startOne()
			idle := g.authenticate(t, "acme")
			polling := g.atLeader(t, "acme", "orders")
			neighbour := g.atLeader(t, "other", "prices")
			polling.longPoll("orders")
			fetch := neighbour.longPoll("prices")
			edit(s)
			s.save()
			idle.wantClosed()
			polling.wantClosed()
			g.wantRefused(t, "acme")
			testbed.Must(t, g.atLeader(t, "other", "prices").produce("prices", 1))
			neighbour.wantRecord(fetch)
		})
	}
}

func TestAWithdrawnGrantAppliesToIdleConnectionsAndLongPolls(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	g := s.startOne()
	idle := g.atLeader(t, "acme", "orders")
	polling := g.atLeader(t, "acme", "orders")
	elsewhere := g.atLeader(t, "acme", "prices")
	polling.longPoll("orders")
	fetch := elsewhere.longPoll("prices")
	s.grant("acme", "prices")
	s.save()
	idle.awaitTopics("prices")
	polling.wantClosed()
	if err := idle.produce("orders", 1); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("writing without the grant: got %v", err)
	}
	testbed.Must(t, g.atLeader(t, "other", "prices").produce("prices", 1))
	elsewhere.wantRecord(fetch)
}

func TestChangingAVirtualTopicsSourceEndsAccessToTheOldOne(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	g := s.startOne()
	idle := g.authenticate(t, "acme")
	polling := g.atLeader(t, "acme", "orders")
	polling.longPoll("orders")
	old := s.sourceOf("orders")
	fresh := s.newSource(2)
	s.publish("orders", fresh, external)
	s.save()
	testbed.Eventually(t, func() error {
		if len(idle.describe("orders")[0].Partitions) != 2 {
			return errors.New("the idle connection does not see the new source's two partitions")
		}
		return nil
	})
	testbed.Must(t, g.atLeader(t, "acme", "orders").produce("orders", 3))
	ends, err := cluster.Admin.ListEndOffsets(testbed.Context(t), old, fresh)
	testbed.Must(t, err)
	if ends[old][0].Offset != 0 || ends[fresh][0].Offset != 3 {
		t.Errorf("the old source has %d records and the new one %d, want 0 and 3", ends[old][0].Offset, ends[fresh][0].Offset)
	}
	polling.wantClosed()
}

// saveAndAwait saves, and returns when the change is in force on a connection of acme.
func (s *scenario) saveAndAwait(c client) {
	s.t.Helper()
	topics := append(c.topics(), "sign-"+time.Now().Format("150405.000000"))
	s.publish(topics[len(topics)-1], s.newSource(1), external)
	s.grant("acme", topics...)
	s.save()
	c.awaitTopics(topics...)
}

func TestAQuotaIsSetAndRaisedOnAConnectionThatIsInUse(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	g := s.startOne()
	c := g.atLeader(t, "acme", "orders")
	testbed.Must(t, c.produce("orders", 1000))
	s.limit("orders", 100)
	s.saveAndAwait(c)
	if rate := c.flood("orders", 20, 10); rate > 150 {
		t.Errorf("%.0f records a second got through a quota of 100", rate)
	}

	// At the old rate these writes would take longer than the test.
	done := make(chan error, 1)
	go func() {
		done <- errors.Join(c.produce("orders", 20_000), c.produce("orders", 20_000), c.produce("orders", 1))
	}()
	select {
	case err := <-done:
		t.Fatalf("the quota throttled nothing: %v", err)
	case <-time.After(time.Second):
	}
	s.limit("orders", 1_000_000)
	s.save()
	testbed.Must(t, <-done)
}

func TestRotatingTheClustersPasswordClosesNoConnection(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	setPassword := func(password string) {
		altered, err := cluster.Admin.AlterUserSCRAMs(testbed.Context(t), nil,
			[]kadm.UpsertSCRAM{{User: testbed.Superuser, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}})
		testbed.Must(t, errors.Join(err, altered.Error()))
	}
	sasl := testbed.SASL(t, testbed.ScramSHA512, testbed.Superuser)
	s.at("clusters")["main"] = testbed.With(cluster.Settings(testbed.SASLOverTLS), object{"sasl": sasl})
	setPassword(testbed.Password(testbed.Superuser))
	g := s.startOne()
	leader := g.ports.Broker(g.authenticate(t, "acme").describe("orders")[0].Partitions[0].Leader)
	newcomer := func() error {
		c, err := g.try(t, leader, testbed.As(testbed.Plain, "acme"))
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = testbed.Ask[*kmsg.FetchResponse](c.Conn, testbed.FetchRequest(12, testbed.Topic{Name: "orders"}, 0, 0))
		return err
	}
	testbed.Eventually(t, newcomer)
	writing := g.authenticateAt(t, leader, "acme")
	polling := g.authenticateAt(t, leader, "acme")
	writing.awaitTopics("orders", "prices")
	fetch := polling.longPoll("orders")

	setPassword("the next one")
	testbed.Eventually(t, func() error {
		if newcomer() == nil {
			return errors.New("the broker still takes the old password")
		}
		return nil
	})
	testbed.Replace(t, testbed.Dig[string](t, sasl, "password", "file"), []byte("the next one"))
	testbed.Eventually(t, newcomer)
	testbed.Must(t, writing.produce("orders", 1))
	polling.wantRecord(fetch)
}

func TestAReplacedListenerAnswersPendingRequestsAndThenCloses(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	g := s.startOne()
	idle := g.authenticate(t, "acme")
	polling := g.atLeader(t, "acme", "orders")
	fetch := polling.longPoll("orders")
	delete(s.listener(external), "tls")
	s.save()
	idle.wantClosed()
	g.tls = nil
	testbed.Must(t, g.atLeader(t, "acme", "orders").produce("orders", 1))
	polling.wantRecord(fetch)
	polling.wantClosed()
}

func TestARemovedListenerEndsItsConnectionsAndNoOthers(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	extra := testbed.NewPorts(t)
	listeners := s.at("groups", external, "listeners")
	listeners["extra"] = testbed.With(extra.Listener(), object{"cluster": "main"})
	g := s.startOne()
	removed := &gateway{Member: g.Member, ports: extra}
	kept := g.authenticate(t, "acme")
	idle := removed.authenticate(t, "acme")
	polling := removed.atLeader(t, "acme", "orders")
	polling.longPoll("orders")
	delete(listeners, "extra")
	s.save()
	idle.wantClosed()
	polling.wantClosed()
	testbed.Eventually(t, func() error {
		if _, err := removed.try(t, extra.Bootstrap(), testbed.As(testbed.Plain, "acme")); !errors.Is(err, syscall.ECONNREFUSED) {
			return errors.Join(errors.New("the port is still bound"), err)
		}
		return nil
	})
	kept.awaitTopics("orders", "prices")
	testbed.Must(t, g.Ready())
}

func TestAnInvalidFileChangesNothingAndAnInvalidSubscriptionBlocksNoRevocation(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	g := s.startOne()
	acme := g.authenticate(t, "acme")
	other := g.authenticate(t, "other")
	for _, text := range []string{"", "clusters: [", "clusters:\n  main:\n"} {
		s.SaveText([]byte(text))
		s.awaitStatus(s.ControlPlanes[0], false, "cannot be served")
		acme.awaitTopics("orders", "prices")
		g.authenticate(t, "acme").awaitTopics("orders", "prices")
		s.save()
		s.awaitStatus(s.ControlPlanes[0], true)
	}

	s.at("subscriptions", "other")["colour"] = "red"
	s.at("subscriptions", "acme")["suspended"] = true
	s.save()
	acme.wantClosed()
	s.awaitStatus(s.ControlPlanes[0], false, "held back: other")
	other.awaitTopics("prices")
}
