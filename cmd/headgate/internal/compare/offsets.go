package compare

import (
	"fmt"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// findLostOffsets reads the files rather than the policies, since a suspended subscription has offsets too.
// Kafka keeps an offset under a cluster, a stored group id and a source topic. Renaming a virtual topic moves none.
func (c *comparison) findLostOffsets() {
	had, has := c.old.Written.GetSubscriptions(), c.next.Written.GetSubscriptions()
	successorsOf := c.successors()
	for _, name := range namesIn(had, nil) {
		topics := slices.DeleteFunc(slices.Clone(had[name].GetConsume()), func(topic string) bool {
			return !slices.ContainsFunc(c.old.Written.GetVirtualTopics()[topic].GetGroups(), func(group string) bool { return c.groups[group] })
		})
		if len(topics) == 0 {
			continue
		}
		for _, successor := range successorsOf(name) {
			if successor != name {
				c.losesOffsets("%s, whose clients become %s: groups stored as hg.%[1]s.ID would be looked up as hg.%[2]s.ID", name, successor)
			}
			for _, id := range config.UncoveredKeptIDs(had[name].GetKeepIds(), has[successor].GetKeepIds()) {
				c.losesOffsets("%s, which stops keeping %q: groups stored as that would be looked up as %q", name, id, policy.IDPrefixOf(successor)+id)
			}
			for _, id := range config.UncoveredKeptIDs(has[successor].GetKeepIds(), had[name].GetKeepIds()) {
				c.losesOffsets("%s, which starts keeping %q: groups stored as %q would be looked up with no prefix", name, id, policy.IDPrefixOf(name)+id)
			}
			for _, topic := range without(topics, without(topics, has[successor].GetConsume())) {
				c.compareSources(name, topic)
			}
		}
	}
}

func (c *comparison) compareSources(name, topic string) {
	old, next := c.old.Written.GetVirtualTopics()[topic], c.next.Written.GetVirtualTopics()[topic]
	from, to := c.old.Written.GetClusters()[old.GetCluster()], c.next.Written.GetClusters()[next.GetCluster()]
	switch {
	case old.GetCluster() != next.GetCluster() && !shareBroker(from, to):
		c.losesOffsets("%s on %s: its offsets are in cluster %s, and it would read from %s", name, topic, old.GetCluster(), next.GetCluster())
	case old.GetSource() != next.GetSource():
		c.losesOffsets("%s on %s: its offsets are for source %s, and it would read %s", name, topic, old.GetSource(), next.GetSource())
	}
}

// successors returns a function that lists the subscriptions that an old one's clients become: itself, and any that has one of its
// credentials. If there is none, a single new subscription with exactly the same grants is treated as a rename.
func (c *comparison) successors() func(name string) []string {
	had, has := c.old.Written.GetSubscriptions(), c.next.Written.GetSubscriptions()
	grants := func(s *api.Subscription) string { return fmt.Sprint(sorted(s.GetProduce()), sorted(s.GetConsume())) }
	owners := map[string]string{}      // by credential
	newcomers := map[string][]string{} // by their grants
	for name, subscription := range has {
		for _, credential := range subscription.GetCredentials() {
			owners[config.CredentialName(credential)] = name
		}
		if had[name] == nil {
			newcomers[grants(subscription)] = append(newcomers[grants(subscription)], name)
		}
	}
	return func(name string) (names []string) {
		if has[name] != nil {
			names = []string{name}
		}
		for _, credential := range had[name].GetCredentials() {
			if owner, found := owners[config.CredentialName(credential)]; found {
				names = append(names, owner)
			}
		}
		if len(names) == 0 && len(newcomers[grants(had[name])]) == 1 {
			return newcomers[grants(had[name])]
		}
		return slices.Compact(sorted(names))
	}
}
