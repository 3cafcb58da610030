package gateway

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/gateway/recent"
	"github.com/headgate/headgate/policy"
)

// The limits on one response to the console. Subscriptions that are requested by name share no limit, so what is reported for
// one does not depend on the others.
const (
	maxNames, maxWithProblems  = 200, 10_000
	busiestFlows, maxFlowsEach = 20, 200
	maxClientsEach, maxClients = 32, 256
	maxEvents                  = 256
)

// problemWindow is longer than the time for which the console shows an event as a current problem.
const problemWindow = 10 * time.Minute

func (s service) activity(request *api.ActivityRequest) *api.Activity {
	var activity *api.Activity
	network, _ := netip.ParsePrefix(request.GetNetwork()) // any, unless it is valid
	switch names := request.GetSubscriptions(); {
	case request.GetOverview():
		activity = s.overview()
	case network.IsValid() && len(names) == 0:
		activity = s.activityFrom(network)
	default:
		activity = s.activityOf(names[:min(len(names), maxNames)], network, request.GetDetailed())
	}
	activity.Gaps = s.gateway.clusterGaps()
	return activity
}

func (s service) overview() *api.Activity {
	g := s.gateway
	accounts := g.limits.Accounts()
	withProblems := slices.Concat(g.recent.WithProblemsSince(time.Now().Add(-problemWindow)), g.rates.Throttled())
	for _, lock := range s.locks(admin.Selector{}) {
		withProblems = append(withProblems, lock.GetSubscription())
	}
	for _, wait := range budgetWaits(accounts) {
		withProblems = append(withProblems, wait.GetSubscription())
	}
	connections := connectionCounts(accounts)
	for name, rules := range g.rulesBySubscription() {
		full := func(r *policy.Security) bool {
			return connections[name] > 0 && int(connections[name]) >= r.PerSubscription
		}
		if slices.ContainsFunc(rules, full) {
			withProblems = append(withProblems, name)
		}
	}
	slices.Sort(withProblems)
	withProblems = slices.DeleteFunc(slices.Compact(withProblems), func(name string) bool { return name == "" })
	return &api.Activity{
		Troubled: withProblems[:min(len(withProblems), maxWithProblems)], Connections: connections, Events: g.unidentifiedEvents(netip.Prefix{}),
		Flows: g.rates.Flows(recent.Choice{Steps: admin.LiveSteps, Each: busiestFlows, Most: busiestFlows, Quota: g.quotas()}),
	}
}

// activityFrom returns the activity of all clients in a network.
func (s service) activityFrom(network netip.Prefix) *api.Activity {
	g := s.gateway
	named := map[string]bool{}
	events := g.recent.Find(recent.Query{Network: network, Most: maxEvents})
	clients := recent.Connected(g.limits.Accounts(), network, maxClients)
	for _, event := range events {
		named[event.GetSubscription()] = true
	}
	for _, client := range clients {
		named[client.GetSubscription()] = true
	}
	return &api.Activity{Events: append(events, g.unidentifiedEvents(network)...), Connected: clients, Locks: s.locksOf(named)}
}

// activityOf is all that is known of some subscriptions. The network narrows only the list of their connections.
func (s service) activityOf(names []string, network netip.Prefix, detailed bool) *api.Activity {
	g := s.gateway
	chosen := map[string]bool{}
	for _, name := range names {
		chosen[name] = true
	}
	delete(chosen, recent.Unidentified)
	steps := admin.LiveSteps
	if detailed {
		steps = admin.HistorySteps
	}
	accounts := slices.DeleteFunc(g.limits.Accounts(), func(a *limit.Account) bool { return !chosen[a.Subscription] })
	activity := &api.Activity{
		Events: g.unidentifiedEvents(netip.Prefix{}), Locks: s.locksOf(chosen), Connections: connectionCounts(accounts), BudgetWaits: budgetWaits(accounts),
		Flows: g.rates.Flows(recent.Choice{Subscriptions: chosen, Steps: steps, Each: maxFlowsEach, Most: maxNames * maxFlowsEach, Quota: g.quotas()}),
	}
	own := map[string][]*limit.Account{}
	for _, account := range accounts {
		own[account.Subscription] = append(own[account.Subscription], account)
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		activity.Events = append(activity.Events, g.recent.Find(recent.Query{Subscriptions: []string{name}})...)
		activity.Connected = append(activity.Connected, recent.Connected(own[name], network, maxClientsEach)...)
	}
	return activity
}

func (s service) locksOf(subscriptions map[string]bool) []*api.UsernameLock {
	return slices.DeleteFunc(s.locks(admin.Selector{}), func(lock *api.UsernameLock) bool { return !subscriptions[lock.GetSubscription()] })
}

func connectionCounts(accounts []*limit.Account) map[string]uint32 {
	counts := map[string]uint32{}
	for _, account := range accounts {
		if open := account.Connections(); open > 0 {
			counts[account.Subscription] += uint32(open)
		}
	}
	return counts
}

func budgetWaits(accounts []*limit.Account) (waits []*api.BudgetWait) {
	since := time.Now().Add(-recent.ThrottleGrace)
	for _, account := range accounts {
		if account.Connections() == 0 {
			continue
		}
		for _, resource := range account.BudgetWaits(since) {
			waits = append(waits, &api.BudgetWait{Subscription: account.Subscription, User: strings.ToValidUTF8(account.User, "\uFFFD"), Reason: resource.String()})
		}
	}
	return waits
}

func (g *Gateway) unidentifiedEvents(network netip.Prefix) []*api.RecentEvent {
	return g.recent.Find(recent.Query{Subscriptions: []string{recent.Unidentified}, Network: network})
}

// clusterGaps finds missing source topics and unroutable brokers. They block clients without causing an event, because Kafka's
// error for them only means "try again".
func (g *Gateway) clusterGaps() (gaps []*api.ClusterGap) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.serving() {
		catalog := l.Catalog()
		if catalog.Cluster == nil {
			continue
		}
		gap := &api.ClusterGap{Listener: l.name, UnroutableBrokers: catalog.Unroutable}
		for name, topic := range l.spec.GetVirtualTopics() {
			if _, exists := catalog.Cluster.Topics[topic.GetSource()]; !exists && !strings.HasSuffix(topic.GetSource(), "*") {
				gap.SourcelessTopics = append(gap.SourcelessTopics, name)
			}
		}
		slices.Sort(gap.SourcelessTopics)
		gaps = append(gaps, gap)
	}
	return gaps
}

// quotas returns a function that looks up quotas in the current policies.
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
