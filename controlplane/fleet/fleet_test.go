package fleet

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/xds/adstest"
)

func TestAGatewayIsSentItsOwnGroupsSecretsAndEachChange(t *testing.T) {
	r := newTestFleet(t, 1)
	next := func(stream api.LineService_OpenClient, want ...string) {
		t.Helper()
		message, err := stream.Recv()
		testbed.Must(t, err)
		got := message.GetGroupState().GetListeners()
		for _, name := range slices.Sorted(maps.Keys(message.GetGroupState().GetSecrets())) {
			got = append(got, string(message.GetGroupState().GetSecrets()[name].GetValue()))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	outside := r.open(gatewayOf("external"), &api.Registration{Id: "one"})
	next(outside, "external/public", "dmz-secret")
	next(r.open(gatewayOf("internal"), &api.Registration{Id: "one"}), "internal/inside", "core-secret", "token-secret")
	next(r.open(gatewayOf("unknown"), &api.Registration{Id: "one"}))
	for _, name := range []string{"core", "dmz"} { // only the second concerns the external group
		r.write(name, "rotated")
		r.publish(r.planes[0])
	}
	next(outside, "external/public", "rotated")
}

func TestEachCertificateIsLimitedToItsRole(t *testing.T) {
	r := newTestFleet(t, 1)
	slot := r.join("external", "one").takeSlot()
	_, err := r.open(alice, &api.Registration{}).Recv()
	testbed.WantError(t, err, "headgate certs --gateway")
	_, err = r.open(gatewayOf("external"), &api.Registration{Group: "internal"}).Recv()
	testbed.WantError(t, err, `the certificate for "external"`)
	_, err = r.open(gatewayOf("external"), &api.Registration{Id: strings.Repeat("x", maxName+1)}).Recv()
	testbed.WantError(t, err, "at most")

	client, refusals := r.client(r.planes[0], gatewayOf("external")), make([]error, 4)
	_, refusals[0] = client.Status(t.Context(), &api.StatusRequest{})
	_, refusals[1] = client.Clients(t.Context(), &api.ClientsRequest{})
	_, refusals[2] = client.Kick(t.Context(), &api.KickRequest{Selector: &api.ClientSelector{Username: "acme"}})
	_, refusals[3] = client.Unlock(t.Context(), &api.UnlockRequest{Username: "acme"})
	for _, err := range refusals {
		testbed.WantError(t, err, "headgate certs --operator")
	}
	if slot.Kicked() {
		t.Error("a gateway's certificate kicked a client")
	}
}

func TestEitherControlPlaneReachesAWholeGroupAndNoOther(t *testing.T) {
	r := newTestFleet(t, 2)
	one, two, inside := r.join("external", "one"), r.join("external", "two"), r.join("internal", "inside")
	slots := []*admission.Connection{one.takeSlot(), two.takeSlot(), inside.takeSlot()}
	for _, p := range r.planes {
		response, err := r.client(p, alice).Clients(t.Context(), &api.ClientsRequest{})
		var names []string
		for _, client := range response.GetClients() {
			names = append(names, client.GetGateway())
		}
		if !slices.Equal(names, []string{"one", "two", "inside"}) || len(response.GetSilent()) > 0 {
			t.Errorf("got %v, %v", response, err)
		}
	}
	client := r.client(r.planes[1], alice)
	_, err := client.Kick(t.Context(), &api.KickRequest{})
	testbed.WantError(t, err, "say which clients")
	_, err = client.Kick(t.Context(), &api.KickRequest{Group: "exterior", Selector: &api.ClientSelector{Username: "acme"}})
	testbed.WantError(t, err, `there is no group "exterior"`)
	_, err = client.Kick(t.Context(), &api.KickRequest{Group: "external", Selector: &api.ClientSelector{Username: "acme"}, Reason: "stuck"})
	if err != nil || !slots[0].Kicked() || !slots[1].Kicked() || slots[2].Kicked() {
		t.Errorf("kicked %v, %v and %v: %v", slots[0].Kicked(), slots[1].Kicked(), slots[2].Kicked(), err)
	}
	one.Close()
	if text, err := os.ReadFile(filepath.Join(r.dir, "audit")); !strings.Contains(string(text), alice.String()) || !strings.Contains(string(text), "stuck") {
		t.Errorf("the audit log has %s, %v", text, err)
	}
}

func TestAnUnlockNeedsOnlyOneGroupToKnowTheUsername(t *testing.T) {
	r := newTestFleet(t, 1)
	client := r.client(r.planes[0], alice)
	_, err := client.Unlock(t.Context(), &api.UnlockRequest{Username: "acme"})
	testbed.WantError(t, err, "no gateway")
	lockouts := r.join("external", "one").listener.Accept().Limits().Lockouts
	r.join("internal", "inside")
	lockouts.Decide(lockout.Attempt{Username: "acme", Exists: true}, false, &policy.Security{Lockout: time.Hour}, time.Now())
	response, err := client.Unlock(t.Context(), &api.UnlockRequest{Username: "acme"})
	if len(response.GetLocks()) != 1 || len(response.GetSilent()) > 0 || len(lockouts.Locks(time.Now())) > 0 {
		t.Errorf("got %v, %v", response, err)
	}
	_, err = client.Unlock(t.Context(), &api.UnlockRequest{Username: "acne"})
	testbed.WantError(t, err, "no credential has")
}

func TestAGatewayThatDoesNotAnswerFailsACommandUntilItIsGone(t *testing.T) {
	r := newTestFleet(t, 1)
	p := r.planes[0]
	slot := r.join("external", "well").takeSlot()
	left, died := r.join("external", "left"), r.join("external", "died")
	r.join("external", "back").Close()
	r.join("external", "back")
	left.leave()
	died.Close()
	r.connectEnvoy(p, "streamless")
	r.awaitStatus(p, "left", isIn(Gone, "it stopped"))
	r.awaitStatus(p, "died", isIn(Silent, "its control stream broke"))
	_, err := r.open(gatewayOf("external"), &api.Registration{Id: "stuck"}).Recv()
	testbed.Must(t, err)

	response, err := r.client(p, alice).Kick(t.Context(), &api.KickRequest{Selector: &api.ClientSelector{Username: "acme"}})
	testbed.Must(t, err)
	want := map[string]string{"died": "its control stream broke", "streamless": "has no control stream", "stuck": "did not answer within"}
	for _, silent := range response.GetSilent() {
		if says, ok := want[silent.GetGateway()]; !ok || !strings.Contains(silent.GetReason(), says) {
			t.Errorf("got %v", silent)
		}
	}
	if len(response.GetSilent()) != len(want) || !slot.Kicked() {
		t.Errorf("got %v", response)
	}

	p.mutex.Lock()
	p.departures.left[identity{"external", "died"}].at = time.Now().Add(-goneAfter)
	p.mutex.Unlock()
	if slices.ContainsFunc(p.listGateways(""), func(r reply) bool { return r.id == "died" }) {
		t.Error("a gateway is still listed after it is gone")
	}
}

// connectEnvoy connects a simulated Envoy of the external group, which accepts all that it is first sent.
func (r *testFleet) connectEnvoy(p *controlPlane, id string) *adstest.Envoy {
	envoy := adstest.New(id)
	testbed.Must(r.t, envoy.Connect(testbed.Context(r.t), p.address, r.files(gatewayOf("external"))))
	testbed.Must(r.t, envoy.AcceptUntil(func(*adstest.Response) bool { return envoy.Warm() }))
	return envoy
}

func isIn(state, problem string) func(*api.GatewayStatus) bool {
	return func(g *api.GatewayStatus) bool {
		return g.GetState() == state && strings.Contains(strings.Join(g.GetProblems(), "\n"), problem)
	}
}

func TestAControlPlaneKnowsTheStateOfAnEnvoyThatAnotherServes(t *testing.T) {
	r := newTestFleet(t, 2)
	serving, other, m := r.planes[0], r.planes[1], r.join("external", "one")
	r.awaitStatus(other, "one", isIn(Behind, "no control plane serves"))
	envoy := r.connectEnvoy(serving, "one")
	for _, p := range r.planes {
		r.awaitStatus(p, "one", func(g *api.GatewayStatus) bool {
			return g.GetState() == Current && g.GetVersion() == p.server.Version("external") && g.GetZone() == "east" && g.GetRelease() != ""
		})
	}

	r.text = strings.Replace(r.text, "username: acme", "username: acme-2", 1)
	r.publish(other)
	r.awaitStatus(other, "one", isIn(Behind, "has another configuration"))

	r.publish(serving)
	response, err := envoy.Receive()
	testbed.Must(t, err)
	_, err = m.LoadText([]byte(`{"listener":"external/public","live":true,"curfew":true}`), os.Getenv)
	testbed.WantError(t, err, "curfew")
	envoy.Refuse(response, "Failed to initialize dynamic module")
	for _, p := range r.planes {
		r.awaitStatus(p, "one", isIn(Refused, `unknown field "curfew"`))
	}

	serving.server.Stop()
	r.awaitStatus(other, "one", isIn(Refused, serving.address+" is down"))
}

func TestTheModulesRefusalIsReportedThoughEnvoyAcknowledges(t *testing.T) {
	r := newTestFleet(t, 1)
	p, m := r.planes[0], r.join("external", "one")
	r.connectEnvoy(p, "one")
	r.awaitStatus(p, "one", isIn(Current, ""))
	_, err := m.LoadText([]byte(`{"listener":"external/public","live":true,"curfew":true}`), os.Getenv)
	testbed.WantError(t, err, "curfew")
	r.awaitStatus(p, "one", func(g *api.GatewayStatus) bool { return isIn(Refused, "curfew")(g) && g.GetVersion() == "" })
	_, err = m.LoadText([]byte(`{"listener":"external/public","live":true,"retired":true}`), os.Getenv)
	testbed.Must(t, err)
	r.awaitStatus(p, "one", isIn(Current, ""))
}

func TestStatusNamesAControlPlaneWithAnOldSecret(t *testing.T) {
	r := newTestFleet(t, 2)
	r.join("external", "one")
	r.write("dmz", "rotated")
	testbed.Must(t, os.Chtimes(filepath.Join(r.dir, "dmz"), time.Time{}, time.Now().Add(time.Minute)))
	r.publish(r.planes[0])
	r.awaitStatus(r.planes[0], "one", isIn(Behind, r.planes[1].address+" has another value of file"))
}

func TestClientsReportsASubscriptionAsNotServedOnlyIfNoGatewayServesIt(t *testing.T) {
	r := newTestFleet(t, 1)
	r.join("external", "one")
	r.join("internal", "inside")
	client := r.client(r.planes[0], alice)
	for subscription, want := range map[string]bool{"": false, "acme": false, "staff": false, "acne": true} {
		response, err := client.Clients(t.Context(), &api.ClientsRequest{Selector: &api.ClientSelector{Subscription: subscription}})
		if err != nil || response.GetSubscriptionNotServed() != want {
			t.Errorf("%q: got %v, %v", subscription, response, err)
		}
	}
}
