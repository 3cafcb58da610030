package admin

import (
	"net/netip"

	"github.com/headgate/headgate/api"
)

// Selector is a validated [api.ClientSelector]. The zero value selects every client.
type Selector struct {
	subscription, username string
	network                netip.Prefix
	port                   uint16
}

// NewSelector validates spec, which may be nil.
func NewSelector(spec *api.ClientSelector) (Selector, error) {
	s, text := Selector{subscription: spec.GetSubscription(), username: spec.GetUsername()}, spec.GetAddress()
	if ip, err := netip.ParseAddr(text); err == nil {
		s.network = hostPrefix(ip)
	} else if one, err := netip.ParseAddrPort(text); err == nil && one.Port() != 0 {
		s.network, s.port = hostPrefix(one.Addr()), one.Port()
	} else if network, err := netip.ParsePrefix(text); err == nil && network == network.Masked() && !network.Addr().Is4In6() {
		s.network = network
	} else if text != "" {
		return s, Invalid("%q is not an address; write it as 198.51.100.7, 198.51.100.7:50312 or 198.51.100.0/24", text)
	}
	return s, nil
}

// NewKickSelector also rejects a selector of every client, which an unset variable in a script would otherwise produce.
func NewKickSelector(spec *api.ClientSelector) (Selector, error) {
	return newNonEmptySelector(spec, Kick)
}

// NewTraceSelector rejects a selector of every client too, because each traced request costs the gateway some work.
func NewTraceSelector(spec *api.ClientSelector) (Selector, error) {
	return newNonEmptySelector(spec, Trace)
}

func newNonEmptySelector(spec *api.ClientSelector, command string) (Selector, error) {
	s, err := NewSelector(spec)
	if err == nil && s == (Selector{}) {
		err = Invalid("say which clients to %s: a subscription, a username or an address", command)
	}
	return s, err
}

func canonical(ip netip.Addr) netip.Addr { return ip.Unmap().WithZone("") }

func hostPrefix(ip netip.Addr) netip.Prefix {
	return netip.PrefixFrom(canonical(ip), canonical(ip).BitLen())
}

// MatchesUser reports whether the selector matches that subscription and username.
func (s Selector) MatchesUser(subscription, username string) bool {
	return (s.subscription == "" || s.subscription == subscription) && (s.username == "" || s.username == username)
}

// MatchesAddress reports whether the selector matches a client at that address.
func (s Selector) MatchesAddress(client netip.AddrPort) bool {
	return (!s.network.IsValid() || s.network.Contains(canonical(client.Addr()))) && (s.port == 0 || s.port == client.Port())
}
