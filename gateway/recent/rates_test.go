package recent

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/policy"
)

type sampler struct {
	Rates
	limits *limit.Group
	now    time.Time
}

func newSampler() *sampler { return &sampler{limits: limit.NewGroup(), now: start} }

func (s *sampler) carry(subscription, topic string, messages int64) *limit.Meter {
	meter := s.limits.Account(subscription).Meter(topic, policy.Produce)
	meter.NewLane().Carry(messages, 10*messages)
	return meter
}

func (s *sampler) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.Sample(s.limits.Accounts(), s.now)
}

func (s *sampler) flows(steps, most int) []*api.Flow {
	return s.Flows(Choice{Steps: steps, Most: most, Quota: func(topic string, _ policy.Access) policy.Quota {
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
	s.carry("held", "loose", 2).Throttled.Add(1)
	s.pass(admin.Step)
	var got []string
	for _, flow := range s.flows(admin.LiveSteps, 4) {
		got = append(got, fmt.Sprint(flow.GetSubscription(), " ", flow.GetThrottled()))
	}
	if want := []string{"held true", "near false", "roomy false", "unlimited false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStillFlowLeavesTheLiveOnesAndThenMemory(t *testing.T) {
	s := newSampler()
	meter := s.carry("acme", "orders", 100)
	meter.Throttled.Add(1)
	for range 1 + admin.LiveSteps {
		s.pass(admin.Step)
	}
	if live, history := s.flows(admin.LiveSteps, 1), s.flows(admin.HistorySteps, 1); len(live) > 0 || len(history) != 1 || history[0].GetThrottled() {
		t.Errorf("live: %v; history: %v", live, history)
	}
	for range admin.HistorySteps {
		s.pass(admin.Step)
	}
	if s.tracks[meter].ring != nil {
		t.Error("its samples are kept")
	}
	s.limits.Forget(func(string, string) bool { return false }, s.now)
	if s.pass(admin.Step); len(s.tracks) > 0 {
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
