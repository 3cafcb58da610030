package datapath

import (
	"cmp"
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

const (
	// MaxFetchBytes caps what one Fetch asks for. The broker still returns a first batch that is larger.
	MaxFetchBytes = 16 << 20
	// MaxConvertedFetch replaces it if rules apply to a topic, since the answer is then kept whole and may grow.
	MaxConvertedFetch = 2 << 20

	// MaxProduceThrottle caps the throttle time of a Produce answer. A client that sleeps is not waiting for an answer, so
	// the more of its wait that it spends asleep, the further it is from a timeout.
	MaxProduceThrottle = 30 * time.Second
	// MaxFetchThrottle is short, since some clients' heartbeats wait out the throttle time too.
	MaxFetchThrottle = time.Second
	// A throttled Fetch waits at the gateway as long as its client would wait for records, within these bounds.
	minFetchDelay, maxFetchDelay = 50 * time.Millisecond, 30 * time.Second
)

// quotaWait is how long it is until the route's quota admits a request.
func (x *Transfer) quotaWait(r *route) time.Duration {
	if !r.hasQuota {
		return 0
	}
	return x.Limits.Wait(&r.Route)
}

// FetchSizes are the fields of a Fetch or a ShareFetch that say how long to wait, in milliseconds, and for how much.
type FetchSizes struct{ MaxWait, MinBytes, MaxBytes int32 }

// fetchLimits is what the topics of one fetch allow.
type fetchLimits struct {
	// size is how many bytes their quotas let it ask for.
	size     int
	converts bool
	// retryAfter, unless zero, is how soon the first of the topics that were left out may be fetched.
	retryAfter time.Duration
}

func (l *fetchLimits) retryWithin(delay time.Duration) {
	l.retryAfter = min(cmp.Or(l.retryAfter, delay), delay)
}

// fetchShare is how many bytes the route's quota lets a fetch ask for. It is zero while the route is throttled.
func (x *Transfer) fetchShare(limits *fetchLimits, r *route) int {
	if !r.hasQuota {
		return MaxFetchBytes
	}
	if delay := x.Limits.Wait(&r.Route); delay > 0 {
		limits.retryWithin(delay)
		return 0
	}
	return min(max(1, x.Limits.FetchSize(&r.Route)), MaxFetchBytes)
}

// addFetchShare is fetchShare for a Fetch, which may ask for the sum of its quotas' shares. A quota counts once, however
// many topics it covers.
func (x *Transfer) addFetchShare(limits *fetchLimits, r *route, partitions int) int {
	share := x.fetchShare(limits, r)
	if share == 0 {
		return 0
	}
	if share == MaxFetchBytes || x.Limits.AddPartitions(&r.Route, partitions) == partitions {
		limits.size = min(limits.size+share, MaxFetchBytes)
	}
	limits.converts = limits.converts || r.converts
	return share
}

func milliseconds(count int32) time.Duration { return time.Duration(count) * time.Millisecond }

// fetchDelay is how much longer a fetch whose topics are all throttled waits before it is answered with no records.
func (x *Transfer) fetchDelay(limits *fetchLimits, maxWait int32) time.Duration {
	timeout := min(max(milliseconds(maxWait), minFetchDelay), maxFetchDelay)
	return min(limits.retryAfter, timeout-x.Attempt.QuotaWait)
}

// limitFetch lowers what a fetch asks for to what its quotas and the memory for answers allow. The client waits no longer
// in all than it chose to, nor past the time at which a topic that was left out may be fetched.
func (x *Transfer) limitFetch(asked FetchSizes, limits *fetchLimits) FetchSizes {
	maxWait := asked.MaxWait
	if waited := x.Attempt.QuotaWait; waited > 0 {
		maxWait = int32(max(0, milliseconds(maxWait)-waited).Milliseconds())
	}
	if limits.retryAfter > 0 {
		maxWait = min(maxWait, int32(min(limits.retryAfter, maxFetchDelay).Milliseconds())+1)
	}
	maxWait = int32(min(int64(maxWait), x.Catalog.Policy.Security.MaxWait.Milliseconds()))
	x.Attempt.Declared.MaxBrokerWait = milliseconds(maxWait)

	size := int32(limits.size)
	if limits.converts {
		size = min(size, MaxConvertedFetch)
	}
	if x.Attempt.SlowReader && x.Charges.Pressure(policy.AnswerMemory) >= budget.MediumPressure {
		size = min(size, budget.UnreservedBytes)
	}
	x.AskedBytes = int(min(asked.MaxBytes, size))
	return FetchSizes{MaxWait: maxWait, MinBytes: min(asked.MinBytes, size), MaxBytes: min(asked.MaxBytes, size)}
}

// throttleTime is the time for which an answer tells the client to pause: the broker's, or the gateway's if that is longer.
func (x *Transfer) throttleTime(fromBroker int32) int32 {
	var debt time.Duration
	switch {
	case !x.Fetches():
		debt = x.produceDebt()
	case x.share == nil:
		debt = x.fetchDebt(x.routes.list)
	case len(x.share.fetched) == 0:
		debt = min(x.share.limits.retryAfter, MaxFetchThrottle)
	default:
		debt = x.fetchDebt(x.share.fetched)
	}
	own := int32(max(debt, x.BudgetThrottle()).Milliseconds())
	if own > max(0, fromBroker) {
		return own
	}
	return fromBroker
}

func (x *Transfer) debt(r *route) time.Duration {
	if !r.hasQuota {
		return 0
	}
	return x.Limits.Debt(&r.Route)
}

// produceDebt is the greatest of the topics' debts.
func (x *Transfer) produceDebt() (greatest time.Duration) {
	for _, r := range x.routes.list {
		greatest = max(greatest, x.debt(r))
	}
	return min(greatest, MaxProduceThrottle)
}

// fetchDebt is the least of the topics' debts, so that one topic's quota does not slow the others.
func (x *Transfer) fetchDebt(routes []*route) time.Duration {
	if len(routes) == 0 {
		return 0
	}
	least := MaxFetchThrottle
	for _, r := range routes {
		least = min(least, x.debt(r))
	}
	return least
}

// traffic is an amount of records.
type traffic struct{ messages, bytes int64 }

// countRecords reports the partitions whose records end in this window, topic by topic.
func (x *Transfer) countRecords(plan *wire.Plan) {
	for i := range x.relay.Scratch.decisions {
		d := &x.relay.Scratch.decisions[i]
		if d.route == nil || d.dropped {
			continue
		}
		var total traffic
		if d.parts != nil {
			x.countConverted(&total, d)
		} else {
			x.countPlain(&total, plan, plan.Partitions(i), d.route)
		}
		x.countTraffic(d.route, total)
	}
}

func (x *Transfer) countPlain(total *traffic, plan *wire.Plan, partitions []wire.PartitionEntry, r *route) {
	for i := range partitions {
		p := &partitions[i]
		at, size := plan.Clip(p.RecordsAt, p.RecordsEnd())
		if size == 0 {
			continue
		}
		plan.CountBatches(&x.stream.batches, at, size)
		x.stream.recordBytes += size
		x.stream.counted = r
		if at+size == p.RecordsEnd() {
			x.stream.endPartition(total, r.Direction)
		}
	}
}

// endPartition adds the partition that has been counted to total. A consumer is charged for whole batches only, since it
// drops the rest and fetches it again.
func (s *stream) endPartition(total *traffic, direction policy.Access) {
	total.messages += s.batches.Messages
	if direction == policy.Consume {
		total.bytes += s.batches.Bytes
	} else {
		total.bytes += int64(s.recordBytes)
	}
	s.batches.Restart()
	s.recordBytes = 0
}

func (x *Transfer) countTraffic(r *route, total traffic) {
	if total.bytes > 0 {
		x.waste.movedRecords = true
		x.Limits.CountTraffic(&r.Route, total.messages, total.bytes)
	}
}

// CountUnfinished reports what has passed of the partitions that a connection's end leaves unfinished. A client can read the
// records that it has been sent, and the broker has had to take those that it sent.
func (r *Relay) CountUnfinished() {
	for _, x := range []*Transfer{r.request, r.answer} {
		if x == nil || x.stream.recordBytes == 0 {
			continue
		}
		var total traffic
		x.stream.batches.CountUnfinished()
		x.stream.endPartition(&total, x.direction())
		x.countTraffic(x.stream.counted, total)
	}
}
