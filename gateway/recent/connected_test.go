package recent

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/policy"
)

func TestOpenConnectionsAreCountedByAddressAndFoundBeyondTheBound(t *testing.T) {
	limits, now := limit.NewGroup(), start
	connect := func(address string) *admission.Connection {
		now = now.Add(time.Hour)
		conn := &admission.Connection{Username: "acme-app", Client: netip.AddrPortFrom(netip.MustParseAddr(address), 50312), Since: now}
		conn.SetSoftware(admission.Software{ClientID: "billing", Library: "librdkafka 2.0.2"})
		limits.Account("acme").Admit(conn, &policy.Security{PerSubscription: 99, PerAddress: 99})
		return conn
	}
	connect(home)
	connect("::ffff:" + home)
	for i := range 3 {
		connect(floodAddress(i))
	}
	connect(home).Release(now)
	list := func(network netip.Prefix) (got []string) {
		for _, c := range Connected(limits.Accounts(), network, 2) {
			got = append(got, fmt.Sprint(c.GetAddress(), " ", c.GetCount(), " ", c.GetNewest().AsTime().Sub(c.GetOldest().AsTime()), " ", c.GetClientId()))
		}
		return got
	}
	if got, want := list(netip.Prefix{}), []string{floodAddress(2) + " 1 0s billing", floodAddress(1) + " 1 0s billing"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := list(netip.MustParsePrefix(home+"/32")), []string{home + " 2 1h0m0s billing"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
