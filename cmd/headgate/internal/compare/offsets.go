package compare

import (
	"fmt"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// findStranded reads the files rather than the policies, since a suspended subscription has offsets too.
// Kafka keeps an offset under a cluster, a stored group id and a source topic. Renaming a virtual topic moves none.
func (c *comparison) findStranded() {
	had, has := c.old.Written.GetSubscriptions(), c.next.Written.GetSubscriptions()
	heirsOf := c.heirs()
	for _, name := range namesIn(had, nil) {
		topics := slices.DeleteFunc(slices.Clone(had[name].GetConsume()), func(topic string) bool {
			return !slices.ContainsFunc(c.old.Written.GetVirtualTopics()[topic].GetGroups(), func(group string) bool { return c.groups[group] })
		})
		if len(topics) == 0 {
			continue
		}
		for _, heir := range heirsOf(name) {
			if heir != name {
				c.strand("%s, whose clients become %s: groups stored as hg.%[1]s.ID would be looked up as hg.%[2]s.ID", name, heir)
			}
			for _, id := range config.NotKept(had[name].GetKeepIds(), has[heir].GetKeepIds()) {
				c.strand("%s, which stops keeping %q: groups stored as that would be looked up as %q", name, id, policy.IDPrefixOf(heir)+id)
			}
			for _, id := range config.NotKept(has[heir].GetKeepIds(), had[name].GetKeepIds()) {
				c.strand("%s, which starts keeping %q: groups stored as %q would be looked up with no prefix", name, id, policy.IDPrefixOf(name)+id)
			}
			for _, topic := range without(topics, without(topics, has[heir].GetConsume())) {
				c.compareOrigins(name, topic)
			}
		}
	}
}

func (c *comparison) compareOrigins(name, topic string) {
	old, next := c.old.Written.GetVirtualTopics()[topic], c.next.Written.GetVirtualTopics()[topic]
	from, to := c.old.Written.GetClusters()[old.GetCluster()], c.next.Written.GetClusters()[next.GetCluster()]
	switch {
	case old.GetCluster() != next.GetCluster() && !shareBroker(from, to):
		c.strand("%s on %s: its offsets are in cluster %s, and it would read from %s", name, topic, old.GetCluster(), next.GetCluster())
	case old.GetSource() != next.GetSource():
		c.strand("%s on %s: its offsets are for source %s, and it would read %s", name, topic, old.GetSource(), next.GetSource())
	}
}

// heirs returns a function that names the subscriptions as which an old one's clients go on: itself, and any that has
// one of its credentials. Failing those, a lone new subscription with the very same grants is taken for a rename.
func (c *comparison) heirs() func(name string) []string {
	had, has := c.old.Written.GetSubscriptions(), c.next.Written.GetSubscriptions()
	grants := func(s *api.Subscription) string { return fmt.Sprint(sorted(s.GetProduce()), sorted(s.GetConsume())) }
	owners, newcomers := map[string]string{}, map[string][]string{}
	for name, subscription := range has {
		for _, credential := range subscription.GetCredentials() {
			owners[config.CredentialName(credential)] = name
		}
		if had[name] == nil {
			newcomers[grants(subscription)] = append(newcomers[grants(subscription)], name)
		}
	}
	return func(name string) (heirs []string) {
		if has[name] != nil {
			heirs = []string{name}
		}
		for _, credential := range had[name].GetCredentials() {
			if owner, found := owners[config.CredentialName(credential)]; found {
				heirs = append(heirs, owner)
			}
		}
		if len(heirs) == 0 && len(newcomers[grants(had[name])]) == 1 {
			return newcomers[grants(had[name])]
		}
		return slices.Compact(sorted(heirs))
	}
}
