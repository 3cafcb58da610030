package config

import (
	"errors"
	"strconv"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// policyBuilder is a policy under construction, with the location in the file of each of its parts.
type policyBuilder struct {
	policy                      *api.Policy
	listener, cluster, security *location // nil for a part that this builder does not validate
	grants                      map[grantList][]*location
}

// grantList names a subscription's produce or consume list.
type grantList struct{ subscription, direction string }

// grant is one entry of such a list.
type grant struct {
	grantList
	topic string
	at    *location
}

func newPolicyBuilder() *policyBuilder {
	return &policyBuilder{
		policy: &api.Policy{
			VirtualTopics: map[string]*api.PolicyTopic{},
			Subscriptions: map[string]*api.PolicySubscription{},
		},
		grants: map[grantList][]*location{},
	}
}

func (b *policyBuilder) publish(name string, topic *api.VirtualTopic) {
	b.policy.VirtualTopics[name] = &api.PolicyTopic{Source: topic.GetSource(), Produce: topic.GetProduce(), Consume: topic.GetConsume()}
}

// subscription returns the policy's subscription of that name, and adds it if necessary.
func (b *policyBuilder) subscription(name string) *api.PolicySubscription {
	if b.policy.Subscriptions[name] == nil {
		b.policy.Subscriptions[name] = &api.PolicySubscription{}
	}
	return b.policy.Subscriptions[name]
}

func (b *policyBuilder) addGrant(g grant) {
	subscription := b.subscription(g.subscription)
	if g.direction == policy.Produce.String() {
		subscription.Produce = append(subscription.Produce, g.topic)
	} else {
		subscription.Consume = append(subscription.Consume, g.topic)
	}
	b.grants[g.grantList] = append(b.grants[g.grantList], g.at)
}

// compile runs the policy compiler, and reports each of its problems at the setting that caused it.
func (l *loader) compile(b *policyBuilder) {
	_, err := policy.Compile(b.policy)
	problems, _ := errors.AsType[policy.Problems](err)
	for _, problem := range problems {
		if at := b.locationOf(problem.Path, l.root); at != nil {
			l.errorf(at, "%s", problem.Message)
		}
	}
}

// locationOf maps a path in the policy to a location in the file. It returns nil for a part whose errors are reported elsewhere.
func (b *policyBuilder) locationOf(path []string, root *location) *location {
	switch {
	case len(path) == 0:
		return nil // a missing routing, which the file's own rules report
	case path[0] == "placement":
		return nil // its group reports it, once
	case path[0] == "virtualTopics" || path[0] == "identityProviders":
		return root.field(path...)
	case path[0] == "subscriptions":
		if len(path) == 4 {
			// A policy has only some of a subscription's grants, so its indexes differ from the file's.
			locations := b.grants[grantList{path[1], path[2]}]
			if i, err := strconv.Atoi(path[3]); err == nil && i < len(locations) {
				return locations[i]
			}
		}
		return root.field(path...)
	case path[0] == "ledger":
		return nil // reported once, for the group
	case path[0] == "cluster" && b.cluster != nil:
		return b.cluster.field(path[1:]...)
	case path[0] == "security" && b.security != nil:
		return b.security.field(path[1:]...)
	case path[0] != "cluster" && b.listener != nil:
		return b.listener.field(path...)
	default:
		return nil
	}
}
