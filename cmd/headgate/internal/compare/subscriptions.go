package compare

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
)

func (c *comparison) compareSubscriptions(old, next *config.Listener) {
	had, has := policyOf(old), policyOf(next)
	for _, name := range namesIn(had.GetSubscriptions(), has.GetSubscriptions()) {
		before, after := had.GetSubscriptions()[name], has.GetSubscriptions()[name]
		switch written := c.next.Written.GetSubscriptions()[name]; {
		case written == nil:
			c.losesAccess("%s, which is removed", name)
		case written.GetSuspended():
			c.losesAccess("%s, which is suspended", name)
		case after == nil:
			c.losesAccess("%s, which is no longer admitted", name)
		case before == nil:
			c.change("%s is admitted", name)
			c.compareGrants(name, had, has)
		default:
			c.compareCredentials(name, after)
			c.findUncheckedCertificates(name, before, after)
			c.compareGrants(name, had, has)
			c.compareNetworks(name, before.GetAllowFrom(), after.GetAllowFrom())
			c.compareSettings(name+": ", &api.PolicySubscription{KeepIds: sorted(before.GetKeepIds())},
				&api.PolicySubscription{KeepIds: sorted(after.GetKeepIds())})
		}
	}
}

func sorted(entries []string) []string { return slices.Sorted(slices.Values(entries)) }

func (c *comparison) compareGrants(name string, had, has *api.Policy) {
	compare := func(doing string, before, after []string) {
		gained, lost := without(after, before), without(before, after)
		if len(gained) > 0 {
			c.change("%s gains %s %s", name, doing, strings.Join(gained, ", "))
		}
		if len(lost) > 0 {
			c.losesAccess("%s %s %s", name, doing, strings.Join(lost, ", "))
		}
		for _, topic := range without(before, lost) {
			if source := had.GetVirtualTopics()[topic].GetSource(); source != has.GetVirtualTopics()[topic].GetSource() {
				c.losesAccess("%s %s source %s, since %s is repointed", name, doing, source, topic)
			}
		}
	}
	before, after := had.GetSubscriptions()[name], has.GetSubscriptions()[name]
	compare("producing to", before.GetProduce(), after.GetProduce())
	compare("consuming from", before.GetConsume(), after.GetConsume())
}

func (c *comparison) compareNetworks(name string, before, after []string) {
	switch {
	case slices.Equal(sorted(before), sorted(after)):
	case len(after) == 0:
		c.change("%s may connect from any address", name)
	case len(before) > 0 && len(without(config.CommonNetworks(before, nil), config.CommonNetworks(before, after))) == 0:
		c.change("%s may connect from %s", name, strings.Join(after, ", "))
	default:
		c.losesAccess("%s outside %s", name, strings.Join(after, ", "))
	}
}

func (c *comparison) compareCredentials(name string, after *api.PolicySubscription) {
	had := byName(c.old.Written.GetSubscriptions()[name].GetCredentials())
	has := byName(c.next.Written.GetSubscriptions()[name].GetCredentials())
	derived := byName(after.GetCredentials())
	for _, who := range namesIn(had, has) {
		switch old, next := had[who], has[who]; {
		case old == nil:
			c.change("%s gains the credential %s", name, who)
		case next == nil && expired(old):
			c.change("%s loses the expired credential %s", name, who)
		case next == nil:
			c.losesAccess("%s authenticating as %s, which is removed", name, who)
		default:
			if derived[who] != nil {
				c.comparePasswords(name, old, next, derived[who].GetVerifier())
			}
			c.compareCertificates(name, old, next)
			c.compareExpiry(name, old, next)
		}
	}
}

func (c *comparison) comparePasswords(name string, old, next *api.Credential, verifier string) {
	switch {
	case old.GetPassword() == nil && old.GetVerifier() != verifier:
		c.losesAccess("%s authenticating as %s with the old password", name, config.CredentialName(old))
	case old.GetPassword() != nil && !proto.Equal(old.GetPassword(), next.GetPassword()):
		c.losesAccess("%s authenticating as %s, unless the password is the same in its new file or variable", name, config.CredentialName(old))
	}
}

func expired(credential *api.Credential) bool {
	return credential.GetExpires() != nil && credential.GetExpires().AsTime().Before(time.Now())
}

func (c *comparison) compareExpiry(name string, old, next *api.Credential) {
	who, ends := config.CredentialName(old), next.GetExpires().AsTime()
	switch {
	case proto.Equal(old.GetExpires(), next.GetExpires()):
	case next.GetExpires() == nil:
		c.change("%s authenticating as %s no longer expires", name, who)
	case !expired(old) && (old.GetExpires() == nil || ends.Before(old.GetExpires().AsTime())):
		c.losesAccess("%s authenticating as %s, from %s on", name, who, ends.Format(time.RFC3339))
	default:
		c.change("%s authenticating as %s now expires at %s", name, who, ends.Format(time.RFC3339))
	}
}
