package diagnosis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// series is a rate at each step. The last is the newest.
type series []float64

// plus adds samples, aligned at the newest. Gateways take their samples less than a step apart.
func (s series) plus(samples []float32) series {
	s = append(make(series, max(0, len(samples)-len(s))), s...)
	for i, sample := range samples {
		s[len(s)-len(samples)+i] += float64(sample)
	}
	return s
}

func (s series) live() (mean float64) {
	for _, sample := range s[max(0, len(s)-admin.LiveSteps):] {
		mean += sample / admin.LiveSteps
	}
	return mean
}

type traffic struct{ messages, bytes series }

func (t traffic) plus(flow *api.Flow) traffic {
	return traffic{t.messages.plus(flow.GetMessages()), t.bytes.plus(flow.GetBytes())}
}

// measure is traffic in one unit, with the quota in that unit, which is 0 if there is none.
type measure struct {
	series
	quota  float64
	format func(float64) string
}

func (m measure) share() float64 {
	if m.quota == 0 {
		return 0
	}
	return m.live() / m.quota
}

// against picks the unit, records or bytes, in which the traffic is closer to its quota.
func (t traffic) against(quota *api.Quota) measure {
	messages := measure{t.messages, float64(quota.GetMessagesPerSecond()), recordsPerSecond}
	bytes := measure{t.bytes, float64(quota.GetBytesPerSecond()), bytesPerSecond}
	if bytes.quota > 0 && (messages.quota == 0 || bytes.share() > messages.share()) {
		return bytes
	}
	return messages
}

// RateKey identifies a rate.
type RateKey struct{ Subscription, User, Topic, Direction, Group string }

// Rate is one subscription's traffic through one group, on one virtual topic and in one direction.
type Rate struct {
	RateKey
	Throttled bool
	// Busiest names the gateway whose rate is shown, when several carry the traffic and each has the whole quota.
	Busiest string

	gateways     int
	total, shown traffic
	quota        *api.Quota
}

// Rates lists every subscription's rates: first those that are throttled, and then those that are closest to their quotas.
func (s *Snapshot) Rates() []*Rate { return s.rates }

// RatesOf has one subscription's, in the same order.
func (s *Snapshot) RatesOf(name string) []*Rate { return s.activityOf(name).rates }

// IdleRatesOf has a rate of zero for each of a subscription's grants that has a quota and no traffic.
func (s *Snapshot) IdleRatesOf(name string) (idle []*Rate) {
	moving := map[[2]string]bool{}
	for _, r := range s.RatesOf(name) {
		moving[[2]string{r.Topic, r.Direction}] = true
	}
	add := func(direction string, topics []string) {
		for _, topic := range topics {
			if quota := s.quota(topic, direction); quota != nil && !moving[[2]string{topic, direction}] {
				idle = append(idle, &Rate{RateKey: RateKey{Subscription: name, Topic: topic, Direction: direction}, quota: quota})
			}
		}
	}
	add(policy.Produce.String(), s.Spec(name).GetProduce())
	add(policy.Consume.String(), s.Spec(name).GetConsume())
	return idle
}

func (x *Index) mergeRates(reports []Report) []*Rate {
	merged := map[RateKey]*Rate{}
	for _, report := range reports {
		for _, flow := range report.GetFlows() {
			key := RateKey{flow.GetSubscription(), flow.GetUser(), flow.GetVirtualTopic(), flow.GetDirection(), report.Group}
			if merged[key] == nil {
				merged[key] = &Rate{RateKey: key, quota: x.quota(key.Topic, key.Direction)}
			}
			merged[key].add(report.Gateway, flow)
		}
	}
	for _, r := range merged {
		if r.gateways == 1 || r.quota == nil || x.SharesLimits(r.Group) {
			r.shown, r.Busiest = r.total, ""
		}
	}
	return slices.SortedFunc(maps.Values(merged), compareRates)
}

func (r *Rate) add(gateway string, flow *api.Flow) {
	r.gateways++
	r.total = r.total.plus(flow)
	r.Throttled = r.Throttled || flow.GetThrottled()
	own := traffic{}.plus(flow)
	if r.gateways == 1 || own.against(r.quota).share() > r.Share() {
		r.shown, r.Busiest = own, gateway
	}
}

// compareRates compares shares in tenths, so that rows do not trade places at each refresh.
func compareRates(a, b *Rate) int {
	return cmp.Or(
		trueFirst(a.Throttled, b.Throttled), cmp.Compare(min(int(10*b.Share()), 9), min(int(10*a.Share()), 9)),
		trueFirst(a.total.bytes.live() > 0, b.total.bytes.live() > 0), cmp.Compare(a.Subscription, b.Subscription),
		cmp.Compare(a.User, b.User), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Direction, b.Direction), cmp.Compare(a.Group, b.Group),
	)
}

func (r *Rate) measure() measure { return r.shown.against(r.quota) }

// Share is the part of the quota in use, and 0 without one.
func (r *Rate) Share() float64 { return r.measure().share() }

// Live is the rate that is shown, in words.
func (r *Rate) Live() string { return r.measure().format(r.measure().live()) }

// Quota is in the unit of Live, or empty.
func (r *Rate) Quota() string {
	if m := r.measure(); m.quota > 0 {
		return m.format(m.quota)
	}
	return ""
}

// Total is over all the group's gateways, in both units.
func (r *Rate) Total() string {
	return recordsPerSecond(r.total.messages.live()) + ", " + bytesPerSecond(r.total.bytes.live())
}

// History is the rate at each of the last steps, oldest first, with the quota in the same unit or 0, and the peak in words.
func (r *Rate) History() (samples []float64, quota float64, peak string) {
	m := r.measure()
	samples = append(make(series, max(0, admin.HistorySteps-len(m.series))), m.series...)
	return samples, m.quota, m.format(slices.Max(samples))
}
