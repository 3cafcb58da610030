package gateway

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/gateway/recent"
)

// What one answer to the console holds at most.
const (
	busiestFlows, maxFlows = 20, 1000
	latestTroubles         = 40
	// troublesEach keeps one noisy subscription from filling a page.
	troublesEach = 3
	maxEvents    = 256
	maxLocks     = 100
)

func (s service) activity(request *api.ActivityRequest) *api.Activity {
	g := s.gateway
	if network, err := netip.ParsePrefix(request.GetNetwork()); err == nil {
		return &api.Activity{Events: append(
			g.recent.Find(recent.Query{Network: network, Each: maxEvents, Most: maxEvents}), g.strangers(network, maxEvents)...,
		)}
	}
	if request.GetOverview() {
		locks := s.locks(admin.Selector{})
		return &api.Activity{
			Events: append(g.troubles(nil, troublesEach, latestTroubles), g.strangers(netip.Prefix{}, latestTroubles)...),
			Flows:  g.rates.Flows(recent.Choice{Steps: admin.LiveSteps, Most: busiestFlows, Quota: g.quotas()}),
			Locks:  locks[:min(len(locks), maxLocks)],
		}
	}
	return s.activityOf(append([]string{}, request.GetSubscriptions()...), request.GetDetailed()) // nil would be all
}

func (s service) activityOf(names []string, detailed bool) *api.Activity {
	g, activity, chosen := s.gateway, &api.Activity{Connections: map[string]uint32{}}, map[string]bool{}
	for _, name := range names {
		chosen[name] = true
	}
	steps := admin.LiveSteps
	if detailed {
		own := g.recent.Find(recent.Query{Subscriptions: names, Each: maxEvents, Most: maxEvents})
		steps, activity.Events = admin.HistorySteps, slices.Concat(own, g.strangers(netip.Prefix{}, maxEvents))
		activity.Gaps = g.gaps(names)
	} else {
		activity.Events = g.troubles(names, 1, maxEvents)
	}
	activity.Flows = g.rates.Flows(recent.Choice{Subscriptions: chosen, Steps: steps, Most: maxFlows, Quota: g.quotas()})
	activity.Locks = slices.DeleteFunc(s.locks(admin.Selector{}), func(lock *api.UsernameLock) bool { return !chosen[lock.GetSubscription()] })
	for _, account := range g.limits.Accounts() {
		if chosen[account.Subscription] {
			activity.Connections[account.Subscription] += uint32(len(account.Seats()))
		}
	}
	return activity
}

// troubles come with their subscriptions' latest sign-ins, which may show them to be over.
func (g *Gateway) troubles(subscriptions []string, each, most int) []*api.RecentEvent {
	events, troubled := g.recent.Find(recent.Query{Subscriptions: subscriptions, Troubles: true, Each: each, Most: most}), []string{}
	for _, event := range events {
		if !slices.Contains(troubled, event.GetSubscription()) {
			troubled = append(troubled, event.GetSubscription())
		}
	}
	return append(events, g.recent.Find(recent.Query{Subscriptions: troubled, SignIns: true, Each: troublesEach, Most: maxEvents})...)
}

func (g *Gateway) strangers(network netip.Prefix, most int) []*api.RecentEvent {
	return g.recent.Find(recent.Query{Subscriptions: []string{recent.Strangers}, Network: network, Each: most, Most: most})
}

// gaps are what holds up clients with no event to show for it, since Kafka's own answer is only "try again".
func (g *Gateway) gaps(subscriptions []string) (gaps []*api.ClusterGap) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.serving() {
		catalog, granted := l.Catalog(), []string{}
		for _, name := range subscriptions {
			grants := l.spec.GetSubscriptions()[name]
			granted = slices.Concat(granted, grants.GetProduce(), grants.GetConsume())
		}
		if catalog.Cluster == nil || len(granted) == 0 {
			continue
		}
		slices.Sort(granted)
		sourceless := slices.DeleteFunc(slices.Compact(granted), func(topic string) bool {
			source := l.spec.GetVirtualTopics()[topic].GetSource()
			_, exists := catalog.Cluster.Topics[source]
			return exists || strings.HasSuffix(source, "*")
		})
		gaps = append(gaps, &api.ClusterGap{Listener: l.name, SourcelessTopics: sourceless, UnroutableBrokers: catalog.Unroutable})
	}
	return gaps
}

// quotas looks them up as they stand now.
func (g *Gateway) quotas() func(virtualTopic string, direction policy.Access) policy.Quota {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var specs []*api.Policy
	for _, l := range g.serving() {
		specs = append(specs, l.spec)
	}
	return func(virtualTopic string, direction policy.Access) policy.Quota {
		for _, spec := range specs {
			if topic := spec.GetVirtualTopics()[virtualTopic]; topic != nil {
				quota := topic.GetProduce().GetQuota()
				if direction == policy.Consume {
					quota = topic.GetConsume().GetQuota()
				}
				return policy.Quota{Messages: quota.GetMessagesPerSecond(), Bytes: quota.GetBytesPerSecond()}
			}
		}
		return policy.Quota{}
	}
}
