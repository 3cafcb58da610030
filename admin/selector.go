package admin

import (
	"net/netip"

	"github.com/headgate/headgate/api"
)

// Selector is a checked [api.ClientSelector]. The zero value chooses everyone.
type Selector struct {
	subscription, username string
	network                netip.Prefix
	port                   uint16
}

// NewSelector checks spec, which may be nil.
func NewSelector(spec *api.ClientSelector) (Selector, error) {
	s, text := Selector{subscription: spec.GetSubscription(), username: spec.GetUsername()}, spec.GetAddress()
	if ip, err := netip.ParseAddr(text); err == nil {
		s.network = only(ip)
	} else if one, err := netip.ParseAddrPort(text); err == nil && one.Port() != 0 {
		s.network, s.port = only(one.Addr()), one.Port()
	} else if network, err := netip.ParsePrefix(text); err == nil && network == network.Masked() && !network.Addr().Is4In6() {
		s.network = network
	} else if text != "" {
		return s, Invalid("%q is not an address; write it as 198.51.100.7, 198.51.100.7:50312 or 198.51.100.0/24", text)
	}
	return s, nil
}

// NewKickSelector also refuses to choose everyone, which an unset variable in a script would otherwise do.
func NewKickSelector(spec *api.ClientSelector) (Selector, error) {
	return newNarrowSelector(spec, Kick)
}

// NewTraceSelector refuses that too, since each traced request costs the gateway a little.
func NewTraceSelector(spec *api.ClientSelector) (Selector, error) {
	return newNarrowSelector(spec, Trace)
}

func newNarrowSelector(spec *api.ClientSelector, command string) (Selector, error) {
	s, err := NewSelector(spec)
	if err == nil && s == (Selector{}) {
		err = Invalid("say whom to %s: a subscription, a username or an address", command)
	}
	return s, err
}

func bare(ip netip.Addr) netip.Addr { return ip.Unmap().WithZone("") }

func only(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(bare(ip), bare(ip).BitLen()) }

// MatchesUser reports whether the selector allows for that subscription and username.
func (s Selector) MatchesUser(subscription, username string) bool {
	return (s.subscription == "" || s.subscription == subscription) && (s.username == "" || s.username == username)
}

// MatchesAddress reports whether the selector allows for a client at that address.
func (s Selector) MatchesAddress(client netip.AddrPort) bool {
	return (!s.network.IsValid() || s.network.Contains(bare(client.Addr()))) && (s.port == 0 || s.port == client.Port())
}
