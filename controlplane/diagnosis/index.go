package diagnosis

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Index is a configuration, arranged for look-ups. It never changes.
type Index struct {
	// Names are the subscriptions', in order.
	Names []string

	config       *config.Config
	owners       map[string]string // the subscription of each username
	allowFrom    map[string]policy.Networks
	configErrors map[string][]string
	policies     map[string]*api.Policy // by group/listener
	listenerList []Listener
}

// NewIndex takes nil before the first configuration.
func NewIndex(loaded *config.Config) *Index {
	x := &Index{
		config: cmp.Or(loaded, &config.Config{}), owners: map[string]string{}, allowFrom: map[string]policy.Networks{},
		configErrors: map[string][]string{}, policies: map[string]*api.Policy{},
	}
	x.Names = slices.Sorted(maps.Keys(x.config.Written.GetSubscriptions()))
	for _, name := range x.Names {
		for _, credential := range x.Spec(name).GetCredentials() {
			x.owners[usernameOf(credential)] = name
		}
		for _, text := range x.Spec(name).GetAllowFrom() {
			if network, err := policy.ParseNetwork(text); err == nil {
				x.allowFrom[name] = append(x.allowFrom[name], network)
			}
		}
	}
	delete(x.owners, "")
	for _, problem := range x.config.Errors {
		if rest, ok := strings.CutPrefix(problem.Setting, "subscriptions."); ok {
			name, _, _ := strings.Cut(rest, ".")
			x.configErrors[name] = append(x.configErrors[name], problem.String())
		}
	}
	for _, group := range x.config.Groups {
		for _, l := range group.Listeners {
			x.policies[l.Policy.GetListener()] = l.Policy
			x.listenerList = append(x.listenerList, Listener{
				Name: l.Policy.GetListener(), Bind: l.Bind.String(), Group: group.Name, TLS: l.TLS != nil,
				Limit: l.Policy.GetSecurity().GetConnection().GetPerSubLimit(),
			})
		}
	}
	return x
}

// Spec is a subscription as it is written, or nil.
func (x *Index) Spec(name string) *api.Subscription {
	return x.config.Written.GetSubscriptions()[name]
}

// Exists reports whether there is such a subscription.
func (x *Index) Exists(name string) bool {
	_, found := slices.BinarySearch(x.Names, name)
	return found
}

// Owner is the subscription that has a username, or empty.
func (x *Index) Owner(username string) string { return x.owners[username] }

// Matching lists the subscriptions that have some text in their name or in a username, in any case.
func (x *Index) Matching(text string) []string {
	text = strings.ToLower(text)
	contains := func(name string) bool { return text != "" && strings.Contains(strings.ToLower(name), text) }
	return filter(x.Names, func(name string) bool {
		return contains(name) || slices.ContainsFunc(x.Spec(name).GetCredentials(), func(c *api.Credential) bool { return contains(usernameOf(c)) })
	})
}

// AllowedFrom lists the subscriptions whose allowFrom names any of a range.
func (x *Index) AllowedFrom(network netip.Prefix) []string {
	return filter(x.Names, func(name string) bool { return slices.ContainsFunc(x.allowFrom[name], network.Overlaps) })
}

// SharesLimits reports whether a group's gateways apply quotas and limits together, and not each alone.
func (x *Index) SharesLimits(group string) bool {
	return x.config.Written.GetGroups()[group].GetLedger() != nil
}

// allows reports whether a subscription may connect from any of a range.
func (x *Index) allows(name string, network netip.Prefix) bool {
	return len(x.Spec(name).GetAllowFrom()) == 0 || slices.ContainsFunc(x.allowFrom[name], network.Overlaps)
}

// grants are those in force on one listener, which for a subscription that is held back are not those that are written.
func (x *Index) grants(name, listener string) *api.PolicySubscription {
	return x.policies[listener].GetSubscriptions()[name]
}

func (x *Index) heldBack(name string) bool {
	_, found := slices.BinarySearch(x.config.HeldBack, name)
	return found
}

func (x *Index) quota(virtualTopic, direction string) *api.Quota {
	topic := x.config.Written.GetVirtualTopics()[virtualTopic]
	if direction == policy.Produce.String() {
		return topic.GetProduce().GetQuota()
	}
	return topic.GetConsume().GetQuota()
}

// usernameOf is the name of a credential in events and commands.
func usernameOf(c *api.Credential) string {
	switch certificate := c.GetCertificate(); {
	case c.GetToken() != nil:
		return c.GetToken().GetProvider() + ":" + c.GetToken().GetSubject()
	case config.IsCertificateAlone(c):
		return cmp.Or(certificate.GetUri(), strings.ToLower(certificate.GetDns()), certificate.GetSubject())
	}
	return c.GetUsername()
}
