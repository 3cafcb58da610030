package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// Resources arrive and go one at a time, so a reference that leads nowhere is no mistake. Taking it out only ever
// allows less, and the rest of the resource applies.

// dropEntries takes entries out of a list and its place.
func dropEntries[T any](list []T, at *location, drop func(T, *location) bool) []T {
	var kept []T
	var places []*location
	for i, entry := range list {
		if inner := at.index(i); !drop(entry, inner) {
			kept, places = append(kept, entry), append(places, inner)
		}
	}
	if len(kept) < len(list) {
		at.children, at.byStep = nil, map[string]*location{}
		for i, inner := range places {
			inner.step = strconv.Itoa(i)
			at.children, at.byStep[inner.step] = append(at.children, inner), inner
		}
	}
	return kept
}

// dangles notes a reference that is not found, and reports whether it did. One that could not be read is a mistake instead.
func (t *trial) dangles(found bool, p *part, at *location, format string, args ...any) bool {
	if found || !at.usable() {
		return false
	}
	t.dangling[p] = append(t.dangling[p], remark{at, fmt.Sprintf(format, args...)})
	return true
}

func (t *trial) dropDanglingReferences() {
	for name, p := range t.named[kinds.GatewayGroup] {
		listeners := t.spec.GetGroups()[name].GetListeners()
		for listener, spec := range listeners {
			if t.lacksCluster(p, spec.GetCluster(), t.placeOf(p).at("listeners", listener)) {
				delete(listeners, listener)
			}
		}
		if len(listeners) == 0 {
			delete(t.spec.GetGroups(), name)
		}
	}
	for name, p := range t.named[kinds.VirtualTopic] {
		topic, at := t.spec.GetVirtualTopics()[name], t.placeOf(p)
		if t.lacksCluster(p, topic.GetCluster(), at) {
			delete(t.spec.GetVirtualTopics(), name)
		}
		topic.Groups = dropEntries(topic.GetGroups(), at.at("groups"), func(group string, at *location) bool {
			return t.dangles(t.spec.GetGroups()[group] != nil, p, at, "no GatewayGroup %q is being served", group)
		})
	}
	for name, p := range t.named[kinds.Subscription] {
		t.dropDanglingGrants(p, t.spec.GetSubscriptions()[name], t.placeOf(p))
	}
}

func (t *trial) lacksCluster(p *part, cluster string, at *location) bool {
	return t.dangles(t.spec.GetClusters()[cluster] != nil, p, at.at("cluster"), "no KafkaCluster %q is being served", cluster)
}

func (t *trial) dropDanglingGrants(p *part, spec *api.Subscription, at *location) {
	grantable := func(direction string, offers func(*api.VirtualTopic) bool, topics []string) []string {
		return dropEntries(topics, at.at(direction), func(name string, at *location) bool {
			// One message for all three cases tells a team nothing of the topics that are closed to it.
			found := offers(t.spec.GetVirtualTopics()[name]) && t.named[kinds.VirtualTopic][name].isOpenTo(p)
			return t.dangles(found, p, at, "no VirtualTopic %q offers %s to namespace %s", name, direction, p.Namespace)
		})
	}
	spec.Produce = grantable("produce", func(v *api.VirtualTopic) bool { return v.GetProduce() != nil }, spec.GetProduce())
	spec.Consume = grantable("consume", func(v *api.VirtualTopic) bool { return v.GetConsume() != nil }, spec.GetConsume())

	listeners := dropEntries(spec.GetListeners(), at.at("listeners"), func(name string, at *location) bool {
		group, listener, _ := strings.Cut(name, "/")
		return t.dangles(t.spec.GetGroups()[group].GetListeners()[listener] != nil, p, at, "no listener %q is being served", name)
	})
	if len(listeners) == 0 && len(spec.GetListeners()) > 0 {
		at.at("listeners").discarded = true // It allows none, and that is no mistake.
	}
	spec.Listeners = listeners
}

// dropDanglingCredentials makes deleting a Secret, or an identity provider, revoke what depends on it.
func (t *trial) dropDanglingCredentials() {
	for name, p := range t.named[kinds.Subscription] {
		spec := t.spec.GetSubscriptions()[name]
		spec.Credentials = dropEntries(spec.GetCredentials(), t.placeOf(p).at("credentials"), func(c *api.Credential, at *location) bool {
			if provider := c.GetToken().GetProvider(); provider != "" {
				found := t.spec.GetIdentityProviders()[provider] != nil
				return t.dangles(found, p, at.at("token", "provider"), "no IdentityProvider %q is being served", provider)
			}
			err := t.fetched[sourceOf(c.GetPassword())].err
			return err != nil && !spec.GetSuspended() && t.dangles(false, p, at.at("password"), "%v", err)
		})
	}
}

// closeUnguardedListeners deals with the listeners that do not sign clients in, and whose own subscription is missing or
// would admit anyone. Either resource may have caused that, so neither is set back: the listener admits nobody.
func (t *trial) closeUnguardedListeners() {
	for found, places := range t.mistakes {
		for _, at := range places {
			if at.step == "signIn" && at.parent.parent.step == "listeners" {
				group := at.parent.parent.parent.step
				if d := t.listeners[group+"/"+at.parent.step]; d != nil && d.policy.GetSubscriptions()[d.policy.GetSubscription()] != nil && hasOwnSubscription(d.policy) {
					clear(d.policy.GetSubscriptions())
					t.orphans = append(t.orphans, at)
				}
			}
			if slices.Contains(t.orphans, at) {
				p := t.parts[found.line-1]
				t.dangling[p] = append(t.dangling[p], remark{at, found.message})
			}
		}
	}
}
