package admin

import (
	"net/netip"
	"testing"

	"github.com/headgate/headgate/api"
)

func TestAnAddressSelectsAHostARangeOrOneConnection(t *testing.T) {
	client := netip.MustParseAddrPort("[::ffff:198.51.100.7]:5000")
	for address, want := range map[string]bool{
		"": true, "198.51.100.7": true, "::ffff:198.51.100.7": true, "198.51.100.0/24": true, "198.51.100.7:5000": true,
		"198.51.100.8": false, "198.51.101.0/24": false, "198.51.100.7:5001": false, "2001:db8::/32": false,
	} {
		if s, err := NewSelector(&api.ClientSelector{Address: address}); err != nil || s.MatchesAddress(client) != want {
			t.Errorf("%q: want %v; error %v", address, want, err)
		}
	}
}

func TestAKickWithAnEmptyOrAmbiguousAddressIsRejected(t *testing.T) {
	for _, address := range []string{"", " ", "acme.example", "198.51.100.7/24", "198.51.100.7:0"} {
		if _, err := NewKickSelector(&api.ClientSelector{Address: address}); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}
