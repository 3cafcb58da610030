package quota

import (
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// pace is the clock by which a meter's traffic is paid for. On a gateway that holds a third of a quota it runs at a third
// of the speed, so a change of share moves every turn in the line at once. The nil pace is the real clock.
type pace struct {
	since, reading time.Time
	share          float64
	// outlook is the share that steady traffic can expect.
	outlook float64
	burst   time.Duration
}

func (p *pace) clock(now time.Time) time.Time {
	if p == nil {
		return now
	}
	return p.reading.Add(p.part(now.Sub(p.since)))
}

// part is the gateway's share of so much of the rate.
func (p *pace) part(whole time.Duration) time.Duration {
	if p == nil {
		return whole
	}
	return time.Duration(float64(whole) * p.share)
}

// kept is how much unused rate the meter may have.
func (p *pace) kept() time.Duration {
	if p == nil {
		return Burst
	}
	return p.burst
}

// wait is how long a request sleeps when its turn is so far off. It looks again when the share may have changed.
func (p *pace) wait(ahead time.Duration) time.Duration {
	if p == nil || ahead <= 0 {
		return max(0, ahead)
	}
	return time.Duration(min(float64(ahead)/p.share+1, float64(ledgerproto.Interval)))
}

// foresee is how long a debt is likely to take. A client cannot be called back, so this errs on the short side.
func (p *pace) foresee(debt time.Duration) time.Duration {
	if p == nil || debt <= 0 {
		return max(0, debt)
	}
	const longest = 1 << 60
	return time.Duration(min(float64(debt)/max(p.share, p.outlook), longest))
}

// setPace changes the speed of the meter's clock. The caller holds the mutex.
func (m *Bucket) setPace(next pace, now time.Time) {
	next.since, next.reading = now, m.pace.Load().clock(now)
	m.charge(0, next.reading) // so that a larger burst starts with no more than has been saved
	m.pace.Store(&next)
}
