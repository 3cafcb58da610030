package gateway

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// liveSpec publishes the topic orders to subscriptions that each have a username of their own name.
func liveSpec(fake *testbed.Fake, subscriptions ...string) *api.Policy {
	spec := listenerSpec("g/a", fake)
	spec.Live, spec.Socket, spec.Subscriptions = true, "first", map[string]*api.PolicySubscription{}
	spec.VirtualTopics = map[string]*api.PolicyTopic{"orders": {Source: "orders", Consume: &api.ConsumeControls{}}}
	for _, name := range subscriptions {
		credential := &api.PolicyCredential{Username: name, Verifier: policy.NewVerifier(name, "open-sesame").String()}
		spec.Subscriptions[name] = &api.PolicySubscription{Credentials: []*api.PolicyCredential{credential}, Consume: []string{"orders"}}
	}
	return spec
}

func edited(spec *api.Policy, edit func(*api.Policy)) *api.Policy {
	spec = proto.CloneOf(spec)
	edit(spec)
	return spec
}

func admitsAcme(l *Listener) bool { return l.Catalog().Policy.Credential("acme") != nil }

func connectTo(g *Gateway, listener string) (woken chan struct{}) {
	woken = make(chan struct{}, 8)
	conn := &admission.Connection{Listener: listener, Wake: func() { woken <- struct{}{} }}
	g.limits.Account("acme").Admit(conn, &policy.Security{PerSubscription: 9, PerAddress: 9})
	return woken
}

// draining reads the catalog first, as a connection does.
func draining(view filter.Gateway) bool {
	view.Catalog()
	return view.Draining()
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if !condition() {
			return errors.New("not so: " + what)
		}
		return nil
	})
}

func loadReady(t *testing.T, g *Gateway, spec *api.Policy) *Listener {
	l := mustLoad(t, g, spec)
	testbed.Eventually(t, g.Ready)
	return l
}

func TestTheLastLivePolicyWinsAndWakesItsListenersConnections(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	a, b := liveSpec(fake, "acme"), liveSpec(fake, "other")
	l := loadReady(t, g, a)
	here, elsewhere := connectTo(g, "g/a"), connectTo(g, "g/b")
	for i, spec := range []*api.Policy{b, a} {
		if mustLoad(t, g, spec) != l || admitsAcme(l) != (spec == a) || len(here) != i+1 || l.Catalog().Cluster == nil {
			t.Fatalf("load %d: admits acme: %v, with %d wakes", i, admitsAcme(l), len(here))
		}
	}
	before := l.Catalog()
	mustLoad(t, g, proto.CloneOf(a))
	if l.Catalog() != before || len(here) != 2 || len(elsewhere) != 0 {
		t.Errorf("the same policy again changed something: %d and %d wakes", len(here), len(elsewhere))
	}
	for range 3 {
		g.Release(l)
		if l.Catalog() != before || len(g.loaded()) != 1 {
			t.Fatal("a release that was not the last changed the policy")
		}
	}
	g.Release(l)
	if len(g.loaded())+directories(g) != 0 {
		t.Error("something outlived the last release")
	}
}

func directories(g *Gateway) int {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return len(g.clusters)
}

func TestARefusedPolicyLeavesTheOldOne(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	l := loadReady(t, g, liveSpec(fake, "acme"))
	before := l.Catalog()
	const good = `"listener":"g/a","live":true,"cluster":{"bootstrap":["127.0.0.1:1"]},"ports":{"host":"h","first":1,"brokerIds":"0"}`
	for text, says := range map[string]string{
		`{` + good + `,"curfew":true}`:                               "does not know",
		`{` + good + `,"security":{"connections":{"curfew":1}}}`:     "does not know",
		`{` + good + `,"subscriptions":{"acme":{"consume":["no"]}}}`: "subscriptions",
		`{` + good: "not a policy",
	} {
		_, err := g.LoadText([]byte(text), func(string) string { return "" })
		testbed.WantError(t, err, says)
	}
	if l.Catalog() != before || l.loads != 1 || directories(g) != 1 {
		t.Error("a refusal changed something")
	}
	testbed.Must(t, CheckText([]byte(`{`+good+`}`), func(string) string { return "" }, slog.New(slog.DiscardHandler)))
}

func TestANewSocketDrainsOnlyTheConnectionsThatWereOpen(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	first := liveSpec(fake, "acme")
	l := mustLoad(t, g, first)
	old := l.Accept()
	mustLoad(t, g, liveSpec(fake, "acme", "other"))
	if draining(old) {
		t.Error("a change of policy drains")
	}
	mustLoad(t, g, edited(first, func(p *api.Policy) { p.Socket = "second" }))
	middle := l.Accept()
	if !draining(old) || draining(middle) {
		t.Errorf("draining: old %v, new %v", draining(old), draining(middle))
	}
	mustLoad(t, g, first)
	if !draining(old) || !draining(middle) || draining(l.Accept()) {
		t.Error("going back to the first socket is not a third one")
	}
}

func TestARetiredListenerEndsItsConnectionsUntilItComesBack(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	spec := liveSpec(fake, "acme")
	l := loadReady(t, g, spec)
	old, woken, credential := l.Accept(), connectTo(g, "g/a"), l.Catalog().Policy.Credential("acme")
	mustLoad(t, g, &api.Policy{Listener: "g/a", Live: true, Retired: true})
	if !l.Retired() || !draining(l.Accept()) || old.Catalog().Policy.Successor(credential) != nil || len(woken) != 1 || directories(g) != 0 {
		t.Errorf("retired: %v, with %d wakes and %d directories", l.Retired(), len(woken), directories(g))
	}
	testbed.WantError(t, g.Ready(), "no policy")
	loadReady(t, g, spec)
	if l.Retired() || !admitsAcme(l) || draining(l.Accept()) || !draining(old) {
		t.Error("it did not come back for new connections alone")
	}
	if !mustLoad(t, g, &api.Policy{Listener: "g/never", Live: true, Retired: true}).Retired() {
		t.Error("a listener that was only ever retired admits clients")
	}
}

func TestAllNewAddressesOfTheSameClusterLeaveNoGap(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 2)
	at := func(i int, subscription string) *api.Policy {
		return edited(liveSpec(fake, subscription), func(p *api.Policy) { p.Cluster.Bootstrap = fake.ListenAddrs()[i : i+1] })
	}
	l := loadReady(t, g, at(0, "acme"))
	moved := at(1, "other")
	began := time.Now()
	mustLoad(t, g, moved)
	eventually(t, "the new policy is in force", func() bool {
		catalog := l.Catalog()
		if catalog.Cluster == nil && time.Since(began) < clusterSwitchTimeout {
			t.Fatal("the catalog had no cluster")
		}
		return catalog.Policy.Credential("other") != nil && catalog.Cluster != nil
	})
	if directories(g) != 1 {
		t.Error("the old directory goes on")
	}
}

func TestAPolicyForAnotherClusterNeverUsesTheOldClustersMetadata(t *testing.T) {
	t.Parallel()
	g, old, other := start(t), testbed.StartFake(t, 1, kfake.ClusterID("old")), testbed.StartFake(t, 1, kfake.ClusterID("other"))
	l := loadReady(t, g, liveSpec(old, "acme"))
	resume := other.StopReading()
	mustLoad(t, g, liveSpec(other, "other"))
	eventually(t, "the policy is in force, though its cluster does not answer", func() bool {
		catalog := l.Catalog()
		moved := catalog.Policy.Credential("other") != nil
		if moved && catalog.Cluster != nil {
			t.Fatalf("the new policy has cluster %q", catalog.ClusterID())
		}
		return moved
	})
	woken := connectTo(g, "g/a")
	resume()
	eventually(t, "the other cluster is reached", func() bool { return l.Catalog().ClusterID() == "other" && len(woken) > 0 })
}

func TestOnlyWhatNoPolicyHasIsForgotten(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	l := mustLoad(t, g, liveSpec(fake, "kept", "gone"))
	buckets := map[string]*quota.Throttle{}
	for _, name := range []string{"kept", "gone"} {
		l.Accept().Report(filter.Event{Kind: filter.Authenticated, Credential: l.Catalog().Policy.Credential(name)})
		for _, topic := range []string{"orders", "", "gone"} {
			buckets[name+"/"+topic] = g.limits.Account(name).Bucket(topic, policy.Consume).NewThrottle()
			buckets[name+"/"+topic].Count(7, 7)
		}
	}
	connect(g, "stillconnected", "stillconnected", "10.0.0.1:1")
	mustLoad(t, g, liveSpec(fake, "kept"))
	g.removeStale()
	for name, bucket := range buckets {
		if bucket.Removed() != strings.Contains(name, "gone") {
			t.Errorf("bucket %s is forgotten: %v", name, bucket.Removed())
		}
	}
	var names []string
	for _, account := range g.limits.Accounts() {
		names = append(names, account.Subscription)
	}
	if !slices.Equal(names, []string{"kept", "stillconnected"}) {
		t.Errorf("the accounts are %v", names)
	}
	_, text := get(t, g.defaultBind, "/metrics")
	if strings.Contains(text, `"gone"`) || !strings.Contains(text, `sign_ins_total{listener="g/a",subscription="kept"} 1`) ||
		!strings.Contains(text, `subscription="kept",virtual_topic="orders"} 7`) {
		t.Errorf("the metrics are:\n%s", text)
	}
}
