package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func (p *controlPlane) wantMembers(want ...string) func() error {
	return func() error {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		var got []string
		for _, m := range p.members()["external"] {
			got = append(got, fmt.Sprint(m.ID, " in ", m.Zone, " at ", m.Source))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the members are %q, want %q", got, want)
		}
		return nil
	}
}

func TestEveryControlPlaneHasTheSameMembersUntilOneLeaves(t *testing.T) {
	r := newTestFleet(t, 2)
	both := func(want ...string) func() error {
		return func() error {
			return errors.Join(r.planes[0].wantMembers(want...)(), r.planes[1].wantMembers(want...)())
		}
	}
	m := r.join("external", "dmz-1")
	testbed.Eventually(t, both("dmz-1 in east at 127.0.0.1"))
	m.leave()
	testbed.Eventually(t, both())
}

func TestAGroupWithALedgerIsToldHowManyGatewaysItHas(t *testing.T) {
	r := newTestFleet(t, 1)
	r.text = strings.Replace(r.text, "audit: {file: audit}", "ledger: {valkey: [127.0.0.1:6379]}", 1)
	r.publish(r.planes[0])
	next := func(stream api.LineService_OpenClient, want uint32) api.LineService_OpenClient {
		t.Helper()
		if message, err := stream.Recv(); err != nil || message.GetGroupState().GetGateways() != want {
			t.Fatalf("it is told of %d gateways, want %d: %v", message.GetGroupState().GetGateways(), want, err)
		}
		return stream
	}
	open := func(group, id string) api.LineService_OpenClient {
		return r.open(gatewayOf(group), &api.Registration{Id: id})
	}
	first := next(open("external", "first"), 1)
	next(open("internal", "of another group"), 0)
	next(open("external", "first"), 1)
	second := next(open("external", "second"), 2)
	next(first, 2)
	testbed.Must(t, second.CloseSend())
	next(first, 1)
}

func TestAGatewayWhoseStreamBrokeIsAMemberUntilAnotherHasItsAddress(t *testing.T) {
	r := newTestFleet(t, 1)
	r.join("external", "dmz-1").Close()
	r.awaitStatus(r.planes[0], "dmz-1", func(g *api.GatewayStatus) bool { return g.GetState() == Silent })
	testbed.Must(t, r.planes[0].wantMembers("dmz-1 in east at 127.0.0.1")())
	r.open(gatewayOf("external"), &api.Registration{Id: "dmz-2", Zone: "west"})
	testbed.Eventually(t, r.planes[0].wantMembers("dmz-2 in west at 127.0.0.1"))
}

func TestTopologyIsForOperatorsAndForGroupsWithAPlacement(t *testing.T) {
	r := newTestFleet(t, 1)
	_, err := r.client(r.planes[0], gatewayOf("external")).Topology(t.Context(), &api.TopologyRequest{})
	testbed.WantError(t, err, "headgate certs --operator")
	_, err = r.client(r.planes[0], alice).Topology(t.Context(), &api.TopologyRequest{})
	testbed.WantError(t, err, "has a placement")
}
