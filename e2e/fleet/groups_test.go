//go:build e2e

package fleet

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	policyChanges      = 200
	certificateChanges = 5
	outsideQuota       = 200
)

// deployment is two groups of two gateways, and two control planes. The subscription team works inside and acme outside.
type deployment struct {
	*scenario

	source, spare string
	gateways      []*gateway
	// observers has a connection to each gateway, through which the test sees each change take effect.
	observers []client
	changes   int
}

var (
	subscriptionOf = map[string]string{internal: "team", external: "acme"}
	topicOf        = map[string]string{internal: "all-orders", external: "orders"}
)

func deploy(t *testing.T) *deployment {
	d := &deployment{scenario: newScenario(t)}
	d.source = d.newSource(brokers)
	d.spare = d.newSource(1)
	for group, subscription := range subscriptionOf {
		d.publish(topicOf[group], d.source, group)
		d.subscribe(subscription, topicOf[group])
	}
	d.limit(topicOf[external], outsideQuota)
	d.start(2)
	for _, group := range []string{internal, external} {
		d.gateways = append(d.gateways, d.join(group, group+"-1"), d.join(group, group+"-2"))
	}
	return d
}

func (d *deployment) connectObservers() {
	d.observers = nil
	for _, g := range d.gateways {
		d.observers = append(d.observers, g.authenticate(d.t, subscriptionOf[g.group]))
	}
}

// change saves a new quota, a new restriction and, in place of the last one, a new topic for both groups.
func (d *deployment) change() {
	for group, subscription := range subscriptionOf {
		delete(d.at("virtualTopics"), d.updateTopic(group, d.changes))
		d.publish(d.updateTopic(group, d.changes+1), d.spare, group)
		d.grant(subscription, topicOf[group], d.updateTopic(group, d.changes+1))
		d.at("groups", group)["security"] = object{"request": object{"maxSizeBytes": 1<<20 + d.changes}}
	}
	d.changes++
	d.limit(topicOf[external], outsideQuota+d.changes)
	d.save()
}

func (*deployment) updateTopic(group string, n int) string {
	return fmt.Sprint("update-", group, "-", n)
}

func (d *deployment) awaitChange(n int) {
	d.t.Helper()
	for i, g := range d.gateways {
		d.observers[i].awaitTopics(topicOf[g.group], d.updateTopic(g.group, n))
	}
}

// renewCertificate replaces the files that the configuration names, and waits until new handshakes get the new one.
func (d *deployment) renewCertificate() {
	d.t.Helper()
	fresh := d.authority.Settings("127.0.0.1")
	path := func(settings object, part string) string { return testbed.Dig[string](d.t, settings, part, "file") }
	want, err := tls.LoadX509KeyPair(path(fresh, "cert"), path(fresh, "key"))
	testbed.Must(d.t, err)
	for _, part := range []string{"cert", "key"} {
		testbed.Must(d.t, os.Rename(path(fresh, part), path(testbed.Dig[object](d.t, d.listener(external), "tls"), part)))
	}
	for _, g := range d.gateways[2:] {
		testbed.Eventually(d.t, func() error {
			conn, err := tls.Dial("tcp", g.At(g.ports.Bootstrap()), g.tls)
			testbed.Must(d.t, err)
			defer conn.Close()
			if !conn.ConnectionState().PeerCertificates[0].Equal(want.Leaf) {
				return errors.New(g.ID + " still shows the old certificate")
			}
			return nil
		})
	}
}

func (d *deployment) startLoad() *load {
	l := &load{t: d.t}
	for i, g := range d.gateways {
		l.add(subscriptionOf[g.group], topicOf[g.group], g, d.gateways[i^1])
	}
	l.awaitProgress()
	return l
}

// wantNoDisconnects runs an event under load, which must go on, and fails if a gateway closes any connection.
func (d *deployment) wantNoDisconnects(l *load, what string, event func()) {
	d.t.Helper()
	broken := l.broken.Load()
	written := l.acknowledged.size()
	event()
	l.awaitProgress()
	for _, observer := range d.observers {
		observer.topics()
	}
	broken = l.broken.Load() - broken
	d.t.Logf("%s: %d connections closed, %d records written meanwhile", what, broken, l.acknowledged.size()-written)
	if broken > 0 {
		d.t.Errorf("%s: want no connection closed", what)
	}
}

func TestAFleetUnderLoadLosesNothingToChangesRestartsAndDeadControlPlanes(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	l := d.startLoad()
	d.connectObservers()

	d.wantNoDisconnects(l, fmt.Sprintf("%d changes of policy and %d of certificates, each seen on every gateway", policyChanges, certificateChanges), func() {
		for i := range policyChanges {
			d.change()
			if i%(policyChanges/certificateChanges) == 0 {
				d.renewCertificate()
			}
			d.awaitChange(d.changes)
		}
	})

	for _, g := range d.gateways {
		g.Restart()
		l.awaitProgress()
	}
	t.Logf("%d gateways restarted one by one: %d connections closed, of %d opened so far", len(d.gateways), l.broken.Load(), l.opened.Load())
	if l.broken.Load() == 0 {
		t.Error("the load noticed no connection close, so its counts show nothing")
	}
	// A client finds out that an idle connection has ended only when it next uses it, so the rest has new clients.
	l.finish(d.source)
	d.source = d.newSource(brokers)
	for _, topic := range topicOf {
		d.at("virtualTopics", topic)["source"] = d.source
	}
	d.connectObservers()
	d.change()
	d.awaitChange(d.changes)
	l = d.startLoad()

	// Each is killed in turn, so that every gateway has to move at least once.
	first, second := d.ControlPlanes[0], d.ControlPlanes[1]
	d.wantNoDisconnects(l, "each control plane killed in turn, with a change through the other", func() {
		first.Kill()
		d.change()
		d.awaitChange(d.changes)
		first.StartAgain()
		second.Kill()
		d.change()
		d.awaitChange(d.changes)
	})
	d.wantNoDisconnects(l, "both control planes dead", func() {
		first.Kill()
		d.change()
		l.awaitProgress()
		for _, g := range d.gateways {
			testbed.Must(t, g.Ready())
			g.authenticate(t, subscriptionOf[g.group]).awaitTopics(topicOf[g.group], d.updateTopic(g.group, d.changes-1))
		}
	})
	d.wantNoDisconnects(l, "one control plane back, and every gateway caught up", func() {
		second.StartAgain()
		d.awaitChange(d.changes)
	})
	l.finish(d.source)
}

func TestOneSourceIsUnrestrictedInsideAndLimitedOutside(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	for _, g := range d.gateways {
		topic := topicOf[g.group]
		c := g.atLeader(t, subscriptionOf[g.group], topic)
		if seen := c.topics(); !slices.Equal(seen, []string{topic}) {
			t.Errorf("%s shows %q", g.ID, seen)
		}
		// The margin is for the tokens that an idle bucket has saved, and for the last batch, which is charged afterwards.
		records := map[string]int{internal: 2000, external: 30}[g.group]
		rate := c.flood(topic, 20, records)
		t.Logf("%s: %.0f records a second", g.ID, rate)
		if limited := rate < 1.25*outsideQuota; limited != (g.group == external) {
			t.Errorf("only the external group has a quota, of %d", outsideQuota)
		}
		g.wantRefused(t, map[string]string{internal: "acme", external: "team"}[g.group])
	}
}

func TestAGatewayWithTheWrongGroupsCertificateGetsNothing(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	s.publish("orders", s.newSource(1), internal, external)
	s.subscribe("acme", "orders")
	s.start(1)
	wrong := s.JoinBare(internal, "wrong", "gateway-internal.", "gateway-external.")
	s.ControlPlanes[0].AwaitLog("another group's certificate")
	s.join(internal, "right").authenticate(t, "acme").awaitTopics("orders")

	testbed.Eventually(t, wrong.Healthy)
	if wrong.Ready() == nil {
		t.Error("it is ready")
	}
	for group, ports := range s.ports {
		if _, err := s.reach(group, wrong).try(t, ports.Bootstrap(), testbed.As(testbed.Plain, "acme")); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("at the listener of group %s: got %v, want nothing bound", group, err)
		}
	}
}
