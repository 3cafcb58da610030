package gateway

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func start(t *testing.T) *Gateway {
	g := New(slog.New(slog.DiscardHandler), 1)
	g.defaultBind = testbed.Loopback(testbed.FreePorts(t, 1))
	t.Cleanup(g.Close)
	return g
}

func listenerSpec(name string, fake *testbed.Fake) *api.Policy {
	return &api.Policy{
		Listener: name, Cluster: &api.Cluster{Bootstrap: fake.ListenAddrs()},
		Routing: &api.Policy_Ports{Ports: &api.PortsRouting{Host: "gateway", First: 9001, BrokerIds: "0-3"}},
	}
}

func mustLoad(t *testing.T, g *Gateway, spec *api.Policy) *Listener {
	t.Helper()
	l, err := g.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestLoadingIsIdempotentAndListenersShareTheirClustersDirectory(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	first, again, other := mustLoad(t, g, listenerSpec("g/a", fake)), mustLoad(t, g, listenerSpec("g/a", fake)), mustLoad(t, g, listenerSpec("g/b", fake))
	if first != again || first == other || len(g.clusters) != 1 {
		t.Fatalf("%d listeners and %d clusters", len(g.listeners), len(g.clusters))
	}
	refreshAndWait(first)
	if other.Catalog().Cluster == nil {
		t.Error("the other listener does not know the cluster")
	}
	g.Release(first)
	g.Release(other)
	if len(g.clusters) != 1 {
		t.Error("the directory stopped while a load remained")
	}
	g.Release(again)
	if len(g.clusters)+len(g.listeners) != 0 {
		t.Error("something outlived the last release")
	}
}

func TestASecondPolicyCannotTakeOverAListenersName(t *testing.T) {
	g, fake := start(t), testbed.StartFake(t, 1)
	l, other := mustLoad(t, g, listenerSpec("g/a", fake)), listenerSpec("g/a", fake)
	before := l.Catalog().Policy
	other.GetPorts().Host = "elsewhere"
	if _, err := g.Load(other); err == nil || l.Catalog().Policy != before {
		t.Errorf("got %v", err)
	}
}

func TestCheckNamesAMissingSecret(t *testing.T) {
	spec := listenerSpec("g/a", testbed.StartFake(t, 1))
	spec.Cluster.Tls = &api.ClusterTls{Ca: &api.Secret{Source: &api.Secret_Env{Env: "NO_SUCH_CA"}}}
	if err := Check(spec); err == nil || !strings.Contains(err.Error(), "tls.ca") || !strings.Contains(err.Error(), "NO_SUCH_CA") {
		t.Errorf("got %v", err)
	}
}
