package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// Resources are created and deleted one at a time, so an unresolved reference is not an error. Removing it can only allow less,
// and the rest of the resource applies.

// dropEntries removes entries from a list, and from the list's location.
func dropEntries[T any](list []T, at *location, drop func(T, *location) bool) []T {
	var kept []T
	var locations []*location
	for i, entry := range list {
		inner := at.index(i)
		if !drop(entry, inner) {
			kept = append(kept, entry)
			locations = append(locations, inner)
		}
	}
	if len(kept) < len(list) {
		at.children = nil
		at.byStep = map[string]*location{}
		for i, inner := range locations {
			inner.step = strconv.Itoa(i)
			at.children = append(at.children, inner)
			at.byStep[inner.step] = inner
		}
	}
	return kept
}

// recordIfUnresolved records a reference whose target was not found, and reports whether it did. A reference that could not be
// decoded is an error instead.
func (a *attempt) recordIfUnresolved(found bool, res *resourceState, at *location, format string, args ...any) bool {
	if found || !at.isUsable() {
		return false
	}
	a.unresolvedOf[res] = append(a.unresolvedOf[res], diagnostic{at, fmt.Sprintf(format, args...)})
	return true
}

func (a *attempt) dropUnresolvedReferences() {
	for name, res := range a.named[kinds.GatewayGroup] {
		listeners := a.spec.GetGroups()[name].GetListeners()
		for listener, spec := range listeners {
			if a.recordIfClusterMissing(res, spec.GetCluster(), a.locationOf(res).field("listeners", listener)) {
				delete(listeners, listener)
			}
		}
		if len(listeners) == 0 {
			delete(a.spec.GetGroups(), name)
		}
	}
	for name, res := range a.named[kinds.VirtualTopic] {
		topic := a.spec.GetVirtualTopics()[name]
		at := a.locationOf(res)
		if a.recordIfClusterMissing(res, topic.GetCluster(), at) {
			delete(a.spec.GetVirtualTopics(), name)
		}
		topic.Groups = dropEntries(topic.GetGroups(), at.field("groups"), func(group string, at *location) bool {
			return a.recordIfUnresolved(a.spec.GetGroups()[group] != nil, res, at, "no GatewayGroup %q is being served", group)
		})
	}
	for name, res := range a.named[kinds.Subscription] {
		a.dropUnresolvedGrants(res, a.spec.GetSubscriptions()[name], a.locationOf(res))
	}
}

func (a *attempt) recordIfClusterMissing(res *resourceState, cluster string, at *location) bool {
	return a.recordIfUnresolved(a.spec.GetClusters()[cluster] != nil, res, at.field("cluster"), "no KafkaCluster %q is being served", cluster)
}

func (a *attempt) dropUnresolvedGrants(res *resourceState, spec *api.Subscription, at *location) {
	grantable := func(direction string, offers func(*api.VirtualTopic) bool, topics []string) []string {
		return dropEntries(topics, at.field(direction), func(name string, at *location) bool {
			// One message for all three cases keeps a team from learning which topics exist that it may not use.
			found := offers(a.spec.GetVirtualTopics()[name]) && a.named[kinds.VirtualTopic][name].allowsNamespaceOf(res)
			return a.recordIfUnresolved(found, res, at, "no VirtualTopic %q offers %s to namespace %s", name, direction, res.Namespace)
		})
	}
	spec.Produce = grantable("produce", func(v *api.VirtualTopic) bool { return v.GetProduce() != nil }, spec.GetProduce())
	spec.Consume = grantable("consume", func(v *api.VirtualTopic) bool { return v.GetConsume() != nil }, spec.GetConsume())

	listeners := dropEntries(spec.GetListeners(), at.field("listeners"), func(name string, at *location) bool {
		group, listener, _ := strings.Cut(name, "/")
		return a.recordIfUnresolved(a.spec.GetGroups()[group].GetListeners()[listener] != nil, res, at, "no listener %q is being served", name)
	})
	if len(listeners) == 0 && len(spec.GetListeners()) > 0 {
		at.field("listeners").discarded = true // The subscription now allows no listener, which must not be reported as an error.
	}
	spec.Listeners = listeners
}

// dropUnresolvedCredentials removes the credentials whose Secret or identity provider is missing, so that deleting either revokes
// them.
func (a *attempt) dropUnresolvedCredentials() {
	for name, res := range a.named[kinds.Subscription] {
		spec := a.spec.GetSubscriptions()[name]
		spec.Credentials = dropEntries(spec.GetCredentials(), a.locationOf(res).field("credentials"), func(c *api.Credential, at *location) bool {
			if provider := c.GetToken().GetProvider(); provider != "" {
				found := a.spec.GetIdentityProviders()[provider] != nil
				return a.recordIfUnresolved(found, res, at.field("token", "provider"), "no IdentityProvider %q is being served", provider)
			}
			err := a.secretCache[sourceOf(c.GetPassword())].err
			return err != nil && !spec.GetSuspended() && a.recordIfUnresolved(false, res, at.field("password"), "%v", err)
		})
	}
}

// closeUnguardedListeners handles the listeners that do not authenticate clients, and whose subscription is missing or would
// admit anyone. Either resource may be the cause, so neither falls back. Instead the listener rejects every client.
func (a *attempt) closeUnguardedListeners() {
	for found, locations := range a.errors {
		for _, at := range locations {
			if builder := a.unguardedListener(at); builder != nil {
				clear(builder.policy.GetSubscriptions())
				a.missingSubscriptions = append(a.missingSubscriptions, at)
			}
			if slices.Contains(a.missingSubscriptions, at) {
				res := a.resources[found.line-1]
				a.unresolvedOf[res] = append(a.unresolvedOf[res], diagnostic{at, found.message})
			}
		}
	}
}

// unguardedListener returns the listener that would admit anyone, if that is the error at this location, and otherwise nil.
func (a *attempt) unguardedListener(at *location) *policyBuilder {
	if at.step != "signIn" || at.parent.parent.step != "listeners" {
		return nil
	}
	group, listener := at.parent.parent.parent.step, at.parent.step
	builder := a.listeners[group+"/"+listener]
	if builder == nil || !hasFixedSubscription(builder.policy) || builder.policy.GetSubscriptions()[builder.policy.GetSubscription()] == nil {
		return nil
	}
	return builder
}
