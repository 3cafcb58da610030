package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

// series is a rate at each step. The last is the newest.
type series []float64

// plus lines up the newest samples, which gateways take less than a step apart.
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
	quota float64
	words func(float64) string
}

func (m measure) share() float64 {
	if m.quota == 0 {
		return 0
	}
	return m.live() / m.quota
}

// against picks the unit whose quota is the closer.
func (t traffic) against(quota *api.Quota) measure {
	messages := measure{t.messages, float64(quota.GetMessagesPerSecond()), recordsASecond}
	bytes := measure{t.bytes, float64(quota.GetBytesPerSecond()), bytesASecond}
	if bytes.quota > 0 && (messages.quota == 0 || bytes.share() > messages.share()) {
		return bytes
	}
	return messages
}

type rateKey struct{ Subscription, User, Topic, Direction, Group string }

// rate is one subscription's traffic through one group, on one virtual topic and in one direction.
type rate struct {
	rateKey
	Throttled bool
	// Busiest names the gateway that is drawn, when several carry the traffic and each has the whole quota.
	Busiest string

	gateways     int
	total, drawn traffic
	quota        *api.Quota
}

// rates puts first those that are throttled, and then those that are closest to their quotas.
func (x *index) rates(reports []Report) []*rate {
	merged := map[rateKey]*rate{}
	for _, report := range reports {
		for _, flow := range report.GetFlows() {
			key := rateKey{flow.GetSubscription(), printable(flow.GetUser()), flow.GetVirtualTopic(), flow.GetDirection(), report.Group}
			r := merged[key]
			if r == nil {
				r = &rate{rateKey: key, quota: x.quota(key.Topic, key.Direction)}
				merged[key] = r
			}
			r.total, r.Throttled = r.total.plus(flow), r.Throttled || flow.GetThrottled()
			own := traffic{}.plus(flow)
			if r.gateways++; r.gateways == 1 || own.against(r.quota).share() > r.Share() {
				r.drawn, r.Busiest = own, report.Gateway
			}
		}
	}
	for _, r := range merged {
		if r.gateways == 1 || r.quota == nil || x.sharesLimits(r.Group) {
			r.drawn, r.Busiest = r.total, ""
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b *rate) int {
		// Shares are compared in tenths, so that rows do not trade places at each refresh.
		return cmp.Or(
			trueFirst(a.Throttled, b.Throttled), cmp.Compare(min(int(10*b.Share()), 9), min(int(10*a.Share()), 9)),
			trueFirst(a.total.bytes.live() > 0, b.total.bytes.live() > 0), cmp.Compare(fmt.Sprint(a.rateKey), fmt.Sprint(b.rateKey)),
		)
	})
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (r *rate) measure() measure { return r.drawn.against(r.quota) }

// Share is the part of the quota in use, and 0 without one.
func (r *rate) Share() float64 { return r.measure().share() }

// Live is the rate that is drawn, in words.
func (r *rate) Live() string { return r.measure().words(r.measure().live()) }

// Quota is in the unit of Live, or empty.
func (r *rate) Quota() string {
	if m := r.measure(); m.quota > 0 {
		return m.words(m.quota)
	}
	return ""
}

// Total is over all the group's gateways, in both units.
func (r *rate) Total() string {
	return recordsASecond(r.total.messages.live()) + ", " + bytesASecond(r.total.bytes.live())
}

// Level is a class of the style sheet.
func (r *rate) Level() level {
	if r.Throttled {
		return warn
	}
	return fine
}

// A bar has its quota at 100, and room beyond for a burst. A chart's sizes stand in its template too.
const (
	barLength   = 112
	chartHeight = 60
	// headroom keeps a chart's highest point off its edge.
	headroom = 1.15
)

// Bar is the length of the bar.
func (r *rate) Bar() string { return fmt.Sprintf("%.1f", min(100*r.Share(), barLength)) }

// chart is a rate through time, in an SVG's units: one across for each step, and down from the top.
type chart struct {
	Line, Area string
	// Quota is empty if there is none.
	Quota string
	Peak  string
}

// Chart draws the whole history.
func (r *rate) Chart() chart {
	m := r.measure()
	samples := append(make(series, max(0, admin.HistorySteps-len(m.series))), m.series...)
	peak := slices.Max(samples)
	y := func(value float64) string {
		return fmt.Sprintf("%.1f", chartHeight*(1-value/(headroom*max(peak, m.quota, 1))))
	}
	var points []string
	for x, sample := range samples {
		points = append(points, fmt.Sprint(x, ",", y(sample)))
	}
	c := chart{Line: strings.Join(points, " "), Peak: m.words(peak)}
	c.Area = fmt.Sprintf("0,%d %s %d,%d", chartHeight, c.Line, len(samples)-1, chartHeight)
	if m.quota > 0 {
		c.Quota = y(m.quota)
	}
	return c
}
