package recent

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

// Rates turns the counters that token buckets already keep into rates, so they add no cost to the traffic. Its zero value is
// ready.
type Rates struct {
	mutex     sync.Mutex
	sampled   time.Time
	steps     int
	histories map[*quota.Bucket]*history
}

// ThrottleGrace is how long a client counts as throttled after a wait. It spans the gaps between one wait and the next.
const ThrottleGrace = admin.LiveSteps * admin.Step

type sample struct{ messages, bytes float32 }

// history is the recent samples of one token bucket.
type history struct {
	account  *limit.Account
	progress quota.Progress
	waited   int64
	// shownMessages and shownBytes are the part of the progress that has gone into samples.
	shownMessages, shownBytes float64
	// Each of these is the last step in which it happened.
	seen, moved int
	// throttledUntil is when the flow stops counting as throttled after its last wait for the quota.
	throttledUntil time.Time
	// ring is indexed by step. It is nil if the bucket has been idle for the ring's whole length.
	ring *[admin.HistorySteps]sample
}

// Sample is called every [admin.Step].
func (r *Rates) Sample(accounts []*limit.Account, now time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	elapsed := now.Sub(r.sampled)
	if r.histories == nil {
		r.histories, elapsed = map[*quota.Bucket]*history{}, admin.Step
	}
	r.sampled = now
	r.steps++
	for _, account := range accounts {
		for _, bucket := range account.Buckets() {
			t := r.histories[bucket]
			if t == nil {
				t = &history{account: account}
				r.histories[bucket] = t
			}
			t.advance(bucket, r.steps, elapsed, now)
		}
	}
	for bucket, t := range r.histories {
		if t.seen != r.steps {
			delete(r.histories, bucket)
		}
	}
}

func (t *history) advance(bucket *quota.Bucket, step int, elapsed time.Duration, now time.Time) {
	progress, waited := bucket.Progress(now), bucket.Throttled.Load()
	throttled := progress.Waiting || waited > t.waited
	messages, bytes := t.allowedTraffic(progress)
	t.waited, t.seen = waited, step
	if throttled {
		t.throttledUntil = now.Add(ThrottleGrace)
	}
	if throttled || messages > 0 || bytes > 0 {
		t.moved = step
		if t.ring == nil {
			t.ring = new([admin.HistorySteps]sample)
		}
	}
	if step-t.moved >= admin.HistorySteps {
		t.ring = nil
	}
	if t.ring != nil {
		t.ring[step%admin.HistorySteps] = sample{float32(messages / elapsed.Seconds()), float32(bytes / elapsed.Seconds())}
	}
}

// allowedTraffic returns the traffic that the quota has allowed since the last step. A batch passes whole and its client then
// waits, so counting it as it passes would give one spike and many zeros.
func (t *history) allowedTraffic(to quota.Progress) (messages, bytes float64) {
	allowed := 1.0
	if due := t.progress.Debt + to.Cost - t.progress.Cost; to.Debt > 0 && due > 0 {
		allowed = max(0, 1-float64(to.Debt)/float64(due))
	}
	messages = allowed * max(0, float64(to.Messages)-t.shownMessages)
	bytes = allowed * max(0, float64(to.Bytes)-t.shownBytes)
	t.progress = to
	t.shownMessages += messages
	t.shownBytes += bytes
	return messages, bytes
}

// Throttled lists the subscriptions that have a throttled flow, in no order and some more than once.
func (r *Rates) Throttled() (subscriptions []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, t := range r.histories {
		if r.sampled.Before(t.throttledUntil) {
			subscriptions = append(subscriptions, t.account.Subscription)
		}
	}
	return subscriptions
}

// last yields so many samples up to a step, oldest first.
func (t *history) last(count, step int, yield func(sample)) {
	for back := count - 1; back >= 0; back-- {
		yield(t.ring[(step+admin.HistorySteps-back)%admin.HistorySteps])
	}
}

// Choice chooses flows.
type Choice struct {
	// Subscriptions is nil for all.
	Subscriptions map[string]bool
	// Steps is how far back each flow goes. A flow that has been idle for that long is left out.
	Steps int
	// Each bounds one subscription's flows, and Most all.
	Each, Most int
	Quota      func(virtualTopic string, direction policy.Access) policy.Quota
}

// Flows returns the chosen flows that are closest to their quotas, and then those with most bytes.
func (r *Rates) Flows(choice Choice) []*api.Flow {
	type ranked struct {
		*history
		bucket *quota.Bucket
		cost   time.Duration
		bytes  int64
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var chosen []ranked
	for bucket, t := range r.histories {
		if t.ring == nil || r.steps-t.moved >= choice.Steps || choice.Subscriptions != nil && !choice.Subscriptions[t.account.Subscription] {
			continue
		}
		var live sample
		t.last(admin.LiveSteps, r.steps, func(s sample) { live = sample{live.messages + s.messages, live.bytes + s.bytes} })
		cost := choice.Quota(bucket.Topic, bucket.Direction).Cost(int64(live.messages), int64(live.bytes))
		if r.sampled.Before(t.throttledUntil) {
			cost += policy.MaxCost
		}
		chosen = append(chosen, ranked{t, bucket, cost, int64(live.bytes)})
	}
	slices.SortFunc(chosen, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(b.bytes, a.bytes)) })
	var flows []*api.Flow
	counts := map[string]int{}
	for _, c := range chosen {
		counts[c.account.Subscription]++
		if len(flows) == choice.Most || counts[c.account.Subscription] > choice.Each {
			continue
		}
		flow := &api.Flow{
			Subscription: c.account.Subscription, User: validUTF8(c.account.User), VirtualTopic: c.bucket.Topic, Direction: c.bucket.Direction.String(),
			Throttled: r.sampled.Before(c.throttledUntil),
		}
		c.last(choice.Steps, r.steps, func(s sample) {
			flow.Messages, flow.Bytes = append(flow.Messages, s.messages), append(flow.Bytes, s.bytes)
		})
		flows = append(flows, flow)
	}
	return flows
}
