package console

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/policy"
)

// index is a configuration, with what pages look up in it.
type index struct {
	*config.Config
	// of is nil before the first configuration, while Config is then empty.
	of *config.Config

	names     []string          // of the subscriptions, in order
	owners    map[string]string // the subscription of each username
	allowFrom map[string]policy.Networks
	faults    map[string][]string
}

func newIndex(loaded *config.Config) *index {
	x := &index{
		Config: cmp.Or(loaded, &config.Config{}), of: loaded,
		owners: map[string]string{}, allowFrom: map[string]policy.Networks{}, faults: map[string][]string{},
	}
	x.names = slices.Sorted(maps.Keys(x.Written.GetSubscriptions()))
	for _, name := range x.names {
		for _, credential := range x.subscription(name).GetCredentials() {
			x.owners[usernameOf(credential)] = name
		}
		for _, text := range x.subscription(name).GetAllowFrom() {
			if network, err := policy.ParseNetwork(text); err == nil {
				x.allowFrom[name] = append(x.allowFrom[name], network)
			}
		}
	}
	delete(x.owners, "")
	for _, fault := range x.Faults {
		if rest, ok := strings.CutPrefix(fault.Setting, "subscriptions."); ok {
			name, _, _ := strings.Cut(rest, ".")
			x.faults[name] = append(x.faults[name], fault.String())
		}
	}
	return x
}

func (x *index) subscription(name string) *api.Subscription {
	return x.Written.GetSubscriptions()[name]
}

func (x *index) exists(subscription string) bool {
	_, found := slices.BinarySearch(x.names, subscription)
	return found
}

func (x *index) heldBack(subscription string) bool {
	_, found := slices.BinarySearch(x.HeldBack, subscription)
	return found
}

func (x *index) quota(virtualTopic, direction string) *api.Quota {
	topic := x.Written.GetVirtualTopics()[virtualTopic]
	if direction == policy.Produce.String() {
		return topic.GetProduce().GetQuota()
	}
	return topic.GetConsume().GetQuota()
}

// sharesLimits reports whether a group's gateways hold a subscription to its quotas and limits together, and not each alone.
func (x *index) sharesLimits(group string) bool {
	return x.Written.GetGroups()[group].GetLedger() != nil
}

// usernameOf is what stands for a credential in events and commands.
func usernameOf(c *api.Credential) string {
	switch certificate := c.GetCertificate(); {
	case c.GetToken() != nil:
		return c.GetToken().GetProvider() + ":" + c.GetToken().GetSubject()
	case config.IsCertificateAlone(c):
		return cmp.Or(certificate.GetUri(), strings.ToLower(certificate.GetDns()), certificate.GetSubject())
	}
	return c.GetUsername()
}

// parseNetwork takes an address, with or without a port, or a range.
func parseNetwork(text string) (netip.Prefix, bool) {
	address, err := netip.ParseAddr(text)
	if withPort, portErr := netip.ParseAddrPort(text); portErr == nil {
		address, err = withPort.Addr(), nil
	}
	if err == nil {
		address = address.Unmap().WithZone("")
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	return network.Masked(), err == nil
}

func networkName(network netip.Prefix) string {
	if network.IsSingleIP() {
		return network.Addr().String()
	}
	return network.String()
}
