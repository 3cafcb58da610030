package recent

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

type sampler struct {
	Rates
	limits *limit.Group
	now    time.Time
}

func newSampler() *sampler { return &sampler{limits: limit.NewGroup(), now: start} }

func (s *sampler) carry(subscription, topic string, messages int64) *quota.Bucket {
	bucket := s.limits.Account(subscription).Bucket(topic, policy.Produce)
	bucket.NewThrottle().Count(messages, 10*messages)
	return bucket
}

func (s *sampler) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.Sample(s.limits.Accounts(), s.now)
}

func (s *sampler) flows(steps, most int) []*api.Flow {
	return s.Flows(Choice{Steps: steps, Each: most, Most: most, Quota: func(topic string, _ policy.Access) policy.Quota {
		return policy.Quota{Messages: map[string]int64{"tight": 10, "loose": 1000}[topic]}
	}})
}

func TestARateIsWhatMovedOverTheTimeThatReallyPassed(t *testing.T) {
	s := newSampler()
	s.carry("acme", "orders", 100)
	s.pass(admin.Step)
	s.carry("acme", "orders", 100)
	s.pass(2 * admin.Step) // a late tick
	flow := s.flows(3, 1)[0]
	if !slices.Equal(flow.GetMessages(), []float32{0, 50, 25}) || !slices.Equal(flow.GetBytes(), []float32{0, 500, 250}) {
		t.Errorf("got %v", flow)
	}
}

func TestThrottledFlowsComeFirstAndThenThoseClosestToTheirQuota(t *testing.T) {
	s := newSampler()
	s.carry("unlimited", "free", 90_000)
	s.carry("small", "free", 1)
	s.carry("roomy", "loose", 500)
	s.carry("near", "tight", 18)
	s.carry("throttled", "loose", 2).Throttled.Add(1)
	s.pass(admin.Step)
	var got []string
	for _, flow := range s.flows(admin.LiveSteps, 4) {
		got = append(got, fmt.Sprint(flow.GetSubscription(), " ", flow.GetThrottled()))
	}
	if want := []string{"throttled true", "near false", "roomy false", "unlimited false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnIdleFlowLeavesTheLiveListAndIsThenForgotten(t *testing.T) {
	s := newSampler()
	bucket := s.carry("acme", "orders", 100)
	bucket.Throttled.Add(1)
	for range 1 + admin.LiveSteps {
		s.pass(admin.Step)
	}
	if live, history := s.flows(admin.LiveSteps, 1), s.flows(admin.HistorySteps, 1); len(live) > 0 || len(history) != 1 || history[0].GetThrottled() {
		t.Errorf("live: %v; history: %v", live, history)
	}
	for range admin.HistorySteps {
		s.pass(admin.Step)
	}
	if s.histories[bucket].ring != nil {
		t.Error("its samples are kept")
	}
	s.limits.Forget(func(string, string) bool { return false }, s.now)
	s.pass(admin.Step)
	if len(s.histories) > 0 {
		t.Error("a removed subscription is still tracked")
	}
}

func BenchmarkSample(b *testing.B) {
	for _, subscriptions := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(subscriptions), func(b *testing.B) {
			s := newSampler()
			for i := range subscriptions {
				s.carry(fmt.Sprint("s", i), "orders", 1)
			}
			for b.Loop() {
				s.pass(admin.Step)
			}
		})
	}
}

// batchClient sends one batch after another, each as soon as the quota lets it.
type batchClient struct {
	*quota.Throttle
	quota policy.Quota
	batch int64
}

func (c batchClient) run(from, until time.Time) {
	for now := from; now.Before(until); now = now.Add(10 * time.Millisecond) {
		if c.Wait(c.quota, 1, now) == 0 {
			c.Count(c.batch, 10*c.batch)
			c.Settle(now)
			c.ThrottleTime(now)
		}
	}
}

func TestAFlowOfLargeBatchesStaysThrottledAtTheRateOfItsQuota(t *testing.T) {
	s := newSampler()
	bucket := s.limits.Account("acme").Bucket("orders", policy.Produce)
	client := batchClient{bucket.NewThrottle(), policy.Quota{Messages: 50}, 3400}
	for step := range 200 {
		client.run(s.now, s.now.Add(admin.Step))
		s.pass(admin.Step)
		flows := s.flows(1, 1)
		if len(flows) != 1 || !flows[0].GetThrottled() || flows[0].GetMessages()[0] < 49 || flows[0].GetMessages()[0] > 57 {
			t.Fatalf("at step %d: %v", step, flows)
		}
	}
	client.Close(s.now)
	for range admin.LiveSteps {
		s.pass(admin.Step)
	}
	if throttled := s.Throttled(); len(throttled) > 0 {
		t.Errorf("with its client gone, %q is throttled", throttled)
	}
	for range admin.HistorySteps {
		s.pass(admin.Step)
	}
	if shown := s.histories[bucket].shownMessages; int64(shown+0.5) != bucket.Messages.Load() {
		t.Errorf("the samples add up to %v of %d records", shown, bucket.Messages.Load())
	}
}

func TestABatchIsNotShownBeforeItsCostIsKnown(t *testing.T) {
	s := newSampler()
	throttle := s.limits.Account("acme").Bucket("orders", policy.Consume).NewThrottle()
	throttle.Wait(policy.Quota{Messages: 50}, 1, s.now)
	throttle.Count(3400, 34000)
	s.pass(admin.Step)
	if flows := s.flows(1, 1); len(flows) > 0 {
		t.Errorf("got %v", flows)
	}
}
