package quota

import (
	"math"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

const (
	// idleTimeout is when an unused bucket gives its share back.
	idleTimeout = 10 * time.Second
	// renewalInterval is how often a claim is renewed while no gateway is throttled. A renewal is how a gateway learns that another is.
	renewalInterval = 2 * time.Second
	// largeShare is so much that a gateway which wants it may leave too little for a new one.
	largeShare = 0.25
	// maxBorrowed bounds the debt for time spent without a grant, which a broken ledger could make long.
	maxBorrowed = ledgerproto.Lease
	// maxExtraBurst bounds how much a bucket is enlarged to hold the cost of one request.
	maxExtraBurst = time.Second
)

// share is one bucket's part of its group's quota. Only the goroutine that talks to the ledger uses it.
type share struct {
	bucket  *Bucket
	counter ledgerproto.CounterID
	demand
	// claimedAt is zero when a claim is due at once.
	sampledAt, activeAt, claimedAt time.Time

	// current is the fraction of the quota at which the bucket refills, and granted the fraction that the ledger has granted.
	current, granted float64
	others           ledgerproto.Sums
	// wanted and saturated are what the last claim said.
	wanted    float64
	saturated bool
	// priority is the urgency of the next claim.
	priority         float64
	denied, released bool
	// borrowed is what the bucket has used beyond its grant. It becomes a debt with the next grant that is large enough.
	borrowed time.Duration
	// extraBurst is the cost of the bucket's last request.
	extraBurst time.Duration
}

// markUsed notes a use of the bucket, and gives it a share if the group has a ledger. The caller holds the mutex.
func (b *Bucket) markUsed(now time.Time) {
	b.used = true
	if !b.hasShare && b.set.shares.status.Load() != nil {
		b.startSharing(now)
	}
}

func (b *Bucket) startSharing(now time.Time) {
	counter := ledgerproto.NewCounterID(ledgerproto.QuotaShare, b.set.subscription, b.set.user, b.Topic, b.Direction.String())
	status := b.set.shares.add(&share{bucket: b, counter: counter, sampledAt: now, activeAt: now})
	if status == nil {
		return
	}
	b.hasShare = true
	b.spent, b.overflowed = 0, false
	b.setRate(rateWithoutGrant(status), now)
	b.setEmptyAt(max(b.emptyAt, b.clock.Load().start)) // it starts empty, or a client would get a burst from each gateway
}

// stopSharing gives the bucket the whole quota again. The caller holds the mutex.
func (b *Bucket) stopSharing(now time.Time) {
	b.hasShare = false
	b.setRate(wholeRate, now)
}

func rateWithoutGrant(status *ledgerproto.Status) refillRate {
	if status.Sharing {
		return refillRate{share: status.FairShare(), expectedShare: 1}
	}
	return refillRate{share: status.FairShare(), burst: Burst / time.Duration(status.Gateways)}
}

// updateDemand samples the bucket.
func (s *share) updateDemand(sharing bool, now time.Time) {
	latest, clock := s.takeSample(now)
	s.sampledAt = now
	if sharing && s.current > s.granted {
		used := min(latest.spent+latest.debt, clock.refill(latest.elapsed))
		allowed := time.Duration(s.granted * float64(latest.elapsed))
		s.borrowed = min(s.borrowed+max(0, used-allowed), maxBorrowed)
	}
	s.update(latest, s.current)
}

func (s *share) takeSample(now time.Time) (sample, *refillClock) {
	b := s.bucket
	b.mutex.Lock()
	defer b.mutex.Unlock()
	clock := b.clock.Load()
	at := clock.read(now)
	b.dropOverflow(clock, at)
	debt := b.emptyAt.sub(at) // negative while the bucket has tokens
	taken := sample{elapsed: now.Sub(s.sampledAt), spent: b.spent, debt: max(0, debt)}
	if s.granted < s.current { // such a bucket holds little or nothing, so it always overflows
		taken.throttled = debt > 0
	} else {
		taken.throttled = !b.overflowed && debt > -clock.refill(Burst)/2
	}
	s.extraBurst = min(b.last.cost, maxExtraBurst)
	if b.used || debt > 0 {
		s.activeAt = now
	}
	b.used, b.spent, b.overflowed = false, 0, false
	return taken, clock
}

func (s *share) idle() bool { return s.sampledAt.Sub(s.activeAt) > idleTimeout }

// urgency orders the claims when more are due than fit in an exchange. A claim whose urgency is below 1 is not due.
func (s *share) urgency(now time.Time) float64 {
	if s.claimedAt.IsZero() {
		return math.MaxFloat64
	}
	overdue := float64(now.Sub(s.claimedAt)+ledgerproto.Interval/2) / float64(renewalInterval)
	ask, saturated := s.ask(s.others)
	switch {
	case s.denied, saturated != s.saturated, s.throttledSamples > 0 && ask > s.granted*headroom, ask < s.granted/2:
		return overdue * 32
	case saturated, s.others.Saturated > 0, s.wanted > largeShare:
		return overdue * float64(renewalInterval/ledgerproto.Interval)
	default:
		return overdue
	}
}

// prepareClaim at once stops using what it does not ask for, so that no two gateways ever use the same part of the quota.
func (s *share) prepareClaim(now time.Time) ledgerproto.Claim {
	if s.idle() {
		s.granted = 0
		return ledgerproto.Claim{Counter: s.counter}
	}
	ask, saturated := s.ask(s.others)
	claim := ledgerproto.Claim{Counter: s.counter, Ask: units(ask), Limit: ledgerproto.WholeQuota, Saturated: saturated}
	if !saturated {
		claim.Want = units(min(s.want, ask))
	}
	s.wanted, s.saturated = fraction(claim.Want), saturated
	if asked := fraction(claim.Ask); asked < s.granted {
		s.granted = asked
		s.setRate(s.grantedRate(), 0, now)
	}
	return claim
}

// applyGrant sets the bucket's rate. A grant that is too small means that other gateways have yet to lower their claims, or that
// one has died with its share. The bucket then borrows, and refills at no more than the fair share.
func (s *share) applyGrant(claim ledgerproto.Claim, grant ledgerproto.Grant, fairShare float64, now time.Time) {
	s.granted, s.others = fraction(grant.Granted), grant.Others
	needed := min(fraction(claim.Ask), fairShare)
	rate := s.grantedRate()
	s.denied = s.granted < needed/2
	if s.denied {
		rate.share = needed
		s.setRate(rate, 0, now)
		return
	}
	s.setRate(rate, s.borrowed, now)
	s.borrowed = 0
}

// grantedRate makes the bucket large enough for one request. With a small share it would otherwise be in debt after each, ask for
// more than it needs, and waste what other gateways could use.
func (s *share) grantedRate() refillRate {
	return refillRate{share: s.granted, expectedShare: maxMinShare(s.others), burst: time.Duration(s.granted*float64(Burst)) + s.extraBurst}
}

// fallBack drops the grant, and puts the bucket on the fair share.
func (s *share) fallBack(status *ledgerproto.Status, now time.Time) {
	s.granted, s.borrowed, s.denied = 0, 0, false
	s.setRate(rateWithoutGrant(status), 0, now)
}

func (s *share) setRate(rate refillRate, debt time.Duration, now time.Time) {
	b := s.bucket
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.setRate(rate, now)
	b.setEmptyAt(b.emptyAt.add(debt))
	s.current = rate.share
}

// releaseIfUnused ends the share, unless the bucket has been used since the last sample, and reports whether it has ended.
func (s *share) releaseIfUnused(now time.Time) bool {
	b := s.bucket
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.used {
		b.stopSharing(now)
	}
	return !b.hasShare
}

func (s *share) release(now time.Time) {
	b := s.bucket
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.stopSharing(now)
}
