package gateway

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"time"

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

var errNoConsole = &admin.Refusal{
	Status: http.StatusNotFound, Reason: "no_console",
	Message: "this gateway has no console of its own; open the admin address of a control plane, or start it with `headgate run -c`",
}

func (g *Gateway) keepSampling() {
	ticker := time.NewTicker(admin.Step)
	defer ticker.Stop()
	for {
		select {
		case <-g.ctx.Done():
			return
		case <-ticker.C:
			g.rates.Sample(g.limits.Accounts(), time.Now())
		}
	}
}

// page has the gateway's own control plane draw the console, since only that knows the whole file.
func (g *Gateway) page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	if m := g.joined(); m != nil && m.join.GetStandalone() {
		return m.lines.Page(ctx, request)
	}
	return nil, errNoConsole
}

func (s service) activity(request *api.ActivityRequest) *api.Activity {
	g, activity := s.gateway, &api.Activity{Connections: map[string]uint32{}}
	find := func(query recent.Query) { activity.Events = append(activity.Events, g.recent.Find(query)...) }
	strangers, locks, quota := []string{recent.Strangers}, s.locks(admin.Selector{}), g.quotas()
	if network, err := netip.ParsePrefix(request.GetNetwork()); err == nil {
		find(recent.Query{Network: network, Each: maxEvents, Most: maxEvents})
		find(recent.Query{Subscriptions: strangers, Network: network, Each: maxEvents, Most: maxEvents})
		return activity
	}
	if request.GetOverview() {
		find(recent.Query{Troubles: true, Each: troublesEach, Most: latestTroubles})
		find(recent.Query{Subscriptions: strangers, Each: latestTroubles, Most: latestTroubles})
		activity.Flows = g.rates.Flows(recent.Choice{Steps: admin.LiveSteps, Most: busiestFlows, Quota: quota})
		activity.Locks = locks[:min(len(locks), maxLocks)]
		return activity
	}
	names, chosen := append([]string{}, request.GetSubscriptions()...), map[string]bool{}
	for _, name := range names {
		chosen[name] = true
	}
	steps := admin.LiveSteps
	if request.GetDetailed() {
		steps = admin.HistorySteps
		find(recent.Query{Subscriptions: names, Each: maxEvents, Most: maxEvents})
		find(recent.Query{Subscriptions: strangers, Each: maxEvents, Most: maxEvents})
	} else {
		find(recent.Query{Subscriptions: names, Troubles: true, Each: 1, Most: maxEvents})
	}
	activity.Flows = g.rates.Flows(recent.Choice{Subscriptions: chosen, Steps: steps, Most: maxFlows, Quota: quota})
	activity.Locks = slices.DeleteFunc(locks, func(lock *api.UsernameLock) bool { return !chosen[lock.GetSubscription()] })
	for _, account := range g.limits.Accounts() {
		if chosen[account.Subscription] {
			activity.Connections[account.Subscription] += uint32(len(account.Seats()))
		}
	}
	return activity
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
