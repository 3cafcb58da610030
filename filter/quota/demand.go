package quota

import (
	"math"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

const (
	// minShare keeps an idle bucket refilling.
	minShare = 100.0 / ledgerproto.WholeQuota

	// usageTimeConstant is that of the moving average of usage: traffic so old counts for 1/e of what it did.
	usageTimeConstant = time.Second
	// A gateway wants its usage times headroom, and enough to repay its debt within repaymentTime.
	headroom      = 1.03
	repaymentTime = 4 * time.Second
	// After growAfter throttled samples in a row, a gateway wants its share times growth. After saturatedAfter, it asks for
	// the max-min share.
	growAfter, saturatedAfter = 2, 7
	growth                    = 1.25
)

// sample is what has happened to a bucket since the previous sample.
type sample struct {
	elapsed, spent, debt time.Duration
	// throttled says that the bucket has used all of its share, and has few tokens left.
	throttled bool
}

// demand estimates how much of a quota one gateway's clients would use. Throttled clients do not reveal that, so a gateway
// keeps asking for more until its clients are not throttled, or until it is saturated: it would use whatever is left.
type demand struct {
	usage, want      float64
	throttledSamples int // in a row
}

func (d *demand) update(s sample, share float64) {
	if s.elapsed <= 0 {
		return
	}
	weight := 1 - math.Exp(-float64(s.elapsed)/float64(usageTimeConstant))
	d.usage = min(1, d.usage+weight*(float64(s.spent)/float64(s.elapsed)-d.usage))
	d.want = d.usage*headroom + float64(s.debt)/float64(repaymentTime)
	if s.throttled {
		d.throttledSamples++
	} else {
		d.throttledSamples = 0
	}
	if d.throttledSamples > growAfter {
		d.want = max(d.want, share*growth)
	}
	d.want = min(max(d.want, minShare), 1)
}

// equalShare is the share that no gateway can be denied.
func equalShare(others ledgerproto.Sums) float64 { return 1 / (float64(others.Holders) + 1) }

// maxMinShare is the share of a saturated gateway: an equal part of what the gateways that are not saturated leave.
func maxMinShare(others ledgerproto.Sums) float64 {
	return max(equalShare(others), (1-fraction(others.Wanted))/(float64(others.Saturated)+1))
}

// ask sizes the next claim, so that the group converges on max-min fairness.
func (d *demand) ask(others ledgerproto.Sums) (share float64, saturated bool) {
	wanted := fraction(others.Wanted) + d.want
	switch {
	case d.throttledSamples > saturatedAfter, d.throttledSamples > 0 && (others.Saturated == 0 || d.want >= equalShare(others)):
		return maxMinShare(others), true
	case others.Saturated == 0 && wanted < 1:
		// Some of the spare rate is for sudden traffic here, and some is left for a gateway that has none yet.
		return d.want + (1-wanted)/(float64(others.Holders)+2), false
	default:
		available := 1 - float64(others.Saturated)*equalShare(others)
		return min(d.want, max(equalShare(others), d.want*available/wanted)), false
	}
}

func fraction(units uint32) float64 { return float64(units) / ledgerproto.WholeQuota }

func units(share float64) uint32 { return uint32(max(share, minShare) * ledgerproto.WholeQuota) }
