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

// news is how long it takes for one gateway to hear what another has done.
const news = 2 * ledgerproto.Interval

// sit offers a gateway connections under a perSubLimit of 6, and returns those that it lets in.
func sit(f *limittest.Fleet, gateway, connections int) (seats []*admission.Connection) {
	for range connections {
		seat := &admission.Connection{Client: netip.MustParseAddrPort("192.0.2.1:1"), Since: f.Now, Wake: func() {}}
		if f.Gateways[gateway].Account("acme").Admit(seat, &policy.Security{PerSubscription: 6, PerAddress: policy.Unlimited}) {
			seats = append(seats, seat)
		}
	}
	return seats
}

func wantSeated(t *testing.T, seats []*admission.Connection, want int) {
	t.Helper()
	kept := 0
	for _, seat := range seats {
		if !seat.OverLimit() {
			kept++
		}
	}
	if kept != want {
		t.Fatalf("%d connections have a seat, want %d", kept, want)
	}
}

func TestPerSubLimitHoldsAcrossGatewaysAndAFreedSeatIsAnyones(t *testing.T) {
	f := newFleet(3)
	first := sit(f, 0, 4)
	f.Run(news)
	second := sit(f, 1, 4)
	wantSeated(t, second, 2)
	f.Run(news)
	wantSeated(t, sit(f, 2, 1), 0)

	first[0].Release(f.Now)
	f.Run(news)
	third := sit(f, 2, 3)
	f.Run(news)
	wantSeated(t, third, 1)
	wantSeated(t, append(first[1:], second...), 5)
}

func TestOfConnectionsThatRaceForTheLastSeatsOnlyTheLosersAreOusted(t *testing.T) {
	f := newFleet(3)
	old := sit(f, 0, 2)
	f.Run(news)
	raced := append(append(sit(f, 0, 3), sit(f, 1, 3)...), sit(f, 2, 3)...)
	wantSeated(t, raced, 9)
	f.Run(ledgerproto.Interval)
	wantSeated(t, raced, 4)
	wantSeated(t, old, 2)
}

func TestADeadGatewaysSeatsFreeThemselves(t *testing.T) {
	f := newFleet(2)
	wantSeated(t, sit(f, 0, 6), 6)
	f.Run(news)
	f.Gateways[0].Dead = true
	f.Run(ledgerproto.Lease - news)
	wantSeated(t, sit(f, 1, 1), 0)
	f.Run(2 * news)
	wantSeated(t, sit(f, 1, 9), 6)
}

func TestAGatewayThatStartsLaterKnowsWhichSeatsAreTaken(t *testing.T) {
	f := newFleet(1)
	sit(f, 0, 5)
	f.Run(time.Hour / 60)
	f.Add(0)
	f.Run(news)
	wantSeated(t, sit(f, 1, 6), 1)
}

func TestWithoutTheLedgerEachGatewayHasItsShareOfSeatsAndNobodyIsEverOusted(t *testing.T) {
	f := newFleet(3)
	seats := sit(f, 0, 5)
	f.Run(news)
	f.Ledger = nil
	f.Run(ledgerproto.GrantTimeout + news)
	wantSeated(t, sit(f, 0, 1), 0)
	seats = append(seats, sit(f, 1, 6)...)
	wantSeated(t, seats, 7)

	f.Ledger = &limittest.Model{}
	f.Run(settling)
	wantSeated(t, seats, 7)
	wantSeated(t, sit(f, 2, 1), 0)
}

func TestAShareOfSeatsIsNeverZero(t *testing.T) {
	f := newFleet(10)
	f.Ledger = nil
	f.Run(ledgerproto.GrantTimeout + news)
	wantSeated(t, sit(f, 0, 6), 1)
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

func TestSeatsAreCountedRightAfterAFailoverToAReplicaThatLagged(t *testing.T) {
	for _, leaving := range []bool{true, false} {
		ledger := &replicated{}
		f := limittest.NewFleet(2, ledger)
		f.Run(settling)
		seats, free := sit(f, 0, 3), 0
		f.Run(news)
		ledger.lagging = true
		if leaving {
			for _, seat := range seats {
				seat.Release(f.Now)
			}
			free = 6
		} else {
			sit(f, 0, 3)
		}
		f.Run(news)
		f.Ledger = &ledger.replica
		f.Run(settling)
		late := f.Add(0)
		f.Run(news)
		wantSeated(t, sit(f, slices.Index(f.Gateways, late), 9), free)
	}
}

func TestAGatewayThatMissedWordOfFreedSeatsAsksOnceItHasRefusedSomeone(t *testing.T) {
	f := newFleet(2)
	seats := sit(f, 0, 6)
	f.Run(news)
	f.Ledger = ledgerFunc{f.Ledger, func(r *ledgerproto.Reply) { r.Updates[ledgerproto.ConnectionTable] = nil }}
	seats[0].Release(f.Now)
	f.Run(news)
	wantSeated(t, sit(f, 1, 1), 0)
	f.Run(news)
	wantSeated(t, sit(f, 1, 6), 1)
}
