package ads

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/xds/adstest"
)

const (
	quota  = "bytesPerSecond: 1000"
	policy = "Policy +external/public"
)

func TestAChangedQuotaSendsOnlyItsPolicy(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	f.publish(quota, "bytesPerSecond: 2000")
	g.accept(g.expect(policy))
	g.wantInPolicy("external/public", "2000")
	g.expectNothing()
}

func TestAChangeToAnotherGroupSendsNothing(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	f.renew("inside")
	f.publish("source: payroll", "source: wages")
	g.expectNothing()
}

func TestARenewedCertificateReplacesNoListenerAndNoCluster(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	for file, want := range map[string]string{"public": "Secret +external/public:certificate", "kafka": "Secret +main:certificate"} {
		f.renew(file)
		f.publish()
		g.accept(g.expect(want))
		g.expectNothing()
	}
}

func TestANewClusterComesBeforeItsListenerAndTheOldOneGoesLast(t *testing.T) {
	f := startFleet(t)
	f.policyWait = time.Hour
	g := f.join()
	f.publish("main", "next")
	cluster := g.expect("Cluster +next")
	g.expectNothing()
	g.accept(cluster)
	g.accept(g.expect("Secret +next:ca"), g.expect("Secret +next:certificate"))
	g.accept(g.expect("Listener +external/public"))
	last := g.expect(policy)
	g.expectNothing()
	g.accept(last)
	g.accept(g.expect("Cluster -main"))
	f.awaitEnvoy(Envoy.Current)
}

func TestAListenerThatChangesPortsGoesBeforeItsSuccessorComes(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	f.publish("9193, brokerIds: 0-1", "9193, brokerIds: 0-5")
	g.accept(g.expect("Listener -external/public"), g.expect("Listener +external/public"))
	g.accept(g.expect(policy))
	f.awaitEnvoy(Envoy.Current)
}

func TestAPolicyWaitsForItsListenerButNotForEver(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	published := time.Now()
	f.publish("public: {", "public: {proxyProtocol: {trusted: [127.0.0.9]}, ")
	g.expect("Listener +external/public")
	g.expect(policy)
	if time.Since(published) < maxPolicyWait {
		t.Error("the policy did not wait for the listener's answer")
	}
}

func TestARemovedListenersPolicyIsRetired(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	f.publish("public: {", "partners: {")
	g.accept(g.expect("Listener -external/public"), g.expect("Listener +external/partners"), g.expect(policy))
	g.wantInPolicy("external/public", `{"listener":"external/public","live":true,"retired":true}`)
}

func TestTheGatewaysOfARemovedGroupStopServing(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	f.start()
	f.publish("external", "partners")
	g = f.connect(g.Envoy, external)
	err := g.AcceptUntil(func(*adstest.Response) bool { return len(g.Held[adstest.Clusters]) == 0 })
	if err != nil || len(g.Held[adstest.Listeners]) > 0 {
		t.Errorf("it still has %v (%v)", g.Held[adstest.Listeners], err)
	}
	retired := func(*adstest.Response) bool {
		text, _ := g.Policy("external/public")
		return text == `{"listener":"external/public","live":true,"retired":true}`
	}
	if !retired(nil) {
		testbed.Must(t, g.AcceptUntil(retired))
	}
	f.awaitEnvoy(func(e Envoy) bool { return e.Version == "" && !e.Current() })
}

func TestAnotherControlPlaneWithTheSameFileResendsNothing(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	version := f.Envoys()[0].Version
	f.start()
	f.publish()
	g = f.connect(g.Envoy, external)
	g.accept(g.expect("Cluster"), g.expect("Listener"))
	g.expectNothing()
	if got := f.awaitEnvoy(Envoy.Current).Version; got != version {
		t.Errorf("the version was %s and is %s", version, got)
	}
}

func TestAGatewayCatchesUpWithWhatItMissed(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	f.start()
	f.publish(quota, "bytesPerSecond: 2000")
	g = f.connect(g.Envoy, external)
	testbed.Must(t, g.AcceptUntil(func(response *adstest.Response) bool { return describe(response) == policy }))
	g.wantInPolicy("external/public", "2000")
}

func TestNothingIsSentBeforeTheFirstConfiguration(t *testing.T) {
	f := newFleet(t)
	g := f.connect(adstest.New("one"), external)
	f.awaitEnvoy(func(e Envoy) bool { return !e.Current() })
	f.publish()
	g.expect("Cluster +main")
}

func TestASlowGatewayDelaysNoOtherAndSkipsVersions(t *testing.T) {
	f := startFleet(t)
	slow := f.join()
	quick := f.connect(adstest.New("two"), external)
	quick.warm()
	f.publish(quota, "bytesPerSecond: 2000")
	first := slow.expect(policy)
	quick.accept(quick.expect(policy))
	for _, change := range [][]string{{"2000", "3000"}, {"3000", "4000"}} {
		f.publish(change...)
		quick.accept(quick.expect(policy))
	}
	slow.accept(first)
	slow.accept(slow.expect(policy))
	slow.wantInPolicy("external/public", "4000")
	slow.expectNothing()
}

func TestARefusalIsReportedAndRetriedEverMoreSlowly(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	before := f.Envoys()[0].Version
	f.publish(quota, "bytesPerSecond: 2000")
	response := g.expect(policy)
	for delay := firstRetry; delay <= 4*firstRetry; delay *= 2 {
		refused, last := time.Now(), response.GetResources()[0].GetResource().GetValue()
		g.Refuse(response, "no such setting")
		response = g.expect(policy)
		if time.Since(refused) < delay {
			t.Errorf("it came again within %v", delay)
		}
		if bytes.Equal(last, response.GetResources()[0].GetResource().GetValue()) {
			t.Error("it came again with the same bytes, which Envoy would acknowledge without loading")
		}
	}
	want := Refusal{Kind: "policy", Name: "headgate/external/public", Reason: "no such setting"}
	if got := f.Envoys()[0]; got.Current() || got.Accepted != before || len(got.Refusals) != 1 || got.Refusals[0] != want {
		t.Errorf("the server has %+v", got)
	}
	g.accept(response)
	f.awaitEnvoy(Envoy.Current)
}

func TestARefusedListenerKeepsTheOldClusterAndBlocksNoPolicy(t *testing.T) {
	f := startFleet(t)
	f.policyWait = time.Hour
	g := f.join()
	f.publish("main", "next")
	for {
		response, err := g.Receive()
		testbed.Must(t, err)
		if describe(response) == "Listener +external/public" {
			g.Refuse(response, "no")
			continue
		}
		g.accept(response)
		if describe(response) == policy {
			break
		}
	}
	g.expect("Listener +external/public") // Left unanswered, so that it does not come again.
	g.expectNothing()
	if g.Held[adstest.Clusters]["headgate/main"] == nil {
		t.Error("the old listener has lost its cluster")
	}
}

func TestAGatewayThatLeavesIsForgotten(t *testing.T) {
	f := startFleet(t)
	ctx, leave := context.WithCancel(testbed.Context(t))
	testbed.Must(t, adstest.New("one").Connect(ctx, f.address, f.issueCertificate(certs.Identity{Role: certs.Gateway, Name: "internal"})))
	f.awaitEnvoy(func(e Envoy) bool { return e.ID == "one" && e.Group == "internal" })
	leave()
	testbed.Eventually(t, func() error {
		if envoys := f.Envoys(); len(envoys) > 0 {
			return fmt.Errorf("the server has %+v", envoys)
		}
		return nil
	})
}
