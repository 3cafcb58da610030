package limit_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit/limittest"
)

// Gateways of different releases share one ledger, so a change to any of these needs a new version of its layout.

func TestCounterIDsAndEntriesKeepTheirStoredForm(t *testing.T) {
	f := limittest.NewFleet(1, nil)
	g := f.Gateways[0]
	offer(f, 1)
	f.Run(time.Millisecond)
	connect(f, 0, 1)
	g.Lockouts.Decide(owner, right, locking, f.Now)
	g.Lockouts.Decide(guesser, wrong, locking, f.Now)
	x := g.Ledger.Prepare(time.Date(2030, 1, 1, 0, 0, 1, 0, time.UTC))
	const acme, zero = "822b33ad87c148a0a20a5ba7cd5ebcaa", "0000000000000000"
	for _, c := range []struct {
		what string
		got  []byte
		want string
	}{
		{"the counter of acme's connections", x.Claims[0].Counter[:], "73e6286ad9eaccd12898447040c9b714"},
		{"the counter of its produce quota on orders", x.Claims[1].Counter[:], "71ec8e759efee359247ddaa99a7d0a58"},
		{
			"a failure from an unknown address", x.Writes[ledgerproto.UserTable][0].Body,
			acme + "00" + zero + zero + "0000000000000001" + "00000001" + "1a46e83335e44240" + zero + "1a46e83335e44240" + strings.Repeat(zero, 3),
		},
		{
			"an address that has authenticated", x.Writes[ledgerproto.AddressTable][0].Body,
			acme + "01" + zero + "0000ffffc0000201" + zero + "00000000" + strings.Repeat(zero, 6),
		},
	} {
		if got := hex.EncodeToString(c.got); got != c.want {
			t.Errorf("%s is\n%s, want\n%s", c.what, got, c.want)
		}
	}
}
