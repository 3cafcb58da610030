package recent

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

// Rates turns the counters that meters keep anyway into rates, so traffic pays nothing for them. Its zero value is ready.
type Rates struct {
	mutex   sync.Mutex
	sampled time.Time
	steps   int
	tracks  map[*limit.Meter]*track
}

type totals struct{ messages, bytes, throttled int64 }

type sample struct{ messages, bytes float32 }

// track is one meter through time.
type track struct {
	account *limit.Account
	totals  totals
	// Each of these is the last step in which it happened.
	seen, moved int
	// throttledUntil is when its last wait for the quota stops counting as news.
	throttledUntil time.Time
	// ring is indexed by step, and nil for a meter that has been still for all its length.
	ring *[admin.HistorySteps]sample
}

// Sample is called every [admin.Step].
func (r *Rates) Sample(accounts []*limit.Account, now time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	elapsed := now.Sub(r.sampled)
	if r.tracks == nil {
		r.tracks, elapsed = map[*limit.Meter]*track{}, admin.Step
	}
	r.sampled, r.steps = now, r.steps+1
	for _, account := range accounts {
		for _, meter := range account.Meters() {
			t := r.tracks[meter]
			if t == nil {
				t = &track{account: account}
				r.tracks[meter] = t
			}
			t.advance(totals{meter.Messages.Load(), meter.Bytes.Load(), meter.Throttled.Load()}, r.steps, elapsed, now)
		}
	}
	for meter, t := range r.tracks {
		if t.seen != r.steps {
			delete(r.tracks, meter)
		}
	}
}

func (t *track) advance(to totals, step int, elapsed time.Duration, now time.Time) {
	from := t.totals
	if t.totals, t.seen = to, step; to != from {
		if t.moved = step; t.ring == nil {
			t.ring = new([admin.HistorySteps]sample)
		}
	}
	if to.throttled > from.throttled {
		t.throttledUntil = now.Add(admin.LiveSteps * admin.Step)
	}
	if step-t.moved >= admin.HistorySteps {
		t.ring = nil
	}
	if t.ring != nil {
		perSecond := func(count int64) float32 { return float32(float64(count) / elapsed.Seconds()) }
		t.ring[step%admin.HistorySteps] = sample{perSecond(to.messages - from.messages), perSecond(to.bytes - from.bytes)}
	}
}

// last yields so many samples up to a step, oldest first.
func (t *track) last(count, step int, yield func(sample)) {
	for back := count - 1; back >= 0; back-- {
		yield(t.ring[(step+admin.HistorySteps-back)%admin.HistorySteps])
	}
}

// Choice chooses flows.
type Choice struct {
	// Subscriptions is nil for all.
	Subscriptions map[string]bool
	// Steps is how far back each flow goes. One that has been still for so long is left out.
	Steps int
	Most  int
	Quota func(virtualTopic string, direction policy.Access) policy.Quota
}

// Flows returns the chosen flows that are closest to their quotas, and then those with most bytes.
func (r *Rates) Flows(choice Choice) []*api.Flow {
	type ranked struct {
		*track
		meter *limit.Meter
		cost  time.Duration
		bytes int64
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var chosen []ranked
	for meter, t := range r.tracks {
		if t.ring == nil || r.steps-t.moved >= choice.Steps || choice.Subscriptions != nil && !choice.Subscriptions[t.account.Subscription] {
			continue
		}
		var live sample
		t.last(admin.LiveSteps, r.steps, func(s sample) { live = sample{live.messages + s.messages, live.bytes + s.bytes} })
		cost := choice.Quota(meter.Topic, meter.Direction).Cost(int64(live.messages), int64(live.bytes))
		if r.sampled.Before(t.throttledUntil) {
			cost += policy.MaxCost
		}
		chosen = append(chosen, ranked{t, meter, cost, int64(live.bytes)})
	}
	slices.SortFunc(chosen, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(b.bytes, a.bytes)) })
	var flows []*api.Flow
	for _, c := range chosen[:min(len(chosen), choice.Most)] {
		flow := &api.Flow{
			Subscription: c.account.Subscription, User: valid(c.account.User), VirtualTopic: c.meter.Topic, Direction: c.meter.Direction.String(),
			Throttled: r.sampled.Before(c.throttledUntil),
		}
		c.last(choice.Steps, r.steps, func(s sample) {
			flow.Messages, flow.Bytes = append(flow.Messages, s.messages), append(flow.Bytes, s.bytes)
		})
		flows = append(flows, flow)
	}
	return flows
}
