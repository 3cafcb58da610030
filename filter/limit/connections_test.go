package limit_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit/limittest"
	"github.com/headgate/headgate/policy"
)

// propagation is how long it takes for one gateway to learn what another has done.
const propagation = 2 * ledgerproto.Interval

// connect offers a gateway connections under a perSubLimit of 6, and returns those that it admits.
func connect(f *limittest.Fleet, gateway, connections int) (admitted []*admission.Connection) {
	for range connections {
		connection := &admission.Connection{Client: netip.MustParseAddrPort("192.0.2.1:1"), Since: f.Now, Wake: func() {}}
		if f.Gateways[gateway].Account("acme").Admit(connection, &policy.Security{PerSubscription: 6, PerAddress: policy.Unlimited}) {
			admitted = append(admitted, connection)
		}
	}
	return admitted
}

func wantAdmitted(t *testing.T, admitted []*admission.Connection, want int) {
	t.Helper()
	kept := 0
	for _, connection := range admitted {
		if !connection.OverLimit() {
			kept++
		}
	}
	if kept != want {
		t.Fatalf("%d connections are admitted, want %d", kept, want)
	}
}

func TestPerSubLimitHoldsAcrossGatewaysAndAnyGatewayCanUseAFreedSlot(t *testing.T) {
	f := newFleet(3)
	first := connect(f, 0, 4)
	f.Run(propagation)
	second := connect(f, 1, 4)
	wantAdmitted(t, second, 2)
	f.Run(propagation)
	wantAdmitted(t, connect(f, 2, 1), 0)

	first[0].Release(f.Now)
	f.Run(propagation)
	third := connect(f, 2, 3)
	f.Run(propagation)
	wantAdmitted(t, third, 1)
	wantAdmitted(t, append(first[1:], second...), 5)
}

func TestOfConnectionsThatRaceForTheLastSlotsOnlyThoseOverTheLimitAreClosed(t *testing.T) {
	f := newFleet(3)
	old := connect(f, 0, 2)
	f.Run(propagation)
	raced := append(append(connect(f, 0, 3), connect(f, 1, 3)...), connect(f, 2, 3)...)
	wantAdmitted(t, raced, 9)
	f.Run(ledgerproto.Interval)
	wantAdmitted(t, raced, 4)
	wantAdmitted(t, old, 2)
}

func TestADeadGatewaysConnectionsExpire(t *testing.T) {
	f := newFleet(2)
	wantAdmitted(t, connect(f, 0, 6), 6)
	f.Run(propagation)
	f.Gateways[0].Dead = true
	f.Run(ledgerproto.Lease - propagation)
	wantAdmitted(t, connect(f, 1, 1), 0)
	f.Run(2 * propagation)
	wantAdmitted(t, connect(f, 1, 9), 6)
}

func TestAGatewayThatStartsLaterKnowsTheGroupsConnectionCount(t *testing.T) {
	f := newFleet(1)
	connect(f, 0, 5)
	f.Run(time.Hour / 60)
	f.Add(0)
	f.Run(propagation)
	wantAdmitted(t, connect(f, 1, 6), 1)
}

func TestWithoutTheLedgerEachGatewayHasItsShareOfConnectionsAndClosesNone(t *testing.T) {
	f := newFleet(3)
	admitted := connect(f, 0, 5)
	f.Run(propagation)
	f.Ledger = nil
	f.Run(ledgerproto.GrantTimeout + propagation)
	wantAdmitted(t, connect(f, 0, 1), 0)
	admitted = append(admitted, connect(f, 1, 6)...)
	wantAdmitted(t, admitted, 7)

	f.Ledger = &limittest.Model{}
	f.Run(settling)
	wantAdmitted(t, admitted, 7)
	wantAdmitted(t, connect(f, 2, 1), 0)
}

func TestAShareOfConnectionsIsNeverZero(t *testing.T) {
	f := newFleet(10)
	f.Ledger = nil
	f.Run(ledgerproto.GrantTimeout + propagation)
	wantAdmitted(t, connect(f, 0, 6), 1)
}

// replicated is a ledger with a replica, which may lag.
type replicated struct {
	primary, replica limittest.Model
	lagging          bool
}

func (r *replicated) Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, now time.Time) (*ledgerproto.Reply, error) {
	if !r.lagging {
		_, _ = r.replica.Exchange(id, request, now)
	}
	return r.primary.Exchange(id, request, now)
}

func TestConnectionsAreCountedRightAfterAFailoverToAReplicaThatLagged(t *testing.T) {
	for _, leaving := range []bool{true, false} {
		ledger := &replicated{}
		f := limittest.NewFleet(2, ledger)
		f.Run(settling)
		admitted, free := connect(f, 0, 3), 0
		f.Run(propagation)
		ledger.lagging = true
		if leaving {
			for _, connection := range admitted {
				connection.Release(f.Now)
			}
			free = 6
		} else {
			connect(f, 0, 3)
		}
		f.Run(propagation)
		f.Ledger = &ledger.replica
		f.Run(settling)
		late := f.Add(0)
		f.Run(propagation)
		wantAdmitted(t, connect(f, slices.Index(f.Gateways, late), 9), free)
	}
}

func TestAGatewayThatMissedAnUpdateAsksForTheCountAfterARejection(t *testing.T) {
	f := newFleet(2)
	admitted := connect(f, 0, 6)
	f.Run(propagation)
	f.Ledger = ledgerFunc{f.Ledger, func(r *ledgerproto.Reply) { r.Updates[ledgerproto.ConnectionTable] = nil }}
	admitted[0].Release(f.Now)
	f.Run(propagation)
	wantAdmitted(t, connect(f, 1, 1), 0)
	f.Run(propagation)
	wantAdmitted(t, connect(f, 1, 6), 1)
}
