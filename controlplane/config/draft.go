package config

import (
	"errors"
	"strconv"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// draft is a policy being put together, with the places that its parts came from.
type draft struct {
	policy                      *api.Policy
	listener, cluster, security *location // nil where the draft is not there to check that part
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

func newDraft() *draft {
	return &draft{
		policy: &api.Policy{
			VirtualTopics: map[string]*api.PolicyTopic{},
			Subscriptions: map[string]*api.PolicySubscription{},
		},
		grants: map[grantList][]*location{},
	}
}

func (d *draft) publish(name string, topic *api.VirtualTopic) {
	d.policy.VirtualTopics[name] = &api.PolicyTopic{Source: topic.GetSource(), Produce: topic.GetProduce(), Consume: topic.GetConsume()}
}

func (d *draft) subscription(name string) *api.PolicySubscription {
	if d.policy.Subscriptions[name] == nil {
		d.policy.Subscriptions[name] = &api.PolicySubscription{}
	}
	return d.policy.Subscriptions[name]
}

func (d *draft) grant(g grant) {
	if subscription := d.subscription(g.subscription); g.direction == policy.Produce.String() {
		subscription.Produce = append(subscription.Produce, g.topic)
	} else {
		subscription.Consume = append(subscription.Consume, g.topic)
	}
	d.grants[g.grantList] = append(d.grants[g.grantList], g.at)
}

// compile reports each problem of a draft at the place in the file that caused it.
func (l *loader) compile(d *draft) {
	var problems policy.Problems
	if _, err := policy.Compile(d.policy); errors.As(err, &problems) {
		for _, problem := range problems {
			if at := d.origin(problem.Path, l.root); at != nil {
				l.refuse(at, "%s", problem.Message)
			}
		}
	}
}

// origin maps a path in the policy to a place in the file. It is nil for the parts that the draft leaves out.
func (d *draft) origin(path []string, root *location) *location {
	switch {
	case len(path) == 0:
		return nil // a missing routing, which the file's own rules report
	case path[0] == "placement":
		return nil // its group reports it, once
	case path[0] == "virtualTopics" || path[0] == "identityProviders":
		return root.at(path...)
	case path[0] == "subscriptions":
		if len(path) == 4 {
			// Lists of grants are cut down, so their indexes differ from the file's.
			places := d.grants[grantList{path[1], path[2]}]
			if i, err := strconv.Atoi(path[3]); err == nil && i < len(places) {
				return places[i]
			}
		}
		return root.at(path...)
	case path[0] == "ledger":
		return nil // reported once, for the group
	case path[0] == "cluster" && d.cluster != nil:
		return d.cluster.at(path[1:]...)
	case path[0] == "security" && d.security != nil:
		return d.security.at(path[1:]...)
	case path[0] != "cluster" && d.listener != nil:
		return d.listener.at(path...)
	default:
		return nil
	}
}
