package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/policy"
)

// Cluster is a cluster with the listeners that lead to it.
type Cluster struct {
	Name      string
	Settings  *api.Cluster
	Listeners []*config.Listener
}

// Clusters returns the clusters that the groups use, sorted by name.
func Clusters(groups []*config.Group) []*Cluster {
	byName := map[string]*Cluster{}
	for _, group := range groups {
		for _, listener := range group.Listeners {
			name := listener.ClusterName
			if byName[name] == nil {
				byName[name] = &Cluster{Name: name, Settings: listener.Policy.GetCluster()}
			}
			byName[name].Listeners = append(byName[name].Listeners, listener)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Cluster) int { return strings.Compare(a.Name, b.Name) })
}

// Kafka's types of resource, in the order in which they are listed.
const (
	topicResource       = "topic"
	groupResource       = "consumer group"
	transactionResource = "transactional id"
)

var resourceOrder = []string{topicResource, groupResource, transactionResource}

// ACL is what the gateway's own Kafka user must be allowed on one resource. Kafka derives Describe from each operation.
type ACL struct {
	Resource   string
	Pattern    string // a trailing star makes it a prefix
	Operations []string
}

func (a ACL) String() string {
	operations := strings.Join(a.Operations, ", ")
	switch stem, prefixed := strings.CutSuffix(a.Pattern, "*"); {
	case stem == "":
		return fmt.Sprintf("%s on every %s", operations, a.Resource)
	case prefixed:
		return fmt.Sprintf("%s on %ss prefixed %q", operations, a.Resource, stem)
	default:
		return fmt.Sprintf("%s on %s %q", operations, a.Resource, stem)
	}
}

// ACLs lists the least that lets every subscription use its grants.
func (c *Cluster) ACLs() []ACL {
	type resource struct{ kind, pattern string }
	needed := map[resource]map[string]bool{}
	need := func(operation, kind string, patterns ...string) {
		for _, pattern := range patterns {
			key := resource{kind, pattern}
			if needed[key] == nil {
				needed[key] = map[string]bool{}
			}
			needed[key][operation] = true
		}
	}
	for _, listener := range c.Listeners {
		topics := listener.Policy.GetVirtualTopics()
		if config.SignInOf(listener.Policy) == policy.AtBroker {
			// Its clients act as themselves. The gateway only looks up which topic an id stands for.
			need("Describe", topicResource, "*")
			continue
		}
		for name, subscription := range listener.Policy.GetSubscriptions() {
			ids := append([]string{policy.IDPrefixOf(name) + "*"}, subscription.GetKeepIds()...)
			for _, topic := range subscription.GetProduce() {
				need("Write", topicResource, topics[topic].GetSource())
				need("Write", transactionResource, ids...)
			}
			for _, topic := range subscription.GetConsume() {
				need("Read", topicResource, topics[topic].GetSource())
				need("Read", groupResource, ids...)
				need("Delete", groupResource, ids...)
			}
		}
	}
	var acls []ACL
	for key, operations := range needed {
		acls = append(acls, ACL{key.kind, key.pattern, slices.Sorted(maps.Keys(operations))})
	}
	slices.SortFunc(acls, func(a, b ACL) int {
		return cmp.Or(slices.Index(resourceOrder, a.Resource)-slices.Index(resourceOrder, b.Resource), strings.Compare(a.Pattern, b.Pattern))
	})
	return acls
}
