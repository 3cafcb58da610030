package quota

import (
	"math"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

const (
	// leastShare keeps an idle meter's clock going.
	leastShare = 100.0 / ledgerproto.WholeQuota

	// memory is how long it takes for past traffic to count for 1/e of what it did.
	memory = time.Second
	// headroom is what a gateway wants beyond what it uses, and repayment the time in which it would clear a debt.
	headroom  = 1.03
	repayment = 4 * time.Second
	// A gateway that is short for more sightings than grace wants its share times growth. Past famine it is hungry.
	grace, famine = 2, 7
	growth        = 1.25
)

// sighting is what a meter has done since it was last looked at.
type sighting struct {
	elapsed, spent, debt time.Duration
	// short says that the meter has used all its share, and has little saved.
	short bool
}

// demand estimates how much of a quota one gateway's clients would use. Those that are being slowed do not show it, so a
// gateway that is short asks for more until it is not, or until it is hungry: ready to use whatever is left.
type demand struct {
	usage, want float64
	shortFor    int // sightings in a row
}

func (d *demand) observe(s sighting, share float64) {
	if s.elapsed <= 0 {
		return
	}
	weight := 1 - math.Exp(-float64(s.elapsed)/float64(memory))
	d.usage = min(1, d.usage+weight*(float64(s.spent)/float64(s.elapsed)-d.usage))
	d.want = d.usage*headroom + float64(s.debt)/float64(repayment)
	d.shortFor++
	if !s.short {
		d.shortFor = 0
	}
	if d.shortFor > grace {
		d.want = max(d.want, share*growth)
	}
	d.want = min(max(d.want, leastShare), 1)
}

// even is the share that no gateway can be denied.
func even(s ledgerproto.Sums) float64 { return 1 / (float64(s.Holders) + 1) }

// level is the share of a hungry gateway beside these others: an equal part of what the modest leave.
func level(s ledgerproto.Sums) float64 {
	return max(even(s), (1-fraction(s.Wanted))/(float64(s.Saturated)+1))
}

// ask sizes the next claim, towards max-min fairness.
func (d *demand) ask(others ledgerproto.Sums) (share float64, hungry bool) {
	wanted := fraction(others.Wanted) + d.want
	switch {
	case d.shortFor > famine, d.shortFor > 0 && (others.Saturated == 0 || d.want >= even(others)):
		return level(others), true
	case others.Saturated == 0 && wanted < 1:
		// Some of the spare rate is for sudden traffic here, and some is left for a gateway that has none yet.
		return d.want + (1-wanted)/(float64(others.Holders)+2), false
	default:
		room := 1 - float64(others.Saturated)*even(others)
		return min(d.want, max(even(others), d.want*room/wanted)), false
	}
}

func fraction(units uint32) float64 { return float64(units) / ledgerproto.WholeQuota }

func units(share float64) uint32 { return uint32(max(share, leastShare) * ledgerproto.WholeQuota) }
